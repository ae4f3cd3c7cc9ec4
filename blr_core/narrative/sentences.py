"""Results in plain words and the user's units. The user's text is always inside `quote`."""

import numpy as np
import pandas as pd

from blr_core.analysis.bands import Points, View, held_values
from blr_core.analysis.cases import Case, Forecast, average_row_weight, needs_row_weight
from blr_core.analysis.effects import Effect, clearest
from blr_core.data.dates import date_text, stamps_of
from blr_core.inference.student import StudentT
from blr_core.model.model import Model
from blr_core.narrative.numbers import chance, factor, percent, rounded, stated, with_interval
from blr_core.notices import count, listing, quote


def response_of(model: Model) -> str:
    return quote(model.design.formula.response.column)


def value_text(model: Model, name: str, value: float | str) -> str:
    if isinstance(value, str):
        return quote(value)
    return date_text(value) if name in model.design.clocks else stated(value)


def case_text(model: Model, case: Case, most: int = 6) -> str:
    return listing([f"{quote(name)} is {value_text(model, name, value)}" for name, value in case.items()], most)


def estimate_text(centre: float, low: float, high: float, level: float, unit: str = "", signed: bool = False) -> str:
    a, b, c = with_interval(centre, low, high, signed)
    return f"**{a}{unit}** ({percent(level)} interval {b}{unit} to {c}{unit})"


def change_text(model: Model, difference: StudentT, level: float) -> str:
    """A difference in mean response; for a `log(y)` model, in percent."""
    values = np.array([difference.centre, *difference.interval(level)])
    if model.design.is_logged:
        values = 100 * (model.design.to_response_units(values) - 1)
    return estimate_text(*values.tolist(), level, "%" * model.design.is_logged, signed=True)


def effect_sentence(model: Model, effect: Effect, level: float) -> str:
    name, change = quote(effect.column), change_text(model, effect.difference, level)
    start, stop = (value_text(model, effect.column, value) for value in (effect.start, effect.stop))
    where = f"Where {case_text(model, effect.given)}, " if effect.given else ""
    clock = model.design.clocks.get(effect.column)
    if effect.kind == "season":
        yearly = effect.cycle is not None and effect.cycle.period == "year"
        peak = f"{stamps_of(float(effect.stop)).item():%B}" if yearly else stop
        subject = f"the cycle in {name}, from its trough to its peak around {peak},"
    elif effect.kind == "level":
        subject = f"{name} being {stop} rather than {start}"
    elif effect.kind == "percent":
        subject = f"a {float(effect.stop) / float(effect.start) - 1:.0%} higher {name}"
    elif effect.kind == "step":
        subject = f"each {clock.unit} of {name}" if clock else f"each +{stop} in {name}"
    else:
        subject = f"{name} going from {start} to {stop}"
    low, high = effect.difference.interval(level)
    doubt = " The direction is uncertain." if low < 0 < high else ""
    sentence = f"{where}{subject} is associated with {change} in {response_of(model)}.{doubt}"
    return sentence[0].upper() + sentence[1:]


def headline(model: Model, effects: list[Effect], level: float) -> str:
    if best := clearest(effects):
        return effect_sentence(model, best, level)
    return f"No predictor varies in this model, so it estimates only the typical {response_of(model)}."


def fit_sentence(model: Model) -> str:
    scale = quote(model.design.formula.response.label)
    explained = min(max(model.r_squared, 0), 1)
    share = f"{explained:.0%}" if explained < 0.99 else f"{np.floor(explained * 1e4) / 100:.2f}%"
    return f"The model explains {share} of the variation in {scale} across {count(model.n_rows, 'row')}."


def noise_sentence(model: Model, level: float) -> str:
    scale = quote(model.design.formula.response.label) + (" at a row weight of 1" if model.design.precision else "")
    if np.isinf(model.posterior.dof):
        return f"The noise is taken as known: a standard deviation of **{rounded(model.posterior.noise)}** in {scale}."
    return f"Rows scatter around the fit with a standard deviation of {estimate_text(*model.noise(level), level)} in {scale}."


def view_caption(model: Model, view: View, points: Points | None) -> str:
    parts = []
    if held := held_values(model, view):
        parts.append(f"Drawn where {case_text(model, held)}{'; the points are adjusted to match' if points else ''}.")
    if needs_row_weight(model):
        parts.append(f"The wide band is for a row weight of {rounded(view.row_weight or average_row_weight(model))}.")
    if points is not None and points.is_sample:
        parts.append(f"The points are a sample of {len(points.x):,} rows.")
    return " ".join(parts)


def forecast_sentence(model: Model, answer: Forecast, level: float) -> str:
    def texts(outcome: StudentT) -> tuple[str, str, str]:
        return with_interval(*model.design.to_response_units(np.array([outcome.centre, *outcome.interval(level)])))

    (centre, mean_low, mean_high), (_, low, high) = texts(answer.mean), texts(answer.new)
    middle = "median" if model.design.is_logged else "mean"
    return (
        f"One new case will have {response_of(model)} between **{low}** and **{high}**, with {percent(level)} "
        f"probability. The {middle} of many such cases is **{centre}** ({mean_low} to {mean_high})."
    )


def difference_sentence(model: Model, difference: StudentT, level: float) -> str:
    return (
        f"Going from case A to case B is associated with {change_text(model, difference, level)} in "
        f"{response_of(model)}. The probability that B is higher is **{chance(difference.above(0))}**."
    )


def calibration_sentence(along: str, found: pd.Series, level: float) -> str:
    if np.isnan(found["lower"]):
        return str(found["note"])
    if np.isnan(found["estimate"]):
        return f"{quote(along)} lies between {rounded(found['lower'])} and {rounded(found['upper'])}. {found['note']}"
    return (
        f"{quote(along)} is {estimate_text(found['estimate'], found['lower'], found['upper'], level)}. {found['note']}"
    )


def evidence_sentence(first: str, second: str, log_factor: float) -> str:
    """`first` and `second` are already safe to show."""
    if np.isnan(log_factor):
        return f"There is no Bayes factor between {first} and {second}; compare their leave-one-out scores."
    if log_factor < 0:
        first, second = second, first
    grades = ("too little to choose between them", "moderate evidence", "strong evidence", "very strong evidence")
    grade = grades[int(np.searchsorted(np.log([3, 10, 30]), abs(log_factor)))]
    return f"The data are **{factor(abs(log_factor))} times** more likely under {first} than under {second}: {grade}."


def score_sentence(scores: pd.DataFrame, level: float) -> str:
    scored = scores.dropna()
    if scored.empty:
        return "No batch could be predicted before it was learned: use smaller batches."
    coverage = np.average(scored["coverage"], weights=scored["rows"])
    surprises = int(scored["surprised"].sum())
    return (
        f"Each batch was predicted before it was learned: **{coverage:.1%}** of those rows fell inside their "
        f"{percent(level)} interval, and {surprises or 'none'} of {len(scored):,} batches surprised the model."
    )


def forgetting_sentence(gain: float, error: float, faithful_error: float) -> str:
    verdict = "about as well as" if abs(gain) < 0.005 else "better than" if gain > 0 else "worse than"
    return (
        f"Forgetting predicts **{verdict}** remembering everything: a typical error of {rounded(error)} against "
        f"{rounded(faithful_error)}, and {rounded(gain, 0.01, signed=True)} in log score a row."
    )
