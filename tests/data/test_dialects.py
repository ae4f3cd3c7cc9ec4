"""A file as people save it gives the clean file's table."""

import csv
import gzip
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import blr_core as blr
from blr_core.data.source import as_table
from tests.examples import assert_same_fit, file, read, rows, said

NUMBERS = {
    "plain": "{:.2f}".format,
    "grouped": "{:,.2f}".format,
    "comma": lambda value: f"{value:.2f}".replace(".", ","),
    "german": lambda value: f"{value:,.2f} €".translate(str.maketrans(".,", ",.")),
    "spaced": lambda value: f"{value:,.2f}".replace(",", "\xa0").replace(".", ","),
    "accounts": lambda value: f"(${-value:,.2f})" if value < 0 else f"${value:,.2f}",
}
DATES = [
    "%Y-%m-%d",
    "%d/%m/%Y",
    "%m/%d/%Y",
    "%d.%m.%Y",
    "%d %b %Y",
    "%B %d, %Y",
    "%Y/%m/%d",
    "%d-%b-%y",
    "%Y-%m-%dT00:00:00",
]


@settings(max_examples=200)
@given(
    seed=st.integers(0, 9999),
    separator=st.sampled_from(",;\t|"),
    ending=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    number=st.sampled_from(list(NUMBERS)),
    date=st.sampled_from(DATES),
    gap=st.sampled_from(["", "NA", "n/a", "-", "#DIV/0!"]),
    untidy=st.sets(st.sampled_from(["title", "blank rows", "trailing", "padded", "quoted", "gzip", "empty column"])),
)
def test_random_tables_in_random_dialects_read_back_equal(seed, separator, ending, encoding, number, date, gap, untidy):
    random = np.random.default_rng(seed)
    n = int(random.integers(4, 30))
    expected = pd.DataFrame(
        {
            "größe": random.normal(0, 10.0 ** random.integers(0, 7), n).round(2),
            "place": random.choice(["Zürich", "Lyon; sud", "Porto, norte"], n),
            "day": pd.Timestamp("2021-03-25") + pd.to_timedelta([0, *random.integers(0, 900, n - 1)], "D"),
            "amount": np.where(np.arange(n) == 2, np.nan, random.uniform(0, 2000, n).round(2)),
        }
    )
    text = NUMBERS[number]
    lines = [list(expected.columns)]
    lines += [[text(a), b, c.strftime(date), gap if np.isnan(d) else text(d)] for a, b, c, d in expected.to_numpy()]
    if "empty column" in untidy:
        lines = [[*line[:2], "", *line[2:]] for line in lines]
    lines = [
        [f" {cell} " if "padded" in untidy else cell for cell in line] + [""] * ("trailing" in untidy) for line in lines
    ]
    if "blank rows" in untidy:
        lines = [*lines[:3], [], *lines[3:], [""] * len(lines[0]), []]
    if "title" in untidy:
        lines = [["Quarterly figures, final"], [], *lines]
    out = io.StringIO()
    quoting = csv.QUOTE_ALL if "quoted" in untidy else csv.QUOTE_MINIMAL
    csv.writer(out, delimiter=separator, lineterminator=ending, quoting=quoting).writerows(lines)
    content = out.getvalue().encode(encoding)
    found = read(gzip.compress(content) if "gzip" in untidy else content).frame
    pd.testing.assert_frame_equal(found.astype({"place": str}), expected, check_dtype=False)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["0,512", "1,304"], [0.512, 1.304]),
        (["1,304", "12,000.5"], [1304, 12000.5]),
        (["1.304", "1.234.567"], [1304, 1234567]),
        (["−3", "(12)", "4-", "+5"], [-3, -12, -4, 5]),
        (["12%", "7.5 %"], [12, 7.5]),
        (["1'234.5", "1e3"], [1234.5, 1000]),
    ],
)
def test_numbers_as_typed(cells, expected):
    assert list(read("k;v\n" + "".join(f"a;{cell}\n" for cell in cells)).frame.v) == expected


