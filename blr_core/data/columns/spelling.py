"""What the way a number is written says beyond its value: 3.10 beside 3.1, 007, or more digits than a float has."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

LONGEST_EXACT = 2**53
_UNEVEN = -1


@dataclass(frozen=True)
class Spelling:
    """`places` are the counts of decimals seen, and `widths` the lengths of whole numbers. −1 stands for several."""

    places: frozenset[int] = frozenset()
    widths: frozenset[int] = frozenset()
    ends_in_zero: bool = False
    is_padded: bool = False

    def __add__(self, other: Spelling) -> Spelling:
        return Spelling(
            self.places | other.places,
            self.widths | other.widths,
            self.ends_in_zero or other.ends_in_zero,
            self.is_padded or other.is_padded,
        )

    @property
    def is_whole(self) -> bool:
        return self.places <= {0}

    @property
    def tells_apart(self) -> bool:
        """Whether idle zeros are part of a label. Where every cell is written alike, they are only a format."""
        return (self.ends_in_zero and not _is_even(self.places)) or (self.is_padded and not _is_even(self.widths))

    @property
    def pattern(self) -> str | None:
        """The format that writes every value as it was, if that has idle zeros."""
        if self.ends_in_zero and _is_even(self.places):
            return f".{min(self.places)}f"
        return f"0{min(self.widths)}.0f" if self.is_padded and _is_even(self.widths) else None


def _is_even(sizes: frozenset[int]) -> bool:
    return len(sizes) == 1 and _UNEVEN not in sizes


def spelling_of(cells: pa.Array, values: np.ndarray, mark: str | None) -> Spelling:
    """Of plain numbers. It looks at single bytes of Arrow's buffer, since every number column pays for this."""
    _, offsets, content = cells.buffers()
    edges = np.frombuffer(offsets, np.int32)[cells.offset : cells.offset + len(cells) + 1]
    starts, stops = edges[:-1], edges[1:]
    if (gaps := np.isnan(values)).any():
        starts, stops, values = starts[~gaps], stops[~gaps], values[~gaps]
    if not len(values):
        return Spelling()
    text = np.frombuffer(content, np.uint8)
    if mark is None:
        widths = stops - starts
        width = int(widths[0]) if widths.min() == widths.max() else _UNEVEN
        is_padded = bool(((text.take(starts) == ord("0")) & (widths > 1)).any())
        return Spelling(frozenset({0}), frozenset({width}), is_padded=is_padded)
    places = len(text[starts[0] : stops[0]].tobytes().partition(mark.encode())[2])
    is_even = all((text.take(part - places - 1, mode="clip") == ord(mark)).all() for part in (stops[:32], stops))
    rows = np.flatnonzero(text.take(stops - 1) == ord("0"))
    has_exponent = (text.take(stops[rows] - 4, mode="clip") | 0x20) == ord("e")
    ends_in_zero = bool(((values[rows] != np.floor(values[rows])) & ~has_exponent).any())
    return Spelling(frozenset({places if is_even else _UNEVEN}), ends_in_zero=ends_in_zero)


def as_labels(words: pa.Array, values: np.ndarray, mark: str) -> pa.Array:
    """Each number as written, but with a decimal point, and with 1.0 as 1. Null where there is no number."""
    plain = pc.replace_substring_regex(pc.replace_substring(words, mark, "."), r"^\+|\.0*$", "")
    is_plain = pc.match_substring_regex(words, rf"^[+-]?\d+(?:[{mark}]\d*)?$")
    numbers = pa.array(values, from_pandas=True)
    return pc.if_else(numbers.is_valid(), pc.if_else(is_plain, plain, numbers.cast(pa.string())), None)
