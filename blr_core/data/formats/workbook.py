"""Excel and OpenDocument workbooks, turned into the same cells that a CSV gives."""

import zipfile
from bisect import bisect_left
from collections.abc import Collection, Iterator
from contextlib import contextmanager

import numpy as np

from blr_core.data.cells import Cells, Origin, match_name, text_columns
from blr_core.data.file import File
from blr_core.data.formats.excel import Excel
from blr_core.data.formats.opendocument import OpenDocument
from blr_core.data.formats.sheet import Sheet, TooSparse
from blr_core.data.layout.header import HEAD_ROWS, Layout, find_layout
from blr_core.data.layout.looks import is_date, is_value, is_year
from blr_core.data.row_notes import RowNotes
from blr_core.notices import InputError, Notice, quote


class Workbook:
    """Only a sheet that is asked for is loaded, and only the last one is held."""

    def __init__(self, file: File) -> None:
        self._file = file
        self._held: dict[str, Sheet] = {}
        with self._guarded():
            members = []
            if file.starts_with(b"PK"):
                with zipfile.ZipFile(file.raw()) as archive:
                    members = archive.namelist()
                    file.check_unpacked(sum(member.file_size for member in archive.infolist()))
            self._book = OpenDocument(file) if "content.xml" in members else Excel(file)
        self.names = self._book.names
        if not self.names:
            raise InputError(f"{quote(file.name)} has no sheet of cells. Save the table as .xlsx or CSV.")

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            yield
        except InputError, TooSparse:
            raise
        except Exception:  # The zip, XML and workbook libraries share no narrower class for a damaged file.
            raise InputError(
                f"{quote(self._file.name)} is not a workbook that can be opened: it may be damaged, protected by a "
                "password, or a zip archive. Save the table as .xlsx or CSV."
            ) from None

    def _sheet(self, name: str) -> Sheet:
        if name not in self._held:
            with self._guarded():
                self._held = {name: self._book.sheet(name)}
        return self._held[name]

    def data_sheet(self) -> str:
        """The first visible sheet with a column of measurements, or else the fullest. Covers and notes have none."""
        names = self._book.visible or self.names
        sizes = {}
        for name in names if len(names) > 1 else ():
            try:
                rows = self._sheet(name).rows
            except TooSparse:
                continue
            if _has_measurements(rows[:HEAD_ROWS]):
                return name
            sizes[name] = (sum(is_value(cell) for row in rows[:HEAD_ROWS] for cell in row), len(rows))
        return max(sizes, key=lambda name: sizes[name], default=names[0])

    def read(
        self, name: str, labels: Collection[str], header_row: int | None, first: int
    ) -> tuple[Layout, Iterator[Cells]]:
        """The table that starts on row `first` of a sheet. `labels` are the columns known to hold categories."""
        try:
            sheet = self._sheet(name)
        except TooSparse as error:
            raise InputError(
                f"Sheet {quote(name)} reaches to {error}, but is nearly all empty. Delete the stray cells far from "
                "the table, or copy the table to a new sheet."
            ) from None
        top = bisect_left(sheet.lines, first)
        head = sheet.rows[top : top + HEAD_ROWS]
        layout = find_layout(head, header_row, "row", sheet.lines[top] if head else 1)
        start = top + layout.skipped
        row_notes = _unmerge(sheet, start, layout.names, labels)
        signs = {layout.names[j]: each for j, each in sheet.signs.items()}
        currencies = {column: " ".join(sorted(each - {"%"})) for column, each in signs.items() if each != {"%"}}
        origin = Origin(
            self._file.name,
            notices=layout.notices,
            units=currencies | layout.units,
            percent_cells=frozenset(column for column, each in signs.items() if "%" in each),
        )
        columns = text_columns(layout.names, sheet.rows[start:])
        return layout, iter([Cells(origin, columns, np.array(sheet.lines[start:], int), row_notes)])


def _has_measurements(rows: list[list[str]]) -> bool:
    """Whether some column is mostly numbers that do more than count the rows off."""
    for column in zip(*rows, strict=True):
        cells = [cell.strip() for cell in column if cell.strip()]
        numbers = [cell for cell in cells if is_value(cell) and not is_date(cell)]
        is_counter = numbers == [str(each + 1) for each in range(len(numbers))]
        if len(numbers) >= max(3, 0.6 * len(cells)) and not is_counter:
            return True
    return False


def _unmerge(sheet: Sheet, start: int, names: list[str], labels: Collection[str]) -> RowNotes:
    """A label merged down a column belongs to every row beside it. A number was measured only once."""
    categories = {match_name(name, names) for name in labels}
    merged = [(first, last, j) for first, last, j in sheet.merged if start <= first < len(sheet.rows)]
    amounts = {j for first, _, j in merged if _is_amount(sheet.rows[first][j]) and names[j] not in categories}
    covered: dict[int, list[int]] = {j: [] for j in amounts}
    for first, last, j in sorted(merged):
        below = range(first + 1, min(last + 1, len(sheet.rows)))
        is_counted_once = j in amounts and is_value(sheet.rows[first][j])
        for row in below:
            sheet.rows[row][j] = "" if is_counted_once else sheet.rows[first][j]
        if is_counted_once:
            covered[j] += [sheet.lines[row] for row in below]
    row_notes = RowNotes()
    for j, lines in covered.items():
        text = (
            f"A number merged over several rows of {quote(names[j])} is counted once. If it labels them all, "
            "make the column a category. Read as gaps"
        )
        row_notes += RowNotes.of(Notice(text, warning=True, column=names[j], flag="--category"), lines)
    return row_notes


def _is_amount(cell: str) -> bool:
    return is_value(cell) and not is_date(cell) and not is_year(cell)
