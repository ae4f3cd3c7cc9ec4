"""One sheet of a workbook, as text."""

import datetime as dt
from dataclasses import dataclass, field


@dataclass
class Sheet:
    """`lines` number the `rows`, which are equally long. The other fields count rows and columns from 0 in `rows`.

    `merged` holds the first row, the last row and the column of each cell that is merged downward.
    `signs` holds the percent and currency signs that each column's number formats show.
    """

    rows: list[list[str]]
    lines: list[int]
    merged: list[tuple[int, int, int]] = field(default_factory=list)
    signs: dict[int, set[str]] = field(default_factory=dict)


class TooSparse(Exception):
    """A sheet that cannot be loaded for the empty space in it. The argument says where it reaches."""


def cell_text(cell: object) -> str:
    if isinstance(cell, float):
        text = repr(cell).removesuffix(".0")
        # A fourth decimal keeps a true 1.234 from looking like a thousands separator.
        return text + "0" if text[-4:-3] == "." and "e" not in text else text
    return duration_text(cell.total_seconds()) if isinstance(cell, dt.timedelta) else str(cell)


def duration_text(seconds: float) -> str:
    minutes, rest = divmod(round(abs(seconds), 6), 60)
    sign = "-" if seconds < 0 else ""
    return f"{sign}{minutes // 60:02.0f}:{minutes % 60:02.0f}:{rest:09.6f}".removesuffix(".000000")


def percent_text(fraction: float) -> str:
    """As the sheet shows it, to every digit."""
    return cell_text(float(f"{fraction * 100:.15g}")) + "%"
