"""A table's header, and its first row of data, from the first rows of a file."""

import re
from collections import Counter
from dataclasses import dataclass, field

from blr_core.data.cells import column_names
from blr_core.data.columns.numbers import UNIT
from blr_core.data.layout.looks import filled, is_date, is_headings, is_value, is_word, is_year
from blr_core.notices import InputError, Notice, count

HEAD_ROWS = 200
_HEADER_WITHIN = 60
_BRACKETED = re.compile(r"[(\[]([^()\[\]]{1,20})[)\]]$")
_SHORT_UNIT = re.compile(r"[^\s?{}:]{1,12}(?: [^\s?{}:]{1,12}){0,2}")
_KNOWN_UNIT = re.compile(rf"{UNIT}|\s?[%$€£¥]|\s?[(\[].*[)\]]")
Rows = list[list[str]]


@dataclass(frozen=True)
class Layout:
    """`skipped` rows come before the data: the `titles`, then the `headings`, which take in any row of units.

    `measured` holds the positions of the columns that seem to be numbers or dates.
    """

    names: list[str]
    skipped: int
    notices: tuple[Notice, ...]
    measured: list[int]
    titles: Rows = field(default_factory=list)
    headings: Rows = field(default_factory=list)
    units: dict[str, str] = field(default_factory=dict)


