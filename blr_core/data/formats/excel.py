"""Excel workbooks. Calamine reads the values; the number formats, which it leaves out, are looked up here."""

import io
import re
import zipfile
from collections.abc import Iterator
from xml.etree import ElementTree

from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum
lazy import xlrd

from blr_core.data.cells import check_width
from blr_core.data.file import File
from blr_core.data.formats.sheet import Sheet, TooSparse, cell_text, percent_text

_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]{1,3})(\d{1,7})"[^>]*(?<!/)><(?!/)')
_BUILT_IN = {"9": "0%", "10": "0.00%"}
_ROOMY = 2_000_000  # Cells that are loaded however few of them are filled.


class Excel:
    def __init__(self, file: File) -> None:
        self._file = file
        self._archive = zipfile.ZipFile(file.raw()) if file.starts_with(b"PK") else None
        self._book = CalamineWorkbook.from_filelike(file.raw())
        sheets = [sheet for sheet in self._book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        self.names = tuple(sheet.name for sheet in sheets)
        self.visible = tuple(sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible)

    def sheet(self, name: str) -> Sheet:
        xml = self._xml(name)
        self._check_size(xml)
        loaded = self._book.get_sheet_by_name(name, load_merged_cells=True)
        check_width(loaded.width)
        top, left = loaded.start or (0, 0)
        values = loaded.to_python()
        sheet = Sheet(
            [[cell_text(cell) for cell in row] for row in values], list(range(top + 1, top + 1 + len(values)))
        )
        for (first, column), (last, _) in loaded.merged_cell_ranges:
            if last > first >= top and 0 <= column - left < loaded.width:
                sheet.merged.append((first - top, last - top, column - left))
        for row, column, sign in self._xlsx_signs(xml) if self._archive else self._xls_signs(name):
            i, j = row - top, column - left
            if 0 <= i < len(values) and 0 <= j < loaded.width and type(value := values[i][j]) in (int, float):
                if sign.startswith("0"):
                    sheet.rows[i][j] = sheet.rows[i][j].zfill(len(sign))
                else:
                    sheet.signs.setdefault(j, set()).add(sign)
                if sign == "%":
                    sheet.rows[i][j] = percent_text(float(str(value)))
        return sheet

    def _part(self, ending: str) -> bytes:
        names = self._archive.namelist() if self._archive else []
        found = next((name for name in names if name.lower().endswith(ending.lower())), None)
        return self._archive.read(found) if self._archive and found else b""

    def _xml(self, name: str) -> bytes:
        """Nothing for the binary formats."""
        if not (book := self._part("/workbook.xml")):
            return b""
        sheet = next(each for each in ElementTree.fromstring(book).iterfind(".//{*}sheet") if each.get("name") == name)
        link = next(value for key, value in sheet.items() if key.endswith("}id"))
        links = ElementTree.fromstring(self._part("/workbook.xml.rels"))
        return self._part(next(each.attrib["Target"] for each in links if each.get("Id") == link).lstrip("/"))

    def _check_size(self, xml: bytes) -> None:
        """A sheet is loaded as a full rectangle, so one stray cell far away can ask for any amount of memory."""
        if not (found := _FILLED_CELL.findall(xml)):
            return
        columns = {_column_number(letters): letters for letters in {letters for letters, _ in found}}
        rows = [int(row) for _, row in found]
        area = (max(columns) - min(columns) + 1) * (max(rows) - min(rows) + 1)
        if area > max(_ROOMY, 100 * len(found)):
            raise TooSparse(f"column {columns[max(columns)].decode()} and row {max(rows):,}")
        self._file.check_cells(4 * area)

    def _xlsx_signs(self, xml: bytes) -> Iterator[tuple[int, int, str]]:
        if not xml or not (content := self._part("/styles.xml")):
            return
        styles = ElementTree.fromstring(content)
        own = {each.get("numFmtId"): each.get("formatCode") for each in styles.iterfind("{*}numFmts/{*}numFmt")}
        codes = [each.get("numFmtId", "") for each in styles.iterfind("{*}cellXfs/{*}xf")]
        signs = {
            b"%d" % i: sign for i, code in enumerate(codes) if (sign := _sign(own.get(code) or _BUILT_IN.get(code)))
        }
        if signs:
            cell = rb'<(?:\w+:)?c(?=[^>]* s="(%b)")[^>]* r="([A-Z]{1,3})(\d{1,7})"' % b"|".join(signs)
            for style, letters, row in re.findall(cell, xml):
                yield int(row) - 1, _column_number(letters), signs[style]

    def _xls_signs(self, name: str) -> Iterator[tuple[int, int, str]]:
        content = self._file.raw().read()
        book = xlrd.open_workbook(file_contents=content, formatting_info=True, on_demand=True, logfile=io.StringIO())
        formats = [book.format_map.get(style.format_key) for style in book.xf_list]
        signs = [_sign(each.format_str) if each else None for each in formats]
        sheet = book.sheet_by_name(name)
        for row in range(sheet.nrows):
            for column, cell in enumerate(sheet.row(row)):
                if sign := signs[cell.xf_index]:
                    yield row, column, sign


def _column_number(letters: bytes) -> int:
    """From 0 for A."""
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters))) - 1


def _sign(code: str | None) -> str | None:
    """The percent sign, currency sign or leading zeros of a number format. A percent sign in quotes is only text."""
    code = (code or "").partition(";")[0]
    if re.fullmatch("000+", code):
        return code
    if "%" in re.sub(r'"[^"]*"|[\\_*].|\[[^\]]*\]', "", code):
        return "%"
    found = re.search(r"\[\$([^\]-]+)|(?<![\[_])([$€£¥₹])", code)
    return (found[1] or found[2]) if found else None
