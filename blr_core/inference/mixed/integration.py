"""From a problem and a prior to the members of its posterior, or to its evidence."""

from collections.abc import Callable
from functools import cached_property, partial

import numpy as np
lazy from scipy import sparse

from blr_core.inference.conjugate import PriorRows
from blr_core.inference.mixed.levels import Levels
from blr_core.inference.mixed.nodes import Nodes, place_nodes
from blr_core.inference.mixed.posterior import Members
from blr_core.inference.mixed.problem import Problem
from blr_core.inference.moments import Moments
from blr_core.inference.selection.jzs import GMixture
from blr_core.notices import InputError

# Of each in a stack of `Problem.marginal` rows.
type LogLikelihood = Callable[[np.ndarray], np.ndarray]
# Under the bytes of their settings.
type Factors = dict[bytes, np.ndarray]


def log_density(
    problem: Problem, log_likelihood: LogLikelihood, settings: np.ndarray, latest: Factors | None = None
) -> np.ndarray:
    """Of the penalties' settings, but for a constant. The last batch's factors are left in `latest`."""
    parts = []
    for batch in problem.in_batches(settings):
        factored = problem.factored(batch)
        parts.append(factored.log_weights + log_likelihood(problem.marginal(factored.factors)))
    if latest is not None:
        latest.clear()
        latest.update(zip(map(np.ndarray.tobytes, batch), factored.factors, strict=True))
    return np.concatenate(parts)


def integrate(problem: Problem, log_likelihood: LogLikelihood, latest: Factors | None = None) -> Nodes:
    try:
        return place_nodes(partial(log_density, problem, log_likelihood, latest=latest), problem.starts, problem.bounds)
    except np.linalg.LinAlgError:
        raise InputError(
            "The noise is too small beside the groups or the curve to be computed. Use `C()` or `spline` for that term."
        ) from None


