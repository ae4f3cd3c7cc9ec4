"""The fit in plain words and the user's units."""

import numpy as np

from blr_core.answers.effects import Effect, Step, clearest, is_background
from blr_core.answers.questions import Question
from blr_core.answers.shifts import shift_of
from blr_core.checks.examination import Examination
from blr_core.checks.loo import LeaveOneOut
from blr_core.data.columns.dates import date_text, stamps_of
from blr_core.data.filters import Filter
from blr_core.data.table import Table
from blr_core.design.shapes import Cycle
from blr_core.design.shapes.cycle import PERIOD_DAYS
from blr_core.model.model import Model
from blr_core.narrative import about_events
from blr_core.narrative.phrases import case_text, change_text, changed_of, estimate_text, response_of, value_text
from blr_core.notices import InputError, count, listing, quote, quote_all
from blr_core.rounding import chance, percent, rounded, stated

_PEAKS = {"year": "%B", "month": "day %d", "week": "%A", "day": "%H:%M", "hour": "minute %M"}


def step_phrase(model: Model, step: Step) -> str:
    name, clock = quote(step.column), model.design.clocks.get(step.column)
    start, stop = (value_text(model, step.column, value) for value in (step.start, step.stop))
    if step.cycle:
        assert isinstance(step.cycle.shape, Cycle)
        if clock and (spelling := _PEAKS.get(str(step.cycle.shape.period))):
            stop = format(stamps_of(float(step.stop)).item(), spelling)
        return f"the cycle in {name}, from its trough to its peak around {stop},"
    if step.kind == "level":
        return f"{name} being {stop} rather than {start}"
    if step.kind == "percent":
        return f"a {float(step.stop) / float(step.start) - 1:.0%} higher {name}"
    if step.kind == "step":
        if not clock:
            return f"each +{stop} in {name}"
        return f"each further {'month' if step.stop == PERIOD_DAYS['month'] else clock.unit} in {name}"
    return f"{name} going from {start} to {stop}"


def _at_given(model: Model, step: Step, sentence: str) -> str:
    if step.given:
        return f"Where {case_text(model, step.given)}, {sentence}"
    return sentence[0].upper() + sentence[1:]


def _association(model: Model, step: Step, change: str) -> str:
    return _at_given(model, step, f"{step_phrase(model, step)} is associated with {change} in {changed_of(model)}.")


def _response_width(model: Model) -> float:
    span = model.profile.ranges[model.design.formula.response.column]
    return float(model.link.forward(span.high) - model.link.forward(span.low))


def effect_sentence(model: Model, effect: Effect, level: float) -> str:
    low, high = effect.difference.interval(level)
    if not model.link.ratio and max(-low, high) < 1e-11 * _response_width(model):
        return _association(model, effect.step, "**no change**")
    doubt = " The direction is uncertain." if low < 0 < high else ""
    if model.link.ratio:
        shift = about_events.shift_text(model, shift_of(model, effect.step, level), effect.difference, level)
        return _at_given(model, effect.step, f"{step_phrase(model, effect.step)} is associated with {shift}.{doubt}")
    return _association(model, effect.step, change_text(model.link, effect.difference, level)) + doubt


def headline(model: Model, effects: list[Effect], level: float) -> str:
    if best := clearest([each for each in effects if not is_background(model, each)] or effects):
        return effect_sentence(model, best, level)
    return f"No predictor varies in this model, so it estimates only the typical {response_of(model)}."


def fit_sentence(model: Model) -> str:
    if model.link.ratio:
        return about_events.fit_sentence(model)
    if model.family.discounts:
        return f"This is from {count(model.n_rows, 'row')}, with any outliers discounted."
    scale = quote(model.design.formula.response.label)
    explained = min(max(model.r_squared, 0), 1)
    share = f"{explained:.0%}" if explained < 0.99 else f"{np.floor(explained * 1e4) / 100:.2f}%"
    subject = "The predictors explain" if model.design.formula.groupings else "The model explains"
    return f"{subject} {share} of the variation in {scale} across {count(model.n_rows, 'row')}."