def find_layout(raw: Rows, header_row: int | None, unit: str, first: int = 1) -> Layout:
    """The layout, from the first rows of a file. `first` is the number of the first of those."""
    rows = [[cell.strip() for cell in row] for row in raw]
    if not any(any(row) for row in rows):
        raise InputError("The file is empty. Choose one with a header row and rows of data below it.")
    header = header_row - first if header_row else None
    if header is not None and not (0 <= header < len(rows) and any(rows[header])):
        raise InputError(f"There is no header on {unit} {header_row}. Check the header row option.", "--header-row")
    rows = rows[: _first_table_end(rows, header or 0)]
    body = [row for row in rows[header or 0 :] if any(row)]
    body = body[len(body) // 3 :]
    width = _usual([len(row) for row in body])
    usual_fill = _usual([len(filled(row)) for row in body])
    body = [row for row in body if len(filled(row)) > usual_fill / 2]
    grid = [row + [""] * (width - len(row)) for row in rows]
    columns = [[row[j] for row in body if j < len(row) and row[j]] for j in range(width)]
    measured = [j for j, cells in enumerate(columns) if _is_measured(cells)]
    if header_row is None:
        header = _find_header(grid, measured, sum(map(bool, columns)))
    if header is None:
        notice = Notice("The file has no header row, so the columns are named by position.", warning=True)
        top = 0 if header_row == 0 else _first_with_values(rows)
        return Layout(column_names([""] * width)[0], top, (notice, *_titles_notice(rows[:top])), measured, rows[:top])

    cells, top, skipped = _with_row_names(rows, header, width), header, header + 1
    notices = []
    if skipped < len(grid) - 1 and (joined := _two_rows(grid[header], grid[skipped])):
        cells, skipped = joined, skipped + 1
    elif header and header_row is None and (joined := _two_rows(grid[header - 1], grid[header])):
        cells, top = joined, header - 1
    if skipped - top == 2:
        notices.append(Notice(f"The header is {unit}s {top + first} and {top + first + 1} together."))
    if titles := sum(any(row) for row in rows[:top]):
        notices.append(Notice(f"The header is {unit} {top + first}; {count(titles, 'row')} above it skipped."))
    below = skipped
    dated = {j for j in measured if 2 * sum(map(is_date, columns[j])) > len(columns[j])}
    while skipped < len(grid) - 1 and _describes(grid, skipped, measured, dated, is_first=skipped == below):
        notices.append(Notice(f"{unit.title()} {skipped + first} holds units or descriptions, not data."))
        skipped += 1
    names, repeated = column_names(cells)
    units = {names[j]: text for j, text in _units(grid[below:skipped], measured).items()}
    return Layout(names, skipped, (*notices, *repeated), measured, rows[:top], rows[top:skipped], units)


def _usual(sizes: list[int]) -> int:
    """The size that accounts for the most cells, so that a few narrow notes do not outvote the table."""
    times = Counter(sizes)
    repeated = [size for size in times if times[size] > 1 and times[size] >= max(times.values()) / 3]
    return max(repeated, key=lambda size: size * times[size], default=sizes[0])


def _is_measured(cells: list[str]) -> bool:
    values, words = sum(map(is_value, cells)), sum(map(is_word, cells))
    # In a very short file, the rows under the header may be as many as those of data.
    return values > words or (values == words > 0 and all(map(is_value, cells[-values:])))


def _first_table_end(rows: Rows, start: int) -> int:
    """Where headings follow a gap below rows that are a table already. Keys and values above a wider table are not."""
    run: Rows = []
    has_table = has_pairs = False
    for i in range(start, len(rows)):
        follows_table = has_table or (has_pairs and len(filled(rows[i])) == 2)
        if follows_table and len(filled(rows[i - 1])) <= 1 and is_headings(rows[i]):
            return i
        run = [*run[-2:], rows[i]] if len(filled(rows[i])) > 1 and any(map(is_value, rows[i])) else []
        if len(run) == 3:
            are_pairs = any(len(filled(row)) == 2 and is_word(filled(row)[0]) for row in run)
            has_table |= not are_pairs
            has_pairs |= are_pairs and i - 3 >= start and is_headings(rows[i - 3])
    return len(rows)


def _first_with_values(rows: Rows) -> int:
    """Past the titles and comments of a file with no header."""
    top = next((i for i, row in enumerate(rows) if len(filled(row)) > 1 or any(map(is_value, row))), 0)
    return top if len(filled(rows[top])) > 1 else 0


def _titles_notice(rows: Rows) -> list[Notice]:
    titles = sum(any(row) for row in rows)
    return [Notice(f"Skipped as titles above the table: {count(titles, 'row')}.")] if titles else []


def _with_row_names(rows: Rows, header: int, width: int) -> list[str]:
    """The headings, one a column. R writes none over its row names."""
    cells, below = rows[header], [row for row in rows[header + 1 :] if any(row)]
    has_row_names = len({row[0] for row in below if len(row) == width}) == len(below)
    if len(cells) == width - 1 and has_row_names and any(row[-1] for row in below):
        cells = ["", *cells]
    return cells + [""] * (width - len(cells))


def _find_header(grid: Rows, measured: list[int], used: int) -> int | None:
    """The row of headings: nearly full, and in words where the data are numbers."""
    sizes = [len(filled(row)) for row in grid]

    def is_full(i: int) -> bool:
        needed = used - 1 if used > 1 and not grid[i][0] else used
        return sizes[i] > 0 and sizes[i] >= min(needed, max(2, 0.6 * used))

    def is_heading(i: int) -> bool:
        cells = [grid[i][j] for j in measured]
        return is_full(i) and (not measured or (any(map(is_word, cells)) and not any(map(is_value, cells))))

    def is_title_of(above: int, i: int) -> bool:
        if filled(grid[above])[0].endswith(":") or grid[above][0].startswith("#"):
            return True
        if not sizes[i - 1]:
            return sizes[i] >= sizes[above]
        names_more = any(cell and not over for over, cell in zip(grid[above][1:], grid[i][1:], strict=False))
        return sizes[i] > sizes[above] and names_more and not _are_units([grid[i][j] for j in measured])

    best, data_rows = None, 0
    for i in range(min(len(grid), _HEADER_WITHIN)):
        if not is_heading(i):
            data_rows += is_full(i) and sizes[i] >= min(used, 3)
        elif best is None:
            if data_rows < 2 or not sizes[i - 1] or sizes[i] > max(sizes[:i]):
                best, data_rows = i, 0
        elif not data_rows and grid[i] != grid[best] and measured and is_title_of(best, i):
            best = i
    if best is not None:
        return best
    # Headings that are themselves numbers or dates, such as years, or no headings at all.
    top = next((i for i in range(len(grid)) if is_full(i)), sizes.index(max(sizes)))
    below = [row for row in grid[top + 1 :] if row != grid[top]]
    if below and not grid[top][0] and all(grid[top][1:]) and all(row[0] for row in below if any(row)):
        return top  # Only a header leaves the cell over the names of the rows blank.
    for j, cell in enumerate(grid[top]):
        column = [row[j] for row in below if j < len(row)]
        if is_word(cell) and cell not in column and not _is_one_of_many(j, grid[top], measured, column):
            return top
        if is_date(cell) and j in measured and column and not any(map(is_date, column)):
            return top
    return None


def _is_one_of_many(j: int, row: list[str], measured: list[int], column: list[str]) -> bool:
    """Whether a word is just the first of a column of names, in a row whose numbers could not be headings."""
    numbers = [row[each] for each in measured if row[each]]
    are_amounts = any(re.search(r"\d[.,]\d", cell) and not is_date(cell) for cell in numbers)
    return j > max(measured, default=j) and are_amounts and any(map(is_word, column))


def _are_units(cells: list[str]) -> bool:
    cells = filled(cells)
    return 2 * sum(bool(_KNOWN_UNIT.fullmatch(f" {cell}")) for cell in cells) > len(cells)


def _two_rows(upper: list[str], lower: list[str]) -> list[str] | None:
    """The names, where the upper row groups the headings of the lower, as `Before` does `height` and `mass`."""
    groups, headings = filled(upper), filled(lower)
    if not groups or len(upper) != len(lower) or not all(is_word(cell) or is_year(cell) for cell in headings):
        return None
    has_spans = any(cell and not over for over, cell in zip(upper[1:], lower[1:], strict=True))
    if not has_spans and (len(set(groups)) == len(groups) or _are_units(headings)):
        return None
    if len(set(headings)) == len(headings):
        names = [cell or over for over, cell in zip(upper, lower, strict=True)]
        are_groups = len(groups) >= 3 or (len(groups) == 2 and all(map(is_year, headings)))
        return names if are_groups and len(headings) >= 2 and names != lower and not _are_units(headings) else None
    names, group = [], ""
    for over, cell in zip(upper, lower, strict=True):
        group = over or group
        names.append(f"{group} {cell}".strip() if cell else over)
    return names if len(set(filled(names))) == len(filled(names)) else None


def _describes(grid: Rows, i: int, measured: list[int], dated: set[int], is_first: bool) -> bool:
    """Whether a row under the header says something about the columns, and holds none of their data."""
    cells = {j: grid[i][j] for j in measured}
    values = [j for j, cell in cells.items() if is_value(cell)]
    if not is_first:
        values = [j for j in values if j in dated or not is_date(cells[j])]
    if values or not any(map(is_word, cells.values())):
        return False
    labels = [(j, cell) for j, cell in enumerate(grid[i]) if j not in measured and is_word(cell)]
    return not any(row[j : j + 1] == [cell] for j, cell in labels for row in grid[i + 1 :])


def _units(rows: Rows, measured: list[int]) -> dict[int, str]:
    """Each column's unit, from the rows under the header. Of a description, only a closing bracket counts."""
    named = [row for row in rows if re.fullmatch(r"(?i)units?:?", row[0])]
    units: dict[int, str] = {}
    for row in named or sorted(rows, key=lambda row: not _are_units([row[j] for j in measured])):
        cells = {j: row[j] for j in measured if is_word(row[j]) and not (named and j == 0)}
        are_short = all(_SHORT_UNIT.fullmatch(cell) for cell in cells.values())
        for j, cell in cells.items():
            if bracketed := _BRACKETED.search(cell):
                units.setdefault(j, bracketed[1].strip())
            elif are_short or _are_units([cell]):
                units.setdefault(j, cell)
    return units
