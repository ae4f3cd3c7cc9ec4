"""Remarks about particular rows, in a form that chunks of a file can add up."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from blr_core.notices import Notice, count, quote

NAMED = 8


@dataclass(frozen=True)
class RowNotes:
    """For each remark, how many rows it covers and the first few of them."""

    rows: dict[Notice, tuple[int, tuple[str, ...]]] = field(default_factory=dict)

    @staticmethod
    def of(remark: Notice, lines: Sequence[int] | np.ndarray, cells: Sequence[str] = ()) -> "RowNotes":
        if not len(lines):
            return RowNotes()
        named = [str(line) for line in lines[:NAMED]]
        if cells:
            named = [f"{line} {quote(cell[:40])}" for line, cell in zip(named, cells, strict=False)]
        return RowNotes({remark: (len(lines), tuple(named))})

    def __add__(self, other: "RowNotes") -> "RowNotes":
        rows = dict(self.rows)
        for remark, (total, named) in other.rows.items():
            before, first = rows.get(remark, (0, ()))
            rows[remark] = (before + total, (first + named)[:NAMED])
        return RowNotes(rows)

    def notices(self, unit: str) -> tuple[Notice, ...]:
        """One notice a remark. `unit` is what the rows are numbered by: "line" or "row"."""
        result = []
        for remark, (total, named) in sorted(self.rows.items(), key=lambda item: item[0].text):
            places = f"{unit}{'s' if total > 1 else ''} {', '.join(named)}{', …' if total > len(named) else ''}"
            result.append(remark._replace(text=f"{remark.text}: {count(total, 'row')} ({places})."))
        return tuple(result)
