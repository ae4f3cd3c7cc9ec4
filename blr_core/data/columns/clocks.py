"""Durations and times of day, as numbers of their last part: 1:02:03 is 3,723, and 2:03 is 123."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from blr_core.data.cells import flags, holds

TWO_PARTS = r"^-?\d+:\d\d$"
RATIO = r"^\d+:\d+$"
_CLOCK = (
    r"(?i)^(?P<minus>-)?(?:(?P<days>\d{1,6}) days?,? )?(?P<first>\d{1,6}):(?P<second>[0-5]\d)(?::(?P<third>[0-5]\d))?"
    r"(?:[.,](?P<fraction>\d+))?[ \x{202f}]?(?P<half>[ap]m)?$"
)


def parse_clocks(words: pa.Array) -> np.ndarray:
    """NaN for any other word. A time with AM or PM is in seconds after midnight."""
    values = np.full(len(words), np.nan)
    if not holds(words, b":"):
        return values
    parts = pc.extract_regex(words, _CLOCK)
    is_clock = flags(parts.is_valid())
    parts = parts.filter(is_clock)

    def has(name: str) -> np.ndarray:
        return flags(pc.not_equal(parts.field(name), ""))

    def number(name: str, before: str = "0") -> np.ndarray:
        digits = pc.binary_join_element_wise(before, parts.field(name), "")
        return pc.cast(digits, pa.float64()).to_numpy(zero_copy_only=False)

    is_afternoon = flags(pc.equal(pc.utf8_lower(parts.field("half")), "pm"))
    first = np.where(has("half"), number("first") % 12 + 12 * is_afternoon, number("first"))
    whole = first * 60 + number("second")
    whole = np.where(has("third") | has("half"), whole * 60 + number("third"), whole)
    size = number("days") * 86_400 + whole + number("fraction", "0.")
    values[is_clock] = np.where(has("minus"), -size, size)
    return values
