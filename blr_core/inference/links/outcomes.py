"""What a new row will show, in the response's own units: a whole number of events, or a chance."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import special

from blr_core.inference.distribution import Distribution, check_level
from blr_core.inference.links.held import SEED
from blr_core.inference.links.likelihoods import Binomial, Likelihood
from blr_core.inference.links.tilting import Belief, normal_points, tilted
from blr_core.inference.mixed.mixture import Mixture
from blr_core.inference.student import StudentT

_MOST_EVENTS = 1e15


@dataclass(frozen=True, eq=False)
class Outcomes(Distribution):
    """Events over `trials`, which are 1 for a count. The members lie along the last axis of the other arrays.

    In each member `η` is normal, with any row effect included in its variance.
    """

    likelihoods: tuple[Likelihood, ...]
    weights: np.ndarray
    centres: np.ndarray
    variances: np.ndarray
    trials: np.ndarray

    is_discrete = True

    @property
    def _arrays(self) -> tuple[np.ndarray, ...]:
        return self.weights, self.centres, self.variances, self.trials

    def __getitem__(self, index: Any) -> Outcomes:
        return Outcomes(self.likelihoods, *(each[index] for each in self._arrays))

    @classmethod
    def joined(cls, parts: list[Outcomes]) -> Outcomes:
        return cls(parts[0].likelihoods, *map(np.concatenate, zip(*(part._arrays for part in parts), strict=True)))

    def _members(self) -> Iterator[tuple[Likelihood, np.ndarray, Belief]]:
        for k, likelihood in enumerate(self.likelihoods):
            yield likelihood, self.weights[..., k], Belief(self.centres[..., k], self.variances[..., k])

    @cached_property
    def _moments(self) -> tuple[Any, Any]:
        parts = [(weight, *each.moments(self.trials, *belief)) for each, weight, belief in self._members()]
        mean = sum(weight * own for weight, own, _ in parts)
        variance = sum(weight * (within + (own - mean) ** 2) for weight, own, within in parts)
        return mean / self.trials, np.sqrt(variance) / self.trials

    @property
    def mean(self) -> Any:
        return self._moments[0]

    @property
    def expected(self) -> Any:
        return self.mean

    @property
    def median(self) -> Any:
        return self.quantile(0.5)

    @property
    def sd(self) -> Any:
        return self._moments[1]

    @property
    def spread(self) -> Any:
        return np.clip(self.sd, 1e-100, 1e100)

    @property
    def is_yes_or_no(self) -> bool:
        return self.likelihoods[0].has_ceiling and bool(np.all(self.trials == 1))

    def at_most(self, events: Any) -> np.ndarray:
        """The chance of no more than this whole number of events."""
        events, trials, first = np.broadcast_arrays(events, self.trials, self.centres[..., 0])
        if self.is_yes_or_no:
            return np.where(events < 0, 0.0, np.where(events < 1, 1 - self.mean, 1.0))
        is_open = (events >= 0) & (events < (trials if self.likelihoods[0].has_ceiling else np.inf))
        total = np.zeros(np.count_nonzero(is_open))
        for likelihood, weight, belief in self._members():
            weight, centre, variance = (np.broadcast_to(each, first.shape)[is_open] for each in (weight, *belief))
            total += weight * _at_most(likelihood, events[is_open], trials[is_open], Belief(centre, variance))
        result = np.array(events >= 0, float)
        result[is_open] = total
        return result

    def above(self, value: Any) -> Any:
        return (1 - self.at_most(np.floor(value * self.trials + 1e-9)))[()]

    def covers(self, value: Any, level: float) -> Any:
        events, tail = np.round(value * self.trials), (1 - check_level(level)) / 2
        return (self.at_most(events) >= tail) & (self.at_most(events - 1) < 1 - tail)

    def quantile(self, probability: Any) -> Any:
        """The fewest events that are enough: by strides that double from a guess, and then by halving."""
        size = len(self.likelihoods)
        weights, centres, variances = (each.reshape(-1, size) for each in self._arrays[:3])
        flat = Outcomes(self.likelihoods, weights, centres, variances, np.ravel(self.trials))
        most = flat.trials if self.likelihoods[0].has_ceiling else np.full(len(flat.trials), _MOST_EVENTS)
        mean, sd = np.maximum(flat.mean * flat.trials, 1e-12), flat.spread * flat.trials
        shape = np.clip((mean / sd) ** 2, 0.3, 1e12)
        cube = np.maximum(1 - 1 / (9 * shape) + special.ndtri(probability) / (3 * np.sqrt(shape)), 0) ** 3
        trial = np.clip(np.round(np.nan_to_num(mean * cube)), 0, most)
        low, high = np.full(len(mean), -1.0), np.full(len(mean), np.inf)
        stride, open_ = np.ceil(np.minimum(sd, mean) / 30), np.arange(len(mean))
        while len(open_):
            here = trial[open_]
            is_enough = ~(flat[open_].at_most(here) < probability) | (here >= most[open_])
            high[open_[is_enough]], low[open_[~is_enough]] = here[is_enough], here[~is_enough]
            open_ = open_[high[open_] - low[open_] > 1]
            below, above, step = low[open_], high[open_], np.nan_to_num(stride[open_], nan=1)
            middle = np.floor((below + above) / 2)
            downward = np.where(below < 0, np.maximum(above - step, middle), middle)
            upward = np.minimum(below + step, most[open_])
            trial[open_] = np.where(np.isinf(above), upward, downward)
            stride[open_] = 2 * step
        return (high / flat.trials).reshape(np.shape(self.trials))[()]

    def log_densities(self, value: Any) -> np.ndarray:
        """Each member's log chance of just this outcome."""
        events = np.round(value * self.trials)
        return np.stack([tilted(each, events, self.trials, belief)[0] for each, _, belief in self._members()], -1)

    def log_density(self, value: Any) -> Any:
        return special.logsumexp(self.log_densities(value), axis=-1, b=self.weights)

    def given_no_sight_of(self, value: np.ndarray) -> Outcomes:
        """With each member's weight divided by the chance that it gave this outcome."""
        if len(self.likelihoods) == 1:
            return self
        return replace(self, weights=special.softmax(np.log(self.weights) - self.log_densities(value), axis=-1))

    def residuals(self, value: Any) -> Any:
        """Randomised quantile residuals (Dunn and Smyth, 1996), which are standard normal if the model holds."""
        events = np.round(value * self.trials)
        below, upto = self.at_most(events - 1), self.at_most(events)
        place = below + np.random.default_rng(SEED).random(np.shape(below)) * (upto - below)
        return special.ndtri(np.clip(place, 1e-15, 1 - 1e-15))

    def misses(self, value: Any) -> Any:
        return (value - self.mean) / self.spread

    @property
    def standard(self) -> StudentT:
        return StudentT(0.0, 1.0, np.inf)