@pytest.mark.parametrize(
    ("cells", "message", "options", "first"),
    [
        (["1,234", "5,678", "2,500"], "decimal mark or a thousands", {"decimal": ","}, 1.234),
        (["1,234", "5,678", "2,500"], "decimal mark or a thousands", {"decimal": "."}, 1234),
        (
            ["3/1/2024", "4/1/2024", "5/1/2024"],
            "day-first or month-first",
            {"date_order": "month"},
            pd.Timestamp("2024-03-01"),
        ),
    ],
)
def test_an_ambiguous_column_is_asked_about_only_if_used(cells, message, options, first):
    content = "y\tx\tv\n" + "".join(f"{i * i}\t{i}\t{cell}\n" for i, cell in enumerate(cells))
    with pytest.raises(blr.InputError, match=message):
        blr.fit(file(content), "y ~ v")
    assert blr.fit(file(content), "y ~ x").n_rows == 3
    assert read(content, **options).frame.v[0] == first


def test_none_stays_a_category_and_na_follows_the_number_columns():
    content = "treatment,region,y\nNone,NA,1\nDrug,EU,{}\nNone,NA,3\nDrug,EU,4\n"
    assert read(content.format(2)).frame.notna().all(axis=None)
    assert list(read(content.format("NA")).frame.isna().sum()) == [0, 2, 1]
    assert list(read(content.format("NA"), na_is_gap=False).frame.isna().sum()) == [0, 0, 1]


def test_spellings_of_one_category_are_merged():
    table = read("sex,ok,y\nMale,yes,1\nmale ,TRUE,2\nMale,No,3\nFemale,yes,4\n")
    assert (list(table.frame.sex), table.frame.ok.nunique()) == (["Male"] * 3 + ["Female"], 2)
    assert "`male` as `Male`" in said(table)


def test_a_few_odd_entries_leave_a_number_column_and_are_named():
    table = read("x,y\n1,0.7\n2,<0.5\n3,0.9\n4,1.4\n5,2\n")
    assert table.kind("y") == "number"
    assert "line 3 `<0.5`" in said(table)


@pytest.mark.parametrize(
    ("before", "after", "notice"),
    [
        (",kg,m\n", "", "units"),
        ("", "Total,15,26\n", "totals"),
        ("", ",15,26\n", "totals"),
        ("", "\nSource: our own survey\n", "notes"),
        ("", "g,x,y\n", "repeat of the header"),
    ],
)
def test_rows_that_are_not_data_are_left_out_and_said(before, after, notice):
    body = "a,1,2\nb,2,5\na,3,4\nb,4,8\na,5,7\n"
    table = read(f"g,x,y\n{before}{body}{after}")
    pd.testing.assert_frame_equal(table.frame, read(f"g,x,y\n{body}").frame)
    assert notice in said(table)


def test_an_unnamed_index_and_repeated_names():
    table = read(",x,x,y\n0,1,5,2\n1,2,3,5\n2,3,9,4\n3,5,1,1\n")
    assert blr.fit(table, "y ~ .").names == ("Intercept", "x", "x_2")
    assert "More than one column is named `x`" in said(table)


def test_lines_are_those_of_the_file():
    table = read('Title\n\nnote,x\n"two\nlines",1\n\nb,2\nc,3,4,5\nd,5\n')
    assert list(table.lines) == [4, 7, 9]
    assert "more cells than the header" in said(table)
    assert "line 8" in said(table)


def test_every_override():
    content = "Łódź:b\n7:8\nx:y\n1,5:-999\n2,5:3\n".encode("cp1250")
    table = read(
        content, separator=":", encoding="cp1250", header_row=3, decimal=",", missing=[-999], kinds={"y": "category"}
    )
    assert table.frame.x.tolist() == [1.5, 2.5]
    assert table.frame.y.dropna().tolist() == ["3"]


@pytest.mark.parametrize("suffix", ["xlsx", "parquet"])
def test_other_formats_give_the_same_fit(tmp_path, suffix):
    frame, path = rows().round(3).assign(day=pd.date_range("2024-01-01", periods=60)), tmp_path / f"data.{suffix}"
    if suffix == "parquet":
        frame.to_parquet(path)
    else:
        with pd.ExcelWriter(path) as book:
            pd.DataFrame({"About": ["Made by the lab"]}).to_excel(book, sheet_name="Cover", index=False)
            frame.to_excel(book, sheet_name="Data", index=False, startrow=2, startcol=1)
            frame[:10].to_excel(book, sheet_name="Pilot", index=False)
        assert len(blr.read_table(path, sheet="Pilot")) == 10
    assert_same_fit(blr.fit(path, "y ~ ."), blr.fit(frame, "y ~ ."))


