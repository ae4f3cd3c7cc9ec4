"""A sensible model for a table that has just arrived."""

import re

import numpy as np

from blr_core import limits
from blr_core.answers.bands import spread_evenly
from blr_core.data.columns.labels import truth
from blr_core.data.table import Table
from blr_core.design.formula import Factor, Formula
from blr_core.families.linked.columns import (
    evident_trials,
    frequency_column,
    is_named_like_events,
    may_count_cases,
    values_of,
)
from blr_core.notices import InputError

# From the surest sign of a response to the weakest.
_RESPONSE_WORDS = (
    "y|response|outcome|target",
    "sales|units|revenue|demand|yield|score|rating|reading|signal|absorbance|mpg",
    "mass|weight|price|cost|income|salary|amount|value",
)
_CALENDAR = re.compile(r"(?i)year|month|day|week|quarter|time")
_SURE_WORDS = set("|".join(_RESPONSE_WORDS[:2]).split("|"))
_MOST_LEVELS = 15
_MOST_ARMS = 8


def first_formula(table: Table) -> Formula:
    """Predictors are picked without looking at the response, so the first intervals are not flattered by selection.

    They are the columns that vary, have few gaps and do not repeat earlier ones, as far as the rows allow.
    """
    sample = table.take(spread_evenly(len(table), 2000))
    usable = [name for name, how in table.reading.columns.items() if not (how.identifier or how.question)]
    usable = [name for name in usable if table.kind(name) != "text"]
    distinct = {name: len(set(sample.labelled(name)[0]) - {-1}) for name in usable[:200] + usable[-20:]}
    varied = [name for name in distinct if distinct[name] > 1]
    response, counter = _counted_response(sample, varied) or (_response(sample, varied, distinct), None)
    if counter and len(table) <= _MOST_ARMS:
        arms = [name for name in table.names("category", "text") if name != response]
        if arms := [name for name in arms if len(table.labelled(name)[1]) > 1]:
            is_one_each = len(table.labelled(arms[0])[1]) == len(table)
            return Formula(Factor(response), tuple((Factor(name),) for name in (arms[:1] if is_one_each else arms)))
    candidates = [name for name in varied if name not in (response, counter)]
    candidates = [name for name in candidates if table.kind(name) != "category" or distinct[name] <= _MOST_LEVELS]
    kinds = ("number", "category", "date")
    candidates.sort(key=lambda name: (sample.is_blank(name).mean() > 0.7, kinds.index(table.kind(name))))
    complete, chosen = ~sample.is_blank(response), list[str]()
    basis, fewest = np.ones((len(sample), 1)), 0.3 * complete.sum()
    for name in candidates:
        rows, columns = complete & ~sample.is_blank(name), _columns(sample, name)
        is_affordable = basis.shape[1] + columns.shape[1] <= max(2 if chosen else 3, rows.sum() / 4)
        if rows.sum() >= max(3, fewest) and is_affordable and _adds_something(basis[rows], columns[rows]):
            fewest = fewest if chosen else 0.8 * rows.sum()
            complete, basis = rows, np.hstack([basis, columns])
            chosen.append(name)
        if len(chosen) == limits.SEARCH_TERMS:
            break
    return Formula(Factor(response), tuple((Factor(name),) for name in table.columns if name in chosen))


def two_valued_columns(table: Table) -> list[str]:
    """The categories that could be a yes/no response."""
    return [name for name in table.names("category") if len(values_of(table, name)) == 2]


def repeating_columns(table: Table) -> list[str]:
    """Those that could say which rows belong together: labels, dates or whole numbers that come more than once."""
    sample, found = table.sample(20_000), []
    for name, how in table.reading.columns.items():
        if how.question or (
            how.kind == "number" and (np.nan_to_num(sample.columns[name][:200], posinf=0, neginf=0) % 1).any()
        ):
            continue
        codes = sample.labelled(name)[0]
        if 2 < len(np.unique(codes[codes >= 0])) < 0.95 * np.count_nonzero(codes >= 0):
            found.append(name)
    return found


def _counted_response(sample: Table, varied: list[str]) -> tuple[str, str | None] | None:
    """Successes with their trials, the last yes or no of a table of frequencies, or a yes or no named like an event."""
    for name in reversed(sample.names("number")):
        if not may_count_cases(name) and (trials := evident_trials(sample, name, ())):
            return name, trials
    pairs = [name for name in reversed(varied) if len(values_of(sample, name)) == 2]
    if pairs and (frequency := frequency_column(sample, ())):
        return next(((name, frequency) for name in pairs if name != frequency), None)
    is_other_named = any(set(re.findall("[a-z]+", name.lower())) & _SURE_WORDS for name in varied if name not in pairs)
    return next(((name, None) for name in pairs if is_named_like_events(name) and not is_other_named), None)


def _response(sample: Table, varied: list[str], distinct: dict[str, int]) -> str:
    """A number column that is named like an outcome; failing that, the last well-filled, many-valued one."""
    numbers = [name for name in varied if sample.kind(name) == "number"]
    numbers = numbers or [name for name in varied if truth(sample.labelled(name)[1])]
    if not numbers:
        questions = [how.question for how in sample.reading.columns.values() if how.question]
        raise InputError(
            questions[0]
            if questions
            else (
                "No column holds numbers that vary, so there is nothing to explain. "
                "Check the separator and the header row in the reading options, or change a column's type."
            )
        )

    def merit(name: str) -> tuple[bool, int, bool, bool]:
        words = set(re.findall(r"[a-z]+", name.lower()))
        hint = next((-rank for rank, hints in enumerate(_RESPONSE_WORDS) if words & set(hints.split("|"))), -9)
        return (
            sample.is_blank(name).mean() < 0.6,
            hint,
            not _CALENDAR.fullmatch(name),
            distinct[name] > min(8, len(sample) / 3),
        )

    return max(reversed(numbers), key=merit)


def _columns(sample: Table, name: str) -> np.ndarray:
    if sample.kind(name) == "category":
        codes = sample.labelled(name)[0]
        return (codes[:, None] == np.unique(codes[codes >= 0])[1:]).astype(float)
    values = np.nan_to_num(sample.columns[name].astype(float), posinf=0, neginf=0).clip(-1e100, 1e100)
    return values[:, None]


def _adds_something(basis: np.ndarray, columns: np.ndarray) -> bool:
    """Whether every mix of the new columns keeps at least 3% of its variance once the earlier ones are taken out."""
    old, new = (each - each.mean(axis=0) for each in (basis[:, 1:], columns))
    new = new[:, np.ptp(columns, axis=0) > 0]
    if not new.shape[1]:
        return False
    new, shape = np.linalg.qr(new / np.linalg.norm(new, axis=0))
    overlap = np.linalg.norm(np.linalg.qr(old)[0].T @ new, 2) if old.shape[1] else 0
    return bool(overlap**2 < 0.97 and np.abs(shape.diagonal()).min() > 1e-6)
