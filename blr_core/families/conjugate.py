"""The plain model's solution: one prior, one set of moments, one QR."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from blr_core.families.family import Solution
from blr_core.inference.conjugate import ConjugatePosterior, PriorRows, posterior_of
from blr_core.inference.distribution import Estimate
from blr_core.inference.memory import Memory
from blr_core.inference.moments import Moments
from blr_core.inference.selection.jzs import GMixture
from blr_core.priors.prior import Prior, PriorContext


@dataclass(frozen=True, eq=False)
class ConjugateSolution(Solution):
    memory: Memory
    prior: Prior
    context: PriorContext

    @property
    def moments(self) -> Moments:
        return self.memory.learned

    @cached_property
    def prior_rows(self) -> PriorRows:
        rows = self.prior.resolve(self.context)
        return rows.after(self.moments.count) if self.memory.is_partial else rows

    def under(self, rows: PriorRows) -> ConjugatePosterior:
        """The posterior that other prior rows would give."""
        return posterior_of(rows, self.moments, self.context.coordinates)

    @cached_property
    def posterior(self) -> ConjugatePosterior:
        return self.under(self.prior_rows)

    @cached_property
    def prior_picture(self) -> ConjugatePosterior | None:
        if (rows := self.prior.drawable(self.context)) is None:
            return None
        return posterior_of(rows, Moments.empty(len(self.moments.means)), self.context.coordinates)

    @property
    def r_squared(self) -> float:
        return self.context.coordinates.explained(self.moments, self.posterior.mean)

    @property
    def prior_shares(self) -> np.ndarray:
        """`cᵀΛₙ⁻¹Λ₀Λₙ⁻¹c / cᵀΛₙ⁻¹c`."""
        _, white = self.posterior.whiten(self.context.to_raw)
        from_prior = white @ (self.prior_rows.rows[:, :-1] @ self.posterior.inverse).T
        return np.clip((from_prior**2).sum(axis=1) / (white**2).sum(axis=1), 0, 1)

    def accepts(self, kind: type[Prior]) -> bool:
        return True

    def with_strength(self, strength: float) -> ConjugatePosterior:
        return self.under(self.prior_rows.scaled(strength))

    def log_bayes_factor(self, mixture: GMixture) -> float:
        spectrum, moments = self.context.spectrum, self.context.moments
        self.context.require_variation()
        if spectrum.dof < 1:
            return np.nan
        unexplained = min(spectrum.rss / (moments.factor[:, -1] @ moments.factor[:, -1]), 1)
        return float(mixture.log_factor(moments.count, spectrum.rank - 1, np.array([unexplained]))[0])

    def settings(self, level: float) -> dict[str, Estimate]:
        return {"noise sd": self.posterior.noise_sd(level)}

    def method(self, interval: str) -> str:
        marginals = "normal" if self.posterior.knows_noise else "Student-t"
        return (
            f"The posterior was computed exactly, without sampling; we report posterior means and {interval} "
            f"from the {marginals} marginals."
        )
