"""The evidence for each member of an ensemble, with the spreads of any groups and smooths integrated out."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from blr_core.inference.coordinates import Coordinates
from blr_core.inference.mixed.group_sums import GroupSums
from blr_core.inference.mixed.integration import integrate, log_density
from blr_core.inference.mixed.nodes import Nodes
from blr_core.inference.mixed.penalties import Penalties
from blr_core.inference.mixed.problem import Problem
from blr_core.inference.moments import Moments
from blr_core.notices import InputError

# How far below the best a member's rough evidence must lie for that to be all that is worked out of it.
_HOPELESS = 9
# As a Kullback–Leibler divergence: a shift of about two thirds of a standard deviation.
_LIKE_ENOUGH, _LENDERS = 0.2, 2
_SHIFTS = np.linspace(-1.2, 1.2, 13)[:, None]


class Weighing:
    """`log_likelihood` takes a stack of `Problem.marginal` rows. Group sums are measured from `centre`.

    It remembers the best member so far, and the nodes of those that it has integrated.
    """

    def __init__(
        self,
        coordinates: Coordinates,
        penalties: Penalties,
        centre: np.ndarray,
        log_likelihood: Callable[[np.ndarray], np.ndarray],
    ) -> None:
        self._coordinates, self._penalties, self._centre = coordinates, penalties, centre
        self._log_likelihood = log_likelihood
        self.integrated: dict[Moments, tuple[Problem, Nodes]] = {}
        self._lenders: list[tuple[Nodes, np.ndarray]] = []
        self._best, self._mode = -np.inf, np.zeros(len(penalties.is_spread))

    @property
    def is_penalised(self) -> bool:
        return len(self._mode) > 0

    def marginals(self, members: Sequence[Moments]) -> np.ndarray:
        """Where nothing is penalised."""
        stack = np.array([self._coordinates.factor(each) for each in members])
        return stack if self._coordinates.intercept else np.asarray(np.linalg.qr(stack, mode="r"))

    def problem(self, member: Moments) -> Problem:
        sums = None
        if self._penalties.groupings and isinstance(member.detail, GroupSums):
            sums = member.detail.about(self._centre)
        return Problem(member, self._coordinates, self._penalties, sums)

    def __call__(self, members: Sequence[Moments]) -> np.ndarray:
        own = np.array([each.log_weights / 2 for each in members])
        if not self.is_penalised:
            return own + self._log_likelihood(self.marginals(members))
        problems, rough = dict[int, Problem](), np.full(len(members), -np.inf)
        for place, member in enumerate(members):
            with suppress(InputError, np.linalg.LinAlgError):  # An extreme member can leave too little noise.
                problems[place] = self.problem(member)
                rough[place] = own[place] + self._rough(problems[place])
        result = np.full(len(members), -np.inf)
        for place in np.argsort(-rough)[: np.isfinite(rough).sum()].tolist():
            if rough[place] < self._best - _HOPELESS:
                rough[place] = own[place] + self._rough(problems[place])  # The best mode may have moved since.
            if rough[place] < self._best - _HOPELESS:
                result[place] = rough[place]
                continue
            nodes = self._borrowed(problems[place]) or self._placed(problems[place])
            self.integrated[members[place]] = problems[place], nodes
            result[place] = own[place] + nodes.log_integral
            if result[place] > self._best:
                self._best, self._mode = result[place], nodes.settings[nodes.weights.argmax()]
        if self._best == -np.inf:
            integrate(self.problem(members[0]), self._log_likelihood)  # Raises the reason.
        return result

    def roughly(self, members: Sequence[Moments]) -> np.ndarray:
        """Smooth in the members and much quicker, but only good enough to place them by."""
        if not self.is_penalised:
            return self(members)
        if self._best == -np.inf:
            self(members[:1])  # Finds roughly where the spreads lie.
        trials, result = self._mode + _SHIFTS * self._penalties.is_spread, np.full(len(members), -1e100)
        for place, member in enumerate(members):
            with suppress(InputError, np.linalg.LinAlgError):
                heights = self._heights(self.problem(member), trials)
                result[place] = member.log_weights / 2 + np.logaddexp.reduce(heights)
        return result

    def _placed(self, problem: Problem) -> Nodes:
        nodes = integrate(problem, self._log_likelihood)
        self._lenders = [(nodes, self._heights(problem, nodes.settings)), *self._lenders][:_LENDERS]
        return nodes

    def _borrowed(self, problem: Problem) -> Nodes | None:
        """A recent member's nodes, reweighted, if this one's posterior of the spreads is nearly the same."""
        for nodes, heights in self._lenders:
            with suppress(np.linalg.LinAlgError):
                gains = self._heights(problem, nodes.settings) - heights
                total = float(np.logaddexp.reduce(np.log(nodes.weights) + gains))
                weights = nodes.weights * np.exp(gains - total)
                if weights @ gains - total < _LIKE_ENOUGH:
                    return replace(nodes, weights=weights, log_integral=nodes.log_integral + total)
        return None

    def _heights(self, problem: Problem, settings: np.ndarray) -> np.ndarray:
        return log_density(problem, self._log_likelihood, np.clip(settings, -problem.bounds, problem.bounds))

    def _rough(self, problem: Problem) -> float:
        """The highest density at a few settings, most of them near the best member's mode."""
        trials = np.vstack([problem.starts, self._mode + _SHIFTS * self._penalties.is_spread])
        return float(self._heights(problem, trials).max())
