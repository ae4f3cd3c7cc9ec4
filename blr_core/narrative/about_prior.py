"""What the prior expects, and how much it matters, in plain words."""

import numpy as np

from blr_core.answers.cases import encode
from blr_core.model.model import Model
from blr_core.narrative.about_events import level_text
from blr_core.narrative.phrases import mean_phrase
from blr_core.notices import quote
from blr_core.rounding import chance, percent, rounded


def influence_sentence(model: Model) -> str:
    shares = model.solution.prior_shares
    if shares.max() < 0.01:
        return "**The prior hardly matters here**: it accounts for under 1% of any weight."
    return (
        f"The prior matters most for {quote(model.names[shares.argmax()])}: **{chance(shares.max())}** comes from it."
    )


def expectation_sentence(model: Model, level: float) -> str:
    """What the prior alone predicts."""
    if (prior := model.solution.prior_picture) is None:
        return "This prior is flat: it finds every value equally likely, so it expects nothing and cannot be drawn."
    case, response = encode(model, [{}]), model.design.formula.response.column
    found = model.predictor.forecast(case, posterior=prior)
    if model.link.ratio:
        low, high = (level_text(model, end) for end in model.link.inverse(np.array(found.mean[0].interval(level))))
        span = f"from **{low}** to **{high}** ({percent(level)})"
        return f"For a typical row, the prior alone puts {mean_phrase(model)} {span}."
    new = found.new[0]
    low, high = (rounded(float(f"{end:.3g}")) for end in model.link.inverse(np.array(new.interval(level))))
    seen = model.profile.ranges[response]
    held = ""
    if prior.knows_noise and not (model.posterior.knows_noise or model.columns.fit_is_perfect):
        held = f" To draw it, the noise is held at {rounded(prior.noise_sd(level).median)}, from a plain fit."
    return (
        f"For a typical row, the prior alone puts {quote(response)} between **{low}** and **{high}** "
        f"({percent(level)}). The data run from {rounded(seen.low)} to {rounded(seen.high)}.{held}"
    )


def prior_noise_sentence(model: Model, level: float) -> str:
    prior = model.conjugate("A prior on the noise").prior_picture if model.prior.is_textbook else None
    if prior is None or prior.knows_noise:
        return ""
    low, high = (rounded(end, end) for end in prior.noise_sd(level)[1:])
    mean = "does not exist, since a ≤ 1" if prior.dof <= 2 else f"is {rounded(prior.noise**2 / (1 - 2 / prior.dof))}"
    return f"It expects a noise standard deviation of {low} to {high}. The mean of the noise variance {mean}."
