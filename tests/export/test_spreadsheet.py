import csv
import io

import numpy as np
import pandas as pd
import pytest

import blr_core as blr
from blr_core.export.spreadsheet import predictions_csv, table_csv
from tests.examples import FORMULA, file, rows


def cells(content):
    return list(csv.reader(io.StringIO(content.decode("utf-8-sig"), newline="")))


def predicted(model, source, **options):
    return b"".join(predictions_csv(model, source, blr.ReadOptions(**options), 0.95))


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", " =1", '=HYPERLINK("a","b")', "a;=1"])
def test_text_cannot_act_as_a_formula(text):
    written = table_csv(pd.DataFrame({text.strip(): [text, "-3.5"], "n": [-1.5, np.nan]}))
    header, first, second = cells(written)
    assert first[0].replace("'", "") == text
    assert not any(
        part.lstrip().startswith(tuple("=+-@")) for cell in (header[0], first[0]) for part in cell.split(";")
    )
    assert (first[1], second) == ("-1.5", ["-3.5", ""])


def test_own_columns_are_kept_and_local_numbers_made_plain():
    content = 'id;x;estimate;note\n007;-1,5;1;=cmd|x\n12345678901234567890;(1.234,5 €);2;"a;b"\n9;<0,5;3;\n8;2;4;c\n'
    header, *body = cells(predicted(blr.fit(rows(), "y ~ x"), file(content)))
    assert header[:6] == ["id", "x", "estimate", "note", "estimate_2", "mean_lower"]
    assert [row[:4] for row in body[:3]] == [
        ["007", "-1.5", "1", "'=cmd|x"],
        ["12345678901234567890", "-1234.5", "2", "a;b"],
        ["9", "<0,5", "3", ""],
    ]
    assert (body[2][4], body[2][-1]) == ("", "x is blank")


@pytest.mark.usefixtures("small_chunks")
@pytest.mark.parametrize("as_parquet", [False, True])
def test_chunks_keep_full_precision_and_every_row(as_parquet):
    model, frame = blr.fit(rows(), FORMULA), rows(5000, 1).assign(day=pd.date_range("2020-01-01", periods=5000))
    found = pd.read_csv(
        io.BytesIO(predicted(model, file(frame.to_parquet() if as_parquet else frame))), parse_dates=["day"]
    )
    pd.testing.assert_frame_equal(
        found.iloc[:, :-1], frame.join(model.predict(frame).iloc[:, :-1]), check_dtype=False, rtol=1e-13
    )


def test_a_date_has_a_time_only_in_a_column_that_needs_one():
    days = pd.to_datetime(["2025-04-01", None])
    found = cells(table_csv(pd.DataFrame({"day": days, "moment": days + pd.Timedelta(hours=9)})))
    assert found[1:] == [["2025-04-01", "2025-04-01 09:00:00.000"], ["", ""]]
