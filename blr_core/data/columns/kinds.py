"""Whether a column holds numbers, dates, categories or free text."""

import re

from blr_core import limits
from blr_core.data.columns.evidence import SPELLINGS_KEPT, Evidence
from blr_core.data.options import Kind

_MOST_STRAYS = 0.2
_MOST_STEPS = 12
_MOST_SHIFTS = 4
_DATE_NAME = re.compile(r"(?i)(?!.*to.?date)(?:.*[ _.-])?(?:date|datum|fecha)(?:.?time)?|day")
_IDENTIFIER = re.compile(
    r"(?i:index|row|row[ _.]?names?|no\.|#|unnamed: ?0|column_1|(?:.*[\s_.-])?id"
    r"|(?:sample|row|serial|record|case|subject|order|invoice)[ _.]?(?:number|no\.?|nr))|.*[a-z]I[dD]"
)


def kind_of(name: str, evidence: Evidence, expected: Kind | None) -> Kind:
    """`expected` is the column's kind in a model's first file."""
    counts, filled = evidence.counts, evidence.counts["filled"]
    if counts["typed date"]:
        return "date"
    if counts["typed category"]:
        return "category"
    if expected in ("category", "text"):
        return expected
    if counts["typed number"]:
        return "number"
    if not filled:
        return expected or ("category" if _has_none(evidence) else "number")
    if expected != "number":
        is_compact = any(counts[f"compact date {digits}"] == filled for digits in (8, 10, 12, 14))
        if is_compact and (filled >= 8 or expected or "dat" in name.lower()):
            return "date"
        if counts["serial date"] == filled and (expected or _DATE_NAME.fullmatch(name)):
            return "date"
    if expected or not (is_padded_code(name, evidence) or has_open_top(evidence)):
        numbers = _numbers(evidence, expected)
        if numbers and (expected == "number" or _is_mostly(evidence, numbers + counts["censored"])):
            return "number"
    if counts["date"] and (expected == "date" or _is_mostly(evidence, counts["date"])):
        return "date"
    if expected == "number" and counts["censored"] == filled:
        return "number"
    return "text" if _is_free_text(name, evidence) else "category"


def _numbers(evidence: Evidence, expected: Kind | None) -> int:
    """How many cells count as numbers."""
    counts = evidence.counts
    if evidence.is_clock:
        distinct = SPELLINGS_KEPT if evidence.spellings is None else len(evidence.spellings)
        are_shifts = counts["two parts"] and distinct <= min(_MOST_SHIFTS, counts["clock"] / 2)
        return 0 if are_shifts and not expected else counts["clock"]
    if expected or evidence.unit:
        return counts["number"]
    bare = counts["number"] - counts["with unit"] - counts["flagged"]
    # Among no bare number, the `d` of `2 d` is more likely a unit or a label than a flag.
    return bare + counts["flagged"] if bare else 0


def _is_mostly(evidence: Evidence, alike: int) -> bool:
    filled = evidence.counts["filled"]
    strays = filled - alike
    if strays <= _MOST_STRAYS * filled or (strays == 1 and alike >= 3):
        return True
    is_varied = evidence.spellings is None or len(evidence.spellings) > 10 + strays / 2
    return is_varied and alike > filled / 2


def is_padded_code(name: str, evidence: Evidence) -> bool:
    """Whether whole numbers with leading zeros are labels, as postcodes are, and do not count something off."""
    spelling = evidence.spelling
    if not (spelling.is_padded and spelling.is_whole) or is_identifier(name):
        return False
    low, high = evidence.spreads["."].outside(frozenset())
    size, filled = high - low + 1, evidence.counts["number"]
    is_counter = size <= 2 * filled and (low <= 1 or filled <= size)
    return low >= 0 and not is_counter and spelling.widths != {2}


def has_open_top(evidence: Evidence) -> bool:
    """Whether the cells are a few whole numbers under a last level such as `5+`."""
    counts = evidence.counts
    if not counts["open top"] or evidence.mark:
        return False
    low, high = evidence.spreads["."].outside(frozenset())
    return high - low <= _MOST_STEPS and counts["filled"] > high - low + 1


def _is_free_text(name: str, evidence: Evidence) -> bool:
    if evidence.spellings is None or re.fullmatch(r"comments?|notes?|remarks?|description", name, re.I):
        return True
    distinct, filled = len({word.casefold() for word in evidence.spellings}), evidence.spellings.total()
    return distinct > limits.LEVELS or (distinct == filled >= 5) or distinct > max(20, filled / 2)


def _has_none(evidence: Evidence) -> bool:
    return any(word.casefold() == "none" for word in evidence.gap_words)


def has_words(evidence: Evidence, missing: tuple[str, ...]) -> bool:
    """Whether a number column holds cells that as a category would be levels, such as `control` or `None`."""
    counts = evidence.counts
    if counts["typed number"]:
        return False
    is_none_a_level = _has_none(evidence) and "none" not in {code.casefold() for code in missing}
    return counts["number"] - counts["or more"] - counts["flagged"] < counts["filled"] or is_none_a_level


def is_identifier(name: str) -> bool:
    """Whether a column's name says that its numbers only label the rows."""
    return bool(_IDENTIFIER.fullmatch(name))
