"""Working out derived columns, and adding them to a table."""

import calendar
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa

from blr_core.data.columns.dates import parse_dates, stamps_of
from blr_core.data.columns.evidence import ColumnReading
from blr_core.data.columns.labels import identities, truth
from blr_core.data.table import Table
from blr_core.design.derived.expressions import COMPARISONS, OF_DATES, Expression, derivation_of
from blr_core.notices import InputError, quote

_OPERATIONS: dict[str, np.ufunc] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "^": np.power,
    "negative": np.negative,
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
    "==": np.equal,
    "!=": np.not_equal,
    "log": np.log,
    "log10": np.log10,
    "log2": np.log2,
    "log1p": np.log1p,
    "sqrt": np.sqrt,
    "exp": np.exp,
    "abs": np.abs,
}
# Each starts with its number, so that sorting puts it in the calendar's order. They are the same in every locale.
_LABELS = {
    "month": [
        f"{place:02}-{name}"
        for place, name in enumerate(
            ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"], 1
        )
    ],
    "weekday": [f"{place}-{name}" for place, name in enumerate(["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"], 1)],
    "hour": [str(hour) for hour in range(24)],
    "quarter": ["Q1", "Q2", "Q3", "Q4"],
}


@dataclass(frozen=True, eq=False)
class _Values:
    """Numbers, or days since 1970, with NaN for a gap."""

    numbers: Any
    is_date: bool = False


def with_derived(table: Table, names: Iterable[str]) -> Table:
    """A table that has a column of such a name keeps its own."""
    columns, readings = {}, {}
    for name in names:
        if name not in table.columns and (expression := derivation_of(name)):
            with np.errstate(all="ignore"):
                values = _worked_out(expression, table)
            if expression.gives_labels:
                gaps, labels = np.isnan(values.numbers), _LABELS.get(expression.value, ["no", "yes"])
                codes = pa.array(np.nan_to_num(values.numbers).astype(np.int32), mask=gaps)
                columns[name], readings[name] = pa.DictionaryArray.from_arrays(codes, labels), ColumnReading("category")
            else:
                columns[name], readings[name] = values.numbers, ColumnReading("date" if values.is_date else "number")
    if not columns:
        return table
    reading = replace(table.reading, columns=table.reading.columns | readings)
    return replace(table, reading=reading, columns=table.columns | columns)


def _worked_out(expression: Expression, table: Table) -> _Values:
    value = expression.value
    if expression.kind == "number":
        return _Values(float(value))
    if expression.kind == "text":
        return _date(value)
    if expression.kind == "column":
        return _column(table, value)
    if value in ("==", "!=") and (matches := _label_matches(expression, table)) is not None:
        return _Values(matches if value == "==" else 1 - matches)
    parts = [_worked_out(part, table) for part in expression.parts]
    dated = [part.is_date for part in parts]
    if value in OF_DATES:
        if not dated[0]:
            raise InputError(f"{quote(expression)} needs dates, and {quote(expression.parts[0])} holds numbers.")
        return _Values(_part_of_date(value, parts[0].numbers))
    is_shift = value in "+-" and dated == [True, False]
    if any(dated) and not is_shift and not (all(dated) and value in ("-", *COMPARISONS)):
        raise InputError(
            f"{quote(expression)} has no meaning for dates. Subtract two of them, or compare one with a date in "
            'quotation marks, as in `I(date >= "2024-03-01")`.'
        )
    result = np.asarray(_OPERATIONS[value](*(part.numbers for part in parts)), float)
    for part in parts:
        result = np.where(np.isnan(part.numbers), np.nan, result)
    return _Values(result, is_shift)


def _date(text: str) -> _Values:
    days = {order: float(each[0]) for order, each in parse_dates(pa.array([text], pa.string())).items()}
    if not days["day"] == days["month"] == days["year"]:
        raise InputError(f'{quote(text)} is not a date with its year first. Write it like `"2024-03-01"`.')
    return _Values(days["year"], is_date=True)


def _column(table: Table, name: str) -> _Values:
    found = table.find(name)
    if table.kind(found) in ("number", "date"):
        return _Values(np.asarray(table.columns[found], float), table.kind(found) == "date")
    codes, labels = table.labelled(found)
    if (meanings := truth(labels)) is None:
        raise InputError(
            f"{quote(name)} holds labels, so there is no arithmetic on it. Compare it with one in quotation marks, "
            'as in `I(region == "North")`.'
        )
    return _Values(np.array([*meanings.values(), np.nan], float)[codes])


def _label_matches(comparison: Expression, table: Table) -> np.ndarray | None:
    """1 where a column holds the label that it is compared with, however that is spelt. None for other comparisons."""
    column, text = sorted(comparison.parts, key=lambda part: part.kind)
    if (column.kind, text.kind) != ("column", "text") or table.kind(found := table.find(column.value)) == "date":
        return None
    codes, labels = table.labelled(found)
    keys = identities([*labels, text.value], table.reading.habits.keep_case)
    return np.array([*(keys[label] == keys[text.value] for label in labels), np.nan], float)[codes]


def _part_of_date(part: str, days: np.ndarray) -> np.ndarray:
    """A position among `_LABELS`, or the year itself."""
    is_gap, stamps = np.isnan(days), stamps_of(np.nan_to_num(days))
    months, hours = (stamps.astype(f"datetime64[{unit}]").astype(np.int64) for unit in "Mh")
    parts = {
        "year": 1970 + months // 12,
        "quarter": months % 12 // 3,
        "month": months % 12,
        "weekday": (hours // 24 + calendar.THURSDAY) % 7,
        "hour": hours % 24,
    }
    return np.where(is_gap, np.nan, parts[part])
