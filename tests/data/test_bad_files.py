import gzip
import io

import dask.dataframe as dd
import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import blr_core as blr
from blr_core.data.file import File
from blr_core.study.first_model.suggestion import suggestion_for
from tests.examples import file, read, rows


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        (b"\n \n", "empty"),
        (b"x,y\n", "header but no rows"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256)), "not a table"),
        (b"PK\x03\x04junk", "not a workbook"),
        (b"PAR1junk", "damaged Parquet"),
        (b"<stata_dta><header>junk", "damaged Stata"),
        (b"$FL2junk", "damaged SPSS"),
        (b"<html><body><table>\n<tr><td>x</td></tr>\n</table>", "web page"),
        (b'g,x\ra,0\r"a,1\rb,2\rc,3\rd,4\r', "quotation mark on line 3"),
        (b"g,x\na,1\n" + b"b" * 5_000_000 + b",2\nc,3\n", "Line 3 .* longer than the limit"),
        (b"g,x\n" + b"a,1\n" * 400_000 + b"b" * 3_000_000 + b",2\nc,3\n", "Line 400002 .* longer than the limit"),
        (b" x    y   z\n 1  2.5   3\n 2        4\n 3  4.5   5\n 4  5.5   6\n", "line 3 has 2 cells .* `2 4`"),
        (gzip.compress(b"x,y\n" + b"1,2\n" * 999)[:-12], "damaged or cut short"),
        (b'g,x\n"a,1\nb,2\nc,3\nd,4\n', "quotation mark"),
        (b",".join(b"c%d" % i for i in range(6000)) + b"\n" + b"1," * 5999 + b"1\n", "limit is 5,000"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_not_a_table_says_so(content, message):
    with pytest.raises(blr.InputError, match=message):
        read(content)


def test_a_missing_path_and_a_folder(tmp_path):
    for path in (tmp_path / "absent.csv", tmp_path):
        with pytest.raises(blr.InputError, match="Cannot open"):
            blr.read_table(path)


def test_a_lock_file_and_dask_objects(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(blr.InputError, match="Cannot open"):
        blr.read_table("~$book.xlsx")
    (tmp_path / "~$book.xlsx").write_bytes(b"\x03Ann" + b" " * 50 + "Ann".encode("utf-16-le"))
    with pytest.raises(blr.InputError, match="lock that Excel keeps"):
        blr.read_table("~$book.xlsx")
    frame = dd.from_pandas(rows(), npartitions=2)
    with pytest.raises(blr.InputError, match="not `Series`"):
        blr.fit(frame.x, "y ~ x")
    with pytest.raises(blr.InputError, match="compute"):
        blr.read_table(frame)


def workbook(far=None):
    book, out = openpyxl.Workbook(), io.BytesIO()
    for row in [["x", "y"], [1, 2], [2, 5], [3, 5]]:
        book.active.append(row)
    if far:
        book.active[far] = 1
    book.save(out)
    return out.getvalue()


@pytest.mark.parametrize(
    "content", [gzip.compress(b"x,y\n" + b"1,2\n" * 2_000_000), workbook("Z9000")], ids=["gzip", "workbook"]
)
def test_a_small_file_that_unpacks_hugely_is_refused(content):
    with pytest.raises(blr.InputError, match="unpacks to more than"):
        blr.read_table(File("bomb", content, most_bytes=1_000_000))


FRAME = rows(12).round(2).assign(day=[f"{day}/03/2024" for day in range(10, 22)])
ORIGINALS = [
    FRAME.to_csv(index=False).encode(),
    FRAME.to_csv(sep=";", decimal=",").encode("utf-16"),
    FRAME.to_parquet(),
    workbook(),
    FRAME.to_string(index=False).encode(),
    f"Sales\n{FRAME.to_csv()}Total,1,2,3\n\nCosts\n{FRAME.to_csv()}\nSource: ours\n".encode(),
]
SCRAPS = [
    b"",
    b'"',
    b"\n",
    b"\r",
    b",",
    b";",
    b"\0",
    b"\xff",
    b"-",
    b"1e400",
    b"NA",
    b"Total",
    b"\t",
    b" ",
    b"\xc3\xa9",
    b"/",
]


@settings(max_examples=200)
@given(
    st.sampled_from(ORIGINALS),
    st.lists(st.tuples(st.floats(0, 1), st.integers(0, 40), st.sampled_from(SCRAPS)), min_size=1, max_size=5),
)
def test_mutated_files_fit_or_raise_input_error(content, edits):
    for share, cut, scrap in edits:
        at = int(share * len(content))
        content = content[:at] + scrap + content[at + cut :]
    try:
        table = blr.read_table(file(content))
        model = blr.fit(table, str(suggestion_for(table).formula))
    except blr.InputError:
        return
    assert 0 < model.n_rows <= len(table.frame)
    assert all(notice.text for notice in model.notices)
