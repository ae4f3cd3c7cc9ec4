"""Numbers that the user types, read as a file's cells are."""

import re

import numpy as np

from blr_core import limits
from blr_core.data.columns.numbers import PLAIN, as_numbers
from blr_core.notices import InputError, quote


def read_number(text: str, mark: str | None = None) -> float | None:
    """None for a blank. `mark` is the file's decimal mark, which settles `1,234`.

    Pages write their numbers with a point, so `1.234` is never a thousand and more.
    """
    text = text.strip()
    if not text:
        return None
    value = float(text) if re.match(PLAIN, text) else float(as_numbers([text], mark or ".")[0])
    if not abs(value) < limits.LARGEST_NUMBER:
        raise InputError(f"{quote(text[:40])} is not a number that can be used. Type one such as `0.5` or `0,5`.")
    return value


def read_entries(text: str, field: str, mark: str | None = None) -> np.ndarray:
    """A number, a list with spaces between, or a matrix with semicolons between its rows."""
    rows = [row.replace(", ", " ").split() for row in text.split(";") if row.strip()]
    try:
        return np.array([[read_number(word, mark) for word in row] for row in rows], float).squeeze()
    except ValueError:
        raise InputError(
            f"{quote(field)} must hold numbers, with spaces between them, and rows of equal length."
        ) from None


def number_text(value: float | None) -> str:
    """As it would be typed, with every digit."""
    return "" if value is None else repr(float(value)).removesuffix(".0")


def entries_text(entries: object) -> str:
    return "; ".join("  ".join(map(number_text, row)) for row in np.atleast_2d(np.array(entries, float)))
