"""Remarks about particular rows, in a form that chunks of a file can add up."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from blr_core import limits
from blr_core.notices import Notice, count, quote

NAMED = 8


@dataclass(frozen=True)
class Covered:
    """The rows that one remark covers: how many, their lines in runs, and what the first few hold."""

    total: int = 0
    cells: tuple[str, ...] = ()
    lines: tuple[np.ndarray, ...] = field(default=(), compare=False)

    def joined(self, other: Covered, most_lines: float) -> Covered:
        lines = self.lines + other.lines if self.total < most_lines else self.lines
        return Covered(self.total + other.total, (self.cells + other.cells)[:NAMED], lines)

    def places(self, unit: str, with_cells: bool) -> str:
        named = [str(line) for run in self.lines[:NAMED] for line in run[:NAMED]][:NAMED]
        if with_cells and self.cells:
            named = [f"{line} {quote(cell)}" for line, cell in zip(named, self.cells, strict=False)]
        if self.total > len(named):
            named.append("…")
        heading = unit if self.total == 1 else f"{unit}s"
        return f"{count(self.total, 'row')} ({heading} {', '.join(named)})"


@dataclass(frozen=True)
class RowNotes:
    """For each remark, the rows that it covers. A remark on the topic "rows" says that they are left out."""

    rows: dict[Notice, Covered] = field(default_factory=dict)

    @staticmethod
    def of(remark: Notice, lines: Sequence[int] | np.ndarray, cells: Sequence[str] = ()) -> RowNotes:
        if not len(lines):
            return RowNotes()
        shown = tuple(cell[:40] for cell in cells[:NAMED])
        return RowNotes({remark: Covered(len(lines), shown, (np.asarray(lines),))})

    def __add__(self, other: RowNotes) -> RowNotes:
        """Counts stay exact, but lines are kept only up to a limit, so that a stream's memory is bounded."""
        return self.joined(other, limits.LISTED_ROWS)

    def joined(self, other: RowNotes, most_lines: float = np.inf) -> RowNotes:
        rows = dict(self.rows)
        for remark, covered in other.rows.items():
            rows[remark] = rows.get(remark, Covered()).joined(covered, most_lines)
        return RowNotes(rows)

    def notices(self, unit: str) -> tuple[Notice, ...]:
        """One notice a remark. `unit` is what the rows are numbered by: "line" or "row"."""
        result = []
        for remark, covered in sorted(self.rows.items(), key=lambda item: item[0].text):
            text = f"{remark.text}: {covered.places(unit, with_cells=True)}."
            bare = f"{remark.without_cells or remark.text}: {covered.places(unit, with_cells=False)}."
            result.append(remark._replace(text=text, without_cells=None if bare == text else bare))
        return tuple(result)

    @property
    def n_left_out(self) -> int:
        return sum(covered.total for remark, covered in self.rows.items() if remark.topic == "rows")

    def left_out(self, unit: str, most: int | None = None) -> pd.DataFrame:
        """Each row left out, in the order of the source, with the reason. `most` cuts the list short."""
        runs = [
            (remark.text, run[:most])
            for remark, each in self.rows.items()
            if remark.topic == "rows"
            for run in each.lines
        ]
        lines = np.concatenate([np.empty(0, int), *(run for _, run in runs)])
        reasons = np.repeat(np.array([text for text, _ in runs], object), [len(run) for _, run in runs])
        order = np.argsort(lines, kind="stable")[:most]
        return pd.DataFrame({unit: lines[order], "reason": reasons[order]})
