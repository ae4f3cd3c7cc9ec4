"""Bayes factors against the intercept-only model, under a g-prior or a mixture of them.

Everything takes `unexplained = 1 − R²` itself, since R² loses its digits near 1.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.polynomial import chebyshev

from blr_core.notices import InputError

MEDIUM_SCALE = float(np.sqrt(2) / 4)
_DIRECT = 200
_GRID = 2048


@dataclass(frozen=True)
class GMixture:
    """JZS, `g ~ InvGamma(½, n·scale²/2)`; or, if `g` is given, that one value."""

    scale: float = MEDIUM_SCALE
    g: float | None = None

    def __post_init__(self) -> None:
        if not 1e-3 <= self.scale <= 1e3:
            raise InputError(f"The prior's scale must lie between 0.001 and 1000, not {self.scale:g}.")

    def _nodes(self, rows: float, rank: int, unexplained: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Values of `g`, and for each model the log of each one's share of the Bayes factor.

        The trapezoid rule over `log g` converges geometrically. Its step follows the peak's
        width, `√(2/(rank+1))`, and its ends lie where the integrand has fallen by e⁻³⁰.
        """
        if self.g is not None:
            g, log_prior = np.array([self.g]), np.zeros(1)
        else:
            rate, step = rows * self.scale**2 / 2, min(0.3, 0.85 / np.sqrt(rank + 1))
            last = np.log(max(rate, rows / unexplained.min())) + 2 + 64 / (rank + 1)
            log_g = np.arange(np.log(rate / (rank + 1)) - 4, last, step)
            g = np.exp(log_g)
            log_prior = np.log(step * np.sqrt(rate / np.pi)) - log_g / 2 - rate / g
        shrunk = np.log(unexplained[:, None] + (1 - unexplained[:, None]) / (1 + g))
        return g, log_prior - rank / 2 * np.log1p(g) - (rows - 1) / 2 * shrunk

    def log_factor(self, rows: float, rank: int, unexplained: np.ndarray) -> np.ndarray:
        """`log ∫ (1+g)^((n−1−p)/2) · (1 + g·(1−R²))^(−(n−1)/2) p(g) dg`, for models of one rank."""
        if rank == 0:
            return np.zeros(len(unexplained))
        _, shares = self._nodes(rows, rank, unexplained)
        peak = shares.max(axis=1)
        return peak + np.log(np.exp(shares - peak[:, None]).sum(axis=1))

    def shrinkage(self, rows: float, rank: int, unexplained: np.ndarray) -> np.ndarray:
        """With `s = g/(1+g)`: the posterior means of `s`, `s·(1−s)` and `(1−s)²`, shape (3, models)."""
        g, shares = self._nodes(rows, rank, unexplained)
        weights = np.exp(shares - shares.max(axis=1, keepdims=True))
        rest = 1 / (1 + g)
        return np.array([g * rest, g * rest**2, rest**2]) @ weights.T / weights.sum(axis=1)


class FactorTable:
    """`log_factor` for millions of models: for each rank, a Chebyshev fit in a warped `log(1−R²)`."""

    def __init__(self, mixture: GMixture, rows: float, least_unexplained: float) -> None:
        self._mixture, self._rows = mixture, rows
        # The function bends within about scale² of R² = 0, and the warp spreads that stretch out.
        self.bend = min(mixture.scale**2, 0.5)
        self.span = max(float(np.log1p(-np.log(least_unexplained) / self.bend)), 1e-3)
        self._fits: dict[int, np.ndarray] = {}

    def __call__(self, rank: int, unexplained: np.ndarray) -> np.ndarray:
        if self._mixture.g is not None or len(unexplained) < _DIRECT or rank == 0:
            return self._mixture.log_factor(self._rows, rank, unexplained)
        if rank not in self._fits:
            self._fits[rank] = self._fit(rank)
        log_unexplained = np.log(unexplained)
        place = 2 * np.log1p(-log_unexplained / self.bend) / self.span - 1
        return chebyshev.chebval(place, self._fits[rank]) - (self._rows - 1 - rank) / 2 * log_unexplained

    def _fit(self, rank: int) -> np.ndarray:
        def remainder(place: np.ndarray) -> Any:
            log_unexplained = -self.bend * np.expm1((place + 1) / 2 * self.span)
            exact = self._mixture.log_factor(self._rows, rank, np.exp(log_unexplained))
            return exact + (self._rows - 1 - rank) / 2 * log_unexplained

        tolerance = 1e-11 + 1e-14 * self._rows
        for degree in (24, 64, 160, 400):
            coefficients = chebyshev.chebinterpolate(remainder, degree)
            if np.abs(coefficients[-3:]).max() < tolerance:
                break
        return chebyshev.chebtrim(coefficients, tolerance)


class FactorGrid:
    """`log_factor` for a few models of mixed ranks at a time, interpolated along `FactorTable`'s warp."""

    def __init__(self, mixture: GMixture, rows: float, least_unexplained: float, highest_rank: int) -> None:
        self._g, self._rows, self._highest = mixture.g, rows, highest_rank
        if mixture.g is None:
            table = FactorTable(mixture, rows, least_unexplained)
            self._bend, self._step = table.bend, table.span / _GRID
            logs = -table.bend * np.expm1(np.arange(_GRID + 1) * self._step)
            rests = [table(rank, np.exp(logs)) + (rows - 1 - rank) / 2 * logs for rank in range(1, highest_rank + 1)]
            self._rests = np.array([(rows - 1) / 2 * logs, *rests])
            self._slopes = np.gradient(self._rests, axis=1)

    def __call__(self, ranks: np.ndarray, unexplained: np.ndarray) -> np.ndarray:
        ranks = np.minimum(ranks, self._highest)
        spare = (self._rows - 1 - ranks) / 2
        if self._g is not None:
            return spare * np.log1p(self._g) - (self._rows - 1) / 2 * np.log1p(self._g * unexplained)
        logs = np.log(unexplained)
        places = np.log1p(logs / -self._bend) / self._step
        nearest = np.rint(places).astype(int)
        return self._rests[ranks, nearest] + self._slopes[ranks, nearest] * (places - nearest) - spare * logs
