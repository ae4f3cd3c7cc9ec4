"""Numbers as people type them: either decimal mark, digit groups, currency, percent, units, brackets."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from blr_core.data.cells import flags, holds

SIGN = r"(?:US|AU?|CA?|NZ|HK|R)?\p{Sc}|%|USD|EUR|GBP|CHF|JPY|CAD|AUD|INR|kr\.?|zł|Kč"
UNIT = r"(?:\s?(?:[kmµμn]?g|[kcmµμn]m|[mµμ][lL]|ms|min|lbs?|oz|ft|kWh?|mmHg|ppm|°[CF]?)(?:/[md]?[lL])?|\s[mshlL])"
# A statistical office's mark for an estimate or a break in a series, or a footnote's.
FLAG = r"(?:\s[bcdefpru]{1,3}|\s?[*†‡]{1,3}|\s?\[[a-z]{1,2}\]|\s?\([bepr]\))"
OR_MORE = r"(?:\s?\+|\s(?:or|and)\s(?:more|over|above))"
PLAIN = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"
_SPACE = r"\s\x{a0}\x{202f}\x{2009}"
_DASH = r"\x{2212}\x{2010}-\x{2015}"
_LOOSE = rf"^(?:{SIGN}|[\d.,'’()+eE{_SPACE}{_DASH}=\"-])+(?:{UNIT}|{FLAG}|{OR_MORE})?$"
_EITHER_WAY = r"^[+-]?[1-9]\d{0,2}[.,]\d{3}$"
_CLEANING = (
    (f"(?:{UNIT}|{FLAG}|{OR_MORE})$", ""),
    (r"^'|^=\"|\"$", ""),
    (f"[{_DASH}]", "-"),
    (rf"[{_SPACE}]*(?:{SIGN})[{_SPACE}]*", ""),
    (r"^\(\s*(.*?)\s*\)$", r"-\1"),
    (r"^(.*\d)-$", r"-\1"),
    (r"^(?:\+|(-))\s*", r"\1"),
)
_PROBE = 32


@dataclass(frozen=True)
class Bulk:
    """Cells that are all plain numbers. `decisive` says that `mark` can only be a decimal mark."""

    values: np.ndarray
    mark: str | None
    decisive: bool


def bulk_numbers(cells: pa.Array) -> Bulk | None:
    """The quick way through a column with nothing odd in it, or None."""
    mark = "." if holds(cells, b".") else "," if holds(cells, b",") else None
    for part in (cells[:_PROBE], cells):  # A cast that fails is slow, so try a few cells first.
        try:
            numbers = pc.cast(pc.replace_substring(part, ",", ".") if mark == "," else part, pa.float64())
        except pa.ArrowInvalid:
            return None
    decisive = mark is not None and any(
        pc.any(pc.and_not(pc.match_substring(part, mark), pc.match_substring_regex(part, _EITHER_WAY))).as_py()
        for part in (cells[:_PROBE], cells)
    )
    return Bulk(numbers.to_numpy(zero_copy_only=False), mark, decisive)


def parse_numbers(words: pa.Array) -> dict[str, np.ndarray]:
    """Each word's value under each decimal mark, NaN where it is not a number under that mark."""
    result = {mark: np.full(len(words), np.nan) for mark in ".,"}
    places = np.flatnonzero(flags(pc.match_substring_regex(words, _LOOSE)))
    if len(places):
        text = words.take(places)
        for pattern, replacement in _CLEANING:
            text = pc.replace_substring_regex(text, pattern, replacement)
        for mark, other in (".,", ",."):
            group = f"[{other}'’{_SPACE}]"
            whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:{group}\d{{3}})+|[1-9]\d?(?:[{other}]\d\d)+[{other}]\d{{3}})"
            pattern = rf"^-?(?:{whole}(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][+-]?\d+)?$"
            valid = flags(pc.match_substring_regex(text, pattern))
            digits = pc.replace_substring(pc.replace_substring_regex(text.filter(valid), group, ""), ",", ".")
            result[mark][places[valid]] = pc.cast(digits, pa.float64()).to_numpy(zero_copy_only=False)
    infinite = flags(pc.match_substring_regex(words, r"(?i)^[+-]?(inf|infinity|∞)$"))
    for values in result.values():
        values[infinite] = np.inf
    return result


def under_mark(parsed: dict[str, np.ndarray], mark: str) -> np.ndarray:
    """Values under one decimal mark. A word that can only be read the other way is read that way."""
    other = "," if mark == "." else "."
    return np.where(np.isnan(parsed[mark]), parsed[other], parsed[mark])


def as_numbers(words: Sequence[str], mark: str = ".") -> np.ndarray:
    return under_mark(parse_numbers(pa.array(words, pa.string())), mark)
