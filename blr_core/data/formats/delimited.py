"""CSV and its relatives, a chunk at a time."""

import codecs
import csv
import re
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
lazy from charset_normalizer import from_bytes

from blr_core import limits
from blr_core.data.cells import Cells, Origin, check_width, flags, holds, text_columns
from blr_core.data.file import File
from blr_core.data.formats.aligned import read_aligned
from blr_core.data.formats.separator import find_separator, is_aligned, split_rows
from blr_core.data.layout.header import HEAD_ROWS, Layout, find_layout
from blr_core.data.options import ReadOptions
from blr_core.notices import InputError, quote

CHUNK_BYTES = 1 << 21
_HEAD_BYTES = 1 << 19
_BREAK = r"\r\n|\r|\n"
_MARKUP = re.compile(r"(?i)\s*(?:<!doctype html|<(?:html|head|body|meta|table|style|div)[\s>]|<\?xml|mime-version:)")


def read_text(
    file: File, options: ReadOptions, earlier_encoding: str | None, header_row: int | None, first: int
) -> tuple[Layout, Iterator[Cells]]:
    """The table that starts on line `first`."""
    if file.name.startswith("~$") and b"\0" in file.start(200):
        raise InputError(
            f"{quote(file.name)} is the lock that Excel keeps beside an open workbook. Choose the one without `~$`."
        )
    encoding = options.encoding or _encoding(file, earlier_encoding)
    with _explained(file, encoding):
        text, records = _head(file, encoding), 0
        separator = options.separator or find_separator(text)
        if options.separator in (None, " ") and is_aligned(text, separator):
            layout, chunks = read_aligned(file, encoding, header_row, first)
            return layout, _guarded(chunks, file, encoding)
        if first > 1:
            text, records = _from_line(file, encoding, separator, first)
    rows = split_rows(text, separator)
    if text.strip() and not rows:
        raise InputError(f"The first row of {quote(file.name)} has a cell too long to be a heading. Correct that row.")
    check_width(max(map(len, rows), default=0))
    layout = find_layout(rows[:HEAD_ROWS], header_row, "line", first)
    origin = Origin(file.name, "line", separator, notices=layout.notices, encoding=encoding, units=layout.units)
    breaks = sum(len(re.findall(_BREAK, cell)) for row in rows[: layout.skipped] for cell in row)
    skipped = records + layout.skipped
    chunks = _chunks(file, encoding, separator, layout.names, skipped, origin, breaks + first - 1 - records)
    return layout, _guarded(chunks, file, encoding)


def _head(file: File, encoding: str) -> str:
    """The first whole lines, once they are seen to be a table's."""
    with file.open() as stream:
        head = stream.read(_HEAD_BYTES)
    text = head.decode(encoding, errors="ignore").lstrip("\ufeff")
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise _not_text(file, f"line {line} holds a NUL character")
    if _MARKUP.match(text):
        raise InputError(
            f"{quote(file.name)} is a web page or an XML document, whatever its name says. "
            "Open it in a spreadsheet, and save it as .xlsx or CSV."
        )
    if len(head) < _HEAD_BYTES:
        return text
    end = max(text.rfind("\n"), text.rfind("\r")) + 1
    if end < len(text) / 2:
        _check_lines(file, encoding, HEAD_ROWS)
    return text[:end] or text


def _from_line(file: File, encoding: str, separator: str, first: int) -> tuple[str, int]:
    """Some text from a line on, and the number of rows before it."""
    with file.text(encoding) as lines:
        records = sum(1 for _ in csv.reader(islice(lines, first - 1), delimiter=separator))
        return "".join(islice(lines, HEAD_ROWS)), records


def _check_lines(file: File, encoding: str, most: int | None = None) -> None:
    with file.text(encoding) as lines:
        deque(islice(lines, most), maxlen=0)


@contextmanager
def _explained(file: File, encoding: str) -> Iterator[None]:
    try:
        try:
            yield
        except (pa.ArrowInvalid, csv.Error) as error:
            if isinstance(error, pa.ArrowInvalid) and "straddl" not in str(error):
                raise UnicodeError from error
            _check_lines(file, encoding)
            raise InputError("A quotation mark opens a cell and never closes. Find it and remove it.") from None
    except UnicodeError:
        text = f"{quote(file.name)} is not all {encoding} text. Save it as UTF-8, or name its encoding."
        raise InputError(text, flag="--encoding") from None


def _guarded(chunks: Iterator[Cells], file: File, encoding: str) -> Iterator[Cells]:
    with _explained(file, encoding):
        yield from chunks


def _not_text(file: File, cause: str) -> InputError:
    return InputError(
        f"{quote(file.name)} is not a table that can be read: {cause}. Save it as CSV, Excel or Parquet; "
        "if it is text in a rare encoding, name that in the reading options.",
        flag="--encoding",
    )


def _encoding(file: File, earlier: str | None) -> str:
    """Judged on the first stretch of the file that is not plain ASCII, wherever that comes."""
    candidates = ["utf_8", codecs.lookup(earlier).name.replace("-", "_") if earlier else "cp1252", "cp1252", "utf_16"]
    for block in file.blocks():
        if not block.isascii():
            is_cut = len(block) == file.BLOCK and not block.startswith((b"\xff\xfe", b"\xfe\xff"))
            whole_lines = block.strip(bytes(range(128, 256))) if is_cut else block
            if not (matches := from_bytes(whole_lines, cp_isolation=candidates, threshold=1)):
                raise _not_text(file, "it is not text in a common encoding")
            # Its own ranking takes a table full of symbols for garbled text.
            return min((match.encoding for match in matches), key=candidates.index)
    return "utf_8"


