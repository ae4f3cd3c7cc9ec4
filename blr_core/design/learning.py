"""From formula text and a table to a Design, and what the user should know about it."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from blr_core import limits
from blr_core.data.cells import match_name
from blr_core.data.columns.dates import date_text, days_of, stamps_of
from blr_core.data.columns.labels import identities, in_order
from blr_core.data.columns.reading import Reading
from blr_core.data.table import Table
from blr_core.design.derived.expressions import derivation_of, sources_of
from blr_core.design.design import Clock, Design
from blr_core.design.formula import Factor, Formula, Grouping, Precision
from blr_core.design.groups import GroupLevels
from blr_core.design.parser import Vocabulary, parse_formula
from blr_core.design.profile import Profile, Range
from blr_core.design.rows import Rows, gather
from blr_core.design.shapes import Category
from blr_core.design.shapes.cycle import PERIOD_DAYS
from blr_core.design.shapes.shape import Extent
from blr_core.design.tally import Tally
from blr_core.notices import InputError, Notice, quote, quote_all, unknown


class _Columns(Vocabulary):
    """A table's names. `.` passes over `unavailable`, identifiers, free text and empty columns."""

    def __init__(self, reading: Reading, unavailable: Collection[str | None]) -> None:
        self._columns, self._unavailable = reading.columns, unavailable
        self.passed_over: list[str] = []

    def others(self, response: str) -> list[str]:
        taken = {*self._unavailable, *(match_name(name, self._columns) for name in (response, *sources_of([response])))}
        columns = {name: how for name, how in self._columns.items() if name not in taken}
        self.passed_over = [
            name
            for name, how in columns.items()
            if how.identifier or how.empty or (how.kind == "text" and not how.question)
        ]
        return [name for name in columns if name not in self.passed_over]

    def column(self, name: str, must_exist: bool) -> str:
        found = match_name(name, self._columns)
        if found is None and must_exist and not derivation_of(name):
            raise unknown("column", name, list(self._columns))
        return found or name


def resolve_formula(
    text: str, reading: Reading, unavailable: Collection[str | None] = ()
) -> tuple[Formula, tuple[Notice, ...]]:
    """Parse against a table's columns."""
    columns = _Columns(reading, unavailable)
    formula = parse_formula(text, columns)
    response = match_name(formula.response.column, reading.columns)
    named = [*formula.predictors, *formula.group_columns, *([formula.offset.column] if formula.offset else [])]
    used = [*named, *sources_of(named)]
    _check_derived(formula)
    if response and any(match_name(name, reading.columns) == response for name in used):
        raise InputError(f"{quote(response)} is the response, so it cannot also be a predictor. Remove it after `~`.")
    left = [name for name in columns.passed_over if name not in used]
    remark = f"`.` leaves out identifiers, free text and empty columns: {quote_all(left)}."
    return formula, (Notice(remark, "design"),) if left else ()


def _check_derived(formula: Formula) -> None:
    """Each effect is told with the other predictors held still, which cannot be done if one follows from the rest."""
    for name in formula.predictors:
        derived = derivation_of(name)
        if derived and not derived.gives_labels and set(derived.columns) <= set(formula.predictors):
            raise InputError(
                f"{quote(name)} follows from {quote_all(derived.columns)}, which the formula also has. "
                "Write a curve as `poly(x, 2)`, `log(x)` or `smooth(x)`, and a product as `a * b`."
            )


def learn_design(
    formula: Formula, precision: Precision | None, profile: Profile, reading: Reading, tally: Tally | None = None
) -> Design:
    keep_case, orders = reading.habits.keep_case, reading.origin.orders
    if profile.ranges[formula.response.column].is_date:
        raise InputError(f"The response {quote(formula.response.column)} holds dates. Choose a number column.")
    if formula.offset and not tally:
        raise InputError("An offset is for a count. For an amount, take it from the response, as in `I(y - x) ~ z`.")
    if formula.offset and profile.ranges[formula.offset.column].is_date:
        raise InputError(f"The offset {quote(formula.offset.column)} holds dates. Choose a number column.")
    levels: dict[str, tuple[str, ...]] = {}
    clocks = {}
    for factor in formula.factors:
        name = factor.column
        if name in profile.levels:
            if name in levels or factor.transform or not (factor.is_straight or factor.shape.is_category):
                raise InputError(f"{quote(name)} is used in more than one way. Write it the same way in every term.")
            stated = orders.get(match_name(name, orders) or name, ())
            levels[name] = _levels(factor, list(profile.levels[name]), stated, keep_case)
        elif profile.ranges[name].is_date:
            if factor.transform:
                raise InputError(f"{quote(name)} holds dates, which have no {factor.transform}. Try `spline`.")
            clocks[name] = _clock(profile.ranges[name])
    curves = [factor for factor in formula.factors if not (factor.is_straight or factor.column in levels)]
    groups = {name: GroupLevels((), keep_case).extended(name, labels) for name, labels in profile.groups.items()}
    design = Design(formula, precision, levels, clocks, {each.text(): () for each in curves}, keep_case, groups, tally)
    for grouping in formula.groupings:
        _check_grouping(design, grouping)
    if not curves:
        return design
    return replace(design, anchors={each.text(): each.shape.learn(_extent(design, each, profile)) for each in curves})


