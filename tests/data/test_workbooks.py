"""Workbooks, and the files of statistical packages."""

import datetime as dt
import io
import zipfile
from dataclasses import replace

import openpyxl
import pandas as pd
import pyreadstat
import pytest
import xlwt
from odf.opendocument import OpenDocumentSpreadsheet
from odf.table import CoveredTableCell, Table, TableCell, TableRow
from odf.text import P

import blr_core as blr
from blr_core.data.source import as_table
from tests.examples import assert_same_fit, file, read, rows, said


def saved(book):
    out = io.BytesIO()
    book.save(out)
    return out.getvalue()


def xlsx(sheets, change=lambda book: None):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, content in sheets.items():
        sheet = book.create_sheet(name)
        for row in content:
            sheet.append(row)
    change(book)
    return saved(book)


def ods(content):
    book, sheet = OpenDocumentSpreadsheet(), Table(name="S")
    for cells in content:
        row = TableRow(numberrowsrepeated=cells) if isinstance(cells, int) else TableRow()
        for cell in [] if isinstance(cells, int) else cells:
            if isinstance(cell, str):
                text, cell = cell, TableCell(valuetype="string")
                cell.addElement(P(text=text))
            row.addElement(TableCell(valuetype="float", value=cell) if isinstance(cell, int | float) else cell)
        sheet.addElement(row)
    book.spreadsheet.addElement(sheet)
    return saved(book)


DATA = [["x", "y"], [1, 2.5], [2, 5], [4, 5.5], [5, 9]]


def test_an_opendocument_file_gives_the_same_fit(tmp_path):
    frame, path = rows().round(3).assign(day=pd.date_range("2024-01-01", periods=60)), tmp_path / "data.ods"
    with pd.ExcelWriter(path, engine="odf") as book:
        pd.DataFrame({"About": ["Made by the lab"]}).to_excel(book, sheet_name="Cover", index=False)
        frame.to_excel(book, sheet_name="Data", index=False, startrow=2, startcol=1)
    assert b"opendocument" in zipfile.ZipFile(path).read("mimetype")
    assert_same_fit(blr.fit(path, "y ~ ."), blr.fit(frame, "y ~ ."))
    assert blr.read_table(path).lines[0] == 4


def test_a_distant_cell_costs_nothing():
    table = read(ods([*DATA, 1_000_000, [TableCell(numbercolumnsrepeated=16_000), "a note"]]))
    assert (table.frame.shape, list(table.left_out().row)) == ((4, 2), [1_000_006])

    def stray(book):
        book["Scratch"]["XFD1048576"] = 1

    content = xlsx({"Scratch": [["note"]], "Data": DATA}, stray)
    assert read(content).reading.origin.sheet == "Data"
    with pytest.raises(blr.InputError, match="column XFD and row 1,048,576"):
        read(content, sheet="Scratch")


def test_sheets_of_notes_are_passed_over():
    contents = [["No", "Table"], *([i, f"About {name}"] for i, name in enumerate("abcde", 1))]
    structure = [
        ["Dimension", "Position"],
        *(["Region", name] for name in "abcdef"),
        *(["Year", 2020 + i] for i in range(4)),
    ]
    table = read(xlsx({"Contents": contents, "Structure": structure, "Data": DATA}))
    assert (table.reading.origin.sheet, len(table)) == ("Data", 4)


def test_tables_on_one_sheet_are_on_offer():
    content = xlsx({"One": [*DATA, [], ["Costs"], ["a", "b", "c"], [1, 2, 3], [4, 5, 7]], "Two": DATA})
    assert read(content).reading.origin.sheets == ("One", "One: Costs", "Two")
    assert read(content, sheet="One").frame.shape == (4, 2)
    assert read(content, sheet="One: Costs").frame.to_dict("list") == {"a": [1, 4], "b": [2, 5], "c": [3, 7]}


def test_a_header_of_two_rows():
    content = [
        ["plot", "Before", None, "After"],
        [None, "h", "m", "h", "m"],
        *([f"P{i}", i, 5, 7, i * i] for i in range(5)),
    ]
    assert list(read(xlsx({"S": content})).columns) == ["plot", "Before h", "Before m", "After h", "After m"]


