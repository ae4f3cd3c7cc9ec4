"""What parts the cells of a text file: one character, or runs of spaces."""

import csv
import io
import re
from collections import Counter
from itertools import islice

from blr_core.data.layout.header import HEAD_ROWS
from blr_core.data.layout.looks import is_value

_NUMBER = re.compile(r"[-+]?(?:\d+[.,]?\d*|\.\d+)(?:[eE][-+]?\d+)?")
_GROUPED = re.compile(r"-?\d{1,3}(?:\s\d{3})+(?:[.,]\d+)?")


def split_rows(text: str, separator: str) -> list[list[str]]:
    """The first rows of some text."""
    rows: list[list[str]] = []
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=separator != " ")
    try:
        for row in islice(reader, HEAD_ROWS + 1):
            rows.append(row)
    except csv.Error:
        pass  # A cell too long to be real. The full read names its line.
    return rows


def find_separator(text: str) -> str:
    """The separator that cuts the most rows into the same number of cells, under a sensible header."""
    lines = [line.strip() for line in text[:10_000].splitlines()[:50] if line.strip()]
    if lines and not re.search("[,;\t|]", lines[0]) and all(re.fullmatch(r"-?[\d.]+,?\d*", x) for x in lines[1:-1]):
        return ";" if any("," in line for line in lines) else ","  # One column, perhaps with decimal commas.
    scores = {separator: _score(text, separator) for separator in "\t;|,"}
    best = max(scores, key=lambda separator: scores[separator])
    if scores[best] < 0.5 and _score(text, " ") > 1.4:
        return " "
    return best if scores[best] else ","


def _score(text: str, separator: str) -> float:
    rows = [row for row in split_rows(text, separator) if any(row)]
    rows = [row for row in rows if not row[0].startswith("# ")] or rows
    widths = Counter(len(row) for row in rows if len(row) > 1)
    if not widths:
        return 0
    width = widths.most_common(1)[0][0]
    slack = 1 if width > 2 else 0
    first = next(row for row in rows if len(row) > 1 and abs(len(row) - width) <= slack)
    has_heading = not any(is_value(cell) or re.search(r"\d[,;\t|]|[,;\t|]\d|[;\t]", cell) for cell in first)
    share = sum(times for each, times in widths.items() if abs(each - width) <= 1) / len(rows)
    return share * 1.5 if has_heading else share


def is_aligned(text: str, separator: str) -> bool:
    """Whether the columns are lined up with spaces or tabs, so that `separator` leaves them stuck together."""
    lines = [line for line in text[:50_000].splitlines()[:HEAD_ROWS] if line.strip() and line.lstrip()[0] != "#"]
    lines = lines[:-1] if len(text) > 50_000 else lines
    data = [line for line in lines[len(lines) // 3 :] if any(map(_NUMBER.fullmatch, line.split()))]
    if len(data) < max(2, len(lines) / 3):
        return False
    cut = split_rows("\n".join(data), separator) or [[]]
    widths = Counter(map(len, cut))
    if separator == " ":
        headings = lines[0].split(" ")
        is_regular = all(headings[1:]) and widths.keys() <= {len(headings), len(headings) + 1} and len(widths) == 1
        return not is_regular and any("  " in line or line[0] == " " for line in lines)
    width = widths.most_common(1)[0][0]
    if separator == "\t" and len(widths) > 1 and {len(line.split()) for line in data} == {width} == {min(widths)}:
        return any("\t\t" in line.strip() for line in data)
    rows = split_rows("\n".join(lines), separator)
    if width > 1 and any(len(row) == width and not any(map(_holds_a_number, row)) for row in rows[:20]):
        return False  # A header bears the separator out.
    return 2 * sum(any(map(_is_several, row)) for row in cut) > len(data)


def _holds_a_number(cell: str) -> bool:
    return bool(cell.strip()) and all(map(_NUMBER.fullmatch, cell.split()[:1]))


def _is_several(cell: str) -> bool:
    parts = cell.split()
    numbers = sum(bool(_NUMBER.fullmatch(part)) for part in parts)
    if re.search(r"\S(?:\s\s+|\t)\S", cell):
        return numbers > 0
    return numbers >= max(2, 0.7 * len(parts)) and not _GROUPED.fullmatch(cell.strip())
