"""Tables stacked one below another. A header repeated at a page break starts no new one."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pyarrow.compute as pc

from blr_core.data.cells import Cells, flags
from blr_core.data.layout.header import Layout
from blr_core.data.layout.looks import filled, is_headings, is_value, is_word, thin_rows
from blr_core.data.row_notes import RowNotes
from blr_core.notices import Notice

_LONGEST_GAP = 50
_BELOW = 4  # A table's first values come within so many rows of its header.
_PAGE_MARK = re.compile(
    r"(?i)\b(?:page|seite|pagina|página|p\.) ?\d+(?: ?\w{0,3}/? ?\d+)?|\bcont(?:inued|'?d|\.)|^\W*\d{1,3}\W*$"
)
_AMOUNT = r"^\s*-?(?:\d{1,3}|\d{5,}|\d*[.,]\d+)\s*$"  # Any number but a year, which may be a heading.
_OTHER_TABLE = Notice("Left out as part of another table", "rows")
_PAGE_BREAK = Notice("Skipped as a page's heading", "rows")


@dataclass(frozen=True)
class Start:
    """The line of a table's header, its headings, and the lines of text just above it."""

    line: int
    headings: list[str]
    titles: list[str]

    @property
    def title(self) -> str | None:
        return next((text.strip("#[]:*= ")[:60] for text in self.titles if re.search(r"[^\W_]", text)), None)

    def continues(self, last: Start, known: set[str]) -> bool:
        return filled(self.headings) == filled(last.headings) and {_plain(text) for text in self.titles} <= known


def _plain(title: str) -> str:
    return re.sub(r"\W+", "", _PAGE_MARK.sub("", title)).casefold()


def _last_block(rows: list[list[str]]) -> list[str]:
    """The last run of rows that are not empty, each as one text."""
    block: list[str] = []
    for row in reversed(rows):
        if any(row):
            block.insert(0, " ".join(filled(row)))
        elif block:
            break
    return block


def first_table(chunks: Iterator[Cells], layout: Layout, starts: list[Start]) -> Iterator[Cells]:
    """The rows down to the second table. `starts` gains every table that is met, from the first on."""
    starts.append(Start(0, layout.headings[0] if layout.headings else [], _last_block(layout.titles)))
    known = {"", *(_plain(" ".join(row)) for row in layout.titles)}
    for cells, thin in _cut_between_gaps(chunks):
        end = len(cells) if len(starts) == 1 else 0
        page_breaks: list[int] = []
        for top, header in _gaps(thin, len(cells)):
            rows = cells.texts(range(top, min(header + _BELOW, len(cells))))
            gap, (headings, *below) = rows[: header - top], rows[header - top :]
            is_apart = not all(map(any, gap))
            start = Start(int(cells.lines[header]), headings, _last_block(gap))
            if not (is_apart or starts[-1].titles) and start.titles and _plain(start.titles[0]) not in known:
                continue  # Rows of data with a single cell.
            if start.continues(starts[-1], known):
                page_breaks += [top + i for i, row in enumerate(gap) if any(row)]
            elif _is_header(headings, below, starts[-1], layout.measured if len(starts) == 1 else None, gap):
                starts.append(start)
                known = {"", *map(_plain, start.titles)}
                end = min(end, header - _title_rows(gap))
        cells = cells.without(np.arange(end, len(cells)), _OTHER_TABLE)
        yield cells.without(np.array([row for row in page_breaks if row < end], int), _PAGE_BREAK)


def _title_rows(gap: list[list[str]]) -> int:
    """How many rows of a gap belong to the table below: all from its first empty row on."""
    return len(gap) - next((i for i, row in enumerate(gap) if not any(row)), 0)


def _is_header(
    row: list[str], below: list[list[str]], last: Start, measured: list[int] | None, gap: list[list[str]]
) -> bool:
    """Whether the row after a gap heads a table. `measured` are the number columns of the table above, if known."""
    if filled(row) == filled(last.headings):
        return True
    if all(map(any, gap)) or not any(is_value(cell) for each in below for cell in each):
        return False
    if not any(map(any, gap)) and not any(below[0]):
        return False  # Every row has an empty one after it.
    if any(cell == above and is_word(cell) for cell, above in zip(row, last.headings, strict=False)):
        return True
    return is_headings(row) and (measured is None or any(is_word(row[j]) for j in measured))


def _gaps(thin: np.ndarray, size: int) -> Iterator[tuple[int, int]]:
    """Each run of thin rows, as its first row and the row after its last."""
    for run in np.split(thin, np.flatnonzero(np.diff(thin) > 1) + 1):
        if len(run) and run[-1] + 1 < size:
            yield int(run[-_LONGEST_GAP:][0]), int(run[-1]) + 1


def _cut_between_gaps(chunks: Iterator[Cells]) -> Iterator[tuple[Cells, np.ndarray]]:
    """Each chunk with its thin rows. A gap near the end moves to the next chunk, to be seen whole."""
    carried: Cells | None = None
    for chunk in chunks:
        cells, carried = chunk if carried is None else carried + chunk, None
        thin = _possible_gaps(cells)
        cut = len(cells)
        for row in thin[::-1][:_LONGEST_GAP]:
            if row >= cut - _BELOW:
                cut = int(row)
        if cut < len(cells):
            carried = replace(cells.take(np.arange(cut, len(cells))), row_notes=RowNotes())
            cells = cells.take(np.arange(cut))
        yield cells, thin[thin < cut]
    if carried is not None:
        yield carried, _possible_gaps(carried)


def _possible_gaps(cells: Cells) -> np.ndarray:
    """The rows that are empty or hold one cell, of those that come just before a row with no number."""
    if len(cells.columns) == 1:
        return np.empty(0, int)
    empty, lone = thin_rows(cells)
    thin = np.union1d(empty, lone)
    if len(thin) < _LONGEST_GAP:
        return thin
    # A file may have a gap after every row, so those that plainly lead to more data are set aside in bulk.
    runs = np.cumsum(np.diff(thin, prepend=-2) > 1) - 1
    after = np.minimum(thin[np.diff(thin, append=len(cells) + 2) > 1] + 1, len(cells) - 1)
    has_amount = np.zeros(len(after), bool)
    for values in list(cells.columns.values())[:10]:
        has_amount |= flags(pc.match_substring_regex(values.take(after), _AMOUNT))
    return thin[~has_amount[runs]]
