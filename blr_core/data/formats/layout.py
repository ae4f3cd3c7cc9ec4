"""Where the table sits in a file: its separator, its header and its first row of data."""

import csv
import io
import re
from collections import Counter
from dataclasses import dataclass

from blr_core.data.cells import column_names
from blr_core.data.columns.labels import GAP_WORDS
from blr_core.notices import InputError, Notice, count

HEAD_ROWS = 200
_HEADER_WITHIN = 60
_VALUE = re.compile(
    r"""(?ix) [-+−(<>≤≥~'$€£¥₹\s]* [.,]? \d [\d\s.,:/'’%)$€£¥₹+−-]* (?:[et][-+]?\d[\d:.+-]*z?|[ap]m|eur|usd|kr)?
    | (?:\d\d?[-.\s]+)? (?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]* [-.,\s]+ \d[\d,\s:-]*
    | [-+]? inf"""
)


@dataclass(frozen=True)
class Layout:
    """`skipped` rows come before the data."""

    names: list[str]
    skipped: int
    notices: tuple[Notice, ...]


def is_value(cell: str) -> bool:
    """Roughly, whether a cell holds a number or a date: enough to tell data from headings."""
    return len(cell) < 60 and _VALUE.fullmatch(cell) is not None


def _is_word(cell: str) -> bool:
    return bool(cell) and not is_value(cell) and cell.lower() not in GAP_WORDS


def split_rows(text: str, separator: str) -> list[list[str]]:
    rows: list[list[str]] = []
    try:
        for row in csv.reader(io.StringIO(text, newline=""), delimiter=separator):
            rows.append(row)
            if len(rows) > HEAD_ROWS:
                break
    except csv.Error:
        pass  # A cell too long to be real. The full read names its line.
    return rows


def find_separator(text: str) -> str:
    """The separator that cuts the most rows into the same number of cells, under a sensible header."""
    lines = [line.strip() for line in text[:10_000].splitlines()[:50] if line.strip()]
    if lines and not re.search("[,;\t|]", lines[0]) and all(re.fullmatch(r"-?[\d.]+,?\d*", x) for x in lines[1:-1]):
        return ";" if any("," in line for line in lines) else ","  # One column, perhaps with decimal commas.
    scores = {separator: _separator_score(text, separator) for separator in "\t;|,"}
    best = max(scores, key=lambda separator: scores[separator])
    if scores[best] < 0.5 and _separator_score(text, " ") > 1.4:
        return " "
    return best if scores[best] else ","


def refuse_aligned(text: str, rows: list[list[str]]) -> None:
    """Where runs of spaces line the columns up, a blank cell leaves no trace, and its neighbours would shift."""
    lines = [line.split() for line in text[:10_000].splitlines()[:50] if line.strip()]
    numeric = [cells for cells in lines if len(cells) > 1 and sum(map(is_value, cells)) > 1]
    is_padded = [len(row) == 1 and "  " in row[0].strip() for row in rows[:50] if any(row)]
    widths = {len(row) for row in rows[1:50] if any(row)}
    is_ragged = len(widths) > 1 and not re.search("[,;\t|]", text[:10_000]) and "  " in text[:10_000]
    if 2 * len(numeric) > len(lines) > 2 and (is_ragged or 2 * sum(is_padded) > len(is_padded)):
        raise InputError(
            "The columns are lined up with runs of spaces. Save the file with commas or tabs between them."
        )


def _separator_score(text: str, separator: str) -> float:
    rows = [row for row in split_rows(text, separator) if any(row)]
    widths = Counter(len(row) for row in rows if len(row) > 1)
    if not widths:
        return 0
    width = widths.most_common(1)[0][0]
    first = next(row for row in rows if len(row) > 1 and abs(len(row) - width) <= (width > 2))
    heading = not any(is_value(cell) or re.search(r"\d[,;\t|]|[,;\t|]\d|[;\t]", cell) for cell in first)
    return sum(times for each, times in widths.items() if abs(each - width) <= 1) / len(rows) * (1 + heading / 2)


