"""What a cell or a row looks like: roughly, but enough to tell data from headings and notes."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from blr_core.data.cells import Cells, flags, holds
from blr_core.data.columns.dates import MONTH_STARTS
from blr_core.data.columns.labels import GAP_WORDS

MONTH = f"(?:{MONTH_STARTS})[a-z]*"
_VALUE = re.compile(
    rf"""(?ix) [-+−(<>≤≥~'$€£¥₹\s]* [.,]? \d [\d\s.,:/'’%)$€£¥₹+−*-]*
      (?:[et][-+]?\d[\d:.+-]*z?|[ap]m|eur|usd|kr|(?<=\s)[bepru]{{1,2}})? (?:\s?(?:gmt|utc)[-+\d:]*)?
    | (?:\d\d?[-.\s]+)? {MONTH} [-.,\s]+ \d[\d,\s:-]*
    | \d{{4}} [-\s]? (?:q[1-4]|m\d\d|{MONTH}) | q[1-4] [-\s] \d{{4}}
    | [-+]? inf"""
)
_DATE = re.compile(rf"(?i)\d+[-/]\d+[-/]\d+|\d\d?\.\d\d?\.\d{{4}}|{MONTH}|q[1-4]|^\d{{4}}[-m]\d\d$")


def is_value(cell: str) -> bool:
    """Whether a cell holds a number or a date."""
    return len(cell) < 60 and _VALUE.fullmatch(cell) is not None


def is_date(cell: str) -> bool:
    return is_value(cell) and _DATE.search(cell) is not None


def is_word(cell: str) -> bool:
    return bool(cell) and not is_value(cell) and cell.lower() not in GAP_WORDS


def is_year(cell: str) -> bool:
    return re.fullmatch(r"(?:19|20)\d\d", cell) is not None


def filled(row: Sequence[str]) -> list[str]:
    return [cell for cell in row if cell]


def is_headings(row: Sequence[str]) -> bool:
    """Whether a row is two or more different words, and no value."""
    return len(set(filter(is_word, row))) >= 2 and not any(map(is_value, row))


def thin_rows(cells: Cells) -> tuple[np.ndarray, np.ndarray]:
    """The rows with no cell filled, and those with just one."""
    columns = list(cells.columns.values())
    blanks = [_is_blank(values) for values in columns[:2]]
    rows = np.flatnonzero(np.logical_or.reduce(blanks))
    counts = np.zeros(len(rows), int)
    for values in columns:
        if not len(rows):
            break
        counts += ~_is_blank(values.take(rows))
        rows, counts = rows[counts < 2], counts[counts < 2]
    return rows[counts == 0], rows[counts == 1]


def _is_blank(values: pa.Array) -> np.ndarray:
    if not values.null_count and not holds(values, b" ", b"\t", b"\xa0"):
        return np.zeros(len(values), bool)
    return flags(pc.utf8_is_space(values).fill_null(True))