def test_a_merged_number_is_counted_once():
    spanning = TableCell(valuetype="float", value=2.5, numberrowsspanned=2)
    for content in (
        xlsx({"S": DATA}, lambda book: book["S"].merge_cells("B2:B3")),
        ods([DATA[0], [1, spanning], [2, CoveredTableCell(valuetype="float", value=5)], *DATA[3:]]),
    ):
        assert list(read(content).frame.y.dropna()) == [2.5, 5.5, 9]
        assert "counted once" in said(read(content))
        assert list(read(content, kinds={"y": "category"}).frame.y) == ["2.5", "2.5", "5.5", "9"]


RATES = [(0.12, 22), (0.07, 18), (0.155, 25), (0.29, 38)]


def formatted_xlsx(code="0.0%"):
    def format_rates(book):
        for cell in book["S"]["A"]:
            cell.number_format = code

    return xlsx({"S": [["rate", "y"], *RATES]}, format_rates)


def percent_xls():
    book = xlwt.Workbook()
    sheet = book.add_sheet("S")
    for i, (rate, y) in enumerate([("rate", "y"), *RATES]):
        sheet.write(i, 0, rate, xlwt.easyxf(num_format_str="0%"))
        sheet.write(i, 1, y)
    return saved(book)


def percent_ods():
    return ods([["rate", "y"], *([TableCell(valuetype="percentage", value=rate), y] for rate, y in RATES)])


@pytest.mark.parametrize("make", [formatted_xlsx, percent_xls, percent_ods])
def test_a_percentage_is_the_number_shown_except_to_a_model_of_format_one(make):
    table = read(make())
    assert (list(table.frame.rate), table.reading.habits.units) == ([12, 7, 15.5, 29], {"rate": "%"})
    old = replace(table.reading.habits, units={}, ranges={}, percent_as_fraction=True)
    for source in (file(make()), table, read(make(), like=old)):
        assert list(as_table(source, None, old).frame.rate) == pytest.approx([rate for rate, _ in RATES])
    for source in (file("rate,y\n12%,1\n"), read("rate,y\n12%,1\n")):
        with pytest.raises(blr.InputError, match="12% as 12 or as"):
            as_table(source, None, old).find("rate")
    assert as_table(file(make()), None, replace(old, units={"rate": "%"})).frame.rate[0] == 12


@pytest.mark.parametrize(("code", "units"), [('0.00"%"', {}), ("[$€-407]0.00", {"rate": "€"}), ("[$-409]0.0", {})])
def test_other_number_formats_scale_nothing(code, units):
    table = read(formatted_xlsx(code))
    assert (table.frame.rate[0], table.reading.habits.units) == (0.12, units)


def test_postcodes_and_durations_read_as_they_are_shown():
    def format_codes(book):
        for cell in book["S"]["A"]:
            cell.number_format = "00000"

    cells = [[code, dt.timedelta(hours=26, seconds=code % 7)] for code in (1067, 10115, 1067)]
    table = read(xlsx({"S": [["zip", "time"], *cells]}, format_codes))
    assert table.frame.to_dict("list") == {"zip": ["01067", "10115", "01067"], "time": [93_603, 93_600, 93_603]}
    assert table.reading.habits.units == {"time": "s"}


@pytest.mark.parametrize("write", [pyreadstat.write_dta, pyreadstat.write_sav])
def test_stata_and_spss_files_keep_their_value_labels(write, tmp_path):
    frame = pd.DataFrame({"arm": [1, 2, 1, 2], "mood": [1, 3, 5, 4], "y": [1.5, 2, None, 4]})
    labels = {"arm": {1: "placebo", 2: "drug"}, "mood": {1: "low", 5: "high"}}
    write(frame, str(tmp_path / "study"), variable_value_labels=labels)
    found = blr.read_table(tmp_path / "study").frame
    assert (list(found.arm), list(found.mood), found.y.count()) == (["placebo", "drug"] * 2, [1, 3, 5, 4], 3)
