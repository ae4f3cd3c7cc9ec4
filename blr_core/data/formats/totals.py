"""Rows that total or summarise the others. A label that could also be a name needs the numbers to bear it out."""

import re
from collections.abc import Iterator

import numpy as np
import pyarrow.compute as pc

from blr_core import limits
from blr_core.data.cells import Cells, holds
from blr_core.data.columns.numbers import as_numbers, bulk_numbers
from blr_core.data.formats.layout import is_value

_TAIL = 15
_MOST_LABELS = 100
_SURE = (
    r"(?:grand |overall |sub-?)?totals?|totale|totaal|sum|summe|gesamt|suma|somme|mean|avg|mittelwert|moyenne|median"
    r"|std\.? ?dev\.?|sem"
)
_SUMMARY = re.compile(rf"(?i)(?:(?P<sure>{_SURE})|average|sd|se|n|count|min|max|all|overall)(?: \(.*\))? ?:?")


def summary_rows(cells: Cells, is_first: bool, is_last: bool) -> np.ndarray:
    """Of one chunk of a file. Only in a chunk that starts the file can a row's numbers be checked exactly."""
    rows = set(_labelled_totals(cells, is_first))
    if is_last:
        rows.update(_closing_summaries(cells, is_first) or _unlabelled_total(cells, is_first))
    return np.array(sorted(rows), int)


def _closing_summaries(cells: Cells, whole_file: bool) -> list[int]:
    """Last rows labelled Total, Mean and the like, unless that label is one of the column's categories."""
    rows, is_sure = [], False
    for row in range(len(cells) - 1, max(1, len(cells) - _TAIL), -1):
        name, text = next(((name, text) for name, text in cells.filled(row).items() if not is_value(text)), ("", ""))
        if not (label := _SUMMARY.fullmatch(text)) or len(cells.rows_holding(name, text)) > 1:
            break
        rows.append(row)
        is_sure |= bool(label["sure"])
    if is_sure or not rows or not whole_file:
        return rows
    agree = [_is_statistic(own, above) for own, above in _numbers(cells, rows[-1])]
    return rows if 2 * sum(agree) > len(agree) else []


def _is_statistic(own: float, above: np.ndarray) -> bool:
    spread = above.std(ddof=1)
    exact = own in (above.min(), above.max(), len(above))
    near = np.array([above.sum(), above.mean(), spread, spread / np.sqrt(len(above))])
    return bool(spread > 0 and (exact or np.abs(near - own).min() < 0.03 * spread))


def _labelled_totals(cells: Cells, whole_file: bool) -> Iterator[int]:
    """Totals anywhere: `Subtotal`, a lone `Total`, `North Total` under rows of `North`, or any such that adds up."""
    for name, values in list(cells.columns.items())[:3]:
        if not holds(values, b"otal", b"OTAL"):
            continue
        found = values.filter(pc.match_substring_regex(values, r"(?i)\b(sub)?totals?\b")).unique().to_pylist()
        start = 0
        for place, text in enumerate(each.strip() for each in found[:1000]):
            rows = cells.rows_holding(name, text)
            if rest := re.sub(r"(?i)\b(?:grand |sub-?)?totals?\b:?", "", text).strip():
                is_total = len(rows) == 1 and len(cells.rows_holding(name, rest)) > 0
            else:
                is_total = len(rows) == 1 or not text.lower().startswith("total")
            if not is_total and len(rows) and place < _MOST_LABELS:
                first, is_closing = int(rows[0]), len(rows) == 1 and rows[0] >= len(cells) - _TAIL
                is_total = bool(_sums(cells, first, start) or _sums(cells, first, 0, whole_file or not is_closing))
            if is_total:
                yield from rows.tolist()
                start = int(rows[0]) + 1


def _numbers(cells: Cells, row: int, start: int = 0) -> Iterator[tuple[float, np.ndarray]]:
    """Each number in a row, with the numbers above it from `start` on."""
    for name, text in cells.filled(row).items():
        if is_value(text) and start < row:
            column = cells.columns[name][start : row + 1]
            bulk = bulk_numbers(column)
            values = bulk.values if bulk else as_numbers(column.fill_null("").to_pylist())
            above = values[:-1][np.abs(values[:-1]) < limits.LARGEST_NUMBER]
            if len(above) >= 2 and not np.isnan(values[-1]):
                yield values[-1], above


def _sums(cells: Cells, row: int, start: int, is_exact: bool = True) -> list[np.ndarray]:
    """The columns that a row adds up. Where earlier rows are out of sight, it can only be seen to dwarf them."""
    return [
        above
        for own, above in _numbers(cells, row, start)
        if abs(own) > np.abs(above).max() * (1 if is_exact else 50)
        and (not is_exact or abs(own - above.sum()) <= 1e-3 * abs(above.sum()))
    ]


def _unlabelled_total(cells: Cells, whole_file: bool) -> list[int]:
    row = len(cells) - 1
    if row < 4 or not all(map(is_value, (filled := cells.filled(row)).values())):
        return []
    added = _sums(cells, row, 0, whole_file)
    if len(added) < max(2, len(filled) / 2):
        return []
    # Columns in proportion add up together by chance, as when a top standard of 50 follows 5, 10, 15 and 20.
    shares = [each / np.linalg.norm(each) for each in added]
    in_proportion = all(len(each) == len(shares[0]) and abs(each @ shares[0]) > 0.999 for each in shares)
    return [] if in_proportion and len(filled) == len(cells.columns) else [row]