def _chunks(
    file: File, encoding: str, separator: str, names: list[str], skipped: int, origin: Origin, breaks: int
) -> Iterator[Cells]:
    """Arrow reads the rows that have the header's width. The others are fitted back in by their number."""
    ragged: deque[tuple[int, str]] = deque()

    def set_aside(row: pa.csv.InvalidRow) -> str:
        ragged.append((row.number, row.text))
        return "skip"

    # Each column of each chunk has a fixed cost, so wide files take larger chunks.
    block = CHUNK_BYTES * min(max(len(names) // 25, 1), 8)
    with file.open() as stream:
        reader = pa.csv.open_csv(
            stream,
            pa.csv.ReadOptions(column_names=names, use_threads=False, block_size=block, encoding=encoding),
            pa.csv.ParseOptions(
                delimiter=separator, newlines_in_values=True, ignore_empty_lines=False, invalid_row_handler=set_aside
            ),
            pa.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()), null_values=[""], strings_can_be_null=True
            ),
        )
        done = 0
        for columns in _then_none(reader, len(names)):
            size, odd = len(columns[0]), list[tuple[int, str]]()
            while ragged and ragged[0][0] <= done + size + len(odd) + 1:
                odd.append(ragged.popleft())
            cells = Cells(origin, dict(zip(names, columns, strict=True)), np.arange(done + 1, done + size + 1))
            if odd:
                cells = _splice(cells, odd, done, separator, skipped)
            start, done = done, done + size + len(odd)
            if start < skipped:
                cells = cells.take(np.flatnonzero(cells.lines > skipped))
            if any(_is_too_long(values) for values in cells.columns.values()):
                _check_lines(file, encoding)
            extra = _line_breaks(cells, separator, breaks)
            lines = cells.lines + breaks + np.cumsum(extra) - extra
            short, long = (tuple(lines[np.isin(cells.lines, each)].tolist()) for each in (cells.short, cells.long))
            columns_read = {name: _unquoted(values) for name, values in cells.columns.items()}
            yield Cells(origin, columns_read, lines, short=short, long=long)
            breaks += int(extra.sum())


def _is_too_long(values: pa.Array) -> bool:
    return (
        values.nbytes > limits.LINE_BYTES and pc.max(pc.binary_length(values).fill_null(0)).as_py() > limits.LINE_BYTES
    )


def _unquoted(values: pa.Array) -> pa.Array:
    """Arrow takes the quotation marks for text where a space comes before them."""
    if not holds(values, b'"'):
        return values
    pattern = r'^ +"((?:[^"]|"")*)"\s*$'
    inner = pc.replace_substring(pc.replace_substring_regex(values, pattern, r"\1"), '""', '"')
    return pc.if_else(pc.match_substring_regex(values, pattern), inner, values)


def _then_none(reader: pa.csv.CSVStreamingReader, width: int) -> Iterator[list[pa.Array]]:
    """Each batch's columns, then a batch of no rows to collect any ragged rows that end the file."""
    for batch in reader:
        yield batch.columns
    yield [pa.array([], pa.string())] * width


def _splice(cells: Cells, odd: list[tuple[int, str]], done: int, separator: str, skipped: int) -> Cells:
    """With the rows of another width in their places. A long row's last cell takes all that is left of it."""
    width = len(cells.columns)
    regular = np.setdiff1d(np.arange(done + 1, done + len(cells) + len(odd) + 1), [number for number, _ in odd])
    rows = {number: (split_rows(text, separator) or [[text]])[0] for number, text in odd if number > skipped}
    long = tuple(number for number, row in rows.items() if "".join(row[width:]).strip())
    short = tuple(number for number, row in rows.items() if 1 < len(row) < width and "".join(row).strip())
    for number in long:
        rows[number][width - 1 :] = [separator.join(rows[number][width - 1 :])]
    added = Cells(cells.origin, text_columns(list(cells.columns), list(rows.values())), np.array(list(rows), int))
    both = replace(cells, lines=regular) + added
    return replace(both.take(np.argsort(both.lines)), short=short, long=long)


def _line_breaks(cells: Cells, separator: str, before: int) -> np.ndarray:
    """How many extra lines each row takes up. Refuses a cell that has swallowed whole rows."""
    extra = np.zeros(len(cells), int)
    for values in cells.columns.values():
        if holds(values, b"\n", b"\r"):
            values = pc.replace_substring_regex(values, _BREAK, "\n")
            breaks = pc.count_substring(values, "\n").fill_null(0).to_numpy()
            whole_row = f"\n(?:[^\n]*\\x{ord(separator):02x}){{{min(max(len(cells.columns) - 1, 1), 500)}}}"
            edge = f"[\r\n\\x{ord(separator):02x}]"
            lone_number = rf"\n(?:[^\n]*{edge})? *[-+]?[\d.]+(?:,\d+)? *(?:{edge}|$)"
            swallowed = flags(pc.and_(*(pc.match_substring_regex(values, each) for each in (whole_row, lone_number))))
            if swallowed.any():
                line = cells.lines[swallowed.argmax()] + before + extra[: swallowed.argmax()].sum()
                raise InputError(f"A quotation mark on line {line} opens a cell and never closes. Remove it.")
            extra += breaks
    return extra
