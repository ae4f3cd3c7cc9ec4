"""A run of rows as the source holds them, before any column has a type."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from blr_core import limits
from blr_core.data.columns.labels import unguard
from blr_core.data.names import match_name as match_name
from blr_core.data.row_notes import RowNotes
from blr_core.notices import InputError, Notice, quote

# A NumPy array, or an Arrow array of text.
type Values = Any


@dataclass(frozen=True)
class Origin:
    """What holds for a whole source. `unit` is what its rows are numbered by.

    `sheets` are the sheets, tables and kinds of period on offer, and `sheet` is the one in use. `units` are those
    that the source gives apart from the cells. `percent_cells` names the columns of a workbook that hold a
    fraction and show it as a percentage. `orders` lists the categories of each pandas Categorical.
    """

    name: str
    unit: str = "row"
    separator: str | None = None
    sheets: tuple[str, ...] = ()
    is_file: bool = True
    notices: tuple[Notice, ...] = ()
    most_weights: int = limits.WEIGHTS
    sheet: str | None = None
    encoding: str | None = None
    period: str | None = None
    units: dict[str, str] = field(default_factory=dict)
    percent_cells: frozenset[str] = frozenset()
    orders: dict[str, tuple[str, ...]] = field(default_factory=dict)


@dataclass(frozen=True)
class Cells:
    """Columns hold text, or numbers, dates and categories where the source already types them.

    `short` and `long` hold the lines that had fewer or more cells than the header.
    """

    origin: Origin
    columns: dict[str, Values]
    lines: np.ndarray
    row_notes: RowNotes = field(default_factory=RowNotes)
    short: tuple[int, ...] = ()
    long: tuple[int, ...] = ()

    def __len__(self) -> int:
        return len(self.lines)

    def take(self, rows: np.ndarray) -> Cells:
        columns = {name: picked(values, rows) for name, values in self.columns.items()}
        return replace(self, columns=columns, lines=self.lines[rows])

    def without(self, rows: np.ndarray, reason: Notice) -> Cells:
        """Leave out the rows at some positions, and say so."""
        if not len(rows):
            return self
        kept = self.take(np.delete(np.arange(len(self)), rows))
        return replace(kept, row_notes=self.row_notes + RowNotes.of(reason, self.lines[rows]))

    def texts(self, rows: np.ndarray | Sequence[int]) -> list[list[str]]:
        """Some rows of text, with each cell trimmed."""
        places = pa.array(rows, pa.int64())
        columns = [values.take(places).to_pylist() for values in self.columns.values()]
        return [[(cell or "").strip() for cell in row] for row in zip(*columns, strict=True)]

    def rows_holding(self, name: str, text: str) -> np.ndarray:
        return np.flatnonzero(flags(pc.equal(pc.utf8_lower(pc.utf8_trim_whitespace(self.columns[name])), text.lower())))

    def __add__(self, other: Cells) -> Cells:
        row_notes = self.row_notes + other.row_notes
        if not len(other):
            return replace(self, row_notes=row_notes)
        columns = {name: join([values, other.columns[name]]) for name, values in self.columns.items()}
        lines = join([self.lines, other.lines])
        return Cells(self.origin, columns, lines, row_notes, self.short + other.short, self.long + other.long)


def text_columns(names: Sequence[str], rows: Sequence[Sequence[str]]) -> dict[str, pa.Array]:
    """Rows of text as columns. A cell that is empty or absent is null."""
    return {
        name: pa.array([(row[j] or None) if j < len(row) else None for row in rows], pa.string())
        for j, name in enumerate(names)
    }


def join(parts: Sequence[Values]) -> Values:
    if len(parts) == 1:
        return parts[0]
    return np.concatenate(parts) if isinstance(parts[0], np.ndarray) else pa.concat_arrays(parts)


def picked(values: Values, rows: np.ndarray) -> Values:
    """NumPy's `take` is slower than an index, and would first copy a column that is not contiguous."""
    return values[rows] if isinstance(values, np.ndarray) else values.take(rows)


def flags(mask: pa.Array) -> np.ndarray:
    """An Arrow boolean array as NumPy, with null as False."""
    return (mask.fill_null(False) if mask.null_count else mask).to_numpy(zero_copy_only=False)


def holds(cells: pa.Array, *fragments: bytes) -> bool:
    """Whether any fragment may occur in the text: far quicker than a search cell by cell."""
    buffer = cells.buffers()[2]
    text = buffer.to_pybytes() if buffer else b""
    return any(fragment in text for fragment in fragments)


def check_width(width: int) -> None:
    if width > limits.COLUMNS:
        raise InputError(f"The table has {width:,} columns; the limit is {limits.COLUMNS:,}. Remove some first.")


def column_names(header: Sequence[object]) -> tuple[list[str], tuple[Notice, ...]]:
    """A distinct name for every column, and a notice for each repeated one."""
    check_width(len(header))
    typed = [" ".join(unguard(str(cell)).split()) for cell in header]
    taken, seen = set(typed), set()
    names, notices = [], []
    for position, name in enumerate(typed, 1):
        final = name
        if not name or name in seen:
            final, copy = name or f"column_{position}", 1
            while final in taken:
                copy += 1
                final = f"{name or f'column_{position}'}_{copy}"
            if name:
                text = f"More than one column is named {quote(name)}, so column {position} is called {quote(final)}."
                bare = f"Column {position} has the name of an earlier one, so a number is added to it."
                notices.append(Notice(text, warning=True, without_cells=bare))
        seen.add(name)
        taken.add(final)
        names.append(final)
    return names, tuple(notices)
