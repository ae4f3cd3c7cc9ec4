"""The solution of a model with group terms or smooth curves, whose spreads are integrated over."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from blr_core.design.design import Design
from blr_core.design.formula import Grouping
from blr_core.families.conjugate import ConjugateSolution
from blr_core.families.family import Solution
from blr_core.inference.conjugate import PriorRows
from blr_core.inference.coordinates import Coordinates
from blr_core.inference.distribution import Estimate
from blr_core.inference.memory import Memory
from blr_core.inference.mixed.group_sums import GroupSums
from blr_core.inference.mixed.integration import Solver, log_bayes_factor
from blr_core.inference.mixed.nodes import Nodes
from blr_core.inference.mixed.penalties import GroupPenalty, Penalties
from blr_core.inference.mixed.posterior import Members, MixedPosterior, Slopes
from blr_core.inference.mixed.problem import Problem
from blr_core.inference.mixed.snapshot import Snapshot
from blr_core.inference.selection.jzs import GMixture
from blr_core.notices import InputError
from blr_core.priors.prior import Prior, PriorContext


@dataclass(frozen=True, eq=False)
class PenalisedSolution(Solution):
    design: Design
    memory: Memory
    prior: Prior
    context: PriorContext

    @cached_property
    def _coordinates(self) -> Coordinates:
        return Coordinates.of(self.memory.whole, self.design.formula.intercept)

    def _slopes(self, grouping: Grouping) -> Slopes:
        places = self.design.slope_places(grouping)
        return Slopes(
            tuple(places), self.memory.whole.means[[place - self.design.formula.intercept for place in places]]
        )

    def _penalty(self, grouping: Grouping) -> GroupPenalty:
        """Slopes are standardised by all the rows so far, so that updating equals one fit."""
        slopes = self._slopes(grouping)
        spreads = self.memory.whole.spreads[[place - self.design.formula.intercept for place in slopes.columns]]
        if grouping.intercept:
            standard = np.diag(1 / np.append(1, np.where(spreads > 0, spreads, np.inf)))
        else:
            sizes = np.hypot(slopes.centre, spreads)
            standard = np.vstack([slopes.centre, np.eye(len(sizes))]) / np.where(sizes > 0, sizes, np.inf)
        return GroupPenalty(standard, grouping.is_correlated)

    @cached_property
    def _penalties(self) -> Penalties:
        return Penalties(tuple(map(self._penalty, self.design.formula.groupings)), tuple(self.design.smooths.values()))

    @cached_property
    def _problem(self) -> Problem:
        learned = self.memory.learned
        if isinstance(learned.detail, Snapshot):
            learned.detail.refuse()
        self.context.require_variation()
        if learned.count < 3 or self.context.spectrum.dof < 1:
            raise InputError("There are too few rows for a group or `smooth` term. Add rows, or remove terms.")
        sums = learned.detail.about(self.memory.whole.means) if isinstance(learned.detail, GroupSums) else None
        return Problem(learned, self._coordinates, self._penalties, sums)

    def _resolved(self, strength: float) -> tuple[PriorRows, float, int]:
        """As `MemberPrior` takes it."""
        stated = int(np.isfinite(self.prior.claims(self.context, 1)[1]).sum())
        return self.prior.resolve(self.context).scaled(strength), self.context.noise_variance, stated

    def _solver(self, strength: float = 1) -> Solver:
        if not self.prior.follows_noise:
            raise InputError(
                f"The {self.prior.title} prior is for the plain model, since it says nothing of how groups or curves "
                "vary. With a group or `smooth` term, use Automatic, Beliefs or Flat."
            )
        return Solver.of(self._problem, *self._resolved(strength))

    @property
    def _all_slopes(self) -> tuple[Slopes, ...]:
        return tuple(map(self._slopes, self.design.formula.groupings))

    def _assembled(self, members: Members) -> MixedPosterior:
        return MixedPosterior(self._coordinates, self._penalties, self._all_slopes, members)

    def _with_groups(self, problem: Problem, solver: Solver, nodes: Nodes) -> MixedPosterior:
        posterior = self._assembled(solver.members(nodes))
        return replace(posterior, largest=problem.largest, levels=solver.levels(), starts=problem.effect_starts)

    @property
    def _snapshot(self) -> Snapshot | None:
        detail = self.memory.learned.detail
        return detail if isinstance(detail, Snapshot) and detail.prior == self.prior else None

    @cached_property
    def posterior(self) -> MixedPosterior:
        if self._snapshot:
            return self._assembled(self._snapshot.members)
        solver = self._solver()
        return self._with_groups(self._problem, solver, solver.nodes())

    @cached_property
    def prior_picture(self) -> MixedPosterior | None:
        """With every spread at its prior median."""
        if (fixed := ConjugateSolution(self._unpenalised, self.prior, self.context).prior_picture) is None:
            return None
        size, width, settings = len(fixed.mean), len(self._coordinates.centre), len(self._penalties.is_spread)
        mean, root = np.zeros(width), np.eye(width)
        mean[:size], root[:size, :size] = fixed.mean, fixed.inverse
        nodes = Nodes(np.zeros((1, settings)), np.ones(1), 0.0, np.zeros(settings))
        return self._assembled(Members(nodes, mean[None], root[None], np.array([fixed.noise]), np.inf))

    @property
    def _unpenalised(self) -> Memory:
        return Memory.of(self.context.moments)

    @property
    def r_squared(self) -> float:
        """Of the predictors and curves alone, without the groups' effects."""
        return self._coordinates.explained(self.memory.learned, self.posterior.mean_weights)

    @cached_property
    def prior_shares(self) -> np.ndarray:
        if self._snapshot:
            return self._snapshot.prior_shares
        combinations, _ = self.context.coordinates.translate(self.context.to_raw)
        return self._solver().prior_shares(self.posterior.members.nodes, combinations)

    def with_strength(self, strength: float) -> MixedPosterior:
        """The spreads are held as they are."""
        return self._assembled(self._solver(strength).members(self.posterior.members.nodes))

    def log_bayes_factor(self, mixture: GMixture) -> float:
        return np.nan if self.context.spectrum.dof < 1 else log_bayes_factor(self._problem, mixture)

    @property
    def _noise_variances(self) -> np.ndarray | float:
        """Of a typical row, over `σ²`, for each draw of the settings."""
        return 1.0

    def settings(self, level: float) -> dict[str, Estimate]:
        """A grouping's own sd is at the average of its slopes' columns, and a smooth's is its bends' amplitude."""
        design, (noise, roots, amplitudes) = self.design, self.posterior.setting_draws
        draws = {"noise sd": noise * np.sqrt(self._noise_variances)}
        for grouping, root in zip(design.formula.groupings, roots, strict=True):
            places, spreads = design.slope_places(grouping), np.linalg.norm(root, axis=2)
            if grouping.intercept:
                draws[f"{grouping.name} sd"] = noise * spreads[:, 0]
            for own, place in enumerate(places, 1):
                name = f"{design.names[place]} | {grouping.name}"
                draws[f"{name} sd"] = noise * spreads[:, own] * design.to_raw[place, place]
                if grouping.intercept and grouping.is_correlated:
                    covariance = (root[:, 0] * root[:, own]).sum(axis=1)
                    draws[f"{name} correlation"] = covariance / np.maximum(spreads[:, 0] * spreads[:, own], 1e-300)
        for factor, amplitude in zip(design.smooths, amplitudes.T, strict=True):
            draws[f"{factor.text(plain=True)} sd"] = noise * amplitude
        return {name: Estimate.of_draws(each, level) for name, each in draws.items()}

    @property
    def _unit_variance(self) -> np.ndarray | float:
        """Of an average row about its group's fit, in the units of the spreads."""
        return self._noise_variances * self.memory.whole.count / self.memory.whole.weight

    @property
    def group_sums(self) -> GroupSums:
        detail = self.memory.learned.detail
        if isinstance(detail, Snapshot):
            detail.refuse()
        assert isinstance(detail, GroupSums)
        return detail

    def own_effects(self, grouping: int) -> np.ndarray:
        """Each level's mean residual from the predictors' part of the fit: its effect if nothing were pooled."""
        return self._mean_residuals(self.group_sums, grouping)

    def _mean_residuals(self, groups: GroupSums, grouping: int) -> np.ndarray:
        coordinates, first = self._coordinates, int(self._coordinates.intercept)
        sums = groups.about(np.append(coordinates.centre[first:], coordinates.offset)).groupings[grouping].sums[:, 0]
        residuals = sums[:, 1 - first :] @ np.append(-self.posterior.mean_weights, 1)
        return np.divide(residuals, sums[:, 0], out=np.full(len(sums), np.nan), where=sums[:, 0] > 0)

    def snapshot(self, members: int) -> Snapshot:
        return Snapshot.of(self.posterior, members, self.prior, self.prior_shares)

    def between_groups(self, level: float) -> dict[str, Estimate]:
        """Each grouping's share of the variance that the predictors leave, averaged over the rows."""
        whole, first = self.memory.whole, int(self.design.formula.intercept)
        variances = {}
        for grouping, root in zip(self.design.formula.groupings, self.posterior.setting_draws[1], strict=True):
            columns = whole.factor[:, [place - first for place in self.design.slope_places(grouping)]]
            slopes = ((columns @ root[:, 1:]) ** 2).sum(axis=(1, 2)) if columns.size else 0
            variances[grouping.name] = (root[:, 0] ** 2).sum(axis=1) + slopes / whole.weight
        total = sum(variances.values()) + self._unit_variance
        return {name: Estimate.of_draws(each / total, level) for name, each in variances.items()}

    def _penalty_sentences(self, units: str = "in units of the noise") -> list[str]:
        parts = []
        if self.design.formula.groupings:
            correlations = any(each.n_settings > each.n_spreads for each in self._penalties.groupings)
            uniform = ", and a uniform prior on their correlations" if correlations else ""
            parts.append(
                f"Group effects were normal, with a half-Cauchy(1) prior on each standard deviation {units}{uniform}."
            )
        if any(each.intercept and each.slopes for each in self.design.formula.groupings):
            parts.append("Group intercepts were taken at the mean of each predictor whose slope varies, not at zero.")
        if self.design.smooths:
            parts.append(
                "Smooth terms were natural cubic splines, penalised by their squared second derivative, with a "
                f"half-Cauchy(1) prior on their amplitude {units}."
            )
        return parts

    def method(self, interval: str) -> str:
        exact = (
            "Given those spreads the posterior is exact, and they were integrated out numerically, without sampling; "
            f"we report posterior means and {interval} of the resulting mixture."
        )
        return " ".join([*self._penalty_sentences(), exact])
