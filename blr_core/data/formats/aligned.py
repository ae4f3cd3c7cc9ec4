"""Columns lined up with spaces. A blank cell leaves no trace there, so every row must be complete."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

import numpy as np

from blr_core.data.cells import Cells, Origin, check_width, text_columns
from blr_core.data.file import File
from blr_core.data.layout.header import HEAD_ROWS, Layout, find_layout
from blr_core.data.layout.looks import is_value, is_word
from blr_core.notices import InputError, count, quote

_CHUNK_CELLS = 200_000
_ANY_SPACE = re.compile(r'"([^"]*)"|(\S+)')
_WIDE_SPACE = re.compile(r'"([^"]*)"|(\S+(?: \S+)*)')
_RULE = re.compile(r"[-=_+|\s]{4,}")


def read_aligned(file: File, encoding: str, header_row: int | None, first: int) -> tuple[Layout, Iterator[Cells]]:
    """The table that starts on line `first`."""
    with file.text(encoding) as lines:
        head = list(islice(lines, first - 1, first - 1 + HEAD_ROWS))
    pattern, width = _cut(head)
    check_width(width)
    rows = [_row(line, pattern, width) for line in head]
    top = _first_data(rows, width)
    _keep_last_header(head[:top], rows, width)
    layout = find_layout(rows, header_row, "line", first)
    if layout.skipped and not layout.headings:
        _refuse_incomplete(head[layout.skipped - 1], first + layout.skipped - 1, pattern, width)
    origin = Origin(file.name, "line", " ", notices=layout.notices, encoding=encoding, units=layout.units)

    def chunks() -> Iterator[Cells]:
        number = first + layout.skipped
        with file.text(encoding) as lines:
            rest, is_apart = islice(lines, number - 1, None), False
            while True:
                rows = []
                for line in islice(rest, _CHUNK_CELLS // width):
                    rows.append(row := _row(line, pattern, width))
                    if len(row) == 1 and not (is_apart and not is_value(line.split()[0])):
                        _refuse_incomplete(line, number + len(rows) - 1, pattern, width)
                    is_apart = not row or (is_apart and len(row) == 1)
                yield Cells(origin, text_columns(layout.names, rows), np.arange(number, number + len(rows)))
                number += len(rows)
                if not rows:
                    return

    return layout, chunks()


def _split(line: str, pattern: re.Pattern[str]) -> list[str]:
    if pattern is _ANY_SPACE and '"' not in line:
        return line.split()
    return [quoted or bare for quoted, bare in pattern.findall(line)]


def _cut(head: list[str]) -> tuple[re.Pattern[str], int]:
    """What parts the cells, and how many a row has. Single spaces do, unless labels such as `New York` hold them."""
    data = [line for line in head if not line.lstrip().startswith("#") and any(map(is_value, line.split()))]
    options = []
    for pattern in (_ANY_SPACE, _WIDE_SPACE):
        rows = [_split(line, pattern) for line in data[len(data) // 3 :]]
        width, times = Counter(map(len, rows)).most_common(1)[0] if rows else (1, 0)
        is_stuck = any(" " in cell and all(map(is_value, cell.split())) for row in rows for cell in row)
        has_header = any(len(_split(line, pattern)) == width for line in head if line not in data)
        if pattern is _ANY_SPACE or (width > 1 and not is_stuck):
            options.append(((times, has_header), pattern, width))
    return max(options, key=lambda option: option[0])[1:]


def _row(line: str, pattern: re.Pattern[str], width: int) -> list[str]:
    """A line that is not a complete row stays in one piece, as a title or a note does."""
    text = line.strip()
    if not text or (text[0] in "-=_+|" and _RULE.fullmatch(text)):
        return []
    cells = _split(text.partition(" #")[0], pattern)
    return cells if len(cells) == width and not text.startswith("#") else [text]


def _first_data(rows: list[list[str]], width: int) -> int:
    """Where complete rows of values begin. One that prose follows is itself prose, with as many words by chance."""
    written = [i for i, row in enumerate(rows) if row and not row[0].startswith("#")]
    data = [i for i in written if len(rows[i]) == width and any(map(is_value, rows[i]))]
    prose = {i for i in written if i not in data and not any(map(is_value, rows[i][0].split()[:1]))}
    if not data:
        return 0
    measured = [j for j, cell in enumerate(rows[data[-1]]) if is_value(cell)]
    for place, i in enumerate(written):
        run = written[place : place + 3]
        fitting = [each for each in run if each in data and not any(is_word(rows[each][j]) for j in measured)]
        if i in data and prose.isdisjoint(run) and 2 * len(fitting) > len(run):
            return i
    return data[0]


def _keep_last_header(above: list[str], rows: list[list[str]], width: int) -> None:
    """Of the lines above the data, only the last two can be headings. All others become titles."""
    written = [i for i in range(len(above)) if rows[i]]
    headings = {i: cells for i in written[-2:] if (cells := _headings(above[i], width))}
    if len(headings) == 2 and (above[written[-2]].lstrip().startswith("#") or not _are_aligned(above, written[-2:])):
        del headings[written[-2]]
    for i in written:
        rows[i] = headings.get(i, [above[i].strip()])


def _are_aligned(lines: list[str], pair: list[int]) -> bool:
    """Whether the upper of two lines is spaced out as a row is, just above the lower."""
    upper, lower = pair
    return lower == upper + 1 and bool(re.search(r"\s\s|\t", lines[upper].strip()))


def _headings(line: str, width: int) -> list[str] | None:
    """They may be in a comment, follow a label such as `Data:`, hold spaces, or lack one over R's row names."""
    text = re.sub(r"^\w+:\s", "", line.strip().lstrip("#"))
    options = [_split(text, pattern) for pattern in (_ANY_SPACE, _WIDE_SPACE)]
    if line.startswith("  ") and not line.lstrip().startswith("#"):
        options += [["", *cells] for cells in options]
    return next((cells for cells in options if len(cells) == width and any(map(is_word, cells))), None)


def _refuse_incomplete(line: str, number: int, pattern: re.Pattern[str], width: int) -> None:
    cells = _split(line, pattern)
    if not line.lstrip().startswith("#") and 2 * sum(map(is_value, cells)) >= len(cells) > 0:
        raise InputError(
            f"The columns are lined up with spaces, but line {number} has {count(len(cells), 'cell')} where the others "
            f"have {width}: {quote(' '.join(cells)[:60])}. Write `NA` in each blank cell, or save the file with commas."
        )
