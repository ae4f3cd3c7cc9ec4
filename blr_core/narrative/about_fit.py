"""The fit in plain words and the user's units."""

import numpy as np

from blr_core.answers.effects import Effect, clearest
from blr_core.checks.loo import LeaveOneOut
from blr_core.data.columns.dates import date_text, stamps_of
from blr_core.data.filters import Filter
from blr_core.data.table import Table
from blr_core.inference.student import StudentT
from blr_core.model.model import Model
from blr_core.narrative.numbers import chance, percent, rounded, stated
from blr_core.narrative.phrases import case_text, change_text, estimate_text, response_of, value_text
from blr_core.notices import InputError, count, quote, quote_all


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
    spread = estimate_text(*model.noise(level), level)
    return f"Rows scatter around the fit with a standard deviation of {spread} in {scale}."


def threshold_sentence(subject: str, above: float, threshold: float) -> str:
    return (
        f"The probability that {subject} is above {stated(threshold)} is **{chance(above)}**, "
        f"and that it is below, **{chance(1 - above)}**."
    )


def question_sentence(subject: str, outcome: StudentT, low: float, high: float, level: float) -> str:
    """Whether a weight is from `low` to `high`, which is infinite for a threshold."""
    if not low < high:
        raise InputError(f"The range runs from {stated(low)} to {stated(high)}. Put the lower end first.")
    lower, upper = outcome.interval(level)
    estimate = f"{subject} is {estimate_text(outcome.centre, lower, upper, level)}."
    if np.isinf(high):
        return f"{estimate} {threshold_sentence('it', outcome.above(low), low)}"
    return (
        f"{estimate} The probability that it lies between {stated(low)} and {stated(high)} is "
        f"**{chance(outcome.between(low, high))}**; that it is above that range, {chance(outcome.above(high))}."
    )


def check_sentence(loo: LeaveOneOut, level: float) -> str:
    (coverage,), unscored = loo.coverage(np.array([level])), int((~loo.scored).sum())
    rest = f" {count(unscored, 'row')} alone in a category could not be scored." if unscored else ""
    if len(loo.observed) < loo.model.n_rows:
        rest += f" This is for {len(loo.observed):,} of the model's {loo.model.n_rows:,} rows."
    return (
        f"Predicted from all the other rows, **{coverage:.1%}** of rows fall inside their {percent(level)} interval. "
        f"Those predictions have an R² of **{rounded(loo.r_squared, 0.01)}** and a log score of "
        f"{rounded(loo.score, 0.01)} a row.{rest}"
    )


def filter_sentence(table: Table, rule: Filter) -> str:
    if rule.among is not None:
        return f"Only rows where {quote(rule.column)} is one of {quote_all(rule.among, 30)} are used."
    text = date_text if table.kind(rule.column) == "date" else stated
    ends = [f"{word} {text(end)}" for word, end in (("from", rule.low), ("up to", rule.high)) if np.isfinite(end)]
    return f"Only rows where {quote(rule.column)} is {' '.join(ends) or 'filled in'} are used."
