"""What the cells of a column mean: codes, labels, durations and units."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import blr_core as blr
from blr_core.data.columns.codes import spread_of
from blr_core.data.source import as_table
from blr_core.data.table import concat
from blr_core.export.spreadsheet import table_csv
from tests.examples import file, read, said


def content(cells, name="x"):
    return f"{name};y\n" + "".join(f"{cell};{i * 7 % 5}\n" for i, cell in enumerate(cells))


AGES = [21, 25, 33, 47, 52, 38, 29, 61]


@pytest.mark.parametrize("codes", [[999], [-99], [-200], [-9.99], [9999.9], [998, 999], [-999, 999], [-9, -9]])
@pytest.mark.parametrize("as_frame", [False, True])
def test_a_code_far_from_the_rest_is_a_gap_unless_kept(codes, as_frame):
    ages = [age / 10 for age in AGES] if codes == [-9, -9] else AGES
    source = pd.DataFrame({"x": ages + codes}) if as_frame else file(content(ages + codes))
    table = blr.read_table(source)
    assert list(table.frame.x.dropna()) == ages
    assert [notice.flag for notice in table.notices] == ["--keep-codes"]
    assert list(blr.read_table(source, keep_codes="x").frame.x) == ages + codes


@pytest.mark.parametrize(
    "cells",
    [
        [199, 299, 499, 650, 799, 999],
        [9.99, 14.99, 19.99, 12.99, 24.99, 17.99, 99.99],
        [*AGES, 99],
        [*AGES, 1000],
        [-80, -35, 0, 12, 70, -99],
        [0, 0, 0, 0, 0, 999, 999],
        [1, 2, 999],
    ],
)
def test_a_value_that_may_well_be_real_stays(cells):
    assert list(read(content(cells)).frame.x) == cells


def test_a_round_negative_number_that_recurs_is_asked_about():
    cells = [650, 900, 1400, 2040, 1100, -200, -200, -200]
    with pytest.raises(blr.InputError, match="`-200` again and again"):
        blr.fit(file(content(cells)), "y ~ x")
    assert read(content(cells), missing=[-200]).frame.x.count() == 5
    assert read(content(cells), keep_codes=["x"]).frame.x.count() == 8


@pytest.mark.parametrize("is_read", [False, True])
def test_a_later_batch_is_judged_beside_the_first(is_read):
    def gaps(first, later, **options):
        source = read(content(later)) if is_read else file(content(later))
        return int(as_table(source, None, read(content(first), **options).reading.habits).is_blank("x").sum())

    assert gaps(AGES, [999]) == 1
    assert gaps([*AGES, 999], [999], keep_codes="x") == 0
    assert gaps([30, 250, 480, 800, 1200], [*AGES, 999]) == 0


def test_as_a_category_a_code_is_a_level():
    source = content([1, 2, 3, 99] * 4)
    for each in (file(source), read(source)):
        assert blr.fit(each, "y ~ C(x)").names[-1] == "x[99]"


@pytest.mark.parametrize("code", ["-5,000", "-5", "-5.0"])
@pytest.mark.parametrize("odd", [[], ["k.A."]])
def test_a_stated_code_matches_however_it_is_written(code, odd):
    table = read(content(["4,737", "-5,000", "0,5", "12,941", "-1,706", *odd]), missing=[code, "-77"])
    assert list(table.frame.x.dropna()) == [4.737, 0.5, 12.941, -1.706]
    assert "No cell matches the missing code `-77`." in said(table)


def test_levels_that_look_like_the_file_s_gaps_are_kept():
    frame = read("el,sign,y,z\nCo,+,1,-\nNa,-,5,2\nK,+,NA,3\nNA,-,4,4\nNa,+,2,5\n").frame
    assert (list(frame.el.dropna()), list(frame.sign)) == (["Co", "Na", "K", "Na"], list("+-+-+"))


def test_leading_zeros_make_labels_but_not_of_a_counter():
    assert list(read(content(["02134", "10001", "00501"] * 3)).frame.x[:3]) == ["02134", "10001", "00501"]
    assert list(read(content([f"{i:03}" for i in range(1, 13)])).frame.x) == list(range(1, 13))
    assert list(read(content(["01", "07", "12"] * 2)).frame.x[:3]) == [1, 7, 12]


def test_a_lone_postcode_in_a_later_table_is_the_model_s_level():
    model = blr.fit(file(content(["02134", "10001", "00501"] * 3)), "y ~ x")
    assert model.update(read(content(["02134"]))).names == model.names


@pytest.mark.parametrize("top", ["5+", "5 or more", ">4"])
def test_an_open_top_level_is_kept(top):
    assert blr.fit(file(content([0, 1, 2, 3, 4, top] * 3)), "y ~ x").n_rows == 18


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["0:13:00", "1:07:45", "26:00:01"], [780, 4065, 93_601]),
        (["59:30", "1:02:10", "4:05.5"], [3570, 3730, 245.5]),
        (["9:30", "14:05", "23:59"], [570, 845, 1439]),
        (["12:30 AM", "1:14:07 PM", "12:00 pm"], [1800, 47_647, 43_200]),
        (["1:2", "1:10", "1:20"], ["1:2", "1:10", "1:20"]),
        (["81.4 e", "75.2", ":", "83.8 bp", "7*"], [81.4, 75.2, 83.8, 7]),
        ([*AGES, "90+"], [*AGES, 90]),
    ],
)
def test_durations_times_and_flagged_numbers(cells, expected):
    assert list(read(content(cells)).frame.x.dropna()) == expected


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("2024/03/13 1:14:07 PM GMT+1", "2024-03-13 12:14:07"),
        ("2024/03/13 1:14:07 PM GMT+10", "2024-03-13 03:14:07"),
        ("2024/03/13 13:14 +0530", "2024-03-13 07:44"),
        ("2024043014", "2024-04-30 14:00"),
        ("202404301405", "2024-04-30 14:05"),
    ],
)
def test_dates_with_zones_or_no_separators(cell, expected):
    assert read(content([cell] * 8)).frame.x[0] == pd.Timestamp(expected)


@pytest.mark.parametrize(
    "labels", [["3.1", "3.10", "3.2"], ["01", "001", "1"], ["12345678901234567891", "12345678901234567892", "7"]]
)
@pytest.mark.parametrize("way", ["path", "table", "stream"])
def test_codes_that_are_equal_as_numbers_stay_apart(labels, way, request):
    if way == "stream":
        request.getfixturevalue("small_chunks")
    source = file(content(np.repeat(labels, 4000)))
    model = blr.fit(blr.read_table(source) if way == "table" else source, "y ~ C(x)")
    assert sorted(model.design.levels["x"]) == sorted(labels)
    for later in (file(content([labels[1]])), read(content([labels[1]]))):
        assert as_table(later, None, model.habits).labelled("x")[1] == [labels[1]]


@pytest.mark.parametrize("dtype", ["int64", "Int64"])
def test_long_integers_in_a_frame_stay_apart(dtype):
    frame = pd.DataFrame({"x": pd.array([10**18 + 1, 10**18 + 2] * 4, dtype), "y": [1, 5, 2, 6, 1, 7, 2, 5]})
    for source in (frame, file(frame.to_parquet())):
        assert blr.fit(source, "y ~ C(x)").design.levels["x"] == (str(10**18 + 1), str(10**18 + 2))


@pytest.mark.parametrize("later", [["1.0", "2.5"], ["1.00", "2.50"], ["1,00", "2,50"]])
def test_a_number_in_another_format_is_the_same_level(later):
    model = blr.fit(file(content(["1", "2.5"] * 4)), "y ~ C(x)")
    assert model.update(file(content(later))).names == model.names


def test_the_apostrophe_that_a_download_adds_comes_off_again():
    frame = pd.DataFrame({"=x": ["+", "-", "@a;=b", "'tis"], "y": [1.5, 2, 3, 5]})
    assert b"'+" in table_csv(frame)
    assert list(read(table_csv(frame)).frame["=x"]) == list(frame["=x"])


UNITS = {
    "row": lambda unit: f"x;y\n{unit};m\n1;2\n2;3\n4;3\n",
    "brackets": lambda unit: f"x;y\nNet weight ({unit});Height\n1;2\n2;3\n4;3\n",
    "beside": lambda unit: content([f"{value} {unit}" for value in (1, 2, 4)]),
    "currency": lambda unit: content([{"kg": "$", "g": "¥"}[unit] + value for value in "124"]),
}


@pytest.mark.parametrize("written", UNITS.values(), ids=UNITS)
@pytest.mark.parametrize("open_later", [file, read])
def test_another_unit_is_refused(written, open_later):
    model = blr.fit(file(written("kg")), "y ~ x")
    for action in (model.update, model.predict):
        with pytest.raises(blr.InputError, match=r"is in `.` here, but in .* in the model"):
            action(open_later(written("g")))
    assert len(model.predict(open_later(written("kg")))) == len(model.predict(open_later(content([1, 2, 3])))) == 3


def test_fractions_and_percentages_do_not_mix():
    fractions, percentages = content([0.12, 0.15, 0.07, 0.3]), content(["12%", "15%", "7%", "30%"])
    for first, later in ((fractions, percentages), (percentages, fractions)):
        with pytest.raises(blr.InputError, match="but the model learned"):
            blr.fit(file(first), "y ~ x").predict(file(later))


def test_a_model_file_s_notices_quote_no_cell():
    text = "Secret one\ng,g,x,n,d\n"
    labels = ["Secret", "secret", "Secret", *"bbbbb"]
    for i, x in enumerate([1, 2, 3, "4 e", 5, "secret", 999, 6]):
        text += f"{labels[i]},a,{x},1,0{i % 3 + 1}/04/2024\n"
    table = read(text + "\nSecret two\np,q\n1,2\n")
    stored = " ".join(notice.without_cells or notice.text for notice in table.notices).lower()
    for cell in ("secret", "999", "4 e", "/04/"):
        assert cell in said(table).lower()
        assert cell not in stored
    assert "`--" not in said(table)


def test_habits_keep_only_the_columns_asked_for_and_no_exact_value():
    habits = read("Pay,other\n41250,1%\n98310,2%\n").reading.habits.only(["pay"])
    assert (habits.kinds, habits.units, habits.ranges) == ({"pay": "number"}, {}, {"pay": (40_000, 100_000)})
    later = habits.after(read("pay\n$300500\n", like=habits, missing=["-1"]).reading.habits)
    assert later == replace(habits, units={"pay": "$"}, missing=("-1",), ranges={"pay": (40_000, 400_000)})


def test_filters_survive_rereading_and_joining():
    table = read(content([1, 2, -5, 4])).where("y", low=1)
    assert as_table(table, None, read(content(AGES), missing=[-5]).reading.habits).filters == table.filters != ()
    assert concat([table, table]).filters == table.filters


def test_the_first_cell_that_is_not_a_number():
    assert read(content([1, 2, "soon", 1, "later", 2])).first_word("x") == (4, "soon")


@pytest.mark.parametrize(
    ("spelling", "is_short"), [("%b %d, %Y", False), ("%b %d %Y", False), ("%b %d, %y", True), ("%b-%y", True)]
)
def test_only_a_year_of_two_digits_is_called_one(spelling, is_short):
    days = pd.date_range("2024-01-01", periods=9, freq="MS").strftime(spelling)
    assert ("Two-digit" in said(read(pd.DataFrame({"day": days, "y": range(9)})))) == is_short


@pytest.mark.parametrize("dtype", [np.int16, np.int64, np.float32, float])
def test_a_spread_takes_suspects_from_each_end_until_it_meets_another_value(dtype):
    random, suspects = np.random.default_rng(0), [-999, -99, -98, 97, 98, 99, 999]
    for _ in range(200):
        values = random.choice([*suspects, -501, 0, 5, 96, 100], random.integers(1, 9)).astype(dtype)
        inner, taken = sorted(values.tolist()), []
        for end in (0, -1):
            while inner and inner[end] in suspects:
                taken.append(inner.pop(end))
        spread = spread_of(values)
        assert sorted(spread.suspects.elements()) == sorted(taken)
        assert (spread.low, spread.high) == (min(inner, default=np.inf), max(inner, default=-np.inf))
        assert spread.others == len(inner)
