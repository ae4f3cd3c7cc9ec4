"""Rows among the data that are not data: empty rows, totals, repeated headers and closing notes."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from blr_core.data.cells import Cells, flags
from blr_core.data.formats.layout import is_value
from blr_core.data.formats.totals import summary_rows
from blr_core.data.row_notes import RowNotes
from blr_core.notices import Notice

_TAIL = 15
_SMALL_CHUNK = 1000
_EMPTY = Notice("Skipped as empty")
_TOTALS = Notice("Left out as totals or other summaries (`--keep-totals` keeps them)", topic="rows")
_HEADER = Notice("Skipped as a repeat of the header")
_NOTES = Notice("Skipped as notes below the table")


def trim(chunks: Iterator[Cells], keep_totals: bool) -> Iterator[Cells]:
    """Holds one chunk back, so that the end of the file is known for what it is."""
    held, is_first = next(chunks), True
    for chunk in chunks:
        if min(len(chunk), len(held)) < _SMALL_CHUNK:
            held = held + chunk if len(chunk) or chunk.row_notes.rows else held
        else:
            yield _trim(held, keep_totals, is_first, is_last=False)
            held, is_first = chunk, False
    yield _trim(held, keep_totals, is_first, is_last=True)


def _trim(cells: Cells, keep_totals: bool, is_first: bool, is_last: bool) -> Cells:
    empty = _rows_equal(cells, dict.fromkeys(cells.columns, ""))
    end = int(np.setdiff1d(np.arange(max(len(cells) - len(empty) - 1, 0), len(cells)), empty).max(initial=-1)) + 1
    if is_last and end < len(cells):
        cells, empty = cells.take(np.arange(end)), empty[empty < end]
    if len(cells.columns) == 1:
        return cells  # Here an empty row is a gap, and keeps its place.
    cells = _drop(cells, empty, _EMPTY)
    named = {name: name for name in cells.columns if not name.startswith("column_")}
    if named:
        cells = _drop(cells, _rows_equal(cells, named), _HEADER)
    if is_last:
        cells = _drop(cells, _closing_notes(cells), _NOTES)
    if not keep_totals:
        cells = _drop(cells, summary_rows(cells, is_first, is_last), _TOTALS)
    return cells


def _drop(cells: Cells, rows: np.ndarray, reason: Notice) -> Cells:
    if not len(rows):
        return cells
    kept = cells.take(np.delete(np.arange(len(cells)), rows))
    return replace(kept, row_notes=cells.row_notes + RowNotes.of(reason, cells.lines[rows]))


def _rows_equal(cells: Cells, expected: dict[str, str]) -> np.ndarray:
    rows = np.arange(len(cells))
    for name, text in expected.items():
        values = cells.columns[name] if len(rows) == len(cells) else cells.columns[name].take(rows)
        rows = rows[flags(pc.equal(pc.utf8_trim_whitespace(values), text).fill_null(not text))]
        if not len(rows):
            break
    return rows


def _closing_notes(cells: Cells) -> np.ndarray:
    """Last rows that hold one cell, with a phrase that is in no other row."""
    start = len(cells)
    while start > max(1, len(cells) - _TAIL) and len(filled := cells.filled(start - 1)) == 1:
        ((name, text),) = filled.items()
        apart = cells.lines[start - 1] > cells.lines[start - 2] + 1
        if is_value(text) or not (apart or re.search(r"[\s:*#]", text)) or len(cells.rows_holding(name, text)) > 1:
            break
        start -= 1
    return np.arange(start, len(cells))
