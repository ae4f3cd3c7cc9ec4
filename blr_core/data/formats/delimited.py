"""CSV and its relatives, a chunk at a time."""

import codecs
from collections import deque
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from blr_core.data.cells import Cells, Origin, check_width, flags, holds
from blr_core.data.file import File
from blr_core.data.formats.layout import HEAD_ROWS, Layout, find_layout, find_separator, refuse_aligned, split_rows
from blr_core.data.options import ReadOptions
from blr_core.data.row_notes import RowNotes
from blr_core.notices import InputError, Notice, quote

CHUNK_BYTES = 1 << 21
_HEAD_BYTES = 1 << 19
_SHORT = Notice("Fewer cells than the header, so the last columns are read as gaps")
_LONG = Notice("Left out for having more cells than the header; put quotes around text that holds the separator",
               topic="rows", warning=True)  # fmt: skip


def read_delimited(file: File, options: ReadOptions, earlier_encoding: str | None) -> Iterator[Cells]:
    encoding = options.encoding or _encoding(file, earlier_encoding)
    with file.open() as stream:
        head = stream.read(_HEAD_BYTES)
    text = head.decode(encoding, errors="ignore").lstrip("\ufeff")
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise _not_text(file, f"line {line} holds a NUL character")
    separator = options.separator or find_separator(text)
    rows = split_rows(text, separator)
    refuse_aligned(text, rows)
    check_width(max(map(len, rows), default=0))
    layout = find_layout(rows[:-1] if len(head) == _HEAD_BYTES and len(rows) > 1 else rows[:HEAD_ROWS],
                         options.header_row, "line")  # fmt: skip
    origin = Origin(file.name, "line", separator, notices=layout.notices)
    title_breaks = sum(cell.count("\n") for row in rows[: layout.skipped] for cell in row)
    try:
        yield from _chunks(file, encoding, separator, layout, origin, title_breaks)
    except (pa.ArrowInvalid, UnicodeError) as error:
        if "straddl" in str(error):
            raise InputError("A quotation mark opens a cell and never closes. Find it and remove it.") from None
        raise InputError(
            f"{quote(file.name)} is not all {encoding} text. Save it as UTF-8, or name its encoding (`--encoding`)."
        ) from None


def _not_text(file: File, cause: str) -> InputError:
    return InputError(
        f"{quote(file.name)} is not a table that can be read: {cause}. Save it as CSV, Excel or Parquet; "
        "if it is text in a rare encoding, name that in the reading options (`--encoding`)."
    )


def _encoding(file: File, earlier: str | None) -> str:
    """Judged on the first stretch of the file that is not plain ASCII, wherever that comes."""
    from charset_normalizer import from_bytes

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


def _chunks(file: File, encoding: str, separator: str, layout: Layout, origin: Origin, breaks: int) -> Iterator[Cells]:
    """Arrow reads the rows that have the header's width. The others are fitted back in by their number."""
    ragged: deque[tuple[int, str]] = deque()

    def set_aside(row: pa.csv.InvalidRow) -> str:
        ragged.append((row.number, row.text))
        return "skip"

    names = layout.names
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
            short, long = list[int](), dict[int, int]()
            if odd:
                cells, short, long = _splice(cells, odd, done, separator, layout.skipped)
            start, done = done, done + size + len(odd)
            if start < layout.skipped:
                cells = cells.take(np.flatnonzero(cells.lines > layout.skipped))
            extra = np.zeros(done - start + 1, int)
            extra[cells.lines - start] = _line_breaks(cells, separator, breaks)
            extra[[number - start for number in long]] = list(long.values())
            lines = np.arange(start, done + 1) + breaks + np.cumsum(extra) - extra
            row_notes = RowNotes.of(_SHORT, [lines[number - start] for number in short])
            row_notes += RowNotes.of(_LONG, [lines[number - start] for number in long])
            yield Cells(origin, cells.columns, lines[cells.lines - start], row_notes)
            breaks += int(extra.sum())


def _then_none(reader: pa.csv.CSVStreamingReader, width: int) -> Iterator[list[pa.Array]]:
    """Each batch's columns, then a batch of no rows to collect any ragged rows that end the file."""
    for batch in reader:
        yield batch.columns
    yield [pa.array([], pa.string())] * width


def _splice(
    cells: Cells, odd: list[tuple[int, str]], done: int, separator: str, skipped: int
) -> tuple[Cells, list[int], dict[int, int]]:
    """The cells, the numbers of the short rows, and those of the long rows with the extra lines that each takes."""
    width = len(cells.columns)
    regular = np.setdiff1d(np.arange(done + 1, done + len(cells) + len(odd) + 1), [number for number, _ in odd])
    rows = {number: (split_rows(text, separator) or [[]])[0] for number, text in odd if number > skipped}
    long = {number: "".join(row).count("\n") for number, row in rows.items() if "".join(row[width:]).strip()}
    short = [number for number, row in rows.items() if 1 < len(row) < width and "".join(row).strip()]
    rows = {number: row for number, row in rows.items() if number not in long}
    columns = {
        name: pa.array([(row[j] or None) if j < len(row) else None for row in rows.values()], pa.string())
        for j, name in enumerate(cells.columns)
    }
    both = Cells(cells.origin, cells.columns, regular) + Cells(cells.origin, columns, np.array(list(rows), int))
    return both.take(np.argsort(both.lines)), short, long


def _line_breaks(cells: Cells, separator: str, before: int) -> np.ndarray:
    """How many extra lines each row takes up. Refuses a cell that has swallowed whole rows."""
    extra = np.zeros(len(cells), int)
    for values in cells.columns.values():
        if holds(values, b"\n"):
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
