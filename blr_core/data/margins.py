"""Rows among the data that are not data: empty rows, totals, repeated headers and closing notes."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow.compute as pc

from blr_core import limits
from blr_core.data.cells import Cells, flags, holds
from blr_core.data.layout import is_value
from blr_core.data.marked import Marked
from blr_core.data.numbers import as_numbers, bulk_numbers
from blr_core.notices import Notice

_TAIL = 15
_SMALL_CHUNK = 1000
_SUMMARY = re.compile(
    r"(?i)(?:(?:grand |overall |sub-?)?totals?|totale|totaal|sum|summe|gesamt|suma|somme|mean|average|avg|mittelwert"
    r"|moyenne|median|sd|std\.? ?dev\.?|count|min|max|all|overall)(?: \(.*\))? ?:?"
)
# These are also names, such as South Dakota's, so alone they count only if the row's numbers bear them out.
_ALSO_NAMES: dict[str, Callable[[np.ndarray], Any]] = {"sd": partial(np.std, ddof=1), "max": np.max, "min": np.min}
_EMPTY = Notice("Skipped as empty")
_TOTALS = Notice("Left out as totals or other summaries (`--keep-totals` keeps them)", topic="rows")
_HEADER = Notice("Skipped as a repeat of the header")
_NOTES = Notice("Skipped as notes below the table")


def trim(chunks: Iterator[Cells], keep_totals: bool) -> Iterator[Cells]:
    """Holds one chunk back, so that the end of the file is known for what it is."""
    held, is_first = next(chunks), True
    for chunk in chunks:
        if min(len(chunk), len(held)) < _SMALL_CHUNK:
            held = held + chunk if len(chunk) or chunk.marked.rows else held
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
        totals = set(_labelled_totals(cells))
        if is_last:
            totals.update(_closing_summaries(cells, is_first) or _unlabelled_total(cells, is_first))
        cells = _drop(cells, np.array(sorted(totals), int), _TOTALS)
    return cells


def _drop(cells: Cells, rows: np.ndarray, reason: Notice) -> Cells:
    if not len(rows):
        return cells
    kept = cells.take(np.delete(np.arange(len(cells)), rows))
    return replace(kept, marked=cells.marked + Marked.of(reason, cells.lines[rows]))


def _rows_equal(cells: Cells, expected: dict[str, str]) -> np.ndarray:
    rows = np.arange(len(cells))
    for name, text in expected.items():
        values = cells.columns[name] if len(rows) == len(cells) else cells.columns[name].take(rows)
        rows = rows[flags(pc.equal(pc.utf8_trim_whitespace(values), text).fill_null(not text))]
        if not len(rows):
            break
    return rows


def _filled(cells: Cells, row: int) -> dict[str, str]:
    return {name: text for name, values in cells.columns.items() if (text := (values[row].as_py() or "").strip())}


def _occurs(cells: Cells, name: str, text: str) -> np.ndarray:
    return np.flatnonzero(flags(pc.equal(pc.utf8_lower(pc.utf8_trim_whitespace(cells.columns[name])), text.lower())))


def _closing_notes(cells: Cells) -> np.ndarray:
    """Last rows that hold one cell, with a phrase that is in no other row."""
    start = len(cells)
    while start > max(1, len(cells) - _TAIL) and len(filled := _filled(cells, start - 1)) == 1:
        ((name, text),) = filled.items()
        apart = cells.lines[start - 1] > cells.lines[start - 2] + 1
        if is_value(text) or not (apart or re.search(r"[\s:*#]", text)) or len(_occurs(cells, name, text)) > 1:
            break
        start -= 1
    return np.arange(start, len(cells))


def _closing_summaries(cells: Cells, whole_file: bool) -> list[int]:
    """Last rows labelled Total, Mean and the like, unless that label is one of the column's categories."""
    rows = []
    for row in range(len(cells) - 1, max(1, len(cells) - _TAIL), -1):
        words = [(name, text) for name, text in _filled(cells, row).items() if not is_value(text)]
        if not any(_SUMMARY.fullmatch(text) and len(_occurs(cells, name, text)) == 1 for name, text in words[:1]):
            break
        rows.append(row)
        label = words[0][1].lower()
    if len(rows) == 1 and whole_file and label in _ALSO_NAMES:
        statistic = _ALSO_NAMES[label]
        agree = [
            np.isclose(own, statistic(above), rtol=0.1 * (label == "sd")) for own, above in _numbers(cells, rows[0])
        ]
        return rows if 2 * sum(agree) > len(agree) else []
    return rows


def _numbers(cells: Cells, row: int) -> Iterator[tuple[float, np.ndarray]]:
    """Each number in a row, with the numbers above it."""
    for name, text in _filled(cells, row).items():
        if is_value(text):
            column = cells.columns[name][: row + 1]
            bulk = bulk_numbers(column)
            values = bulk.values if bulk else as_numbers(column.fill_null("").to_pylist())
            above = values[:-1][np.abs(values[:-1]) < limits.LARGEST_NUMBER]
            if len(above) >= 2 and not np.isnan(values[-1]):
                yield values[-1], above


def _labelled_totals(cells: Cells) -> Iterator[int]:
    """Totals anywhere: `Subtotal`, `North Total` under rows of `North`, or `Total` alone or adding up."""
    for name, values in list(cells.columns.items())[:3]:
        if not holds(values, b"otal", b"OTAL"):
            continue
        found = values.filter(pc.match_substring_regex(values, r"(?i)\b(sub)?totals?\b")).unique().to_pylist()
        for text in [each.strip() for each in found[:1000]]:
            rows = _occurs(cells, name, text)
            rest = re.sub(r"(?i)\b(?:grand |sub-?)?totals?\b:?", "", text).strip()
            if rest:
                is_total = len(_occurs(cells, name, rest)) > 0 and len(rows) == 1
            else:
                is_total = len(rows) == 1 or not text.lower().startswith("total") or _sums(cells, int(rows[0])) > 0
            if is_total:
                yield from rows.tolist()


def _sums(cells: Cells, row: int, whole_file: bool = True) -> int:
    """How many cells of a row are the sum of those above. In part of a file, they can only be seen to exceed it."""
    matches = 0
    for own, above in _numbers(cells, row):
        total, largest = above.sum(), np.abs(above).max()
        adds_up = abs(own - total) <= 1e-3 * abs(total) if whole_file else abs(own) > 50 * largest
        matches += bool(adds_up and abs(own) > largest)
    return matches


def _unlabelled_total(cells: Cells, whole_file: bool) -> list[int]:
    row = len(cells) - 1
    if row < 4 or not all(map(is_value, (filled := _filled(cells, row)).values())):
        return []
    return [row] if _sums(cells, row, whole_file) >= max(2, len(filled) / 2) else []
