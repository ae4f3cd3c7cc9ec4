"""A run of rows as the source holds them, before any column has a type."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from blr_core import limits
from blr_core.data.columns.labels import tidy
from blr_core.data.row_notes import RowNotes
from blr_core.notices import InputError, Notice, quote

# A NumPy array, or an Arrow array of text.
Values: TypeAlias = Any


@dataclass(frozen=True)
class Origin:
    """What holds for a whole source. `unit` is what its rows are numbered by."""

    name: str
    unit: str = "row"
    separator: str | None = None
    sheets: tuple[str, ...] = ()
    is_file: bool = True
    notices: tuple[Notice, ...] = ()
    most_weights: int = limits.WEIGHTS


@dataclass(frozen=True)
class Cells:
    """Columns hold text, or numbers, dates and categories where the source already types them."""

    origin: Origin
    columns: dict[str, Values]
    lines: np.ndarray
    row_notes: RowNotes = field(default_factory=RowNotes)

    def __len__(self) -> int:
        return len(self.lines)

    def take(self, rows: np.ndarray) -> "Cells":
        columns = {name: values.take(rows) for name, values in self.columns.items()}
        return replace(self, columns=columns, lines=self.lines[rows])

    def filled(self, row: int) -> dict[str, str]:
        """The cells of a row of text that are not blank."""
        return {name: text for name, values in self.columns.items() if (text := (values[row].as_py() or "").strip())}

    def rows_holding(self, name: str, text: str) -> np.ndarray:
        return np.flatnonzero(flags(pc.equal(pc.utf8_lower(pc.utf8_trim_whitespace(self.columns[name])), text.lower())))

    def __add__(self, other: "Cells") -> "Cells":
        columns = {name: join([values, other.columns[name]]) for name, values in self.columns.items()}
        return Cells(self.origin, columns, join([self.lines, other.lines]), self.row_notes + other.row_notes)


def join(parts: Sequence[Values]) -> Values:
    if len(parts) == 1:
        return parts[0]
    return np.concatenate(parts) if isinstance(parts[0], np.ndarray) else pa.concat_arrays(parts)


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
    typed = [" ".join(str(cell).split()) for cell in header]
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
                notices.append(Notice(text, warning=True))
        seen.add(name)
        taken.add(final)
        names.append(final)
    return names, tuple(notices)


def simplify(name: str) -> str:
    """A column name without the letter case, spacing and punctuation that retyping changes."""
    return re.sub(r"[\s_.\-]+", "", tidy(name).casefold())


def match_name(name: str, names: Sequence[str] | dict[str, Any]) -> str | None:
    """The column that `name` means: itself, or the only one that differs just in case and spacing."""
    if not names:
        return None
    if name in names:
        return name
    wanted = simplify(name)
    alike = [other for other in names if simplify(other) == wanted]
    return alike[0] if len(alike) == 1 else None
