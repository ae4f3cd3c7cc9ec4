"""Whether the data contradict the prior, and whether the prior outweighs them."""

from collections.abc import Iterator

import numpy as np

from blr_core.families.family import Solution
from blr_core.inference.distribution import Distribution
from blr_core.inference.posterior import Posterior
from blr_core.notices import quote_all
from blr_core.priors.prior import Prior, PriorContext

_SURPRISE = 0.005
_DRIVES = 0.5


def conflicts(
    prior: Prior, context: PriorContext, to_raw: np.ndarray, posterior: Posterior, alone: Posterior, has_noise: bool
) -> Iterator[str]:
    """`alone` is what the data say under the Automatic prior."""
    if not has_noise:
        yield from _opposed(prior.claims(context, 1), context, alone.combine(to_raw), "")
        return
    noise, own = posterior.noise_sd(0.5).median, alone.noise_sd(1 - _SURPRISE)
    claims = prior.claims(context, noise if posterior.knows_noise else own.median)
    widens = "" if posterior.knows_noise else " This also widens every interval."
    yield from _opposed(claims, context, alone.combine(to_raw), widens)
    if not own.lower < noise < own.upper and abs(np.log(noise / own.median)) > np.log(1.25):
        yield (
            f"The prior conflicts with the data about the noise: it makes it {noise:.3g}, where the data alone say "
            f"{own.median:.3g}. The intervals are too {'wide' if noise > own.median else 'narrow'} by about that "
            "ratio. Revise the prior, or use the Automatic one."
        )


def _opposed(
    claims: tuple[np.ndarray, np.ndarray], context: PriorContext, estimate: Distribution, harm: str
) -> Iterator[str]:
    """Each stated weight against the data's own estimate, in units of their joint spread."""
    centres, spreads = claims
    gaps = np.abs(centres - estimate.median) / np.hypot(spreads, estimate.spread)
    is_opposed = 2 * estimate.standard.above(gaps) < _SURPRISE / max(np.isfinite(spreads).sum(), 1)
    if is_opposed.any():
        yield (
            f"The prior conflicts with the data about {quote_all(np.array(context.names, object)[is_opposed])}: the "
            f"result is a compromise that neither supports.{harm} Check the prior's units, or widen it."
        )


def dominance(names: tuple[str, ...], solution: Solution) -> Iterator[str]:
    if driven := [name for name, share in zip(names, solution.prior_shares, strict=True) if share > _DRIVES]:
        yield f"The prior drives the answer for {quote_all(driven)}: it counts for more than the data do."
