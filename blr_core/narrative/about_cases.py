"""Bands, forecasts and calibrations in plain words."""

import numpy as np
import pandas as pd

from blr_core.answers.bands import Points, View, held_values
from blr_core.answers.calibration import DetectionLimit
from blr_core.answers.cases import Case, CaseForecast, difference
from blr_core.answers.shifts import shift_between
from blr_core.data.table import Table
from blr_core.design.learning import rows_for
from blr_core.inference.distribution import Distribution
from blr_core.model.answering.totals import Total
from blr_core.model.model import Model
from blr_core.narrative import about_events
from blr_core.narrative.phrases import case_text, change_text, changed_of, estimate_text, response_of
from blr_core.notices import count, quote, quote_all
from blr_core.rounding import chance, percent, rounded, with_interval


def view_caption(model: Model, view: View, points: Points | None) -> str:
    parts = []
    if held := held_values(model, view):
        parts.append(f"Drawn where {case_text(model, held)}{'; the points are adjusted to match' if points else ''}.")
    if groups := [grouping.name for grouping in model.design.formula.groupings]:
        wide = "" if model.predictor.draws_one_band else ", and the wide band for a row of a new one"
        parts.append(f"The curve is for an average {quote_all(groups)}{wide}.")
    if model.family.time_column:
        parts.append(
            "Except after the last row in time, the curve leaves the drift out and the wide band allows for it."
        )
    if points is not None and points.discounted.any():
        parts.append("Crosses mark rows that count for little.")
    if model.predictor.needs_row_weight:
        weight = view.row_weight or model.columns.average_row_weight
        parts.append(f"The wide band is for a row weight of {rounded(weight)}.")
    if points is not None and points.lines is None:
        rows = "a sample of the rows" if points.is_sample else "the rows"
        parts.append(f"Each point is the share of events among {rows} near it.")
    elif points is not None and points.is_sample:
        parts.append(f"The points are a sample of {len(points.x):,} rows.")
    return " ".join(parts)


def bands_sentence(model: Model, level: float) -> str:
    if model.link.ratio:
        return about_events.bands_sentence(model, level)
    return (
        f"The narrow band holds the **{model.link.middle}** of {response_of(model)}, "
        f"and the wide band **one new row**, each with {percent(level)} probability."
    )


def forecast_sentence(model: Model, answer: CaseForecast, level: float) -> str:
    if model.link.ratio:
        return about_events.forecast_sentence(model, answer, level)

    def texts(outcome: Distribution) -> tuple[str, str, str]:
        return with_interval(*model.link.inverse(np.array([outcome.median, *outcome.interval(level)])))

    (centre, mean_low, mean_high), (_, low, high) = texts(answer.mean), texts(answer.new)
    text = (
        f"One new case will have {response_of(model)} between **{low}** and **{high}**, with {percent(level)} "
        f"probability. The {model.link.middle} of many such cases is **{centre}** ({mean_low} to {mean_high})"
    )
    if not model.predictor.has_own_mean:
        return f"{text}."
    margin = np.ptp(model.link.inverse(np.array(answer.mean.interval(level)))) / 2
    return f"{text}, and their mean is about {rounded(float(model.link.mean_of(answer.new)), margin)}."


def difference_sentence(model: Model, first: Case, second: Case, level: float) -> str:
    gap = difference(model, first, second)
    if model.link.ratio:
        change = about_events.shift_text(model, shift_between(model, first, second, level), gap, level)
    else:
        shift = shift_between(model, first, second, level)
        start, stop = (rounded(each, abs(shift.after - shift.before)) for each in (shift.before, shift.after))
        change = f"{change_text(model.link, gap, level)} in {changed_of(model)}, from about {start} to {stop}"
        if model.link.change_unit:
            size, low, high = with_interval(*shift.gap, signed=True)
            change += f". In its own units the {model.link.middle} changes by **{size}** ({low} to {high})"
    return (
        f"Going from case A to case B is associated with {change}. "
        f"The probability that B is higher is **{chance(gap.above(0))}**."
    )


def predictions_sentence(answers: pd.DataFrame) -> str:
    failed, beyond = int(answers["estimate"].isna().sum()), int(answers["extrapolated"].sum())
    return (
        f"**{count(len(answers) - failed, 'row')}** predicted."
        + (f" {failed:,} could not be; each keeps its place, with the reason." if failed else "")
        + (f" Beyond what the model has seen, alone or in combination: **{count(beyond, 'row')}**." if beyond else "")
    )


def total_sentence(model: Model, total: Total, level: float, subject: str) -> str:
    if model.link.ratio:
        size = f"**{total.estimate:,.0f}** ({percent(level)} interval {total.lower:,.0f} to {total.upper:,.0f})"
    else:
        size = estimate_text(total.estimate, total.lower, total.upper, level)
    if model.predictor.is_yes_or_no:
        assert model.design.tally and model.design.tally.labels
        return f"Among {subject}, {response_of(model)} should be {quote(model.design.tally.labels[0])} for {size}."
    text = f"Over {subject}, {response_of(model)} should add up to {size}."
    if model.link.middle == "median":
        text += " That is more than the sum of the estimates, which are medians."
    return text


def detection_sentence(along: str, limit: DetectionLimit) -> str:
    side = "above" if limit.is_rising else "below"
    return (
        f"The **detection limit** is {rounded(limit.limit, limit.limit)}. A sample with no {quote(along)} reads "
        f"{side} {rounded(limit.critical, limit.margin)} one time in twenty, and one at the limit nineteen times."
    )


def new_groups_sentence(model: Model, table: Table) -> str:
    """Empty if every row's group is known."""
    rows = rows_for(model.design, table, response=False, weighted=False)
    new = {each.name: int((rows.values[each.key][rows.at()] < 0).sum()) for each in model.design.formula.groupings}
    return " ".join(
        f"For {count(number, 'row')} the {quote(name)} is new or not given, so the intervals are wider."
        for name, number in new.items()
        if number
    )


def calibration_sentence(along: str, found: pd.Series, level: float) -> str:
    if np.isnan(found["lower"]):
        return str(found["note"])
    if np.isnan(found["estimate"]):
        return f"{quote(along)} lies between {rounded(found['lower'])} and {rounded(found['upper'])}. {found['note']}"
    return (
        f"{quote(along)} is {estimate_text(found['estimate'], found['lower'], found['upper'], level)}. {found['note']}"
    )
