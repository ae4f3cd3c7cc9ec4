"""Which rows of a file are its table."""

import numpy as np
import pandas as pd
import pytest

import blr_core as blr
from blr_core import limits
from blr_core.data.row_notes import RowNotes
from blr_core.notices import Notice
from tests.examples import assert_same_fit, file, read, rows, said


def shops(n=40, seed=0):
    random = np.random.default_rng(seed)
    names = [f"F{i:02}" for i in range(n)]
    return pd.DataFrame(
        {"shop": names, "price": random.uniform(2, 9, n).round(2), "sales": random.uniform(900, 9000, n).round(2)}
    )


def total(frame, label):
    return pd.DataFrame([{"shop": label, "price": frame.price.sum().round(2), "sales": frame.sales.sum().round(2)}])


def assert_reads_as(content, expected, **options):
    found = read(content, **options).frame
    assert list(found.columns) == list(expected.columns)
    np.testing.assert_allclose(found.select_dtypes("number"), expected.select_dtypes("number"))


@pytest.mark.parametrize("label", ["Insgesamt", "合計", "Σ", "", "Total"])
@pytest.mark.parametrize("columns", [["shop", "price", "sales"], ["sales", "price", "shop"], ["shop", "sales"]])
@pytest.mark.parametrize("note", ["", "\nStand:;31.12.2024\n"])
def test_a_row_that_adds_up_is_a_total_under_any_label(label, columns, note):
    content = pd.concat([shops(), total(shops(), label)])[columns].to_csv(sep=";", decimal=",", index=False) + note
    assert_reads_as(content, shops()[columns])
    assert len(read(content, keep_totals=True)) == 41


def test_a_total_above_its_rows_and_a_closing_mean_in_any_language():
    assert_reads_as(pd.concat([total(shops(), "Deutschland"), shops()]), shops())
    mean = pd.DataFrame([{"shop": "Keskiarvo", **shops()[["price", "sales"]].mean().round(2)}])
    assert_reads_as(pd.concat([shops(), total(shops(), "Yhteensä"), mean]), shops())


@pytest.mark.parametrize("label", ["Zwischensumme", "Total"])
def test_subtotals_at_two_levels(label):
    frame, parts = shops(), []
    for half in (frame[:20], frame[20:]):
        for group in (half[:6], half[6:7], half[7:]):
            parts += [group, total(group, label)]
        parts.append(total(half, "Region"))
    assert_reads_as(pd.concat([*parts, total(frame, "Alle")]), frame)


def test_a_recurring_total_of_two_rows():
    groups = [(2000 + i, 611 + 33 * i, 702 + 41 * i) for i in range(8)]
    content = "year,sex,n\n" + "".join(f"{y},M,{m}\n{y},F,{f}\n{y},Insgesamt,{m + f}\n" for y, m, f in groups)
    assert list(read(content).frame.sex) == ["M", "F"] * 8


@pytest.mark.parametrize(
    "content",
    [
        "Men\nRegion,2020,2021\nA,1.5,2\nB,2.5,3\nC,7,5.5\n\nWomen\nRegion,2020,2021\nA,3.5,2\nB,2.5,3\n",
        "g,y\na,2\nb,3\nc,9\n\nh,z\nq,5\nr,6\ns,8\n",
        "g,y\n\na,2\n\nb,absent\n\nc,9\n\n",
    ],
)
def test_where_a_table_ends(content):
    assert list(read(content).frame.iloc[:, 0].str.lower()) == ["a", "b", "c"]


@pytest.mark.parametrize("name", ["Total", "Total protein"])
@pytest.mark.parametrize("places", [[0], [1], [17], [39], [2, 12, 22, 39]])
def test_a_row_that_is_only_named_like_a_total_is_kept(name, places):
    frame = shops().assign(year=2024)
    frame.loc[places, "shop"] = name
    assert_reads_as(frame, frame)


