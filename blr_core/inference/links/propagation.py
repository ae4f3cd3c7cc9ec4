"""Fitting the pseudo-rows at one value of the settings: Newton's method, and then expectation propagation."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from blr_core.inference.blocks import spans
from blr_core.inference.links.gaussian import Frame, Gaussian, lone_node
from blr_core.inference.links.held import Held, PseudoRows
from blr_core.inference.links.likelihoods import Likelihood
from blr_core.inference.links.tilting import Belief, Sites, cavity_of, expansion, matched
from blr_core.inference.mixed.posterior import MixedPosterior
from blr_core.inference.products import dot
from blr_core.threads import in_runs

# Laplace's fit errs by about 0.3·√(D·v̄) standard deviations, where v̄ is the linear predictor's mean variance.
_NEARLY_NORMAL = 0.02
_RARE_LEVEL_VARIANCE = 0.1
# In standard deviations of a cavity.
_TOLERANCE, _ACCEPTABLE, _RUNAWAY = 0.01, 0.3, 1000
_MOST_SWEEPS = 100
UNSETTLED = "The fit does not settle, since the rows say too little of some term. Use fewer terms."
_WILD_STEP = 4
_ROWS_TO_START = 8192


@dataclass(frozen=True, eq=False)
class Fitted:
    """`belief` is each row's cavity, or with no variance, its `η`. A neighbouring fit can start from it.

    Where propagation did not settle, the fit `is_rough`: it is Laplace's, and serves only to rule its settings out.
    """

    gaussian: Gaussian
    belief: Belief | None
    is_rough: bool = False


def is_nearly_normal(posterior: MixedPosterior, frame: Frame) -> bool:
    """Never with groups, each of which has few rows, or with a level that has few events."""
    if frame.slopes:
        return False
    (root,) = posterior.members.roots
    if ((root[frame.is_indicator] ** 2).sum(axis=1) > _RARE_LEVEL_VARIANCE).any():
        return False
    return len(root) * _mean_variance(posterior, frame) < _NEARLY_NORMAL


def _mean_variance(posterior: MixedPosterior, frame: Frame) -> float:
    return float(((frame.spread @ posterior.members.roots[0, : frame.spread.shape[1]]) ** 2).sum())


@dataclass(frozen=True, eq=False)
class Propagation:
    """`earlier` stands for rows that are no longer at hand."""

    held: Held
    likelihood: Likelihood
    frame: Frame
    settings: np.ndarray
    earlier: PseudoRows | None = None

    @cached_property
    def _terms(self) -> tuple[np.ndarray, np.ndarray | float, np.ndarray | float, np.ndarray | float]:
        """Events, trials, and how many copies there are of each, raised to what power. The last axis is the rows'.

        With no row effect, trials are so many yes/no rows, and give the same answer as those would.
        """
        held = self.held
        events, trials, weights = held.events[None], held.trials[None], held.weights[None]
        if self._is_split:
            events, weights = np.array([[1.0], [0.0]]), weights * [held.events, held.trials - held.events]
        elif self.likelihood.row_variance:
            return events, trials, np.maximum(weights, 1), np.minimum(weights, 1)
        if (weights == 1).all():
            return events, 1.0, 1.0, 1.0
        return events, 1.0, np.maximum(weights, 1), np.minimum(weights, 1)

    @cached_property
    def _is_split(self) -> bool:
        return not self.likelihood.row_variance and bool((self.held.trials != 1).any())

    def _totals(self, values: np.ndarray) -> np.ndarray:
        copies = self._terms[2]
        return (values * copies).sum(axis=0) if np.ndim(copies) else values[0]

    def pseudo_rows(self, sites: Sites) -> PseudoRows:
        held = self.held
        precisions, pulls = self._totals(sites.precision), self._totals(sites.pull)
        places = pulls / precisions
        log_scale = self._totals(sites.log_scale).sum() + dot(pulls, places) / 2
        if self._is_split:
            log_scale += held.weights @ self.likelihood.constant(held.events, held.trials)
        return PseudoRows(held.moments(places - held.offsets, precisions), float(log_scale))

    def _gaussian(self, sites: Sites) -> Gaussian:
        rows = self.pseudo_rows(sites)
        return Gaussian(self.earlier + rows if self.earlier else rows, self.frame)

    def _posterior(self, gaussian: Gaussian) -> MixedPosterior:
        return gaussian.posterior(lone_node(self.settings))

    def marginals(self, posterior: MixedPosterior) -> Belief:
        held, coordinates = self.held, self.frame.coordinates
        runs = spans(len(held), posterior.members.means.shape[1] + 1)
        parts = [posterior.locate_rows(held.design_rows(coordinates.intercept, slice(*run))) for run in runs]
        centres, variances = (np.concatenate(each)[:, 0] for each in zip(*parts, strict=True))
        return Belief(centres + held.offsets, variances)

    def _centres(self, posterior: MixedPosterior) -> np.ndarray:
        if self.frame.slopes:
            return self.marginals(posterior).centre
        coordinates, (means,) = self.frame.coordinates, posterior.members.means
        if not coordinates.intercept:
            return self.held.combined(means, 0.0)
        return self.held.combined(means[1:], means[0] - means @ coordinates.centre)

    def _expansion(self, eta: np.ndarray) -> Sites:
        events, trials, _, power = self._terms
        return expansion(self.likelihood, events, trials, eta[None], power)

    def sites_under(self, posterior: MixedPosterior) -> Sites:
        """One step, for rows that are read and let go, so that nothing is known of their earlier sites."""
        if is_nearly_normal(posterior, self.frame):
            return self._expansion(self._centres(posterior))
        events, trials, _, power = self._terms
        centres, variances = self.marginals(posterior)
        cavity = cavity_of(self.likelihood, events, trials, Belief(centres[None], variances[None]), power)
        return matched(self.likelihood, events, trials, cavity, power)

    def fit(self, start: Belief | None = None) -> Fitted:
        """Propagation can run away from a start that suits it badly, which Newton's method cannot."""
        if start and start.variance.any():
            if len(start.centre) == len(self._terms[0]) and (fitted := self._propagated(start)):
                return fitted
            start = None
        gaussian, posterior, eta, sites = self._newton(start.centre[0] if start else self._first_guess())
        if is_nearly_normal(posterior, self.frame):
            return Fitted(gaussian, Belief(eta[None], np.zeros((1, 1))))
        return self._propagated(sites.taken_from(self.marginals(posterior))) or Fitted(gaussian, None, is_rough=True)

    def _first_guess(self) -> np.ndarray | None:
        """From a sample, where the rows are many."""
        held = self.held
        rows = max(_ROWS_TO_START, len(held) // 32, 100 * len(held.columns))
        if len(held) < 4 * rows or self.frame.slopes:
            return None
        few = replace(self, held=held.sample(rows))
        posterior = few._newton(few._first_guess())[1]
        if self.earlier or self.likelihood.row_variance or self.frame.n_settings:
            return self._centres(posterior)
        return self._centres(self._corrected(posterior))

    def _corrected(self, posterior: MixedPosterior) -> MixedPosterior:
        """By a step with the slope of all the rows and the curvature of a sample, which spares a pass of products."""
        held, coordinates, prior = self.held, self.frame.coordinates, self.frame.prior
        (means,), (root,) = posterior.members.means, posterior.members.roots
        centres = self._centres(posterior)

        def sums(run: slice) -> np.ndarray:
            own = self.likelihood.derivatives(held.events[run], held.trials[run], centres[run])[0] * held.weights[run]
            return np.append(own.sum(), dot(held.columns[:, run], own))

        totals = np.sum(in_runs(sums, len(held), 2), axis=0)
        pull = totals[1 - coordinates.intercept :] - totals[0] * coordinates.centre
        pull -= prior[:, :-1].T @ (prior[:, :-1] @ means - prior[:, -1])
        return replace(posterior, members=replace(posterior.members, means=(means + root @ (pull @ root))[None]))

    def _newton(self, start: np.ndarray | None = None) -> tuple[Gaussian, MixedPosterior, np.ndarray, Sites]:
        """A step that overshoots is halved. At a fit, the prior pulls on each row as hard as its site does.

        That is not known before the first step, so a `start` that leads far away gives way to the rows' own values.
        """
        is_warm = start is not None
        eta = self.likelihood.guess(self.held.events, self.held.trials) if start is None else start
        sites, pulls = self._expansion(eta), None
        for _ in range(_MOST_SWEEPS):
            posterior = self._posterior(gaussian := self._gaussian(sites))
            target = self._centres(posterior)
            step, spread = target - eta, np.sqrt(_mean_variance(posterior, self.frame))
            # What Newton's method leaves is about the square of its last step.
            if dot(step, step) / len(step) < 0.02 * spread and np.abs(step).max() < 0.3:
                break
            if pulls is None and is_warm and np.abs(step).max() > _WILD_STEP:
                return self._newton()
            ahead, share = self._slopes(sites, target), 1.0
            if pulls is None:
                eta, pulls, sites = target, ahead, self._expansion(target)
                continue
            rise = dot(step, self._slopes(sites, eta) - pulls)
            while True:
                there, between = eta + share * step, pulls + share * (ahead - pulls)
                later = self._expansion(there)
                if share < 1e-3 or dot(step, self._slopes(later, there) - between) > -0.5 * abs(rise):
                    break
                share /= 2
            eta, pulls, sites = there, between, later
        return gaussian, posterior, target, sites

    def _slopes(self, sites: Sites, eta: np.ndarray) -> np.ndarray:
        return self._totals(sites.pull - sites.precision * eta)

    def _propagated(self, cavity: Belief) -> Fitted | None:
        """All the sites move at once, by a share that is halved whenever a sweep fails to calm them."""
        events, trials, _, power = self._terms
        sites, share, last = matched(self.likelihood, events, trials, cavity, power), 1.0, np.inf
        for _ in range(_MOST_SWEEPS):
            gaussian = self._gaussian(sites)
            before, cavity = cavity, sites.taken_from(self.marginals(self._posterior(gaussian)))
            change = _distance(before, cavity) / share
            if not _TOLERANCE < change < _RUNAWAY:
                break
            share = max(share / 2, 0.1) if change > last else min(share * 1.2, 1)
            sites, last = sites.toward(matched(self.likelihood, events, trials, cavity, power), share), change
        if not change < _ACCEPTABLE:
            return None
        if share < 1:
            gaussian = self._gaussian(matched(self.likelihood, events, trials, cavity, power))
        return Fitted(gaussian, cavity)


def _distance(first: Belief, second: Belief) -> float:
    moves = np.abs(second.centre - first.centre) / np.sqrt(second.variance)
    return float(max(moves.max(), np.abs(np.log(second.variance / first.variance)).max() / 2))
