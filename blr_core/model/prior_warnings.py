"""How much the prior matters, and whether the data contradict it."""

import numpy as np

from blr_core.inference.moments import Moments
from blr_core.inference.posterior import Posterior, PriorRows, posterior_of
from blr_core.inference.student import StudentT
from blr_core.notices import Notice, quote_all
from blr_core.priors import Automatic, Beliefs, Flat, KnownNoise, NormalInverseGamma
from blr_core.priors.prior import Prior, PriorContext

_SURPRISE = 0.005
_DRIVES = 0.5


def prior_shares(rows: PriorRows, posterior: Posterior, to_raw: np.ndarray) -> np.ndarray:
    """The part of each weight's posterior variance that the prior accounts for: `cᵀΛₙ⁻¹Λ₀Λₙ⁻¹c / cᵀΛₙ⁻¹c`."""
    _, white = posterior.whiten(to_raw)
    from_prior = white @ (rows.rows[:, :-1] @ posterior.inverse).T
    return np.clip((from_prior**2).sum(axis=1) / (white**2).sum(axis=1), 0, 1)


def prior_notices(prior: Prior, rows: PriorRows, setting: PriorContext, posterior: Posterior) -> tuple[Notice, ...]:
    notices = list(prior.notices(setting))
    if isinstance(prior, Automatic | Flat):
        return tuple(notices)
    names, texts = np.array(setting.names, object), []
    if setting.spectrum.dof >= 1 and setting.moments.spreads[-1] > 1e-15 * abs(setting.moments.means[-1]):
        alone = posterior_of(Automatic().resolve(setting), setting.recent.moments, setting.coordinates)
        if len(opposed := names[_contradicted(prior, rows, setting, alone)]):
            widens = " This also widens every interval." if rows.noise_sd is None else ""
            texts.append(
                f"The prior conflicts with the data about {quote_all(opposed)}: the result is a compromise that "
                f"neither supports.{widens} Check the prior's units, or widen it."
            )
        ratio = posterior.noise / alone.noise
        plausible = alone.noise_quantile(_SURPRISE / 2) < posterior.noise < alone.noise_quantile(1 - _SURPRISE / 2)
        if not plausible and abs(np.log(ratio)) > np.log(1.25):
            texts.append(
                f"The prior conflicts with the data about the noise: it makes it {posterior.noise:.3g}, where the data "
                f"alone say {alone.noise:.3g}. The intervals are too {'wide' if ratio > 1 else 'narrow'} by about "
                "that ratio. Revise the prior, or use the Automatic one."
            )
    if len(driven := names[prior_shares(rows, posterior, setting.to_raw) > _DRIVES]):
        texts.append(f"The prior drives the answer for {quote_all(driven)}: it counts for more than the data do.")
    return (*notices, *(Notice(text, "prior", warning=True) for text in texts))


def _contradicted(prior: Prior, rows: PriorRows, setting: PriorContext, alone: Posterior) -> np.ndarray:
    """Each stated weight against the data's own estimate, in units of their joint spread."""
    centres, spreads = np.zeros(len(setting.names)), np.full(len(setting.names), np.inf)
    if isinstance(prior, Beliefs):
        for name, belief in prior.stated.items():
            centres[setting.names.index(name)], spreads[setting.names.index(name)] = belief
    elif isinstance(prior, NormalInverseGamma | KnownNoise):
        # A faint Automatic prior closes any flat direction without moving the others.
        closed = Automatic().resolve(setting).rows * 1e-6 * (rows.log_det is None)
        given = PriorRows(np.vstack([rows.rows, closed]), noise_sd=rows.noise_sd or alone.noise)
        empty = Moments.empty(len(setting.moments.means))
        stated = posterior_of(given, empty, setting.coordinates).combine(setting.to_raw)
        centres, spreads = stated.centre, stated.scale
    estimate = alone.combine(setting.to_raw)
    gap = StudentT(0, np.hypot(spreads, estimate.scale), estimate.dof)
    return 2 * gap.above(np.abs(centres - estimate.centre)) < _SURPRISE / max(np.isfinite(spreads).sum(), 1)
