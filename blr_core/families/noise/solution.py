"""The solution of a model whose noise has settings, with or without groups and smooths."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import special

from blr_core.families.penalised import PenalisedSolution
from blr_core.inference.distribution import Estimate
from blr_core.inference.mixed.integration import MemberPrior, Solver, g_likelihood
from blr_core.inference.mixed.nodes import Nodes
from blr_core.inference.mixed.posterior import Members, MixedPosterior
from blr_core.inference.mixed.snapshot import Snapshot
from blr_core.inference.moments import Moments
from blr_core.inference.noise.ensemble import Ensemble
from blr_core.inference.noise.posterior import NoisePosterior
from blr_core.inference.noise.weighing import Weighing
from blr_core.inference.selection.jzs import GMixture
from blr_core.notices import InputError

_NEGLIGIBLE = 5e-4
_MOST_PENALISED = 128


@dataclass(frozen=True, eq=False)
class NoiseSolution(PenalisedSolution):
    """`own_settings` names draws of what the family learned, and `own_method` says how it learned them."""

    own_settings: Callable[[NoisePosterior], dict[str, np.ndarray]]
    own_method: str

    @property
    def ensemble(self) -> Ensemble:
        learned = self.memory.learned
        if isinstance(learned.detail, Snapshot):
            learned.detail.refuse()
        if not isinstance(learned.whitened, Ensemble):
            raise InputError("There are too few rows to learn how the noise behaves. Add rows, or remove terms.")
        return learned.whitened

    def member_prior(self, strength: float = 1) -> MemberPrior:
        if not self.prior.follows_noise:
            raise InputError(
                f"The {self.prior.title} prior is for independent normal noise. With this family use Automatic, "
                "Beliefs or Flat, or else choose the normal family."
            )
        count, rank = self.memory.learned.count, self.context.spectrum.rank
        return MemberPrior(*self._resolved(strength), count, rank)

    def weighing(self, log_likelihood: Callable[[np.ndarray], np.ndarray] | None = None) -> Weighing:
        likelihood = log_likelihood or self.member_prior().log_likelihood
        return Weighing(self._coordinates, self._penalties, self.memory.whole.means, likelihood)

    def at_mean_spreads(self, member: Moments) -> MixedPosterior:
        """Of any one set of whitened moments, with the penalties' spreads at their posterior mean."""
        problem = self.weighing().problem(member)
        solver = Solver.of(problem, *self._resolved(1))
        nodes = solver.nodes()
        mean = replace(nodes, settings=(nodes.weights @ nodes.settings)[None], weights=np.ones(1))
        return self._with_groups(problem, solver, mean)

    @cached_property
    def _weighed(self) -> tuple[Weighing, np.ndarray]:
        weighing = self.weighing()
        return weighing, self.ensemble.log_priors + weighing(self.ensemble.members)

    @property
    def log_odds(self) -> float:
        """The log of this family's evidence over that of independent normal noise."""
        return float(special.logsumexp(self._weighed[1]) - self.weighing()([self.memory.learned])[0])

    @cached_property
    def _picks(self) -> tuple[np.ndarray, Nodes]:
        """The members of the posterior: for each, its place in the ensemble, and a node of the penalties' settings."""
        (weighing, logs), members = self._weighed, self.ensemble.members
        shares = special.softmax(logs)
        order = np.argsort(shares)
        kept = np.sort(order[np.cumsum(shares[order]) > _NEGLIGIBLE])
        if not weighing.is_penalised:
            return kept, Nodes(np.zeros((len(kept), 0)), shares[kept] / shares[kept].sum(), 0.0, np.zeros(0))
        own = {k: weighing.integrated[members[k]][1] for k in kept.tolist() if members[k] in weighing.integrated}
        owners = np.concatenate([np.full(len(nodes.weights), k) for k, nodes in own.items()])
        settings = np.vstack([nodes.settings for nodes in own.values()])
        weights = np.concatenate([shares[k] * nodes.weights for k, nodes in own.items()])
        if len(weights) > _MOST_PENALISED:
            # In order of spread within each member, so that evenly spaced picks cover both kinds of setting.
            order = np.lexsort((settings[:, 0], owners))
            places = (np.arange(_MOST_PENALISED) + 0.5) / _MOST_PENALISED * weights.sum()
            weights = np.bincount(order[np.searchsorted(np.cumsum(weights[order]), places)], minlength=len(weights))
        kept = np.flatnonzero(weights)
        return owners[kept], Nodes(settings[kept], weights[kept] / weights.sum(), 0.0, own[int(logs.argmax())].blur)

    def _solved(self, strength: float) -> NoisePosterior:
        (owners, nodes), weighing, members = self._picks, self._weighed[0], self.ensemble.members
        noise, prior = self.ensemble.noise.take(owners), self.member_prior(strength)
        shared = self._coordinates, self._penalties, self._all_slopes
        if not weighing.is_penalised:
            return NoisePosterior(
                *shared, prior.members(nodes, weighing.marginals([members[k] for k in owners])), noise=noise
            )
        parts, levels = [], []
        for k in np.unique(owners):
            problem, own = weighing.integrated[members[k]][0], nodes.settings[owners == k]
            solver = Solver.of(problem, *self._resolved(strength))
            parts.append(solver.members(replace(nodes, settings=own)))
            levels += [solver.levels()] * len(own)
        means, roots = np.vstack([each.means for each in parts]), np.vstack([each.roots for each in parts])
        joined = Members(nodes, means, roots, np.concatenate([each.noises for each in parts]), parts[0].dof)
        return NoisePosterior(
            *shared, joined, problem.largest, None, problem.effect_starts, noise=noise, own_levels=tuple(levels)
        )

    @cached_property
    def posterior(self) -> NoisePosterior:
        if (kept := self._snapshot) and kept.noise:
            return NoisePosterior(self._coordinates, self._penalties, self._all_slopes, kept.members, noise=kept.noise)
        return self._solved(1)

    def with_strength(self, strength: float) -> NoisePosterior:
        """The settings are held as they are."""
        return self._solved(strength)

    @cached_property
    def prior_shares(self) -> np.ndarray:
        if self._snapshot:
            return self._snapshot.prior_shares
        weighing, logs = self._weighed
        best = self.ensemble.members[int(logs.argmax())]
        combinations, _ = self.context.coordinates.translate(self.context.to_raw)
        if not weighing.is_penalised:
            return self.member_prior().shares(weighing.marginals([best]), combinations)
        problem, nodes = weighing.integrated[best]
        return Solver.of(problem, *self._resolved(1)).prior_shares(nodes, combinations)

    def log_bayes_factor(self, mixture: GMixture) -> float:
        weighing = self.weighing(g_likelihood(self.memory.learned, self.context.spectrum.rank, mixture))
        return float(special.logsumexp(self.ensemble.log_priors + weighing(self.ensemble.members)))

    @property
    def _noise_variances(self) -> np.ndarray:
        return self.posterior.noise.sizes(self.posterior.noise_draws) ** 2

    def settings(self, level: float) -> dict[str, Estimate]:
        own = {name: Estimate.of_draws(draws, level) for name, draws in self.own_settings(self.posterior).items()}
        return super().settings(level) | own

    def method(self, interval: str) -> str:
        return " ".join(
            [
                *self._penalty_sentences(),
                f"{self.own_method} We report posterior means and {interval} of the resulting mixture.",
            ]
        )