def noise_sentence(model: Model, level: float) -> str:
    if model.link.ratio:
        return about_events.dispersion_sentence(model, level)
    scale = quote(model.design.formula.response.label) + (" at a row weight of 1" if model.design.precision else "")
    if model.posterior.knows_noise:
        return f"The noise is taken as known: a standard deviation of **{rounded(model.noise().median)}** in {scale}."
    if model.columns.fit_is_perfect and model.prior.follows_noise:
        return "The fit passes through every row, so there is no scatter to measure."
    centre = "their group's fit" if model.design.formula.groupings else "the fit"
    spread = estimate_text(*model.noise(level), level)
    return f"Rows scatter around {centre} with {model.family.noise_words} of {spread} in {scale}."


def threshold_sentence(subject: str, above: float, threshold: float, unit: str = "", is_whole: bool = False) -> str:
    return (
        f"The probability that {subject} is above {stated(threshold)}{unit} is **{chance(above)}**, "
        f"and that it is {'not' if is_whole else 'below'}, **{chance(1 - above)}**."
    )


def question_sentence(model: Model, question: Question, low: float, high: float, level: float) -> str:
    """Whether an effect is from `low` to `high`, which is infinite for a threshold."""
    if not low < high:
        raise InputError(f"The range runs from {stated(low)} to {stated(high)}. Put the lower end first.")
    step, unit = question.step, question.link.change_unit
    size = change_text(question.link, question.outcome, level)
    estimate = _association(model, step, size)
    if question.is_elasticity:
        elasticity = f"the elasticity, the percent change in {response_of(model)} for each percent in"
        estimate = _at_given(model, step, f"{elasticity} {quote(step.column)}, is {size}.")
    if np.isinf(high):
        return f"{estimate} {threshold_sentence('this', question.chance(low), low, unit)}"
    return (
        f"{estimate} The probability that this lies between {stated(low)}{unit} and {stated(high)}{unit} is "
        f"**{chance(question.chance(low, high))}**; that it is above that range, {chance(question.chance(high))}."
    )


def check_sentence(loo: LeaveOneOut, level: float) -> str:
    if loo.predicted.is_yes_or_no:
        return about_events.check_sentence(loo)
    (coverage,), unscored = loo.coverage(np.array([level])), int((~loo.scored).sum())
    if loo.predicted.is_discrete:
        coverage = loo.predicted.covers(loo.observed, level)[loo.scored].mean()
    why = "with too little before to go on" if loo.model.family.time_column else "alone in a category"
    rest = f" {count(unscored, 'row')} {why} could not be scored." if unscored else ""
    if loo.predicted.is_discrete and coverage > level:
        rest += " An interval of whole numbers holds at least its stated share, and often more."
    if len(loo.observed) < loo.model.n_rows:
        rest += f" This is for {len(loo.observed):,} of the model's {loo.model.n_rows:,} rows."
    source = "from the earlier rows" if loo.model.family.time_column else "from all the other rows"
    return (
        f"Predicted {source}, **{coverage:.1%}** of rows fall inside their {percent(level)} interval. "
        f"Those predictions have an R² of **{rounded(loo.r_squared, 0.01)}** and a log score of "
        f"{rounded(loo.score, 0.01)} a row.{rest}"
    )


def untold_sentence(examination: Examination) -> str:
    if not examination.untold:
        return ""
    checks = listing([check.lower() for check in examination.untold])
    return f"There are too few rows, or too little scatter, to check {checks}."


def filter_phrase(rule: Filter, is_date: bool) -> str:
    if rule.among is not None:
        return f"{quote(rule.column)} is one of {quote_all(rule.among, 30)}"
    text = date_text if is_date else stated
    ends = [f"{word} {text(end)}" for word, end in (("from", rule.low), ("up to", rule.high)) if np.isfinite(end)]
    return f"{quote(rule.column)} is {' '.join(ends) or 'filled in'}"


def filters_phrase(model: Model) -> str:
    kinds = model.habits.kinds
    return listing([filter_phrase(rule, kinds.get(rule.column) == "date") for rule in model.filters], 20)


def filter_sentence(table: Table, rule: Filter) -> str:
    return f"Only rows where {filter_phrase(rule, table.kind(table.find(rule.column)) == 'date')} are used."
