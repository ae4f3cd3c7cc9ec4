"""Category labels: which spellings mean the same, and which words mean a gap."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping

SPREADSHEET_ERRORS = frozenset({"#div/0!", "#n/a", "#value!", "#ref!", "#name?", "#num!", "#null!", "#nv", "<na>"})
GAP_WORDS = SPREADSHEET_ERRORS | {
    "na", "n/a", "n.a.", "nan", "nat", "null", "none", "nil", "missing", "-", "--", "–", "—", "?", ".", "..", "\\n",
}  # fmt: skip
_TRUTH = dict.fromkeys(("yes", "y", "true", "t"), True) | dict.fromkeys(("no", "n", "false", "f"), False)


def truth(labels: Collection[str]) -> dict[str, bool] | None:
    """Each label's truth value, if all are words such as yes, no, true and false."""
    if all(label.casefold() in _TRUTH for label in labels):
        return {label: _TRUTH[label.casefold()] for label in labels}
    return None


def identities(labels: Collection[str], keep_case: bool = False) -> Mapping[str, object]:
    """A key for each label, equal for two spellings of one category."""
    if keep_case:
        return {label: label for label in labels}
    return truth(labels) or {label: _identity(label) for label in labels}


def _identity(label: str) -> str:
    tidy = " ".join(unicodedata.normalize("NFC", label).split())
    # AA, Aa and aa are three genotypes, not one word typed three ways.
    return tidy if re.fullmatch(r"(?:([a-z])\1)+", tidy.casefold()) else tidy.casefold()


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
    return f"{value + 0:.15g}"
