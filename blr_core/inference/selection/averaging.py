"""Weights averaged over models, each a mixture of their posteriors and a spike at zero."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from blr_core.inference.distribution import Distribution, check_level
from blr_core.inference.moments import Moments
from blr_core.inference.selection.jzs import GMixture
from blr_core.inference.selection.weighing import (
    ALIASED,
    Block,
    Subsets,
    basis_of,
    columns_of,
    least_squares,
    representatives,
    unit_factor,
)

_CELLS = 1 << 20
_MODELS_FOR_INTERVALS = 1024


@dataclass(frozen=True, eq=False)
class Averaged:
    """Per model, best first: its probability, and each weight's centre and t scale (0 where absent)."""

    probabilities: np.ndarray
    centres: np.ndarray
    scales: np.ndarray
    dof: float

    @property
    def mean(self) -> np.ndarray:
        return np.average(self.centres, axis=0, weights=self.probabilities)

    @property
    def sd(self) -> np.ndarray:
        if self.dof <= 2:
            return np.full(self.centres.shape[1], np.inf)
        squares = self.scales**2 * self.dof / (self.dof - 2) + (self.centres - self.mean) ** 2
        return np.sqrt(np.average(squares, axis=0, weights=self.probabilities))

    def interval(self, level: float) -> tuple[np.ndarray, np.ndarray]:
        """Beyond the best models, an evenly spaced sample stands for the rest."""
        picks, shares = representatives(self.probabilities, _MODELS_FOR_INTERVALS)
        centres, scales = self.centres[picks], np.maximum(self.scales[picks], 1e-150)
        tail = (1 - check_level(level)) / 2
        far = -2 * special.stdtrit(self.dof, tail)
        grid = np.sinh(np.linspace(-12, 12, 12_001))
        table = special.stdtr(self.dof, grid)
        low, high = (centres - far * scales).min(axis=0), (centres + far * scales).max(axis=0)

        def below(values: np.ndarray) -> np.ndarray:
            return shares @ np.interp((values[:, None] - centres) / scales, grid, table)

        return _quantiles(below, low, high, tail)


@dataclass(frozen=True, eq=False)
class AveragedFits:
    """The same for models that were each fitted: their `weights`, and the `places` of those among all `size`."""

    probabilities: np.ndarray
    weights: Sequence[Distribution]
    places: Sequence[np.ndarray]
    size: int

    def _average(self, of: Callable[[Distribution, np.ndarray], np.ndarray], absent: np.ndarray) -> np.ndarray:
        values = np.tile(absent.astype(float), (len(self.weights), 1))
        for row, weights, places in zip(values, self.weights, self.places, strict=True):
            if len(places):
                row[places] = of(weights, places)
        return np.average(values, axis=0, weights=self.probabilities)

    @cached_property
    def mean(self) -> np.ndarray:
        return self._average(lambda weights, _: weights.mean, np.zeros(self.size))

    @property
    def sd(self) -> np.ndarray:
        mean = self.mean
        return np.sqrt(self._average(lambda weights, at: weights.sd**2 + (weights.mean - mean[at]) ** 2, mean**2))

    def interval(self, level: float) -> tuple[np.ndarray, np.ndarray]:
        tail, (low, high) = (1 - check_level(level)) / 2, np.zeros((2, self.size))
        for weights, places in zip(self.weights, self.places, strict=True):
            if len(places):
                low[places] = np.minimum(low[places], weights.quantile(tail))
                high[places] = np.maximum(high[places], weights.quantile(1 - tail))

        def below(values: np.ndarray) -> np.ndarray:
            return 1 - self._average(lambda weights, places: weights.above(values[places]), values < 0)

        return _quantiles(lambda both: np.array([below(each) for each in both]), low, high, tail)


def _quantiles(
    below: Callable[[np.ndarray], np.ndarray], low: np.ndarray, high: np.ndarray, tail: float
) -> tuple[np.ndarray, np.ndarray]:
    """By bisection. `below` takes two rows of values, one for each end of the intervals."""
    targets, low, high = np.array([[tail], [1 - tail]]), np.tile(low, (2, 1)), np.tile(high, (2, 1))
    on_spike = (below(np.full_like(low, -1e-140)) < targets) & (targets <= below(np.full_like(low, 1e-140)))
    for _ in range(30):
        middle = (low + high) / 2
        short = below(middle) < targets
        low, high = np.where(short, middle, low), np.where(short, high, middle)
    lower, upper = np.where(on_spike, 0, (low + high) / 2)
    return lower, upper


def average(
    moments: Moments, blocks: Sequence[Block], found: Subsets, mixture: GMixture, to_raw: np.ndarray
) -> Averaged:
    """Given `g`, a model's slopes are `s·β̂` with scale matrix `s·TSS·(1 − s·R²)/(n−1)·(XᵀX)⁻¹`, `s = g/(1+g)`.

    `to_raw` maps the slopes to those shown. Under JZS, a model's t matches the first two moments.
    """
    unit, lengths = unit_factor(moments)
    size, dof = len(unit) - 1, moments.count - 1
    members = columns_of(blocks, found.members)
    to_shown, floor = to_raw * (lengths[-1] / lengths[:-1]), moments.rounding / lengths[-1] ** 2
    centres, scales = np.zeros((2, len(members), size))
    widths = ranks = members.sum(axis=1)
    if basis_of(unit[:, :-1]).shape[1] < size:
        ranks, _ = least_squares(moments, members)
    for width, rank in set(zip(widths.tolist(), ranks.tolist(), strict=True)) - {(0, 0)}:
        alike = np.flatnonzero((widths == width) & (ranks == rank))
        for models in np.array_split(alike, min(len(alike), 1 + len(alike) * (size * width + 400) // _CELLS)):
            columns = np.nonzero(members[models])[1].reshape(len(models), width)
            chosen = unit.T[np.column_stack([columns, np.full(len(models), size)])].transpose(0, 2, 1)
            factor = np.asarray(np.linalg.qr(chosen, mode="r"))
            square = factor[:, :width, :width]
            inverse = np.linalg.inv(square) if rank == width else np.linalg.pinv(square, ALIASED)
            root = to_shown.T[columns].transpose(0, 2, 1) @ inverse
            slopes = (root @ factor[:, :width, width:])[..., 0]
            unexplained = factor[:, width, width:] ** 2
            if rank < width:
                response = factor[:, :width, width:]
                unexplained += ((response - square @ (inverse @ response)) ** 2).sum(axis=1)
            unexplained = np.clip(unexplained, floor, 1)
            mean, mixed, rest_squared = mixture.shrinkage(moments.count, rank, unexplained[:, 0])[..., None]
            within = (mixed + (mean - mixed) * unexplained) / dof * (root**2).sum(axis=2)
            across = np.maximum(rest_squared - (mixed + rest_squared) ** 2, 0) * slopes**2 * max(1 - 2 / dof, 0)
            centres[models], scales[models] = mean * slopes, np.sqrt(within + across)
    return Averaged(found.probabilities, centres, scales, dof)
