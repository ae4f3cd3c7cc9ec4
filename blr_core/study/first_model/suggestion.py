"""The first formula. Its predictors are picked without looking at the response, so selection flatters no interval."""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from blr_core import limits
from blr_core.answers.bands import spread_evenly
from blr_core.checks import likeness
from blr_core.checks.examination import without_wild_rows
from blr_core.checks.loo import leave_one_out
from blr_core.data.table import Table
from blr_core.design.editing import with_slopes
from blr_core.design.formula import Factor, Formula, Grouping
from blr_core.design.shapes import Category
from blr_core.families import Normal
from blr_core.model.fitting import fit_model
from blr_core.model.learning.absorbing import SAMPLE_ROWS
from blr_core.model.specification import Specification
from blr_core.notices import InputError, quote_all
from blr_core.study.first_model.response import guessed_response
from blr_core.study.first_model.roles import FEWEST_GROUPS, Column, columns_of, is_time
from blr_core.study.first_model.seasons import seasons_of
from blr_core.study.first_model.sizes import is_rate, size_column

_ORDER = ("amount", "code", "category", "date")
_MOST_GROUPINGS = 2
_ROWS_FOR_GAPS = 20_000
_ASKED_FIRST = ("--decimal", "--date-order")
_REASONS = {
    "identifier": "only labels the rows",
    "text": "free text",
    "constant": "never varies",
    "unclear": "can be read in two ways",
}
_RESTATES = "is the response as a rate"
_GAPS, _REPEATS, _TOO_MANY = "too many gaps", "nearly repeats other columns", "more than the rows can support"


@dataclass(frozen=True, eq=False)
class Suggestion:
    """`left_out` gives the reason for each column that the formula does not use."""

    formula: Formula
    left_out: dict[str, str]

    @property
    def left_out_sentence(self) -> str:
        """Empty if there is none."""
        names: dict[str, list[str]] = {}
        for name, reason in self.left_out.items():
            names.setdefault(reason, []).append(name)
        parts = [f"{quote_all(columns, 4)} ({reason})" for reason, columns in names.items()]
        return f"Left out: {'; '.join(parts)}." if parts else ""


def suggestion_for(table: Table, response: str | None = None) -> Suggestion:
    for how in table.reading.columns.values():
        # Without its numbers or its dates, a table could only get a misleading first model.
        if how.question and how.flag in _ASKED_FIRST:
            raise InputError(how.question, how.flag)
    sample = table.take(spread_evenly(len(table), 2000))
    columns = columns_of(table, sample)
    response = guessed_response(sample, columns) if response is None else table.find(response)
    size = size_column(table, response)
    others = [each for each in columns.values() if each.name not in (response, size and size.name)]
    choice = _Choice(sample, ~sample.is_blank(response))
    if size:
        choice.refused = {each.name: _RESTATES for each in others if is_rate(each.name, response)}
        others = [each for each in others if each.name not in choice.refused]
    for column in sorted((each for each in others if each.role in _ORDER), key=choice.priority):
        choice.consider(column)
    units = _units(table, others, choice)
    chosen = [each for each in others if each in choice.chosen]
    terms = [Factor(each.name, shape=Category()) if each.role == "code" else Factor(each.name) for each in chosen]
    for date in [each.name for each in others if each.role == "date"][:1]:
        first = table.take(np.arange(min(len(table), _ROWS_FOR_GAPS)))
        labelled = [each.name for each in (*units, *chosen) if each.role not in ("amount", "date")]
        series = first.labelled_together(labelled)[0] if labelled else np.zeros(len(first))
        terms += seasons_of(date, table.columns[date], series)
    groupings = tuple(Grouping((each.name,)) for each in units)
    offset = Factor(size.name, "log") if size and size.is_exposure else None
    formula = Formula(Factor(response), tuple((factor,) for factor in terms), groupings=groupings, offset=offset)
    reasons = {each.name: _REASONS.get(each.role, _TOO_MANY) for each in others} | choice.refused
    used = [*formula.columns, size and size.name]
    left_out = {name: reasons.get(name, _TOO_MANY) for name in table.columns if name not in used}
    return Suggestion(formula if size else _with_own_trends(table, formula), left_out)


