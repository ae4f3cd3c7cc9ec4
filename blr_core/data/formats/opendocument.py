"""OpenDocument spreadsheets. Calamine would fill out every sheet to its farthest cell, so the XML is read here."""

import io
import re
import zipfile
from collections.abc import Iterator
from xml.etree.ElementTree import Element, iterparse

from blr_core.data.cells import check_width
from blr_core.data.file import File
from blr_core.data.formats.sheet import Sheet, cell_text, duration_text, percent_text

_OFFICE, _TABLE, _TEXT, _STYLE = (
    f"{{urn:oasis:names:tc:opendocument:xmlns:{name}:1.0}}" for name in ("office", "table", "text", "style")
)
_DURATION = re.compile(r"(-?)P(?:(\d+)D)?T?(?:(\d+)H)?(?:(\d+)M)?(?:([\d.]+)S)?")
_LONGEST_GAP = 50  # A longer stretch of empty rows or columns is closed up.


class OpenDocument:
    def __init__(self, file: File) -> None:
        self._file = file
        with zipfile.ZipFile(file.raw()) as archive:
            self._content = archive.read("content.xml")
        styles, hidden = {}, set()
        for _, element in iterparse(io.BytesIO(self._content)):
            if element.tag == f"{_TABLE}table":
                styles[element.get(f"{_TABLE}name", "")] = element.get(f"{_TABLE}style-name")
            elif element.tag == f"{_TABLE}table-row":
                element.clear()
            elif element.tag == f"{_STYLE}style" and any(each.get(f"{_TABLE}display") == "false" for each in element):
                hidden.add(element.get(f"{_STYLE}name"))
        self.names = tuple(styles)
        self.visible = tuple(name for name, style in styles.items() if style not in hidden)

    def sheet(self, name: str) -> Sheet:
        rows: list[dict[int, str]] = []
        lines: list[int] = []
        merged: list[tuple[int, int, int]] = []
        signs: dict[int, set[str]] = {}
        line, size = 1, 0
        for row in self._rows(name):
            cells = {}
            for column, text, cell in _cells(row):
                cells[column] = text
                if (span := int(cell.get(f"{_TABLE}number-rows-spanned", 1))) > 1:
                    merged.append((len(rows), len(rows) + span - 1, column))
                if cell.get(f"{_OFFICE}value-type") == "percentage":
                    signs.setdefault(column, set()).add("%")
                elif currency := cell.get(f"{_OFFICE}currency"):
                    signs.setdefault(column, set()).add(currency)
            repeats = int(row.get(f"{_TABLE}number-rows-repeated", 1))
            kept = repeats if cells else min(repeats, _LONGEST_GAP)
            if cells or rows:
                size += kept * max(len(cells), 1)
                self._file.check_cells(16 * size)
                rows += [cells] * kept
                lines += range(line, line + kept)
            line += repeats
        while rows and not rows[-1]:
            del rows[-1], lines[-1]
        columns = _closed_up(sorted(set().union(*rows)))
        check_width(len(columns))
        self._file.check_cells(4 * len(rows) * len(columns))
        place = {column: j for j, column in enumerate(columns)}
        return Sheet(
            [[cells.get(column, "") for column in columns] for cells in rows],
            lines,
            [(first, last, place[column]) for first, last, column in merged],
            {place[column]: each for column, each in signs.items()},
        )

    def _rows(self, name: str) -> Iterator[Element]:
        is_wanted = False
        for event, element in iterparse(io.BytesIO(self._content), ("start", "end")):
            if element.tag == f"{_TABLE}table":
                if is_wanted:
                    return
                is_wanted = event == "start" and element.get(f"{_TABLE}name", "") == name
            elif event == "end" and element.tag == f"{_TABLE}table-row":
                if is_wanted:
                    yield element
                element.clear()


def _closed_up(used: list[int]) -> list[int]:
    columns = used[:1]
    for column in used[1:]:
        columns += range(columns[-1] + 1, column + 1) if column - columns[-1] <= _LONGEST_GAP else [column]
    return columns


def _cells(row: Element) -> Iterator[tuple[int, str, Element]]:
    """The filled cells of a row. What a merged cell covers is not shown, so it is not read."""
    column = 0
    for cell in row:
        repeats = int(cell.get(f"{_TABLE}number-columns-repeated", 1))
        if cell.tag == f"{_TABLE}table-cell" and (text := _text(cell)):
            check_width(repeats)
            for each in range(column, column + repeats):
                yield each, text, cell
        column += repeats


def _text(cell: Element) -> str:
    kind = cell.get(f"{_OFFICE}value-type")
    if kind in ("float", "currency"):
        value, shown = float(cell.attrib[f"{_OFFICE}value"]), cell.findtext(f"{_TEXT}p") or ""
        is_padded = re.fullmatch(r"0[0-9]{2,}", shown) and float(shown) == value
        return shown if is_padded else cell_text(value)
    if kind == "percentage":
        return percent_text(float(cell.attrib[f"{_OFFICE}value"]))
    if kind == "date":
        return cell.attrib[f"{_OFFICE}date-value"].replace("T", " ")
    if kind == "boolean":
        return cell.attrib[f"{_OFFICE}boolean-value"].title()
    if kind == "time" and (parts := _DURATION.fullmatch(cell.attrib[f"{_OFFICE}time-value"])):
        days, hours, minutes, seconds = map(float, parts.groups("0")[1:])
        size = ((days * 24 + hours) * 60 + minutes) * 60 + seconds
        return duration_text(-size if parts[1] else size)
    for space in cell.iterfind(f".//{_TEXT}s"):
        space.text = " "
    paragraphs = ["".join(each.itertext()) for each in cell.iterfind(f"{_TEXT}p")]
    return "\n".join(paragraphs) or cell.get(f"{_OFFICE}string-value", "")
