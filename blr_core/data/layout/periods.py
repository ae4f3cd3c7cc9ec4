"""Years, quarters and months in one column, as statistical offices write them. They do not belong in one fit."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from blr_core.data.cells import Cells, flags
from blr_core.data.layout.looks import MONTH
from blr_core.notices import Notice

ALL = "All periods"
_PATTERNS = {
    "Months": rf"(?i)^\s*(?:\d{{4}}(?:[- ]?{MONTH}|[- ]?m\d\d?|-(?:0[1-9]|1[0-2]))|{MONTH}[- ]\d{{4}})\s*$",
    "Quarters": r"(?i)^\s*(?:\d{4}[- ]?q[1-4]|q[1-4][- ]\d{4})\s*$",
    "Years": r"^\s*[12]\d{3}\s*$",
}
_IN_A_YEAR = {"Months": 12, "Quarters": 4}
NAMES = (*_PATTERNS, ALL)


@dataclass(frozen=True)
class Periods:
    """The column that mixes them, and its kinds of period, the one with the most rows first."""

    column: str
    kinds: tuple[str, ...]

    def only(self, kind: str, chunks: Iterator[Cells]) -> Iterator[Cells]:
        reason = Notice(f"Left out for covering another period than {kind.lower()}", "rows")
        for cells in chunks:
            values = cells.columns[self.column]
            others = [_are(values, other) for other in _PATTERNS if other != kind]
            yield cells.without(np.flatnonzero(np.logical_or.reduce(others)), reason)


def _are(values: pa.Array, kind: str) -> np.ndarray:
    return flags(pc.match_substring_regex(values, _PATTERNS[kind]))


def find_periods(head: Cells) -> Periods | None:
    for name, values in list(head.columns.items())[:10]:
        sample = [cell for cell in values[:20].to_pylist() if cell]
        if not any(re.match(pattern, cell) for cell in sample for pattern in _PATTERNS.values()):
            continue
        found = {kind: cells for kind in _PATTERNS if (cells := values.filter(_are(values, kind)).to_pylist())}
        is_all_periods = sum(map(len, found.values())) >= 0.7 * (len(values) - values.null_count)
        if len(found) > 1 and is_all_periods and _is_series(found):
            return Periods(name, tuple(sorted(found, key=lambda kind: -len(found[kind]))))
    return None


def _is_series(found: dict[str, list[str]]) -> bool:
    """Whether shorter periods follow each other evenly. Dates of events, some known only to the year, do not."""
    for kind in _IN_A_YEAR.keys() & found.keys():
        times = Counter(found[kind])
        years = {year for cell in times for year in re.findall(r"\d{4}", cell)}
        is_even = Counter(times.values()).most_common(1)[0][1] >= 0.6 * len(times)
        if is_even and len(times) >= max(3, 0.9 * _IN_A_YEAR[kind] * (len(years) - 1.5)):
            return True
    return False