@pytest.mark.parametrize(
    "content",
    [
        "tube,dose\n" + "".join(f"{letter}x,{2**i}\n" for i, letter in enumerate("abcdefghijk")),
        "std,conc,signal\nS1,5,0.051\nS2,10,0.100\nS3,15,0.149\nS4,20,0.201\nS5,50,0.501\n",
        "name,score\nAnn,1\nBob,2\nCy,3\nDee,6\n",
    ],
)
def test_numbers_that_add_up_by_design_or_by_chance_are_kept(content):
    assert len(read(content)) == content.count("\n") - 1


def test_random_small_tables_lose_no_row():
    random = np.random.default_rng(0)
    for _ in range(150):
        n, width = random.integers(3, 12), random.integers(1, 4)
        frame = pd.DataFrame(random.poisson(random.choice([1, 5, 40]), (n, width))).add_prefix("x")
        frame.insert(0, "name", ["".join(random.choice(list("abcdefg"), 5)) for _ in range(n)])
        assert len(read(frame)) == n


def block(start, size):
    return "".join(f"{x},{2 * x + x % 2}\n" for x in range(start, start + size))


@pytest.mark.parametrize("second", ["x,y\n" + block(50, 30), "a,b,c\n1,2,3\n4,5,7\n" + "8,1,1\n" * 28])
def test_a_second_table_is_on_offer(second):
    content = f"Returns 2023\nx,y\n{block(1, 12)}\nSource: ours\n\nReturns 2024\n{second}"
    first = read(content)
    assert (list(first.frame.x), first.reading.origin.sheet) == (list(range(1, 13)), "Returns 2023")
    assert first.reading.origin.sheets == ("Returns 2023", "Returns 2024")
    other = read(content, sheet="Returns 2024")
    assert (len(other), other.lines[0], ",".join(other.columns)) == (30, 20, second.partition("\n")[0])
    with pytest.raises(blr.InputError, match="Did you mean `Returns 2024`"):
        read(content, sheet="Returns 2024x")


@pytest.mark.parametrize("between", ["", "\n", "\nReturns\n", "\nPage 2 of 2\n", "\nReturns (continued)\n"])
def test_a_header_at_a_page_break_starts_no_table(between):
    table = read(f"Returns\nx,y\n{block(1, 12)}{between}x,y\n{block(13, 5)}")
    assert (list(table.frame.x), table.reading.origin.sheets) == (list(range(1, 18)), ())


def periods():
    months = pd.date_range("2021", periods=24, freq="MS").strftime("%Y %b").str.upper()
    labels = ["2021", "2022", *(f"{year} Q{q}" for year in (2021, 2022) for q in range(1, 5)), *months]
    return "period,index\nUnit,Index\nRelease date,18-02-2023\n" + "".join(
        f"{p},{100 + i}\n" for i, p in enumerate(labels)
    )


def test_one_kind_of_period_is_read_and_remembered():
    assert list(read(periods()).frame["index"]) == list(range(110, 134))
    assert read(periods()).reading.origin.sheets == ("Months", "Quarters", "Years", "All periods")
    assert [len(read(periods(), sheet=name)) for name in ("Quarters", "Years", "All periods")] == [8, 2, 34]
    assert len(read(periods(), like=read(periods(), sheet="Quarters").reading.habits)) == 8


def test_events_known_only_to_the_year_are_no_periods():
    born = ["1990", "1991-05", "1987-02", "1975", "1999-11", "1982-07"]
    assert len(read("born,y\n" + "".join(f"{each},{i % 4}\n" for i, each in enumerate(born)))) == 6


BODY = "1,5.5,7\n2,6.5,9\n3,8.5,8\n4,9.5,12\n"


@pytest.mark.parametrize(
    ("above", "below", "names"),
    [
        ("Report,North lab,\nx,y,z\n", "", "x y z"),
        (
            "Run,4711\nBy,Ann\nLamp,On\nGain,2\n\n[DATA]\nx,y,z\n",
            "\nModel,R1\nSerial,S1\nFirmware,1.2\nLot,A\n",
            "x y z",
        ),
        ('x,y,z\nHow long?,Age?,Mood?\n"{""Id"":""a""}","{""Id"":""b""}","{""Id"":""c""}"\n', "", "x y z"),
        ("x,Men,\n,2020,2021\n", "", "x 2020 2021"),
        ("# made by hand\n# twice\nx,y,z\n", "# the end\n", "x y z"),
    ],
)
def test_what_surrounds_a_table(above, below, names):
    frame = read(above + BODY + below).frame
    assert list(frame.columns) == [name.replace("_", " ") for name in names.split()]
    assert frame.to_numpy().tolist() == [[1, 5.5, 7], [2, 6.5, 9], [3, 8.5, 8], [4, 9.5, 12]]


