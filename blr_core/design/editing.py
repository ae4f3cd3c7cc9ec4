"""Changing a formula one choice at a time, as someone who clicks does."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

from blr_core.design.formula import Factor, Formula, Grouping, Term, tidy_terms
from blr_core.design.shapes import Category, Cycle, Polynomial, Smooth, Spline

_MOST_PAIRED = 30


def with_response(formula: Formula, column: str, logged: bool) -> Formula:
    rest = with_predictors(formula, [name for name in formula.predictors if name != column])
    groupings = tuple(each for each in rest.groupings if column not in each.columns)
    shift = formula.response.shift if logged and column == formula.response.column else 0.0
    return replace(rest, response=Factor(column, "log" if logged else None, shift=shift), groupings=groupings)


def with_predictors(formula: Formula, names: Sequence[str]) -> Formula:
    """Those that stay keep their shapes and interactions; new ones enter plainly."""
    kept = [term for term in formula.terms if all(factor.column in names for factor in term)]
    present = {factor.column for term in kept for factor in term}
    formula = formula.with_terms([*kept, *((Factor(name),) for name in names if name not in present)])
    return replace(formula, intercept=formula.intercept or not formula.terms)


def with_restored(formula: Formula, column: str, earlier: Formula) -> Formula:
    """With `column` entering as it did in an `earlier` formula, and in its old place."""
    rest = with_predictors(earlier, [name for name in earlier.predictors if name != column])
    if (rest.terms, rest.intercept) == (formula.terms, formula.intercept):
        groupings = earlier.groupings if rest.groupings == formula.groupings else formula.groupings
        return replace(earlier, response=formula.response, groupings=groupings)
    terms, place = list(formula.terms), 0
    for term in earlier.terms:
        others = [factor for factor in term if factor.column != column]
        if term in terms:
            place = terms.index(term) + 1
        elif len(others) < len(term) and set(others) <= set(formula.factors):
            terms.insert(place, term)
            place += 1
    return replace(formula, terms=tidy_terms(terms))


def trend_of(formula: Formula, column: str) -> Factor | None:
    """How a column enters, cycles apart."""
    return next((each for each in formula.factors if each.column == column and not each.shape.is_cycle), None)


def shapes_of(column: str, is_date: bool) -> dict[str, Factor]:
    curves = {
        "Straight line": Factor(column),
        "Smooth curve": Factor(column, shape=Smooth()),
        "Quadratic": Factor(column, shape=Polynomial(2)),
        "Cubic": Factor(column, shape=Polynomial(3)),
        "Fixed spline": Factor(column, shape=Spline(4)),
    }
    others = {
        "Log": Factor(column, "log"),
        "Square root": Factor(column, "sqrt"),
        "Categories": Factor(column, shape=Category()),
    }
    return curves if is_date else curves | others


def with_trend(formula: Formula, new: Factor) -> Formula:
    old = trend_of(formula, new.column)
    return formula.swapped(old, new) if old else replace(formula, terms=tidy_terms([*formula.terms, (new,)]))


def cycles_of(formula: Formula, column: str) -> dict[Factor, str]:
    """A date column's calendar cycles, each with its period."""
    cycles = {each: each.shape for each in formula.factors if each.column == column and isinstance(each.shape, Cycle)}
    return {factor: shape.period for factor, shape in cycles.items() if isinstance(shape.period, str)}


def with_cycles(formula: Formula, column: str, periods: Sequence[str]) -> Formula:
    present = cycles_of(formula, column)
    for factor, period in present.items():
        if period not in periods:
            formula = formula.without((factor,))
    new = [(Factor(column, shape=Cycle(2, period)),) for period in periods if period not in present.values()]
    return replace(formula, terms=tidy_terms([*formula.terms, *new]))


def possible_interactions(formula: Formula) -> list[Term]:
    """Those in the formula, then the other pairs of its main effects."""
    present = [term for term in formula.terms if len(term) > 1]
    mains, known = [_interacting(term[0]) for term in formula.terms if len(term) == 1], set(map(frozenset, present))
    pairs = combinations(mains[:_MOST_PAIRED], 2)
    return present + [(a, b) for a, b in pairs if a.column != b.column and frozenset((a, b)) not in known]


def with_interactions(formula: Formula, terms: Sequence[Term]) -> Formula:
    return replace(formula, terms=tidy_terms([*(term for term in formula.terms if len(term) == 1), *terms]))


def _interacting(factor: Factor) -> Factor:
    return factor if factor.shape.can_interact else factor.line


def with_grouping(formula: Formula, column: str, is_category: bool) -> Formula:
    """With one more group term. A category gives way to it."""
    if is_category:
        formula = with_predictors(formula, [name for name in formula.predictors if name != column])
    others = (each for each in formula.groupings if each.columns != (column,))
    return replace(formula, groupings=(*others, Grouping((column,))))


def possible_slopes(formula: Formula) -> list[Factor]:
    return [line for line in dict.fromkeys(factor.line for factor in formula.factors) if formula.term_of(line)]


def with_slopes(formula: Formula, grouping: Grouping, slopes: Sequence[Factor]) -> Formula:
    groupings = (each.with_slopes(slopes) if each == grouping else each for each in formula.groupings)
    return replace(formula, groupings=tuple(groupings))
