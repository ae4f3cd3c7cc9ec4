"""What the prior expects, and how much it matters, in plain words."""

import numpy as np

from blr_core.answers.cases import encode, noise_variances
from blr_core.answers.weights import shares_from_prior
from blr_core.model.model import Model
from blr_core.narrative.numbers import chance, percent, rounded
from blr_core.notices import quote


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
    low, high = (rounded(end, end) for end in map(prior.noise_quantile, (0.5 - level / 2, 0.5 + level / 2)))
    mean = "does not exist, since a ≤ 1" if prior.dof <= 2 else f"is {rounded(prior.noise**2 / (1 - 2 / prior.dof))}"
    return f"It expects a noise standard deviation of {low} to {high}. The mean of the noise variance {mean}."
