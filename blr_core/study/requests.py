"""What a click asks for, as the choices to hand to `revise`."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from blr_core.comparison.bayes_factors import closest_rival
from blr_core.data.filters import Filter
from blr_core.design import editing
from blr_core.design.derived.expressions import Expression, sources_of
from blr_core.design.formula import Factor, Formula, Grouping
from blr_core.design.shapes import Category
from blr_core.study.choices import Choices, Comparing


def with_response(choices: Choices, formula: Formula, column: str) -> Choices:
    """The old response gets back the terms that it had as a predictor."""
    old, earlier = formula.response.column, dict(choices.put_by.formulas)
    if old in earlier:
        formula = editing.with_restored(formula, old, earlier.pop(old))
    earlier[column] = formula
    formula = editing.with_response(formula, column, formula.response.transform == "log")
    return replace(choices, formula=str(formula), put_by=replace(choices.put_by, formulas=earlier))


def with_predictors(choices: Choices, formula: Formula, names: Sequence[str]) -> Choices:
    """One that comes back gets back its shape, its interactions and its place."""
    earlier, present = dict(choices.put_by.formulas), formula.predictors
    earlier |= {name: formula for name in present if name not in names}
    for name in names:
        if name not in present and name in earlier:
            formula = editing.with_restored(formula, name, earlier.pop(name))
    formula = editing.with_predictors(formula, names)
    return replace(choices, formula=str(formula), put_by=replace(choices.put_by, formulas=earlier))


def with_derived_column(choices: Choices, formula: Formula, made: Expression, as_response: bool) -> Choices:
    """The columns that a new response is made of stop being predictors, as do those that a new number sums up."""
    kept = formula.predictors
    if as_response or not made.gives_labels:
        kept = [name for name in kept if not set(sources_of([name])) & set(made.columns)]
    if as_response:
        return with_response(choices, editing.with_predictors(formula, kept), made.name)
    return with_predictors(choices, formula, [*kept, made.name])


def with_categories(formula: Formula, among: Sequence[str], chosen: Sequence[str]) -> Formula:
    """Of the number columns `among`, just the `chosen` ones are categories."""
    for name in among:
        if (trend := editing.trend_of(formula, name)) and trend.shape.is_category != (name in chosen):
            formula = editing.with_trend(formula, Factor(name, shape=Category()) if name in chosen else Factor(name))
    return formula


def with_group(choices: Choices, formula: Formula, column: str | None) -> Choices:
    """In place of the last group term. A predictor gives way to its group, and comes back when that goes."""
    predictors, old = formula.predictors, formula.groupings[-1] if formula.groupings else None
    if old and old.name in choices.put_by.grouped:
        predictors = [*predictors, old.name]
    grouped = tuple(name for name in choices.put_by.grouped if not old or name != old.name)
    if column in predictors:
        predictors, grouped = [name for name in predictors if name != column], (*grouped, str(column))
    groupings = formula.groupings[:-1]
    if column is not None:
        groupings += (Grouping((column,), old.slopes if old else ()),)
    choices = with_predictors(choices, replace(formula, groupings=groupings), predictors)
    return replace(choices, put_by=replace(choices.put_by, grouped=grouped))


def with_filter(choices: Choices, rule: Filter) -> Choices:
    """In place of any other on its column. A rule that sets no limit only removes that."""
    rules = {each.column: each for each in (*choices.filters, rule)}
    if rule == Filter(rule.column):
        del rules[rule.column]
    return replace(choices, filters=tuple(rules.values()))


def adopting(choices: Choices, rival: str, current: str) -> Choices:
    """A rival becomes the model. The `current` one stays on as B."""
    comparing = choices.comparing
    added = tuple(dict.fromkeys([*comparing.added, current]))
    comparing = replace(comparing, added=added, as_a=(), as_b=picking(current, comparing.as_b))
    return replace(choices, formula=rival, comparing=comparing)


def picking(formula: str, picks: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(dict.fromkeys([formula, *picks]))


def side_by_side(comparing: Comparing, comparison: pd.DataFrame) -> tuple[int, int]:
    """The rows of models A and B: the latest picks that are still there. They differ if there are two models."""
    rows = {"": 0, **{formula: row for row, formula in enumerate(comparison.index)}}
    a = next((rows[each] for each in comparing.as_a if each in rows), 0)
    picked = [rows[each] for each in comparing.as_b if each in rows]
    return a, next((row for row in (*picked, closest_rival(comparison)) if row != a), 0)
