"""A weighted mixture of Student-t distributions. Its quantiles are its own, not those of one matched t."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from scipy import special

from blr_core.inference.distribution import Distribution
from blr_core.inference.student import StudentT

_TABLE = 8192
# In spreads.
_TOLERANCE = 1e-6


@dataclass(frozen=True, eq=False)
class Mixture(Distribution):
    """The members lie along the last axis. `weights` sum to 1 there, and may be shared by all the elements."""

    weights: np.ndarray
    members: StudentT

    def __getitem__(self, index: Any) -> Mixture:
        return type(self)(self.weights[index] if self.weights.ndim > 1 else self.weights, self.members[index])

    @classmethod
    def joined(cls, parts: list[Mixture]) -> Mixture:
        weights = np.concatenate([part.weights for part in parts]) if parts[0].weights.ndim > 1 else parts[0].weights
        return cls(weights, StudentT.joined([part.members for part in parts]))

    @staticmethod
    def without(weights: np.ndarray, left_out: StudentT, observed: np.ndarray) -> Mixture:
        """Of rows that were left out: a member's weight is divided by the density that it gave the row."""
        logs = np.log(weights) - left_out.log_density(observed[:, None])
        weights = np.exp(logs - logs.max(axis=1, keepdims=True))
        return Mixture(weights / weights.sum(axis=1, keepdims=True), left_out)

    def _average(self, values: np.ndarray) -> Any:
        return values @ self.weights if self.weights.ndim == 1 else np.einsum("...k,...k->...", values, self.weights)

    @cached_property
    def mean(self) -> Any:
        return self._average(self.members.centre)

    @cached_property
    def _between(self) -> Any:
        return self._average((self.members.centre - np.expand_dims(self.mean, -1)) ** 2)

    @cached_property
    def median(self) -> Any:
        return self.quantile(0.5)

    @property
    def sd(self) -> Any:
        return np.sqrt(self._average(self.members.sd**2) + self._between)

    @cached_property
    def spread(self) -> Any:
        return np.sqrt(self._average(self.members.scale**2) + self._between)

    def above(self, value: Any) -> Any:
        return self._average(self.members.above(np.expand_dims(value, -1)))

    def log_density(self, value: Any) -> Any:
        densities = self.members.log_density(np.expand_dims(value, -1))
        peak = np.maximum(densities.max(axis=-1), -1e300)
        return peak + np.log(np.maximum(self._average(np.exp(densities - np.expand_dims(peak, -1))), 1e-300))

    def times(self, factor: Any) -> Mixture:
        return type(self)(self.weights, self.members.times(np.expand_dims(factor, -1)))

    def residuals(self, value: Any) -> Any:
        return (value - self.mean) / np.maximum(self.spread, 1e-300)

    @property
    def standard(self) -> StudentT:
        return self.members.standard

    def quantile(self, probability: Any) -> Any:
        """Newton's method from the matched t, kept between the members' own quantiles."""
        size, shape = self.members.centre.shape[-1], np.shape(self.mean)
        own = self._own_quantiles(probability).reshape(-1, size)
        low, high, spread = own.min(axis=1), own.max(axis=1), np.ravel(self.spread)
        x = np.clip(np.ravel(self.mean) + self.standard.quantile(probability) * spread, low, high)
        centres, scales = self.members.centre.reshape(-1, size), self.members.scale.reshape(-1, size)
        weights = np.broadcast_to(self.weights, self.members.centre.shape).reshape(-1, size)
        open_ = np.flatnonzero(high - low > _TOLERANCE * spread)
        for _ in range(60):
            if not len(open_):
                break
            here, scale = x[open_], np.maximum(scales[open_], 1e-150)
            below, density = self._standard_curves((here[:, None] - centres[open_]) / scale)
            miss = np.einsum("ik,ik->i", below, weights[open_]) - probability
            step = miss / np.maximum(np.einsum("ik,ik->i", density / scale, weights[open_]), 1e-200)
            low[open_], high[open_] = np.where(miss < 0, here, low[open_]), np.where(miss < 0, high[open_], here)
            is_inside = (low[open_] <= here - step) & (here - step <= high[open_])
            x[open_] = np.where(is_inside, here - step, (low[open_] + high[open_]) / 2)
            # What Newton's method leaves is about the square of its last step.
            open_ = open_[np.abs(step) > np.sqrt(_TOLERANCE) * spread[open_]]
        return x.reshape(shape)[()]

    def _own_quantiles(self, probability: Any) -> np.ndarray:
        return self.members.quantile(probability)

    def _standard_curves(self, t: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return tabulated(t, float(self.members.dof))


@lru_cache(maxsize=32)
def _table(dof: float) -> tuple[np.ndarray, np.ndarray]:
    places = np.linspace(-1, 1, _TABLE + 1)
    with np.errstate(divide="ignore"):
        below = special.stdtr(dof, 3 * places / (1 - np.abs(places)))
    return below, np.append(np.diff(below), 0)


def tabulated(t: np.ndarray, dof: float) -> tuple[np.ndarray, np.ndarray]:
    """The t distribution's function and density, ten times faster, from a table that is even in `t/(3 + |t|)`."""
    below, rises = _table(dof)
    shrink = 1 / (3 + np.abs(t))
    place = (t * shrink + 1) * (_TABLE / 2)
    cell = place.astype(np.intp)
    rise = rises[cell]
    return below[cell] + (place - cell) * rise, rise * shrink * shrink * (1.5 * _TABLE)
