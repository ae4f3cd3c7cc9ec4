"""What could be done about a fault. A remedy is offered only once a fit with it has been seen to pass."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from blr_core import limits
from blr_core.checks import faults, likeness
from blr_core.checks.examination import Examination, Fault, examine, refit
from blr_core.checks.loo import LeaveOneOut
from blr_core.data.table import Table
from blr_core.design.editing import with_grouping, with_slopes
from blr_core.design.formula import Factor, Formula, Precision
from blr_core.design.shapes import Category, Smooth
from blr_core.families import Drifting, Robust, Uneven
from blr_core.model.model import Model
from blr_core.model.specification import Specification
from blr_core.notices import InputError, count, quote

_MOST_OFFERED = 2
_MOST_CODES = 7
_OF_SHAPE = (faults.Bend, faults.UnevenScatter, faults.HeavyTails)


@dataclass(frozen=True)
class Remedy:
    """The model to fit instead, and any lines to leave out of it."""

    label: str
    specification: Specification
    left_out: tuple[int, ...] = ()


def remedies_for(model: Model, examination: Examination, check: str, sample: Table) -> list[Remedy]:
    """Those that cure the fault, the ones that leave the fewest others and predict best first."""
    fault, loo = examination.findings[check], examination.loo
    if isinstance(fault, faults.HeavyTails) and fault.lines:
        which = "that row" if len(fault.lines) == 1 else f"those {count(len(fault.lines), 'row')}"
        leaving = Remedy(f"Leave out {which}", model.specification, fault.lines)
        return [leaving, *_discounting(model, examination, sample)]
    if fault is None or loo is None:
        return []
    cures = []
    for remedy in _candidates(loo, fault):
        with suppress(InputError):
            after = examine(*refit(remedy.specification, loo.rows.table))
            # Rows can be grouped in two ways at once, and each button cures one.
            is_cured = check not in after.failed or (check == "Groups" and _differs(after.findings[check], fault))
            undoes = not model.family.is_additive and after.failed - examination.failed
            if after.loo and is_cured and not undoes and _is_no_worse(loo, after.loo, fault):
                cures.append((len(after.failed), -after.loo.score, remedy))
    cures.sort(key=lambda cure: cure[:2])
    return [remedy for failures, _, remedy in cures[:_MOST_OFFERED] if failures == cures[0][0]]


def _robust(model: Model) -> Remedy:
    return Remedy("Discount outliers", replace(model.specification, family=Robust()))


def _discounting(model: Model, examination: Examination, sample: Table) -> list[Remedy]:
    """A model has one family, so this is offered only if it brings back no fault that the present one cures."""
    with suppress(InputError):
        if examine(*refit(_robust(model).specification, sample)).failed <= examination.failed or model.is_conjugate:
            return [_robust(model)]
    return []


def _of_family(model: Model, fault: Fault) -> Iterator[Remedy]:
    if isinstance(fault, faults.HeavyTails):
        yield _robust(model)
    if isinstance(fault, faults.UnevenScatter):
        label = f"Let the scatter change with {quote(fault.column)}" if fault.column else "Let the scatter change"
        yield Remedy(label, replace(model.specification, family=Uneven(fault.column)))
    if isinstance(fault, faults.Following) and fault.suggests_drift(model):
        label = f"Allow for drift along {quote(fault.time)}" + (f" in each {quote(fault.by)}" if fault.by else "")
        yield Remedy(label, replace(model.specification, family=Drifting(fault.time, fault.by)))


def _differs(first: Fault | None, second: Fault) -> bool:
    if isinstance(first, likeness.Likeness) and isinstance(second, likeness.Likeness):
        return first.column != second.column
    return first != second


def _is_no_worse(before: LeaveOneOut, after: LeaveOneOut, fault: Fault) -> bool:
    """A change can pass a check by fitting so badly that the fault is lost in the noise."""
    is_comparable = len(after.observed) == len(before.observed) and isinstance(fault, _OF_SHAPE)
    return not is_comparable or after.score > before.score


def may_take_log(model: Model) -> bool:
    response = model.design.formula.response
    return not (response.transform or model.link.ratio) and model.profile.ranges[response.column].low > 0


def _candidates(loo: LeaveOneOut, fault: Fault) -> Iterator[Remedy]:
    model = loo.model
    formula = model.design.formula

    def changed(label: str, new: Formula) -> Remedy:
        return Remedy(label, replace(model.specification, formula=str(new)))

    yield from _of_family(model, fault)
    logged = replace(formula, response=Factor(formula.response.column, "log"))
    can_log = isinstance(fault, _OF_SHAPE) and may_take_log(model) and not model.design.precision
    if can_log:
        yield changed(f"Model {quote(logged.response.text())}", logged)
    if isinstance(fault, faults.Bend):
        for curve in _curves(loo, fault.factor):
            yield changed(f"Use {quote(curve.text())}", formula.swapped(fault.factor, curve))
    if can_log:
        name = fault.factor.column if isinstance(fault, faults.Bend) else _lone_number(model)
        for factor in formula.factors:
            if factor.column == name and _has_log(model, factor):
                log = Factor(factor.column, "log")
                label = f"Model {quote(logged.response.text())} against {quote(log.text())}"
                yield changed(label, logged.swapped(factor, log))
    if isinstance(fault, faults.UnevenScatter):
        yield from _weightings(loo, fault)
    if isinstance(fault, likeness.Likeness | likeness.Confounding):
        grouped = with_grouping(formula, fault.column, is_category=isinstance(fault, likeness.Confounding))
        yield changed(f"Group the rows by {quote(fault.column)}", grouped)
    if isinstance(fault, likeness.DifferingSlope):
        sloped = with_slopes(formula, fault.grouping, [*fault.grouping.slopes, fault.slope])
        yield changed(f"Let {quote(fault.slope.label)} differ by {quote(fault.grouping.name)}", sloped)
    if isinstance(fault, faults.Collinear):
        worst = max(fault.inflations, key=fault.inflations.__getitem__)
        terms = tuple(term for term in formula.terms if all(factor.column != worst for factor in term))
        yield changed(f"Drop {quote(worst)}", formula.with_terms(terms))


def _has_log(model: Model, factor: Factor) -> bool:
    span = model.profile.ranges.get(factor.column)
    return span is not None and span.low > 0 and not span.is_date and factor != Factor(factor.column, "log")


def _is_few_whole_values(loo: LeaveOneOut, factor: Factor) -> bool:
    values = np.unique(loo.rows.block()[factor.column])
    return factor == Factor(factor.column) and len(values) <= _MOST_CODES and bool((np.diff(values) == 1).all())


def _curves(loo: LeaveOneOut, factor: Factor) -> Iterator[Factor]:
    """A few whole values are as likely to be codes as amounts, and their own means serve for either."""
    if _is_few_whole_values(loo, factor):
        yield Factor(factor.column, shape=Category())
        return
    model = loo.model
    if _has_log(model, factor):
        yield Factor(factor.column, "log")
    knots = Smooth().size
    if isinstance(factor.shape, Smooth):
        knots = min(2 * factor.shape.size, limits.CURVE_SIZE)
    yield replace(factor, shape=Smooth(knots))


def _lone_number(model: Model) -> str | None:
    numbers = [name for name in model.design.formula.predictors if name not in model.design.levels]
    return numbers[0] if len(numbers) == 1 else None


def _weightings(loo: LeaveOneOut, fault: faults.UnevenScatter) -> Iterator[Remedy]:
    model = loo.model
    column = fault.column or _lone_number(model)
    span = model.profile.ranges.get(column or "")
    if not (column and span and fault.is_rising) or span.is_date or span.low < 0:
        return
    zeros = np.mean(loo.rows.block()[column] == 0)
    cost = ", leaving out those at 0" if zeros else ""
    for weights in (Precision(column, -1), Precision(column, -2)):
        if zeros <= 0.25 and weights != model.design.precision:
            specification = replace(model.specification, row_weights=str(weights))
            yield Remedy(f"Weight rows by {quote(weights)}{cost}", specification)
