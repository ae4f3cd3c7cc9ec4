"""Weights averaged over models, each a mixture of Student-t posteriors and a spike at zero."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from blr_core.inference.distribution import check_level
from blr_core.inference.moments import Moments
from blr_core.inference.selection.jzs import GMixture
from blr_core.inference.selection.subsets import ALIASED, Block, Enumeration, unit_factor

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
        """Quantiles by bisection. Beyond the best models, an evenly spaced sample stands for the rest."""
        picks, shares = np.arange(len(self.probabilities)), self.probabilities / self.probabilities.sum()
        if len(picks) > _MODELS_FOR_INTERVALS:
            half = _MODELS_FOR_INTERVALS // 2
            rest = np.cumsum(shares[half:])
            picks = np.append(picks[:half], half + np.searchsorted(rest, (np.arange(half) + 0.5) / half * rest[-1]))
            shares = np.append(shares[:half], np.full(half, rest[-1] / half))
        centres, scales = self.centres[picks], np.maximum(self.scales[picks], 1e-150)
        tail = (1 - check_level(level)) / 2
        targets, far = np.array([[tail], [1 - tail]]), -2 * special.stdtrit(self.dof, tail)
        grid = np.sinh(np.linspace(-12, 12, 12_001))
        table = special.stdtr(self.dof, grid)
        low, high = (centres - far * scales).min(axis=0), (centres + far * scales).max(axis=0)

        def below(values: np.ndarray) -> np.ndarray:
            return shares @ np.interp((values[:, None] - centres) / scales, grid, table)

        low, high = np.tile(low, (2, 1)), np.tile(high, (2, 1))
        on_spike = (below(np.full_like(low, -1e-140)) < targets) & (targets <= below(np.full_like(low, 1e-140)))
        for _ in range(30):
            middle = (low + high) / 2
            short = below(middle) < targets
            low, high = np.where(short, middle, low), np.where(short, high, middle)
        lower, upper = np.where(on_spike, 0, (low + high) / 2)
        return lower, upper


def average(
    moments: Moments, blocks: Sequence[Block], found: Enumeration, mixture: GMixture, to_raw: np.ndarray
) -> Averaged:
    """Given `g`, a model's slopes are `s·β̂` with scale matrix `s·TSS·(1 − s·R²)/(n−1)·(XᵀX)⁻¹`, `s = g/(1+g)`.

    `to_raw` maps the slopes to those shown. Under JZS, a model's t matches the first two moments.
    """
    unit, lengths = unit_factor(moments)
    size, dof = len(unit) - 1, moments.count - 1
    used = min(int(np.searchsorted(np.cumsum(found.probabilities), 1 - 1e-13)) + 1, len(found.masks))
    members, bit = np.zeros((used, size), bool), 0
    for block in blocks:
        members[:, list(block.columns)] = True if block.always else (found.masks[:used, None] >> bit & 1) > 0
        if not block.always:
            bit += 1
    to_shown = to_raw * (lengths[-1] / lengths[:-1])
    centres, scales = np.zeros((2, used, size))
    widths, ranks = members.sum(axis=1), found.ranks[:used]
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
            unexplained = found.unexplained[models, None]
            mean, mixed, rest_squared = mixture.shrinkage(moments.count, rank, unexplained[:, 0])[..., None]
            within = (mixed + (mean - mixed) * unexplained) / dof * (root**2).sum(axis=2)
            across = np.maximum(rest_squared - (mixed + rest_squared) ** 2, 0) * slopes**2 * max(1 - 2 / dof, 0)
            centres[models], scales[models] = mean * slopes, np.sqrt(within + across)
    return Averaged(found.probabilities[:used], centres, scales, dof)
