"""Category labels: which spellings mean the same, and which words mean a gap."""

import re
from collections.abc import Collection, Iterable, Mapping

import pyarrow as pa
import pyarrow.compute as pc

from blr_core.data.names import tidy

SPREADSHEET_ERRORS = frozenset({"#div/0!", "#n/a", "#value!", "#ref!", "#name?", "#num!", "#null!", "#nv", "<na>"})
DASHES = frozenset({"-", "--", "–", "—"})
_GAP_NAMES = frozenset({"na", "n/a", "n.a.", "nan", "nat", "null", "none", "nil", "missing", "\\n"})
GAP_WORDS = SPREADSHEET_ERRORS | DASHES | _GAP_NAMES | {"?", ".", "..", ":"}
# The apostrophe that our downloads put before text that a spreadsheet would run.
_GUARD = r"(^|[;\t\r\n])'([ \"]*[=+\-@])"
_TRUTH = dict.fromkeys(("yes", "y", "true", "t"), True) | dict.fromkeys(("no", "n", "false", "f"), False)


def unguard(text: str) -> str:
    return re.sub(_GUARD, r"\1\2", text) if "'" in text else text


def tidied(words: pa.Array) -> pa.Array:
    if pc.any(pc.match_substring(words, "'")).as_py():
        words = pc.replace_substring_regex(words, _GUARD, r"\1\2")
    if pc.all(pc.string_is_ascii(words)).as_py() is not False:
        return words
    odd = pc.match_substring_regex(words, r"[\x{300}-\x{36f}\x{1100}-\x{11ff}\x{3099}\x{309a}\x{ff01}-\x{ff5e}]")
    return pc.replace_with_mask(words, odd, pa.array(map(tidy, words.filter(odd).to_pylist()), words.type))


def truth(labels: Collection[str]) -> dict[str, bool] | None:
    """Each label's truth value, if all are words such as yes, no, true and false."""
    if any(label.casefold() not in _TRUTH for label in labels):
        return None
    words = {label.casefold() for label in labels}
    # Y beside T, or N beside F, is more likely two arms than one answer typed two ways.
    if words & {"y", "n"} and words & {"t", "f"}:
        return None
    return {label: _TRUTH[label.casefold()] for label in labels}


def identities(labels: Collection[str], keep_case: bool = False) -> Mapping[str, object]:
    """A key for each label, equal for two spellings of one category."""
    joined = "".join(labels)
    if keep_case or (joined.isascii() and joined.isdigit()):
        return dict(zip(labels, labels, strict=True))
    return truth(labels) or {label: _identity(label) for label in labels}


def _identity(label: str) -> str:
    word = " ".join(tidy(label).split())
    if word.endswith((".", ".0")):
        word = re.sub(r"(?<=.)\.$|(?<=\d)\.0$", "", word)
    folded = word.casefold()
    # AA, Aa and aa are three genotypes, not one word typed three ways.
    return word if folded.isalpha() and folded.isascii() and folded[::2] == folded[1::2] else folded


def respellings(spellings: Mapping[str, int], keep_case: bool) -> dict[str, str]:
    """Each rarer spelling of a category, mapped to its commonest."""
    keys = identities(spellings, keep_case)
    commonest: dict[object, str] = {}
    for label in sorted(spellings, key=lambda label: (-spellings[label], label)):
        commonest.setdefault(keys[label], label)
    return {label: commonest[keys[label]] for label in sorted(spellings) if commonest[keys[label]] != label}


def in_order(labels: Iterable[str]) -> list[str]:
    """Sorted by value if all are numbers, else alphabetically whatever the letter case, as R does."""
    alphabetical = sorted(labels, key=lambda label: (label.casefold(), label.swapcase()))
    try:
        return sorted(alphabetical, key=float)
    except ValueError:
        return alphabetical


def number_label(value: float) -> str:
    if isinstance(value, int):
        return str(value)
    digits = 17 if 1e15 <= abs(value) < 1e17 else 15
    return f"{value + 0.0:.{digits}g}"  # Adding zero turns −0 into 0.