@pytest.mark.parametrize(
    ("content", "names"),
    [
        ('5.5    1\t"a b"\n6.5    2\t"c d"\n10.5   3\t"e f"\n', ["column_1", "column_2", "column_3"]),
        ("# A trial\n# y  x  g\n5.5  1  a\n# moved\n6.5  2  b\n10.5 3  a\n", ["y", "x", "g"]),
        (
            "3 towns\n\n   y  x  town\n----  -  ----\n 5.5  1  New York\n 6.5  2  Rome\n10.5  3  Le Mans\n",
            ["y", "x", "town"],
        ),
        ("   y   x\n  kg  mm\n 5,5   1\n 6,5   2\n10,5   3\n", ["y", "x"]),
        ("5.5 1\n6.5 2\n10.5 3\n", ["column_1", "column_2"]),
    ],
)
def test_aligned_columns(content, names):
    frame = read(content).frame
    assert list(frame.columns) == names
    assert frame.iloc[:, :2].to_numpy().tolist() == [[5.5, 1], [6.5, 2], [10.5, 3]]


def test_a_space_before_a_quoted_cell():
    frame = read('x, site, y\n1, "Paris", 5\n2, "Leeds, UK", 7\n3, "Paris", 8\n').frame
    assert (list(frame.site), list(frame.y)) == (["Paris", "Leeds, UK", "Paris"], [5, 7, 8])


@pytest.mark.parametrize("size", [3000, 25_000])
def test_a_streamed_file_reads_as_a_whole_one(size, request):
    frame = shops(size)
    frame.loc[size - 9, "price"] = -999
    frame["item"] = ["3.1"] * (size - 50) + ["3.10"] * 50
    parts = [each for group in (frame[:900], frame[900:]) for each in (group, total(group, "Subtotal"))]
    first = pd.concat([*parts, total(frame, "Kaikki")])
    content = f"One\n{first.to_csv(index=False)}\nTwo\n{shops(2500).to_csv(index=False)}"
    formula = "sales ~ price + C(item)"
    whole = blr.fit(file(content), formula)
    request.getfixturevalue("small_chunks")
    streamed = blr.fit(file(content), formula)
    assert_same_fit(streamed, whole)
    assert_same_fit(streamed, blr.fit(frame[frame.price > 0], formula))
    assert streamed.notices == whole.notices
    assert "To read `Two`" in said(streamed)
    assert len(read(content, sheet="Two")) == 2500


def test_a_second_table_is_found_wherever_the_chunks_are_cut(monkeypatch):
    content = f"One\nx,y\n{block(1000, 40)}\nTwo\nx,y\n{block(1000, 9)}"
    for size in range(390, 440):
        monkeypatch.setattr("blr_core.data.formats.delimited.CHUNK_BYTES", size)
        assert len(read(content)) == 40


def test_every_row_left_out_is_listed():
    table = read(rows(40).to_csv(index=False) + "\nSource: ours\n").where("group", ["a"])
    listed = table.left_out(RowNotes.of(Notice("Left out by a fit", "rows"), [2]))
    assert list(listed.line) == [2, *(i + 2 for i in range(40) if i % 3), 43]
    assert list(listed.reason[[0, 27]]) == ["Left out by a fit", "Skipped as notes below the table"]


def test_the_lines_of_a_stream_are_bounded_and_its_counts_exact(monkeypatch):
    monkeypatch.setattr(limits, "LISTED_ROWS", 100)
    parts = [RowNotes.of(Notice("Left out", "rows"), np.arange(50) + 50 * i) for i in range(9)]
    added = sum(parts, RowNotes())
    assert (added.n_left_out, len(added.left_out("line"))) == (450, 100)