def find_layout(raw: list[list[str]], header_row: int | None, unit: str, first: int = 1) -> Layout:
    """The layout, from the first rows of a file. `first` is the number of the first of those."""
    rows = [[cell.strip() for cell in row] for row in raw]
    if not any(any(row) for row in rows):
        raise InputError("The file is empty. Choose one with a header row and rows of data below it.")
    body = [row for row in rows if any(row)]
    body = body[len(body) // 3 :]
    width = Counter(len(row) for row in body).most_common(1)[0][0]
    grid = [row + [""] * (width - len(row)) for row in rows]
    columns = [[row[j] for row in body if j < len(row) and row[j]] for j in range(width)]
    measured = [j for j, cells in enumerate(columns) if sum(map(is_value, cells)) > sum(map(_is_word, cells))]
    if header_row is None:
        header = _find_header(grid, measured, sum(map(bool, columns)))
    else:
        header = header_row - first if header_row else None
        if header is not None and not (0 <= header < len(rows) and any(rows[header])):
            raise InputError(
                f"There is no header on {unit} {header_row}. Check the header row option (`--header-row`)."
            )

    notices = []
    if header is None:
        cells, skipped = [""] * width, 0
        notices.append(Notice("The file has no header row, so the columns are named by position.", warning=True))
    else:
        cells, skipped = rows[header], header + 1
        below = [row for row in rows[skipped:] if any(row)]
        has_row_names = len({row[0] for row in below if len(row) == width}) == len(below)
        if len(cells) == width - 1 and has_row_names and any(row[-1] for row in below):
            cells = ["", *cells]  # R writes no heading over its row names.
        cells = cells + [""] * (width - len(cells))
        if titles := sum(any(row) for row in rows[:header]):
            notices.append(Notice(f"The header is {unit} {header + first}; {count(titles, 'row')} above it skipped."))
        while skipped < len(grid) - 1 and _is_units(grid, skipped, measured):
            notices.append(Notice(f"{unit.title()} {skipped + first} holds units or descriptions, not data."))
            skipped += 1
    names, repeated = column_names(cells)
    return Layout(names, skipped, (*notices, *repeated))


def _find_header(grid: list[list[str]], measured: list[int], used: int) -> int | None:
    """The row of headings: nearly full, and in words where the data are numbers."""
    filled = [sum(map(bool, row)) for row in grid]

    def is_full(i: int) -> bool:
        return filled[i] > 0 and filled[i] >= min(used - (used > 1 and not grid[i][0]), max(2, 0.6 * used))

    def is_heading(i: int) -> bool:
        cells = [grid[i][j] for j in measured if grid[i][j]]
        words = sum(not is_value(cell) for cell in cells) if any(map(_is_word, cells)) else 0
        return is_full(i) and (not measured or words == len(cells) > 0)

    best, data_rows = None, 0
    for i in range(min(len(grid), _HEADER_WITHIN)):
        if not is_heading(i):
            data_rows += is_full(i) and filled[i] >= min(used, 3)
            continue
        after_gap = i > 0 and not filled[i - 1]
        if best is None:
            if data_rows < 2 or after_gap or filled[i] > max(filled[:i]):
                best, data_rows = i, 0
        elif not data_rows and grid[i] != grid[best] and measured:
            is_label = next(filter(None, grid[best])).endswith(":") or grid[best][0].startswith("#")
            if (after_gap and filled[i] >= filled[best]) or filled[i] > filled[best] + 1 or is_label:
                best = i
    if best is not None:
        return best
    # Headings that are themselves numbers, such as years, or no headings at all.
    top = next((i for i in range(len(grid)) if is_full(i)), filled.index(max(filled)))
    words = [(j, cell) for j, cell in enumerate(grid[top]) if _is_word(cell)]
    return top if any(all(row[j : j + 1] != [cell] for row in grid[top + 1 :]) for j, cell in words) else None


def _is_units(grid: list[list[str]], i: int, measured: list[int]) -> bool:
    cells = [grid[i][j] for j in measured]
    if any(map(is_value, cells)) or not any(map(_is_word, cells)):
        return False
    labels = [(j, cell) for j, cell in enumerate(grid[i]) if j not in measured and _is_word(cell)]
    return not any(row[j : j + 1] == [cell] for j, cell in labels for row in grid[i + 1 :])
