"""Excel and OpenDocument workbooks, turned into the same cells that a CSV gives."""

import datetime as dt
import re
import zipfile
import zlib
from collections.abc import Iterator
from functools import partial

import numpy as np
import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from blr_core.data.cells import Cells, Origin, check_width
from blr_core.data.file import File
from blr_core.data.formats.layout import HEAD_ROWS, find_layout, is_value
from blr_core.data.options import ReadOptions
from blr_core.notices import InputError, Notice, quote, quote_all, unknown

_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]{1,3})(\d{1,7})"[^>]*(?<!/)><(?!/)')


def read_workbook(file: File, options: ReadOptions) -> Iterator[Cells]:
    try:
        if file.starts_with(b"PK"):
            _check_size(file)
        book = CalamineWorkbook.from_filelike(file.raw())
        sheets = tuple(book.sheet_names)
        if options.sheet is not None and options.sheet not in sheets:
            raise unknown("sheet", options.sheet, sheets)
        name = options.sheet or _data_sheet(book)
        is_open_document = b"opendocument" in file.raw().read(100)
        sheet = book.get_sheet_by_name(name, load_merged_cells=not is_open_document)
        check_width(sheet.width)
        rows = [[_text(cell) for cell in row] for row in sheet.to_python()]
    except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, OSError, NotImplementedError, RuntimeError):
        raise InputError(
            f"{quote(file.name)} is not a workbook that can be opened: it may be damaged, protected by a password, "
            "or a zip archive. Save the table as .xlsx or CSV."
        ) from None
    top, left = sheet.start or (0, 0)
    first = top + 1
    layout = find_layout(rows[:HEAD_ROWS], options.header_row, "row", first)
    for (start, column), (stop, _) in sheet.merged_cell_ranges or ():
        # A label merged down a column belongs to every row beside it.
        if start - top >= layout.skipped and 0 <= column - left < sheet.width:
            for row in rows[start - top + 1 : stop - top + 1]:
                row[column - left] = rows[start - top][column - left]
    notices = layout.notices
    if options.sheet is None and (others := [other for other in sheets if other != name]):
        text = f"Sheet {quote(name)} was read. The workbook also has {quote_all(others)} (`--sheet`)."
        notices = (Notice(text), *notices)
    body = rows[layout.skipped :]
    columns = {name: pa.array([row[j] or None for row in body], pa.string()) for j, name in enumerate(layout.names)}
    lines = np.arange(len(body)) + first + layout.skipped
    yield Cells(Origin(file.name, sheets=sheets, notices=notices), columns, lines)


def _check_size(file: File) -> None:
    """A sheet is loaded as a full rectangle, so one stray cell far away can ask for any amount of memory."""
    with zipfile.ZipFile(file.raw()) as archive:
        file.check_unpacked(sum(member.file_size for member in archive.infolist()))
        for member in archive.namelist():
            if "worksheets/" in member and (found := _FILLED_CELL.findall(archive.read(member))):
                letters = max({column for column, _ in found}, key=lambda column: (len(column), column))
                width = sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))
                file.check_cells(4 * width * max(int(row) for _, row in found))


def _data_sheet(book: CalamineWorkbook) -> str:
    """The first visible sheet that holds rows of numbers, passing over covers and notes."""
    visible = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
    load = partial(book.get_sheet_by_name, load_merged_cells=False)
    for name in visible[:-1]:
        rows = load(name).to_python(nrows=HEAD_ROWS)
        if sum(any(is_value(_text(cell)) for cell in row) for row in rows) >= 4:
            return name
    names = visible or book.sheet_names
    return names[0] if len(names) == 1 else max(names, key=lambda name: load(name).height, default="")


def _text(cell: object) -> str:
    if isinstance(cell, float):
        text = repr(cell).removesuffix(".0")
        # A fourth decimal keeps a true 1.234 from looking like a thousands separator.
        return text + "0" if text[-4:-3] == "." and "e" not in text else text
    return str(cell.total_seconds()) if isinstance(cell, dt.timedelta) else str(cell)
