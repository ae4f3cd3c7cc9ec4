"""Results in plain words and the user's units. The user's text is always inside `quote`."""

import numpy as np
import pandas as pd

from blr_core.analysis.arrival import Arrival
from blr_core.analysis.bands import Points, View, held_values
from blr_core.analysis.cases import Case, Forecast, average_row_weight, encode, needs_row_weight, noise_variances
from blr_core.analysis.choices import Filter
from blr_core.analysis.effects import Effect, clearest
from blr_core.analysis.loo import LeaveOneOut
from blr_core.analysis.replay import Replay
from blr_core.analysis.search import Search
from blr_core.analysis.weights import shares_from_prior
from blr_core.data.dates import date_text, stamps_of
from blr_core.data.table import Table
from blr_core.inference.student import StudentT
from blr_core.model.model import Model
from blr_core.narrative.numbers import chance, factor, percent, rounded, stated, with_interval
from blr_core.notices import InputError, count, listing, quote, quote_all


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
    centre, low, high = values
    return estimate_text(centre, low, high, level, "%" * model.design.is_logged, signed=True)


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


def difference_sentence(model: Model, difference: StudentT, first: Forecast, second: Forecast, level: float) -> str:
    centres = model.design.to_response_units(np.array([first.mean.centre, second.mean.centre]))
    start, stop = (rounded(each, abs(centres[1] - centres[0])) for each in centres)
    return (
        f"Going from case A to case B is associated with {change_text(model, difference, level)} in "
        f"{response_of(model)}, from about {start} to {stop}. "
        f"The probability that B is higher is **{chance(difference.above(0))}**."
    )


def bands_sentence(model: Model, level: float) -> str:
    return (
        f"The dark band holds the **{'median' if model.design.is_logged else 'mean'}** of {response_of(model)}, "
        f"and the light band **one new row**, each with {percent(level)} probability."
    )


def predictions_sentence(answers: pd.DataFrame) -> str:
    failed, beyond = int(answers["estimate"].isna().sum()), int(answers["extrapolated"].sum())
    return (
        f"**{count(len(answers) - failed, 'row')}** predicted."
        + (f" {failed:,} could not be, and keep their place with the reason." if failed else "")
        + (f" **{beyond:,}** lie beyond what the model has seen, alone or in combination." if beyond else "")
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


def influence_sentence(model: Model) -> str:
    shares = shares_from_prior(model)
    if shares.max() < 0.01:
        return "**The prior hardly matters here**: it accounts for under 1% of any weight."
    return (
        f"The prior matters most for {quote(model.names[shares.argmax()])}: **{chance(shares.max())}** comes from it."
    )


def expectation_sentence(model: Model, level: float) -> str:
    """What the prior alone predicts."""
    if (prior := model.prior_picture) is None:
        return "This prior is flat: it finds every value equally likely, so it expects nothing and cannot be drawn."
    case, response = encode(model, [{}]), model.design.formula.response.column
    new = prior.combine(model.design.matrix(case), noise_variances(model, case))[0]
    low, high = (rounded(float(f"{end:.3g}")) for end in model.design.to_response_units(np.array(new.interval(level))))
    seen = model.profile.ranges[response]
    held = ""
    if model.prior_rows.noise_sd is None and np.isinf(prior.dof):
        held = f" To draw it, the noise is held at its estimate, {rounded(prior.noise)}."
    return (
        f"For a typical row, the prior alone puts {quote(response)} between **{low}** and **{high}** "
        f"({percent(level)}). The data run from {rounded(seen.low)} to {rounded(seen.high)}.{held}"
    )


def prior_noise_sentence(model: Model, level: float) -> str:
    prior = model.prior_picture
    if prior is None or np.isinf(prior.dof):
        return ""
    low, high = (rounded(prior.noise_quantile(0.5 + side * level / 2)) for side in (-1, 1))
    mean = "does not exist, since a ≤ 1" if prior.dof <= 2 else f"is {rounded(prior.noise**2 / (1 - 2 / prior.dof))}"
    return f"It expects a noise standard deviation of {low} to {high}. The mean of the noise variance {mean}."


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


def arrival_sentence(model: Model, arrival: Arrival, level: float) -> str:
    if not len(arrival.lines):
        return "None of these rows could be forecast."
    inside, shift = int(arrival.inside(level).sum()), float(np.mean(arrival.observed - arrival.forecast.centre))
    size = f"{abs(np.expm1(min(shift, 50))):.1%}" if model.design.is_logged else rounded(abs(shift), abs(shift))
    return (
        f"**{inside:,} of {count(len(arrival.lines), 'row')}** fell inside the {percent(level)} forecast. "
        f"On average {response_of(model)} came in {size} {'above' if shift >= 0 else 'below'} it."
    )


def search_sentence(search: Search) -> str:
    factors = search.terms["log_bayes_factor"].dropna()
    groups = {
        "support": factors > np.log(3),
        "speak against": factors < -np.log(3),
        "leave open": factors.abs() <= np.log(3),
    }
    found = [f"**{verb}** {quote_all(factors.index[held], 8)}" for verb, held in groups.items() if held.any()]
    if not found:
        return "Every term is kept in every model, so there is nothing to weigh."
    return f"Across all {count(search.n_models, 'model')}, the data {'; they '.join(found)}."


def filter_sentence(table: Table, rule: Filter) -> str:
    if rule.among is not None:
        return f"Only rows where {quote(rule.column)} is one of {quote_all(rule.among, 30)} are used."
    text = date_text if table.kind(rule.column) == "date" else stated
    ends = [f"{word} {text(end)}" for word, end in (("from", rule.low), ("up to", rule.high)) if np.isfinite(end)]
    return f"Only rows where {quote(rule.column)} is {' '.join(ends) or 'filled in'} are used."


def averaging_caption(averaged: pd.DataFrame) -> str:
    share = averaged.attrs["probability"]
    models = "all the models" if share > 0.9999 else f"the best models, which hold {share:.2%} of the probability"
    return f"Averaged over {models}. A weight counts as 0 in a model that lacks its term."


def replay_caption(replay: Replay, view: View, most_points: int) -> str:
    parts = ["Drag the slider, or press Play. The small panels follow each weight's interval by step."]
    if replay.first_step:
        parts.append(f"The slider starts at step {replay.first_step}, since this prior has no answer before it.")
    if replay.noise_assumed.any():
        parts.append("Steps marked *noise assumed* have too few rows to estimate it, and borrow the whole table's.")
    if held := held_values(replay.model, view):
        parts.append(f"Drawn where {case_text(replay.model, held)}; the points are adjusted to match.")
    return " ".join([*parts, "The points are a sample." * (replay.model.n_rows > most_points)])