def test_a_label_merged_down_a_column_belongs_to_each_row(tmp_path):
    frame = rows(12).round(2).sort_values("group")
    frame.set_index(["group", "x"]).to_excel(tmp_path / "merged.xlsx", startrow=1, startcol=2)
    assert list(blr.read_table(tmp_path / "merged.xlsx").frame.group) == list(frame.group)


@pytest.mark.parametrize(
    ("last", "rows"),
    [("SD,4,31", 5), ("Max,4,31", 5), ("Min,4,31", 5), ("SD,2.6,12.9", 4), ("Max,7,40", 4), ("Min,1,10", 4)],
)
def test_a_last_row_named_like_a_statistic_is_data_unless_it_holds_that_statistic(last, rows):
    assert len(read(f"name,x,y\nAl,1,10\nND,3,20\nOH,5,30\nSC,7,40\n{last}\n")) == rows


def column(name, cells):
    table = read(f"{name},y\n" + "".join(f"{cell},{i}\n" for i, cell in enumerate(cells)))
    return table.frame[name], said(table)


@pytest.mark.parametrize("cells", ["1.5 mm|2 mm|30mm", "1.5 mg/L|2 mg/L|30 mg/L", "１．５|2|３０", "1.5 m|2 m|30 m"])
def test_one_unit_beside_the_numbers_or_full_width_digits(cells):
    assert list(column("x", cells.split("|"))[0]) == [1.5, 2, 30]


def test_units_that_differ_are_never_stripped():
    values, notices = column("x", ["30 min", "1 h", "2 h"] * 2)
    assert (values[0], "mixes the units" in notices) == ("30 min", True)
    values, notices = column("x", [900, 800, 950, 700, 650, "1 kg"])
    assert (np.isnan(values[5]), "line 7 `1 kg`" in notices) == (True, True)
    assert list(column("x", ["5m", "2m", "5m", "10²"])[0]) == ["5m", "2m", "5m", "10²"]


@pytest.mark.parametrize("odd", ["Süd.", "Su\u0308d", "Ｓüｄ"])
def test_a_full_stop_or_another_form_of_a_letter_is_the_same_category(odd):
    assert list(column("x", ["Süd", "Süd", odd, "West"])[0]) == ["Süd", "Süd", "Süd", "West"]


@pytest.mark.parametrize(
    ("name", "is_date"),
    [
        ("Date", True),
        ("order_date", True),
        ("day", True),
        ("sales per day", False),
        ("sales to date", False),
        ("x", False),
    ],
)
def test_day_numbers_are_dates_only_under_a_date_heading(name, is_date):
    expected = pd.to_datetime(["2024-01-01 00:00", "2024-01-09 12:00"]) if is_date else [45292, 45300.5]
    assert list(column(name, [45292, 45300.5])[0]) == list(expected)


MONTHS = "month,x,y\nJan,1,14\nFeb,3,11\nMar,5,30\nApr,7,25\n"


@pytest.mark.parametrize(
    ("content", "rows"),
    [
        (MONTHS + "Annual total,16,80", 4),
        (MONTHS + "Total 2024,16,80\nMay,2,3\nJun,4,9\nTotal 2025,6,12", 6),
        (MONTHS + "Total Care,17,35", 5),
        (MONTHS + "Mean,4,20\nSEM,1.3,4.5\nN,4,4", 4),
        (MONTHS + "average,4,20", 4),
        (MONTHS + "average,6,17", 5),
        ("conc,signal\n0,0.002\n5,0.051\n10,0.100\n15,0.149\n20,0.201\n50,0.503", 6),
        ('x,y,address\n1,2,"Flat 1\n12 High St, Leeds, LS1 4AB"\n2,3,z\n3,5,z', 3),
    ],
)
def test_only_true_summaries_are_left_out(content, rows):
    assert len(read(content)) == rows


def test_row_names_from_r_with_a_blank_last_cell():
    frame = read('x\ty\tz\n"1"\t1.5\t20\t3\n"2"\t2.5\t21\t4\n"3"\t3.5\t22\t\n').frame
    assert list(frame.x) == [1.5, 2.5, 3.5]