def _check_grouping(design: Design, grouping: Grouping) -> None:
    name = quote(grouping.name)
    if len(design.groups[grouping.name]) < 2:
        raise InputError(f"{name} is the same in every row, so there are no groups. Take its group term out.")
    if len(grouping.columns) == 1 and match_name(grouping.name, design.levels):
        raise InputError(f"{name} cannot be both a category and a group term. Take one of them out.")
    for slope in grouping.slopes:
        if design.formula.term_of(slope) is None:
            raise InputError(
                f"The slope of {quote(slope.text())} differs by {name} about an overall one, so add it as a term "
                "too, as in `y ~ x + (x | store)`."
            )
    if len(design.slope_places(grouping)) > limits.GROUP_SLOPES:
        raise InputError(f"At most {limits.GROUP_SLOPES} slopes can differ by {name}. Remove some.")


def _levels(factor: Factor, labels: list[str], stated: tuple[str, ...], keep_case: bool) -> tuple[str, ...]:
    """In the `stated` order, if the source has one."""
    keys = identities([*labels, *stated], keep_case)
    places = {keys[label]: place for place, label in enumerate(stated)}
    ordered = sorted(in_order(labels), key=lambda label: places.get(keys[label], len(stated)))
    if isinstance(factor.shape, Category) and (baseline := factor.shape.baseline) is not None:
        lone = Design(Formula(factor, ()), levels={factor.column: tuple(ordered)}, keep_case=keep_case)
        (code,) = lone.level_codes(factor.column, [baseline])
        if code < 0:
            raise unknown(f"level of {quote(factor.column)} called", baseline, ordered)
        ordered.insert(0, ordered.pop(code))
    return tuple(ordered)


def _clock(span: Range) -> Clock:
    days = span.high - span.low
    if days >= 2 * PERIOD_DAYS["year"]:
        return Clock(float(days_of(stamps_of(span.low).astype("datetime64[Y]"))), "year")
    return Clock(float(np.floor(span.low)), "hour" if 0 < days < 1 else "day")


def _extent(design: Design, factor: Factor, profile: Profile) -> Extent:
    name, span = factor.column, profile.ranges[factor.column]
    low, high = design.measure(factor, np.array([span.low, span.high])).tolist()
    distinct = design.measure(factor, profile.distinct[name] if factor.shape.needs_values else np.empty(0))
    mean, squares = profile.spreads.get(factor.label, (0.0, 0.0))
    sd = (squares / max(profile.rows - 1, 1)) ** 0.5
    if clock := design.clocks.get(name):
        mean, sd = (mean - clock.origin) / clock.days, sd / clock.days
    return Extent(name, low, high, distinct, design.unit_of(name), may_centre(design, factor), (mean, sd))


def may_centre(design: Design, factor: Factor) -> bool:
    """Centring a factor leaves the model the same only if each of its terms is also there without it."""
    coding = {
        frozenset(term): dict(zip(term, in_full, strict=True))
        for term, in_full in zip(design.formula.terms, design.in_full, strict=True)
    }
    if design.formula.intercept:
        coding[frozenset()] = {}
    return all(
        term - {factor} in coding and all(coding[term - {factor}][each] >= full[each] for each in term - {factor})
        for term, full in coding.items()
        if factor in term
    )


def design_notices(design: Design, profile: Profile) -> tuple[Notice, ...]:
    notices = []
    for name, clock in design.clocks.items():
        notices.append(Notice(f"{quote(name)} counts as {clock.unit}s since {date_text(clock.origin)}.", "design"))
    for name, levels in design.levels.items():
        if len(levels) == 1:
            text = f"{quote(name)} is {quote(levels[0])} in every row, so its effect cannot be estimated."
            notices.append(Notice(text, "design", warning=True))
        elif len(levels) > max(20, profile.rows / 4):
            text = f"{quote(name)} is read as a category with {len(levels):,} levels, each with its own weight."
            notices.append(Notice(text, "design", warning=True))
    response = design.formula.response.column
    if profile.ranges[response].is_binary and not design.tally:
        text = (
            f"{quote(response)} has only two values, so this is a linear probability model: a weight is a change in "
            "the probability of the higher value (or of yes). Predictions can fall outside the two values, and "
            "intervals for single cases mean little. Modelling it as yes or no suits such data better."
        )
        notices.append(Notice(text, "design", warning=True))
    return tuple(notices)


def rows_for(design: Design, table: Table, response: bool = True, weighted: bool = True) -> Rows:
    """A table's rows as a learned design takes them. A level that it does not know makes a row unusable."""
    rows = gather(
        table, design.formula, design.precision if weighted else None, set(design.levels), response, design.tally
    )
    check_types(design, rows)
    return coded(design, rows)


def check_types(design: Design, rows: Rows) -> None:
    for name in rows.values.keys() - rows.labels.keys():
        if (name in design.clocks) != (name in rows.dates) and not np.isnan(rows.values[name]).all():
            was, now = ("dates", "numbers") if name in design.clocks else ("numbers", "dates")
            raise InputError(f"{quote(name)} holds {was} in the model but {now} here. Correct that column.")


def coded(design: Design, rows: Rows) -> Rows:
    """With categories and groups as positions among the design's levels. A new group is negative."""
    result = replace(rows, values=dict(rows.values), labels=dict(rows.labels), problems=list(rows.problems))
    for name, levels in design.levels.items():
        codes = np.array([*design.level_codes(name, rows.labels[name]), 0], np.int16)
        result.values[name], result.labels[name] = codes[rows.values[name]], list(levels)
        if (codes < 0).any():
            result.refuse(name, "is a category that the model has not seen", result.values[name] < 0)
    for grouping in design.formula.groupings:
        key, known = grouping.key, design.groups[grouping.name]
        result.labels[key] = list(known.labels)
        if rows.labels[key] != result.labels[key]:
            result.values[key] = np.append(known.codes(rows.labels[key]), np.int32(-1))[rows.values[key]]
    return result
