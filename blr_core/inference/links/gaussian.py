"""The normal model that pseudo-rows make. Its noise is known to be 1."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from blr_core.inference.coordinates import Coordinates
from blr_core.inference.links.held import PseudoRows
from blr_core.inference.mixed.group_sums import GroupSums
from blr_core.inference.mixed.integration import MemberPrior, Solver, log_density
from blr_core.inference.mixed.nodes import Nodes
from blr_core.inference.mixed.penalties import Penalties
from blr_core.inference.mixed.posterior import Members, MixedPosterior, Slopes
from blr_core.inference.mixed.problem import Problem
from blr_core.inference.moments import triangle


@dataclass(frozen=True, eq=False)
class Frame:
    """All that a fit takes as given. `prior` is `[P, P·m₀]` on the unpenalised weights, and is proper.

    `spread` has the cross-products of the working columns, averaged over the rows. `is_indicator` marks the columns
    that are 0 or 1.
    """

    coordinates: Coordinates
    penalties: Penalties
    slopes: tuple[Slopes, ...]
    prior: np.ndarray
    spread: np.ndarray
    is_indicator: np.ndarray

    @property
    def n_settings(self) -> int:
        return len(self.penalties.is_spread)

    @cached_property
    def log_det(self) -> float:
        return float(np.log(triangle(self.prior[:, :-1]).diagonal()).sum())


def lone_node(settings: np.ndarray) -> Nodes:
    return Nodes(settings[None], np.ones(1), 0.0, np.zeros(len(settings)))


class _StatedPrior(MemberPrior):
    """Its rows stand as they are, since the noise is known."""

    def __init__(self, rows: np.ndarray) -> None:
        self._rows, self.shape = rows, np.inf

    def factors(self, marginal: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        rows = np.broadcast_to(self._rows, (len(marginal), *self._rows.shape))
        return np.asarray(np.linalg.qr(np.concatenate([marginal, rows], axis=1), mode="r")), np.ones(len(marginal))

    def log_likelihood(self, marginal: np.ndarray) -> np.ndarray:
        return _log_fit(self.factors(marginal)[0])


def _log_fit(factors: np.ndarray) -> np.ndarray:
    """`−log|det U| − ρ²/2`."""
    diagonal = np.abs(np.diagonal(factors, axis1=-2, axis2=-1))
    return -np.log(diagonal[..., :-1]).sum(axis=-1) - diagonal[..., -1] ** 2 / 2


class Gaussian:
    def __init__(self, rows: PseudoRows, frame: Frame) -> None:
        self.rows, self._frame = rows, frame

    @cached_property
    def _factor(self) -> np.ndarray:
        return triangle(self._frame.coordinates.factor(self.rows.moments), self._frame.prior)

    @cached_property
    def _problem(self) -> Problem:
        """`ρ²` is given 1 more, since pseudo-rows may fit exactly, which a problem takes for a fault in the data."""
        moments, frame = self.rows.moments, self._frame
        factor = moments.factor.copy()
        factor[-1, -1] = np.hypot(factor[-1, -1], 1)
        sums = moments.detail if isinstance(moments.detail, GroupSums) else None
        if sums and frame.coordinates.intercept:
            sums = sums.about(np.append(frame.coordinates.centre[1:], sums.centre[-1]))
        elif sums:
            centre = sums.centre.copy()
            for slopes in frame.slopes:
                centre[list(slopes.columns)] = slopes.centre
            sums = sums.about(centre)
        return Problem(replace(moments, factor=factor), frame.coordinates, frame.penalties, sums)

    def log_density(self, settings: np.ndarray) -> np.ndarray:
        """For rows of the penalties' settings: the log of their prior times the evidence."""
        constant = self.rows.log_scale + self._frame.log_det
        if not self._frame.n_settings:
            return np.full(len(settings), constant + _log_fit(self._factor))
        return constant + 0.5 + log_density(self._problem, _StatedPrior(self._frame.prior).log_likelihood, settings)

    def posterior(self, nodes: Nodes) -> MixedPosterior:
        frame, noises = self._frame, np.ones(len(nodes.weights))
        if not frame.n_settings:
            root = np.linalg.inv(self._factor[:-1, :-1])
            members = Members(nodes, (root @ self._factor[:-1, -1])[None], root[None], noises, np.inf)
            return MixedPosterior(frame.coordinates, frame.penalties, (), members)
        problem = self._problem
        solver = Solver(problem, _StatedPrior(frame.prior))
        return MixedPosterior(
            frame.coordinates,
            frame.penalties,
            frame.slopes,
            replace(solver.members(nodes), noises=noises),
            problem.largest,
            solver.levels(),
            problem.effect_starts,
        )