class MemberPrior:
    """`prior` was resolved for the plain model, with noise of variance `variance`, for columns of this `rank`.

    Its rows grow with the root of the noise's variance, so each member takes them at its own. `stated` of the rows
    are proper statements in the user's units, whose determinant therefore differs between members.
    Each method takes a stack of `Problem.marginal` rows.
    """

    def __init__(self, prior: PriorRows, variance: float, stated: int, count: float, rank: int) -> None:
        self._prior, self._variance, self._spare = prior, variance, count - rank
        width = prior.rows.shape[1] - 1
        self._proper, self.shape = stated + width - rank, prior.a + count / 2
        if self._spare < 1 or self.shape <= 0.5 or rank + len(prior.rows) < width:
            raise InputError("There are too few rows for a group or `smooth` term. Add rows, or remove terms.")

    def factors(self, marginal: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The factors `[[U, u], [0, ρ]]`, and the prior's rows' scale in each."""
        scales = np.maximum(np.abs(marginal[:, -1, -1]) / np.sqrt(self._spare * self._variance), 1e-100)
        stack = np.concatenate([marginal, scales[:, None, None] * self._prior.rows], axis=1)
        return np.asarray(np.linalg.qr(stack, mode="r")), scales

    def log_likelihood(self, marginal: np.ndarray) -> np.ndarray:
        factors, scales = self.factors(marginal)
        logs = np.log(np.maximum(np.abs(np.diagonal(factors, axis1=1, axis2=2)), 1e-300))
        return self._proper * np.log(scales) - logs[:, :-1].sum(axis=1) - 2 * self.shape * logs[:, -1]

    def members(self, nodes: Nodes, marginal: np.ndarray) -> Members:
        """Where nothing is penalised."""
        factors, _ = self.factors(marginal)
        roots = np.linalg.inv(factors[:, :-1, :-1])
        means = np.einsum("kij,kj->ki", roots, factors[:, :-1, -1])
        return Members(nodes, means, roots, np.abs(factors[:, -1, -1]) / np.sqrt(2 * self.shape), 2 * self.shape)

    def shares(self, marginal: np.ndarray, combinations: np.ndarray) -> np.ndarray:
        """`cᵀΛₙ⁻¹Λ₀Λₙ⁻¹c / cᵀΛₙ⁻¹c` for rows `c` on the unpenalised weights, in a stack of one."""
        (factor,), (scale,) = self.factors(marginal)
        inverse = np.linalg.inv(factor[:-1, :-1])
        white = combinations @ inverse
        from_prior = white @ (scale * self._prior.rows[:, :-1] @ inverse).T
        return np.clip((from_prior**2).sum(axis=1) / (white**2).sum(axis=1), 0, 1)


class Solver:
    def __init__(self, problem: Problem, prior: MemberPrior) -> None:
        self._problem, self._prior = problem, prior
        self._latest: Factors = {}

    @staticmethod
    def of(problem: Problem, prior: PriorRows, variance: float, stated: int) -> Solver:
        """The arguments after the problem are those of `MemberPrior`."""
        return Solver(problem, MemberPrior(prior, variance, stated, problem.moments.count, problem.rank))

    def nodes(self) -> Nodes:
        return integrate(self._problem, self._prior.log_likelihood, self._latest)

    def _factors(self, settings: np.ndarray) -> np.ndarray:
        """Placing the nodes has often just worked them out."""
        keys = [row.tobytes() for row in settings]
        if all(key in self._latest for key in keys):
            return np.array([self._latest[key] for key in keys])
        return self._problem.factored(settings).factors

    def members(self, nodes: Nodes) -> Members:
        """The weights come out in the design's order, and then the smaller groupings' effects."""
        problem, penalised = self._problem, self._problem.n_penalised
        factors = self._factors(nodes.settings)
        last, _ = self._prior.factors(problem.marginal(factors))
        full = np.zeros((len(last), *[penalised + problem.n_fixed + 1] * 2))
        full[:, :penalised, :penalised] = factors[:, :penalised, :penalised]
        full[:, :penalised, penalised:] = factors[:, :penalised, penalised:] @ problem.to_columns
        full[:, penalised:, penalised:] = last
        roots = np.linalg.inv(full[:, :-1, :-1])
        transposed = [each.swapaxes(1, 2) for each in problem.penalties.roots(nodes.settings)]
        problem.scale_columns(roots.swapaxes(1, 2), nodes.settings, transposed)
        means = np.einsum("kij,kj->ki", roots, full[:, :-1, -1])
        noises = np.abs(last[:, -1, -1]) / np.sqrt(2 * self._prior.shape)
        return Members(nodes, means[:, self._order], roots[:, self._order], noises, 2 * self._prior.shape)

    @cached_property
    def _order(self) -> list[int]:
        problem, penalised = self._problem, self._problem.n_penalised
        others = penalised - sum(problem.penalties.smooths)
        return [*range(penalised, penalised + problem.n_fixed), *range(others, penalised), *range(others)]

    def levels(self) -> Levels | None:
        """With the columns in the order of the members' weights, and then the response."""
        problem, penalised = self._problem, self._problem.n_penalised
        if problem.levels is None:
            return None
        between = problem.levels.between
        parts = [between[:, :penalised], between[:, penalised:] @ problem.to_columns]
        joined = np.hstack(parts) if isinstance(between, np.ndarray) else sparse.hstack(parts, format="csr")
        return Levels(problem.levels.roots, joined[:, [*self._order, len(self._order)]])

    def prior_shares(self, nodes: Nodes, combinations: np.ndarray) -> np.ndarray:
        """At the most probable node."""
        best = self._factors(nodes.settings[[nodes.weights.argmax()]])
        return self._prior.shares(self._problem.marginal(best), combinations)


def g_likelihood(moments: Moments, rank: int, mixture: GMixture) -> LogLikelihood:
    """With the g-prior on each member's whitened slopes, against the intercept alone on the plain `moments`."""
    plain_total = moments.factor[:, -1] @ moments.factor[:, -1]

    def log_likelihood(marginal: np.ndarray) -> np.ndarray:
        ones, response = marginal[:, :, 0], marginal[:, :, -1]
        weight = (ones**2).sum(axis=1)
        total = ((response - ones * ((ones * response).sum(axis=1) / weight)[:, None]) ** 2).sum(axis=1)
        unexplained = np.minimum(marginal[:, -1, -1] ** 2 / total, 1)
        alone = np.log(weight / moments.weight) + (moments.count - 1) * np.log(total / plain_total)
        return mixture.log_factor(moments.count, rank - 1, unexplained) - alone / 2

    return log_likelihood


def log_bayes_factor(problem: Problem, mixture: GMixture) -> float:
    """Against the intercept alone with no penalty."""
    return integrate(problem, g_likelihood(problem.moments, problem.rank, mixture)).log_integral