def _at_most(likelihood: Likelihood, events: np.ndarray, trials: np.ndarray, belief: Belief) -> np.ndarray:
    """That `η` lies below the threshold for one more event. The quadrature runs over the narrower of the two."""
    mode, variance = likelihood.threshold(events, trials)
    ratio, result = belief.variance / variance, np.empty(len(events))
    for chosen, count in ((ratio <= 0.03, 2), ((ratio > 0.03) & (ratio <= 1.5), 7)):
        points, weights = normal_points(count)
        eta = belief.centre[chosen] + np.outer(points, np.sqrt(belief.variance[chosen]))
        result[chosen] = weights @ likelihood.at_most(events[chosen], trials[chosen], eta)
    wide, (points, weights) = ~(ratio <= 1.5), normal_points(15)
    eta = mode[wide] + np.outer(points, 1.2 * np.sqrt(variance[wide]))
    heights = likelihood.threshold_kernel(events[wide], trials[wide], eta) + (np.log(weights) + points**2 / 2)[:, None]
    shares = np.exp(heights - heights.max(axis=0))
    below = special.ndtr((eta - belief.centre[wide]) / np.sqrt(belief.variance[wide]))
    result[wide] = (shares * below).sum(axis=0) / shares.sum(axis=0)
    return result


@dataclass(frozen=True, eq=False)
class Chances(Distribution):
    """The chance of the event, from a distribution of its `log_odds`."""

    log_odds: Mixture

    def __getitem__(self, index: Any) -> Chances:
        return Chances(self.log_odds[index])

    @classmethod
    def joined(cls, parts: list[Chances]) -> Chances:
        return cls(Mixture.joined([part.log_odds for part in parts]))

    @cached_property
    def _moments(self) -> tuple[Any, Any]:
        """Two trials both succeed with the mean squared chance, which their variance gives."""
        members, weights = self.log_odds.members, self.log_odds.weights
        mean, variance = Binomial().moments(2, members.centre, members.scale**2)
        first, second = (mean * weights).sum(axis=-1) / 2, ((variance + mean**2 - mean) * weights).sum(axis=-1) / 2
        return first, np.sqrt(np.maximum(second - first**2, 0))

    @property
    def mean(self) -> Any:
        return self._moments[0]

    @property
    def median(self) -> Any:
        return special.expit(self.log_odds.median)

    @property
    def sd(self) -> Any:
        return self._moments[1]

    @property
    def spread(self) -> Any:
        return self.sd

    def quantile(self, probability: Any) -> Any:
        return special.expit(self.log_odds.quantile(probability))

    def above(self, value: Any) -> Any:
        return self.log_odds.above(special.logit(np.clip(value, 0, 1)))

    def log_density(self, value: Any) -> Any:
        value = np.clip(value, 1e-15, 1 - 1e-15)
        return self.log_odds.log_density(special.logit(value)) - np.log(value * (1 - value))

    def residuals(self, value: Any) -> Any:
        return self.log_odds.residuals(special.logit(value))

    @property
    def standard(self) -> StudentT:
        return self.log_odds.standard
