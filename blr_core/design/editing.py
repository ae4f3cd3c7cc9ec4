"""Changing a formula one choice at a time, as someone who clicks does."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

from blr_core.design.formula import Factor, Formula, Term, tidy_terms

_MOST_PAIRED = 30


def with_response(formula: Formula, column: str, logged: bool) -> Formula:
    rest = with_predictors(formula, [name for name in formula.predictors if name != column])
    return replace(rest, response=Factor(column, "log" if logged else None))


def with_predictors(formula: Formula, names: Sequence[str]) -> Formula:
    """Those that stay keep their shapes and interactions; new ones enter plainly."""
    kept = [term for term in formula.terms if all(factor.column in names for factor in term)]
    present = {factor.column for term in kept for factor in term}
    terms = tidy_terms([*kept, *((Factor(name),) for name in names if name not in present)])
    return replace(formula, terms=terms, intercept=formula.intercept or not terms)


def with_restored(formula: Formula, column: str, earlier: Formula) -> Formula:
    """With `column` entering as it did in an `earlier` formula, and in its old place."""
    rest = with_predictors(earlier, [name for name in earlier.predictors if name != column])
    if (rest.terms, rest.intercept) == (formula.terms, formula.intercept):
        return replace(earlier, response=formula.response)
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
    return next((each for each in formula.factors if each.column == column and each.basis != "fourier"), None)


def shapes_of(column: str, is_date: bool) -> dict[str, Factor]:
    curves = {
        "Straight line": Factor(column),
        "Quadratic": Factor(column, basis="poly", size=2),
        "Cubic": Factor(column, basis="poly", size=3),
        "Smooth curve": Factor(column, basis="spline", size=4),
        "Flexible curve": Factor(column, basis="spline", size=8),
    }
    others = {
        "Log": Factor(column, "log"),
        "Square root": Factor(column, "sqrt"),
        "Categories": Factor(column, None, "C"),
    }
    return curves if is_date else curves | others


def with_trend(formula: Formula, new: Factor) -> Formula:
    old = trend_of(formula, new.column)
    return formula.swapped(old, new) if old else replace(formula, terms=tidy_terms([*formula.terms, (new,)]))


def cycles_of(formula: Formula, column: str) -> list[str]:
    """The calendar periods at which a date column repeats."""
    return [each.period for each in formula.factors if each.column == column and isinstance(each.period, str)]


def with_cycles(formula: Formula, column: str, periods: Sequence[str]) -> Formula:
    for factor in formula.factors:
        if factor.column == column and isinstance(factor.period, str) and factor.period not in periods:
            formula = formula.without((factor,))
    new = [(Factor(column, None, "fourier", 2, each),) for each in periods if each not in cycles_of(formula, column)]
    return replace(formula, terms=tidy_terms([*formula.terms, *new]))


def possible_interactions(formula: Formula) -> list[Term]:
    """Those in the formula, then the other pairs of its main effects."""
    present = [term for term in formula.terms if len(term) > 1]
    mains, known = [term[0] for term in formula.terms if len(term) == 1], set(map(frozenset, present))
    pairs = combinations(mains[:_MOST_PAIRED], 2)
    return present + [(a, b) for a, b in pairs if a.column != b.column and frozenset((a, b)) not in known]


def with_interactions(formula: Formula, terms: Sequence[Term]) -> Formula:
    return replace(formula, terms=tidy_terms([*(term for term in formula.terms if len(term) == 1), *terms]))
