"""The evidence for each member of an ensemble, with the spreads of any groups and smooths integrated out."""

from collections.abc import Callable, Sequence
from contextlib import suppress

import numpy as np

from blr_core.inference.coordinates import Coordinates
from blr_core.inference.mixed.group_sums import GroupSums
from blr_core.inference.mixed.integration import integrate
from blr_core.inference.mixed.nodes import Nodes
from blr_core.inference.mixed.penalties import Penalties
from blr_core.inference.mixed.problem import Problem
from blr_core.inference.moments import Moments
from blr_core.notices import InputError

# How far below the best a member's rough evidence must lie for that to be all that is worked out of it.
_HOPELESS = 9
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
            nodes = integrate(problems[place], self._log_likelihood)
            self.integrated[members[place]] = problems[place], nodes
            result[place] = own[place] + nodes.log_integral
            if result[place] > self._best:
                self._best, self._mode = result[place], nodes.settings[nodes.weights.argmax()]
        if self._best == -np.inf:
            integrate(self.problem(members[0]), self._log_likelihood)  # Raises the reason.
        return result

    def _rough(self, problem: Problem) -> float:
        """The highest density at a few settings, most of them near the best member's mode."""
        trials = np.vstack([problem.starts, self._mode + _SHIFTS * self._penalties.is_spread])
        factored = problem.factored(np.clip(trials, -problem.bounds, problem.bounds))
        return float((factored.log_weights + self._log_likelihood(problem.marginal(factored))).max())
