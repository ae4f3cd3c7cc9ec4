"""Which columns tell the time, and which tell one series from another."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from blr_core.data.cells import match_name
from blr_core.data.columns.dates import WEEKDAYS_AND_MONTHS
from blr_core.data.table import Table
from blr_core.design.rows import Rows

# In days.
PERIOD_LENGTHS = {"hour": 1 / 24, "day": 1, "week": 7, "month": 30.44, "quarter": 91.31, "year": 365.25}
_TIME = re.compile(r"(?i)(?:.*[ _.-])?(?:year|yr|quarter|month|week|day|date|time|period|t)s?")
_YEAR = re.compile(r"(?i)(?:.*[ _.-])?(?:year|yr)")
_IN_CALENDAR = re.compile(rf"(?i)(?:\d+\W*)?(?:{WEEKDAYS_AND_MONTHS}|q\d)[a-z]*\.?")
# How many of each a year has.
PARTS = {"month": 12, "quarter": 4}
_CYCLES = PARTS | {"week": 53, "day": 31}
_DATE = re.compile(r"\d[-/. ]\d{1,2}[-/. ]\d|^\d{4}[-/ ]?(?:\d\d|[QMW]\d\d?)$|\b[A-Za-z]{3,9}[-. ,]+\d{2}")
_MOST_TRIED = 12


def time_columns(table: Table, response: str) -> list[str]:
    """Dates, and then numbers with the name of a time. Beside dates or years, a month's number only goes round."""
    dates, numbers = table.names("date"), [name for name in table.names("number") if _TIME.fullmatch(name)]
    if dates or any(map(_YEAR.fullmatch, numbers)):
        numbers = [name for name in numbers if not _goes_round(table, name, _CYCLES)]
    own = match_name(response, table.columns)
    return [name for name in [*dates, *numbers] if name != own and not table.reading.columns[name].question]


def part_of(table: Table, along: str) -> str | None:
    """For a column of years, any that numbers the months or quarters within them."""
    if table.kind(name := table.find(along)) != "number" or not _YEAR.fullmatch(name):
        return None
    parts = (name for part in PARTS for name in table.names("number") if _goes_round(table, name, {part: PARTS[part]}))
    return next(parts, None) if np.nansum(table.columns[name] % 1) == 0 else None


def _goes_round(table: Table, name: str, cycles: dict[str, int]) -> bool:
    values = table.columns[name]
    return name.lower() in cycles and not ((values < 0) | (values > cycles[name.lower()])).any()


def series_columns(frame: pd.DataFrame) -> list[str]:
    """Before a DataFrame is read: the columns that could be a time, with those that could name a series if any can."""
    names, kinds = list(map(str, frame.columns.tolist())), [each.kind for each in frame.dtypes.tolist()]
    others = {name: place for place, name in enumerate(names) if kinds[place] != "f"}
    times = [name for name in names if _TIME.fullmatch(name)]
    for name, place in others.items():
        if kinds[place] not in "iub" and any(_DATE.search(str(cell)) for cell in frame.iloc[:3, place]):
            times.append(name)
    return [*times, *others] if times else []


def successive(times: np.ndarray, series: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows before and after each move of a series to a later time."""
    order = np.lexsort((times, series))
    moves = (np.diff(series[order]) == 0) & (np.diff(times[order]) > 0)
    return order[:-1][moves], order[1:][moves]


def step_of(times: np.ndarray, pairs: tuple[np.ndarray, np.ndarray]) -> float:
    """The median gap within the `successive` pairs; NaN if there is none."""
    before, after = pairs
    return float(np.median(times[after] - times[before])) if len(before) else np.nan


def is_passing(values: np.ndarray, pairs: tuple[np.ndarray, np.ndarray], is_category: bool) -> bool:
    """Whether a column's typical value foretells its next better than its latest one does."""
    before, after = values[pairs[0]], values[pairs[1]]
    if is_category:
        return bool(np.mean(after != before) > np.mean(values != np.bincount(values).argmax()))
    return bool(np.mean((after - before) ** 2) > values.var())


def is_regular(times: np.ndarray) -> bool:
    """Whether 12 or more distinct times fill half of their calendar. Birthdays do not.

    The calendar's period is a short gap and not the median, which scattered times would always fill.
    """
    distinct = np.unique(times)
    if len(distinct) < 12:
        return False
    return len(distinct) >= 0.5 * np.ptp(distinct) / np.quantile(np.diff(distinct), 0.25)


def series_names(rows: Rows, along: str, times: np.ndarray, may_take_turns: bool = False) -> Iterator[str]:
    """The columns within whose labels hardly any time repeats, where it does without them.

    Group terms' come first, and then those whose labels each keep a steady calendar. If series `may_take_turns`, as
    stores on different weekdays do, such a predictor counts even where no time repeats.
    """
    table, at = rows.table, rows.at()
    places, distinct = pd.factorize(times := times[at])
    do_repeat = len(distinct) <= 0.95 * len(times)
    groups = [table.find(name) for name in rows.formula.group_columns]
    names = table.names("category", "text")
    if do_repeat:
        whole = [name for name in table.names("number") if (table.columns[name][:200] % 1 == 0).all()]
        names = [*groups, *names, *(name for name in whole if not _TIME.fullmatch(name))]
    else:
        predictors = rows.formula.predictors if may_take_turns else []
        names = [name for name in names if match_name(name, predictors) and not _is_of_calendar(table, name)]
    taken, unsteady = {along, match_name(rows.formula.response.column, table.columns)}, []
    for name in [name for name in dict.fromkeys(names) if name not in taken][:_MOST_TRIED]:
        codes = table.labelled(name)[0][at].astype(np.int64)
        count = len(pd.unique(codes))
        could_be = codes.min() >= 0 and 2 <= count <= len(times) / 4 and not table.reading.columns[name].question
        if could_be and len(pd.unique(codes * (len(distinct) + 1) + places)) >= 0.98 * len(times):
            if name in groups or _is_steady(times, codes):
                yield name
            elif do_repeat:
                unsteady.append(name)
    yield from unsteady


def _is_steady(times: np.ndarray, series: np.ndarray) -> bool:
    """Whether nearly every gap within a series is the usual one, and the series run side by side."""
    before, after = successive(times, series)
    gaps = times[after] - times[before]
    is_side_by_side = gaps.sum() > 1.5 * (np.nanmax(times) - np.nanmin(times))
    return bool(is_side_by_side and np.mean(np.abs(gaps / np.median(gaps) - 1) < 0.15) > 0.9)


def _is_of_calendar(table: Table, name: str) -> bool:
    """Weekdays and months take turns too, within one series."""
    first = table.as_written(name)[:50].drop_null().to_pylist()
    return bool(_TIME.fullmatch(name)) or all(_IN_CALENDAR.fullmatch(label) for label in first)


def nest_of(rows: Rows, by: str) -> tuple[str, ...]:
    """The columns of a group term such as `(1 | region:store)`, if `by` is its last and has fewer labels than it."""
    for grouping in rows.formula.groupings:
        if len(grouping.columns) > 1 and match_name(by, grouping.columns[-1:]):
            alone = rows.table.labelled_together([by])[0]
            if len(pd.unique(alone[rows.at()])) < len(pd.unique(rows.values[grouping.key][rows.at()])):
                return grouping.columns
    return ()
