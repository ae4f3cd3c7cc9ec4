"""Rows among the data that are not data: empty rows, repeated headers, comments and closing notes."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from blr_core.data.cells import Cells, flags, holds
from blr_core.data.layout.header import Layout
from blr_core.data.layout.looks import filled, is_value, is_word, thin_rows
from blr_core.data.row_notes import RowNotes
from blr_core.notices import Notice

_TAIL = 60
_SMALL_CHUNK = 1000
_EMPTY = Notice("Skipped as empty", "rows")
_HEADER = Notice("Skipped as a repeat of the header", "rows")
_NOTES = Notice("Skipped as notes below the table", "rows")
_COMMENTS = Notice("Skipped as comments", "rows")
_SHORT = Notice("Fewer cells than the header, so the last columns are read as gaps")
_LONG = Notice(
    "Left out for having more cells than the header; put quotes around text that holds the separator",
    topic="rows",
    warning=True,
)


def trim(chunks: Iterator[Cells], layout: Layout) -> Iterator[Cells]:
    """Holds one chunk back, so that the end of the table is known for what it is."""
    held = next(chunks)
    for chunk in chunks:
        if min(len(chunk), len(held)) < _SMALL_CHUNK:
            held += chunk
        else:
            yield _trim(held, layout)
            held = chunk
    yield _trim(_without_ending(held, layout), layout)


def _trim(cells: Cells, layout: Layout) -> Cells:
    if len(cells.columns) > 1:  # In a single column an empty row is a gap, and keeps its place.
        cells = cells.without(thin_rows(cells)[0], _EMPTY)
        cells = cells.without(_comments(cells), _COMMENTS)
        for row in layout.headings:
            cells = cells.without(_repeats(cells, row), _HEADER)
    if cells.long:
        cells = cells.without(np.flatnonzero(np.isin(cells.lines, cells.long)), _LONG)
    short = RowNotes.of(_SHORT, np.intersect1d(cells.lines, cells.short) if cells.short else [])
    return replace(cells, row_notes=cells.row_notes + short, short=(), long=())


def _comments(cells: Cells) -> np.ndarray:
    first = next(iter(cells.columns.values()))
    if not holds(first, b"#"):
        return np.empty(0, int)
    lone = thin_rows(cells)[1]
    return lone[flags(pc.match_substring_regex(first.take(lone), r"^\s*#(?:\s|#|[a-zA-Z][a-z]|$)"))]


def _repeats(cells: Cells, headings: list[str]) -> np.ndarray:
    expected = [(values, text) for values, text in zip(cells.columns.values(), headings, strict=False) if text]
    if len(expected) < min(2, len(cells.columns) - 1) or not all(holds(each, text.encode()) for each, text in expected):
        return np.empty(0, int)
    rows = np.arange(len(cells))
    for values, text in expected:
        rows = rows[flags(pc.equal(pc.utf8_trim_whitespace(values.take(rows)), text))]
    return rows


def _without_ending(cells: Cells, layout: Layout) -> Cells:
    cells = _without_last_empty(cells)
    if len(cells.columns) == 1:
        return cells
    start = max(len(cells) - _TAIL, 0)
    rows = cells.texts(range(start, len(cells)))
    end = _table_end(rows, cells, layout.measured)
    notes = np.array([start + i for i in range(end, len(rows)) if any(rows[i])], int)
    return _without_last_empty(cells.without(notes, _NOTES))


def _without_last_empty(cells: Cells) -> Cells:
    empty = thin_rows(cells)[0]
    closing = np.count_nonzero(empty == np.arange(len(cells) - len(empty), len(cells)))
    return cells.take(np.arange(len(cells) - closing)) if closing else cells


def _table_end(rows: list[list[str]], cells: Cells, measured: list[int]) -> int:
    """Notes are last rows that do not fit the columns, or a block after an empty row in which few rows do."""
    names = list(cells.columns)

    def is_note(row: list[str], is_apart: bool) -> bool:
        texts = filled(row)
        if not texts or not is_word(texts[0]):
            return False
        words = sum(is_word(row[j]) for j in measured)
        values = sum(is_value(row[j]) for j in measured)
        is_narrow = len(texts) <= 2 and len(names) > 2
        if len(texts) == 1:
            is_unlike = is_apart or bool(re.search(r"[\s:*#]", texts[0]))
        elif texts[0].endswith(":") or texts[0].startswith("#"):
            is_unlike = (is_apart and len(texts) <= 2) or (is_narrow and texts[0].endswith(":"))
        else:
            is_unlike = (is_apart and words > 0 and not values) or (
                2 * len(texts) <= len(names) and words >= max(values, 1)
            )
        return is_unlike and len(cells.rows_holding(names[row.index(texts[0])], texts[0])) == 1

    end = len(rows)
    while end > 1:
        top = end
        while top > 0 and any(rows[top - 1]):
            top -= 1
        block = rows[top:end]
        notes = sum(is_note(row, is_apart=True) for row in block) if top > 1 else 0
        are_narrow = len(names) > 2 and all(len(filled(row)) <= 2 for row in block)
        if not block or 2 * notes > len(block) or (are_narrow and 3 * notes >= len(block)):
            end = top - 1
        elif is_note(rows[end - 1], is_apart=False):
            end -= 1
        else:
            break
    return max(end, 1)