def test_a_year_that_may_come_first_or_be_a_day_is_not_guessed():
    march = [f"24-03-{day:02}" for day in range(1, 29)]
    assert "year could come first or last" in column("day", march)[1]
    assert column("day", [each[6:] + each[2:6] + "24" for each in march])[0][27] == pd.Timestamp("2024-03-28")
    month_ends = pd.date_range("2020-01-31", periods=60, freq="ME")
    assert list(column("day", month_ends.strftime("%d/%m/%y"))[0]) == list(month_ends)
    assert column("day", ["Jan 10", "Jan 11", "Jan 10"])[0][0] == "Jan 10"


CALENDARS = {
    "month starts": pd.date_range("2022-01-01", periods=30, freq="MS"),
    "one year's month starts": pd.date_range("2024-01-01", periods=12, freq="MS"),
    "month starts with gaps": pd.date_range("2015-01-01", periods=100, freq="MS").delete([3, 40, 41]),
    "month ends": pd.date_range("2024-01-31", periods=12, freq="ME"),
    "month ends with gaps": pd.date_range("2019-01-31", periods=70, freq="ME").delete([3, 40]),
    "mid-months": pd.date_range("2022-01-01", periods=30, freq="MS") + pd.Timedelta(days=14),
    "a year of mid-months": pd.date_range("2022-05-01", periods=12, freq="MS") + pd.Timedelta(days=14),
    "quarters": pd.date_range("2018-01-01", periods=24, freq="QS"),
    "five weeks": pd.date_range("2024-01-01", periods=5, freq="7D"),
    "years of weeks": pd.date_range("2014-01-06", periods=500, freq="7D"),
    "days": pd.date_range("2024-01-01", periods=366),
    "years of days": pd.date_range("2014-01-01", periods=3000),
    "working days": pd.bdate_range("2023-01-02", periods=250),
    "four days": pd.date_range("2024-03-13", periods=4),
    "odd days": pd.to_datetime(["2024-01-03", "2024-01-19", "2024-02-12", "2024-05-28"]),
}


@pytest.mark.parametrize("days", CALENDARS.values(), ids=CALENDARS)
def test_two_digit_years_are_never_taken_for_days(days):
    content = "day,y\n" + "".join(f"{day:%y-%m-%d},{i}\n" for i, day in enumerate(days))
    with pytest.raises(blr.InputError, match="year could come first or last"):
        read(content).find("day")
    assert list(read(content, date_order="year").frame.day) == list(days)


@pytest.mark.parametrize("spelling", ["%y-%m-%d", "%d/%m/%y"])
def test_dates_that_are_as_regular_either_way_are_asked_about(spelling):
    days = pd.date_range("2024-01-15", periods=12, freq=pd.DateOffset(months=1))
    assert "year could come first or last" in column("day", days.strftime(spelling))[1]


@pytest.mark.parametrize("days", CALENDARS.values(), ids=CALENDARS)
def test_the_same_days_with_the_year_last_need_no_question(days):
    assert list(column("day", days.strftime("%d-%b-%y"))[0]) == list(days)
    if days.day.max() > 12:
        assert list(column("day", days.strftime("%d/%m/%y"))[0]) == list(days)


def test_single_letters_of_two_vocabularies_stay_apart():
    assert list(column("arm", "NFTNFT")[0]) == list("NFTNFT")


@pytest.mark.parametrize("options", [{}, {"separator": " "}])
def test_columns_lined_up_with_spaces(options):
    table = read("   x      y\n 1.0    2.5\n10.0    3.5\n 3.0    4.5\n", **options)
    assert table.frame.to_dict("list") == {"x": [1, 10, 3], "y": [2.5, 3.5, 4.5]}


def test_a_table_already_read_as_the_first_file_was_is_not_read_again():
    habits = read("x,y\n1%,2\n2%,-999\n", missing=["-999"]).reading.habits
    later = read("x,y\n3%,4\n5%,-999\n", like=habits)
    assert as_table(later, None, habits) is later
    assert as_table(read("x,y\n3,4\n5,-999\n"), None, habits).is_blank("y")[1]
