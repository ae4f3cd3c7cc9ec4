"""One row at a time: the pseudo-row that does to a normal belief about `η` what the row's likelihood does."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from blr_core.inference.links.likelihoods import Likelihood
from blr_core.threads import in_runs

_LONGEST_STEP = 1.5
# Points enough for a product below, between and above these widths.
_POINTS, _WIDTHS = (5, 11, 31), (0.25, 1.0)


class Belief(NamedTuple):
    """A normal distribution for each row's `η`."""

    centre: np.ndarray
    variance: np.ndarray


@dataclass(frozen=True, eq=False)
class Sites:
    """Each stands in for a likelihood, as `exp(log_scale + pull·η − precision·η²/2)`."""

    precision: np.ndarray
    pull: np.ndarray
    log_scale: np.ndarray

    def toward(self, other: Sites, share: float) -> Sites:
        pairs = (self.precision, other.precision), (self.pull, other.pull), (self.log_scale, other.log_scale)
        return Sites(*(mine + share * (theirs - mine) for mine, theirs in pairs))

    def taken_from(self, marginal: Belief) -> Belief:
        """The cavity: what the other rows and the prior believe."""
        variance = np.maximum(marginal.variance, 1e-12)
        rest = np.maximum(1 - self.precision * variance, 1e-10)
        return Belief((marginal.centre - self.pull * variance) / rest, variance / rest)


@cache
def normal_points(count: int) -> tuple[np.ndarray, np.ndarray]:
    """Gauss–Hermite points and weights for the standard normal."""
    points, weights = np.polynomial.hermite_e.hermegauss(count)
    return points, weights / weights.sum()


def expansion(likelihood: Likelihood, events: Any, trials: Any, eta: np.ndarray, power: Any = 1.0) -> Sites:
    """Laplace's sites: the log likelihood, raised to `power`, to second order about `η`."""
    if likelihood.row_variance:
        return matched(likelihood, events, trials, Belief(eta, np.zeros(np.shape(eta))), power)
    return Sites(*_by_element(partial(_expanded, likelihood), 2, events, trials, eta, power))


def _expanded(likelihood: Likelihood, events: Any, trials: Any, eta: np.ndarray, power: Any) -> tuple[np.ndarray, ...]:
    slope, curvature = likelihood.derivatives(events, trials, eta)
    height = likelihood.kernel(events, trials, eta) + likelihood.constant(events, trials)
    if np.ndim(power) or power != 1:
        height, slope, curvature = power * height, power * slope, power * curvature
    sites = _sites(eta, height, slope, _floored(curvature, slope))
    return sites.precision, sites.pull, sites.log_scale


def _by_element(work: Callable[..., Sequence[np.ndarray]], cells_a_row: int, *arrays: Any) -> np.ndarray:
    """Three results for each element of arrays that broadcast together. A lone number is passed as it is."""
    shape = np.broadcast_shapes(*map(np.shape, arrays))
    flat = [np.broadcast_to(each, shape).reshape(-1) if np.ndim(each) else each for each in arrays]
    found = np.empty((3, math.prod(shape)))

    def fill(part: slice) -> None:
        for target, values in zip(found, work(*(each[part] if np.ndim(each) else each for each in flat)), strict=True):
            target[part] = values

    in_runs(fill, found.shape[1], cells_a_row)
    return found.reshape(3, *shape)


def matched(likelihood: Likelihood, events: Any, trials: Any, cavity: Belief, power: Any = 1.0) -> Sites:
    """Expectation propagation's sites: each gives its cavity the mass, mean and variance that the likelihood does.

    With `g` the slope of the log mass in the cavity's centre, and `h` minus its curvature, `t = h/(1 − hv)`.
    """
    total = np.maximum(cavity.variance + likelihood.row_variance, 1e-9)
    log_mass, shift, variance = tilted(likelihood, events, trials, Belief(cavity.centre, total), power)
    slope = shift / total
    # A log-concave likelihood can only narrow a belief, whatever the quadrature's error.
    curvature = np.minimum(_floored((total - variance) / total**2, slope), (1 - 1e-12) / total)
    rest = 1 - curvature * cavity.variance
    height = log_mass - np.log(rest) / 2 - slope**2 * cavity.variance / (2 * rest)
    return _sites(cavity.centre, height, slope / rest, curvature / rest)