class _Choice:
    """Takes the columns that have few gaps and do not repeat earlier ones, as far as the rows allow."""

    def __init__(self, sample: Table, complete: np.ndarray) -> None:
        self._sample, self._complete = sample, complete
        self._basis, self._fewest = np.ones((len(sample), 1)), 0.3 * complete.sum()
        self.chosen: list[Column] = []
        self.refused: dict[str, str] = {}

    def priority(self, column: Column) -> tuple[bool, int, int]:
        """A category with few levels comes before one that it may be constant within."""
        levels = column.levels if column.role in ("code", "category") else 0
        return bool(np.mean(column.codes < 0) > 0.7), 1 if levels else _ORDER.index(column.role), levels

    def has_room_for_gaps(self, column: Column) -> bool:
        return bool((self._complete & (column.codes >= 0)).sum() >= max(3, self._fewest))

    def consider(self, column: Column) -> None:
        rows, new = self._complete & (column.codes >= 0), self._numbers(column)
        room = max(2 if self.chosen else 3, rows.sum() / 4)
        if not self.has_room_for_gaps(column):
            self.refused[column.name] = _GAPS
        elif (
            len(self.chosen) == limits.SEARCH_TERMS
            or (self.chosen and self._basis.shape[1] + new.shape[1] > room)
            or new.shape[1] + 1 > max(room, rows.sum() / 2)
        ):
            self.refused[column.name] = _TOO_MANY
        elif not _adds_something(self._basis[rows], new[rows]):
            self.refused[column.name] = _REPEATS
        else:
            self._fewest = self._fewest if self.chosen else 0.8 * rows.sum()
            self._complete, self._basis = rows, np.hstack([self._basis, new])
            self.chosen.append(column)

    def _numbers(self, column: Column) -> np.ndarray:
        if column.role in ("code", "category"):
            return (column.codes[:, None] == np.unique(column.codes[column.codes >= 0])[1:]).astype(float)
        values = np.asarray(self._sample.columns[column.name], float)
        return np.nan_to_num(values, posinf=0, neginf=0).clip(-1e100, 1e100)[:, None]


def _adds_something(basis: np.ndarray, columns: np.ndarray) -> bool:
    """Whether every mix of the new columns keeps at least 3% of its variance once the earlier ones are taken out."""
    old, new = (each - each.mean(axis=0) for each in (basis[:, 1:], columns))
    new = new[:, np.ptp(columns, axis=0) > 0]
    if not new.shape[1]:
        return False
    new, shape = np.linalg.qr(new / np.linalg.norm(new, axis=0))
    overlap = np.linalg.norm(np.linalg.qr(old)[0].T @ new, 2) if old.shape[1] else 0
    return bool(overlap**2 < 0.97 and np.abs(shape.diagonal()).min() > 1e-6)


def _units(table: Table, others: list[Column], choice: _Choice) -> list[Column]:
    """The columns that group the rows, finest first.

    A category that could not be a predictor groups them too: a store, say, when each has just one treatment.
    """
    refused = [each for each in others if each.role in ("code", "category") and each.name in choice.refused]
    if len(choice.chosen) == 1:  # The names of a calibration's standards only repeat their concentrations.
        refused = [each for each in refused if not each.is_same_as(choice.chosen[0])]
    candidates = [*(each for each in others if each.role == "unit"), *(each for each in refused if each.levels > 2)]
    units: list[Column] = []
    for column in sorted(candidates, key=lambda each: -each.levels):
        if not choice.has_room_for_gaps(column):
            choice.refused[column.name] = _GAPS
        elif any(column.is_same_as(each) for each in units) or any(
            column.is_constant_within(each) for each in choice.chosen if each.role in ("code", "category")
        ):
            choice.refused[column.name] = _REPEATS
        elif column.levels < FEWEST_GROUPS and any(column.is_constant_within(each) for each in units):
            continue  # A few sets of whole units are more likely treatments than a sample of anything.
        elif len(units) < _MOST_GROUPINGS and _is_within_limit(table, column, is_second=bool(units)):
            units.append(column)
    return units


def _is_within_limit(table: Table, column: Column, is_second: bool) -> bool:
    """A second grouping costs the cube of its levels, so the first model keeps it well below what is allowed."""
    most = limits.SMALLER_GROUP_EFFECTS // 10 if is_second else limits.GROUP_LEVELS
    return len(table) <= most or len(table.labelled(column.name)[1]) <= most


def _with_own_trends(table: Table, formula: Formula) -> Formula:
    """The finest unit gets its own slope over time, if the rows clearly show that it has one."""
    lines = [each for each in formula.factors if each.is_straight and each.column in table.names("number", "date")]
    times = [each for each in lines if is_time(each.column) or table.kind(each.column) == "date"]
    if not (times and formula.groupings):
        return formula
    finest = formula.groupings[0]
    with suppress(InputError):
        simpler = Specification(str(replace(formula, groupings=(finest,))), family=Normal())
        loo, _ = without_wild_rows(leave_one_out(*fit_model(table.sample(SAMPLE_ROWS), simpler)))
        if slope := likeness.clearest_slope(loo, times):
            return with_slopes(formula, finest, [slope])
    return formula
