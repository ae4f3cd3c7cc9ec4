"""Priors on blocks of weights, whose spread is a setting. In units of the noise, each `τ` is half-Cauchy(1)."""

from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise

import numpy as np
from scipy import special


def log_half_cauchy(log_tau: np.ndarray) -> np.ndarray:
    """The density of `log τ`."""
    return np.log(2 / np.pi) - np.logaddexp(log_tau, -log_tau)


@dataclass(frozen=True, eq=False)
class GroupPenalty:
    """Each level's effects on `z` are `N(0, σ²·ΛΛᵀ)`, with `Λ = standard·diag(τ)·C`.

    `standard` turns effects on standardised slopes into effects on `z`. `CCᵀ` is a correlation matrix, uniform over
    all of them, or the identity. The settings are each `log τ`, then each partial correlation's `artanh`.
    """

    standard: np.ndarray
    is_correlated: bool

    @property
    def n_spreads(self) -> int:
        return self.standard.shape[1]

    @cached_property
    def _below_diagonal(self) -> tuple[np.ndarray, np.ndarray]:
        rows, columns = np.tril_indices(self.n_spreads if self.is_correlated else 0, -1)
        return rows, columns

    @property
    def n_settings(self) -> int:
        return self.n_spreads + len(self._below_diagonal[0])

    def log_prior(self, settings: np.ndarray) -> np.ndarray:
        """A uniform correlation matrix has Beta partial correlations (Lewandowski, Kurowicka and Joe, 2009)."""
        spreads = log_half_cauchy(settings[:, : self.n_spreads]).sum(axis=1)
        if self.n_settings == self.n_spreads:
            return spreads
        angles, shape = settings[:, self.n_spreads :], (self.n_spreads - self._below_diagonal[1]) / 2
        log_cosh = np.logaddexp(angles, -angles) - np.log(2)
        correlations = -2 * shape * log_cosh - special.betaln(0.5, shape)
        return spreads + correlations.sum(axis=1)

    def settings_near(self, covariance: np.ndarray) -> np.ndarray:
        """Settings to search from, for a rough `ΛΛᵀ`."""
        back = np.linalg.pinv(self.standard)
        standard = back @ covariance @ back.T
        spreads, (rows, columns) = np.sqrt(np.clip(standard.diagonal(), 1e-3, 1e8)), self._below_diagonal
        links = np.clip(standard[rows, columns] / spreads[rows] / spreads[columns], -0.9, 0.9)
        return np.append(np.log(spreads), np.arctanh(links))

    def roots(self, settings: np.ndarray) -> np.ndarray:
        """`Λ` for each row of settings, made square."""
        if len(self.standard) == 1:
            return self.standard * np.exp(settings[:, :, None])
        size, (rows, columns) = self.n_spreads, self._below_diagonal
        partial = np.tile(np.eye(size), (len(settings), 1, 1))
        partial[:, rows, columns] = np.tanh(settings[:, size:])
        rest = np.ones_like(partial)
        rest[:, :, 1:] = np.sqrt(np.cumprod(1 - partial**2, axis=2))[:, :, :-1]
        roots = np.zeros((len(settings), len(self.standard), len(self.standard)))
        roots[:, :, :size] = self.standard @ (np.exp(settings[:, :size, None]) * partial * rest)
        return roots


@dataclass(frozen=True, eq=False)
class Penalties:
    """The settings are those of each grouping, then the `log τ` of each smooth. `smooths` gives their widths."""

    groupings: tuple[GroupPenalty, ...]
    smooths: tuple[int, ...]

    def _parts(self, settings: np.ndarray) -> list[np.ndarray]:
        edges = [*accumulate((each.n_settings for each in self.groupings), initial=0), settings.shape[1]]
        return [settings[:, start:stop] for start, stop in pairwise(edges)]

    @cached_property
    def is_spread(self) -> np.ndarray:
        """Which settings are a `log τ`."""
        own = [np.arange(each.n_settings) < each.n_spreads for each in self.groupings]
        return np.concatenate([*own, np.ones(len(self.smooths), bool)])

    @cached_property
    def starts(self) -> np.ndarray:
        """Settings to search from: each spread alone, and all together."""
        directions = np.unique(np.vstack([np.diag(self.is_spread)[self.is_spread], self.is_spread]), axis=0)
        return np.vstack([directions * size for size in (-2.5, -1.0, 0.5, 2.0, 4.0)])

    def log_prior(self, settings: np.ndarray) -> np.ndarray:
        *own, amplitudes = self._parts(settings)
        total = log_half_cauchy(amplitudes).sum(axis=1)
        return total + sum(each.log_prior(part) for each, part in zip(self.groupings, own, strict=True))

    def roots(self, settings: np.ndarray) -> list[np.ndarray]:
        return [each.roots(part) for each, part in zip(self.groupings, self._parts(settings), strict=False)]

    def amplitudes(self, settings: np.ndarray) -> np.ndarray:
        return np.exp(self._parts(settings)[-1])