def cavity_of(likelihood: Likelihood, events: Any, trials: Any, marginal: Belief, power: Any = 1.0) -> Belief:
    """From the posterior alone, with no memory of the sites that went into it."""
    cavity = marginal
    sites = expansion(likelihood, events, trials, marginal.centre, power)
    for turn in range(3):
        if turn:
            sites = matched(likelihood, events, trials, cavity, power)
        cavity = sites.taken_from(marginal)
    return cavity


def _floored(curvature: np.ndarray, slope: np.ndarray) -> np.ndarray:
    """A pseudo-row lies `slope/curvature` away, which must stay within reach of the arithmetic."""
    return np.maximum(curvature, 1e-6 * np.abs(slope) + 1e-12)


def _sites(eta: np.ndarray, height: np.ndarray, slope: np.ndarray, curvature: np.ndarray) -> Sites:
    pull = slope + curvature * eta
    return Sites(curvature, pull, height - eta * (slope + pull) / 2)


def tilted(likelihood: Likelihood, events: Any, trials: Any, belief: Belief, power: Any = 1.0) -> np.ndarray:
    """Of the belief times the likelihood: the log of its mass, its mean less the belief's, and its variance."""
    return _by_element(partial(_tilted, likelihood), 5, events, trials, *belief, power)


def _tilted(likelihood: Likelihood, *arrays: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """By quadrature about the product's own mode, since a large count's likelihood is far narrower than the belief."""
    events, trials, _, variance, power = arrays
    mode, width = _mode(likelihood, *arrays)
    sums, kinds = np.empty((4, len(mode))), np.digitize(width, _WIDTHS)
    for kind, count in enumerate(_POINTS):
        is_own = kinds == kind
        if is_own.all():
            sums = _integrals(likelihood, count, mode, width, *arrays)
        elif is_own.any():
            own = (each[is_own] if np.ndim(each) else each for each in (mode, width, *arrays))
            sums[:, is_own] = _integrals(likelihood, count, *own)
    peak, mass, first, second = sums
    first, second = first / mass, second / mass
    log_mass = peak + np.log(mass * width / np.sqrt(variance)) + power * likelihood.constant(events, trials)
    return log_mass, mode + width * first, width**2 * (second - first**2)


def _height(
    likelihood: Likelihood, shift: Any, events: Any, trials: Any, centre: Any, variance: Any, power: Any
) -> Any:
    return power * likelihood.kernel(events, trials, centre + shift) - shift**2 / (2 * variance)


def _mode(likelihood: Likelihood, *arrays: Any) -> tuple[np.ndarray, np.ndarray]:
    """Its distance from the belief's centre, and the product's width there. Far modes start from the row's own."""
    events, trials, centre, variance, power = arrays
    mode = np.zeros(np.broadcast_shapes((1,), *map(np.shape, arrays)))
    for turn in range(50):
        slope, curvature = likelihood.derivatives(events, trials, centre + mode)
        width = 1 / np.sqrt(power * curvature + 1 / variance)
        step = (power * slope - mode / variance) * width**2
        mode = mode + np.clip(step, -_LONGEST_STEP, _LONGEST_STEP)
        if (np.abs(step) < 0.05 * np.minimum(width, 1)).all():
            break
        if not turn and np.abs(step).max() > _LONGEST_STEP / 2:
            own = likelihood.guess(events, trials)
            trust = power * likelihood.derivatives(events, trials, own)[1] * variance
            between = (own - centre) * trust / (1 + trust)
            mode[:] = np.where(_height(likelihood, between, *arrays) > _height(likelihood, 0.0, *arrays), between, 0)
    return mode, width


def _integrals(likelihood: Likelihood, count: int, mode: np.ndarray, width: np.ndarray, *arrays: Any) -> np.ndarray:
    """The log of the product at its mode, and relative to that, its first three moments in widths from there."""
    points, weights = normal_points(count)
    heights = _height(likelihood, mode + np.outer(points, width), *arrays)
    peak = heights[count // 2]
    shares = np.exp(np.minimum(heights - peak + (points**2 / 2)[:, None], 300))
    return np.vstack([peak, (weights * points ** np.arange(3)[:, None]) @ shares])
