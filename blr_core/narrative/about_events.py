"""Yes/no responses and counts in plain words: chances and rates first, and their ratios second."""

import numpy as np

from blr_core.answers.cases import CaseForecast, typical_case
from blr_core.answers.shifts import Shift
from blr_core.batches.forecast import BatchForecast
from blr_core.checks.events import concordance
from blr_core.checks.loo import LeaveOneOut
from blr_core.inference.distribution import Distribution
from blr_core.model.model import Model
from blr_core.narrative.phrases import case_text, estimate_text, mean_phrase, readable_scale, response_of
from blr_core.notices import count, quote
from blr_core.rounding import bracketed, percent, rounded, with_interval


def level_text(model: Model, value: float, margin: float = np.inf) -> str:
    """A chance or a rate. Near its bounds it keeps the digits that tell it from them."""
    scale, unit = (100, "%") if model.link.is_chance else (1, "")
    if model.link.is_chance and not 1e-6 < value < 1 - 1e-6:
        return "under 0.0001%" if value < 0.5 else "over 99.9999%"
    if 0 < value < 1e-5 and not model.link.is_chance and margin > 1e-5:
        return "under 0.00001"
    room = min(value, 1 - value) if model.link.is_chance else value
    return rounded(scale * value, scale * min(margin, room)) + unit


def shift_text(model: Model, shift: Shift, difference: Distribution, level: float) -> str:
    """`difference` is the same change on the link's scale."""
    scale, margin = readable_scale(model), 3 * (shift.gap.upper - shift.gap.lower)
    per, unit = (1, " points") if model.link.is_chance else (scale, "")
    start, stop = (level_text(model, per * each, per * margin) for each in (shift.before, shift.after))
    gap, low, high = with_interval(
        scale * shift.gap.median, scale * shift.gap.lower, scale * shift.gap.upper, signed=True
    )
    with np.errstate(over="ignore"):
        ratio = bracketed(*np.exp([difference.median, *difference.interval(level)]))
    return (
        f"{mean_phrase(model, scale)} going from {start} to {stop}, **{gap}{unit}** "
        f"({percent(level)} interval {low} to {high}). The {model.link.ratio} is {ratio}"
    )


def fit_sentence(model: Model) -> str:
    """With the case that the chances and rates are stated for."""
    case, tally = typical_case(model), model.design.tally
    text = f"The model is fitted to {count(model.n_rows, 'row')}"
    if tally and tally.frequency:
        text += f", each standing for {quote(tally.frequency)} cases"
    if len(case) < 2 and case.keys() <= model.design.levels.keys():
        return f"{text}."
    groups = ", in an average group" if model.design.formula.groupings else ""
    return f"{text}. Changes start from a typical row{groups}, where {case_text(model, case, 4)}."


def dispersion_sentence(model: Model, level: float) -> str:
    """Empty where the dispersion is not learned."""
    if (found := model.solution.settings(level).get("dispersion")) is None or not found.upper:
        return ""
    what = "odds" if model.link.is_chance else "rates"
    middle, low, high = (f"{each:.0%}" for each in found)
    if not found.median:
        return f"Rows vary no more than chance would make them: their own {what} differ by {high} at most."
    size = f"**{middle}** ({low} to {high})"
    return f"Rows vary more than chance alone would make them: their own {what} differ by about {size}."


def bands_sentence(model: Model, level: float) -> str:
    if model.predictor.draws_one_band:
        return f"The band holds **{mean_phrase(model)}**, with {percent(level)} probability."
    wide = "that of **one new row**" if model.link.is_chance else "**one new row**"
    return (
        f"The narrow band holds **{mean_phrase(model)}**, and the wide band {wide}, each with {percent(level)} "
        "probability."
    )


def forecast_sentence(model: Model, answer: CaseForecast, level: float) -> str:
    centre, low, high = model.link.inverse(np.array([answer.mean.median, *answer.mean.interval(level)]))
    new_low, new_high = answer.new.interval(level)
    if not model.link.is_chance:
        return (
            f"One new case will have {response_of(model)} between **{new_low:,.0f}** and **{new_high:,.0f}**, with at "
            f"least {percent(level)} probability. The mean of many such cases is "
            f"{estimate_text(centre, low, high, level)}."
        )
    middle, lower, upper = (level_text(model, each, high - low) for each in (centre, low, high))
    text = f"For this case {mean_phrase(model)} is **{middle}** ({percent(level)} interval {lower} to {upper})."
    if new_high - new_low < 1.02 * (high - low):
        return text
    lower, upper = (level_text(model, each, new_high - new_low) for each in (new_low, new_high))
    return f"{text} One new row's own chance may be anywhere from {lower} to {upper}."


def check_sentence(loo: LeaveOneOut) -> str:
    """For a yes/no response, whose intervals would hold both values."""
    model, scored = loo.model, loo.scored
    predicted, observed = (level_text(model, float(each[scored].mean())) for each in (loo.expected, loo.observed))
    text = f"Predicted from all the other rows, {mean_phrase(model)} averages **{predicted}**, against {observed} seen."
    # Where few rows differ in their predictors, leaving one out would rank it against its own outcome.
    has_numbers = any(name not in model.design.levels for name in model.design.formula.predictors)
    if has_numbers and (share := concordance(loo)) > 0.5:
        text += f" A row with the event gets a higher chance than one without it **{share:.0%}** of the time."
    return f"{text} The log score is {rounded(loo.score, 0.01)} a row."


def batch_sentence(model: Model, batch: BatchForecast) -> str:
    seen, expected = batch.sizes @ batch.observed, float(batch.sizes @ batch.forecast.mean)
    return (
        f"These {count(len(batch.lines), 'row')} hold **{count(round(seen), 'event')}**, where the model expected "
        f"about {rounded(expected, max(expected, 1e-9) ** 0.5 * 3)}."
    )
