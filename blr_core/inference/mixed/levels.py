"""The largest grouping. Its levels do not meet, so each is eliminated alone, at a cost that is linear in them.

Within a level, the rows can be turned into a few rows `[R, B]` that hold all of `z`, and others that hold none of it.
Once the level's effect is integrated out, the first have covariance `I + RΛ(RΛ)ᵀ` and the others are untouched.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
lazy from scipy import sparse

_CELLS = 1 << 17
_VANISHING = 1e-10


@dataclass(frozen=True, eq=False)
class Levels:
    """`roots` is `R`, shape (q, q, levels). `between` stacks `B`, first row of every level first; it may be sparse."""

    roots: np.ndarray
    between: Any

    @staticmethod
    def of(own: np.ndarray, against: Any) -> Levels:
        """`own` is each level's `zᵀz`, shape (levels, q, q). `against` is `zᵀ` times the other columns, stacked."""
        own = np.moveaxis(own, 0, 2)
        sizes = np.einsum("iij->ij", own)
        # A column that is constant within a level leaves rounding, in proportion to its size there or overall.
        floors = _VANISHING * (sizes + sizes[0] * sizes.sum(axis=1, keepdims=True) / sizes[0].sum())
        roots, inverse = np.zeros((2, *own.shape))
        for i in range(len(own)):
            rest = own[i, i:] - np.einsum("aj,abj->bj", roots[:i, i], roots[:i, i:])
            inverse[i, i] = 1 / np.sqrt(np.where(rest[0] > floors[i], rest[0], np.inf))
            roots[i, i:] = rest * inverse[i, i]
            inverse[i, :i] = -np.einsum("aj,abj->bj", roots[:i, i], inverse[:i, :i]) * inverse[i, i]
        return Levels(roots, _mixed_rows(inverse, against))

    @property
    def count(self) -> int:
        return self.roots.shape[2]

    def gram(self) -> np.ndarray:
        """`BᵀB`."""
        return dense(self.between.T @ self.between)

    def integrated(self, roots: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each `Λ`: the cross-products of the whitened `B`, and the log determinant of the covariance."""
        size, width = len(self.roots), self.between.shape[1]
        grams, log_dets = np.empty((len(roots), width, width)), np.empty(len(roots))
        step = max(1, _CELLS // (self.count * size * max(size, width)))
        for start in range(0, len(roots), step):
            part = slice(start, start + step)
            inverse, log_det = inverse_root(roots[part].transpose(2, 0, 1) @ self.roots[:, None])
            grams[part], log_dets[part] = self._whitened_grams(inverse), log_det.sum(axis=-1)
        return grams, log_dets

    @cached_property
    def _by_column(self) -> np.ndarray:
        """`B`, shape (q, columns, levels)."""
        return np.ascontiguousarray(self.between.reshape(len(self.roots), self.count, -1).swapaxes(1, 2))

    def _whitened_grams(self, inverse: np.ndarray) -> Any:
        """`inverse` is lower triangular, with shape (q, q, settings, levels)."""
        if not isinstance(self.between, np.ndarray):
            whites = (_mixed_rows(inverse[:, :, place], self.between) for place in range(inverse.shape[2]))
            return [dense(white.T @ white) for white in whites]
        total = 0
        for i, row in enumerate(inverse):
            white = np.einsum("bkj,bcj->kcj", row[: i + 1], self._by_column[: i + 1])
            total += white @ white.swapaxes(1, 2)
        return total

    def scatter(self, noise: float) -> np.ndarray:
        """`ΛΛᵀ` by the method of moments, from the last column, whose variance within a level is `noise`.

        With `S` as `R` in columns of unit length, `Sᵀb` has covariance `noise·(SᵀR·ΛΛᵀ·RᵀS + SᵀS)` in each level.
        """
        size, lengths = len(self.roots), np.sqrt(np.maximum((self.roots**2).sum(axis=0), 1e-100))
        unit = self.roots / lengths
        seen = np.einsum("abj,aj->bj", unit, self.between[:, -1].reshape(size, -1))
        cosines = np.einsum("abj,acj->bcj", unit, unit)
        # Each column is in units of its typical length, so that the equations are alike in size.
        typical = np.linalg.norm(lengths, axis=1)
        gains = (cosines * (lengths / typical[:, None])).reshape(size * size, -1)
        system = (gains @ gains.T).reshape((size,) * 4).swapaxes(1, 2).reshape(size * size, -1)
        excess = seen @ seen.T / noise - cosines.sum(axis=2)
        return np.linalg.lstsq(system, excess.ravel(), 1e-6)[0].reshape(size, size) / np.outer(typical, typical)

    def rows_of(self, levels: np.ndarray) -> np.ndarray:
        """`B` for some levels, shape (q, levels, columns)."""
        places = (levels + self.count * np.arange(len(self.roots))[:, None]).ravel()
        rows = self.between.take(places, axis=0) if isinstance(self.between, np.ndarray) else self.between[places]
        return dense(rows).reshape(len(self.roots), len(levels), self.between.shape[1])

    def mean_effects(self, root: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Of every level, given the other weights; shape (q, levels)."""
        scaled = np.tensordot(root, self.roots, (0, 1))
        inverse, _ = inverse_root(scaled)
        residuals = (self.between @ np.append(-weights, 1)).reshape(len(root), -1)
        white = np.einsum("ijn,jn->in", inverse, np.einsum("jan,an->jn", scaled, residuals))
        return root @ np.einsum("ijn,in->jn", inverse, white)

    def given_weights(self, root: np.ndarray, levels: np.ndarray, z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Given the other weights, `zᵀ` times a level's effect has mean `gainᵀ·(B's residuals)`, and a variance.

        Returns the gain, and loadings whose squares sum to that variance over `σ²`; both have shape (q, rows).
        A negative level is one that has no rows.
        """
        scaled = np.tensordot(root, self.roots.take(np.maximum(levels, 0), axis=2) * (levels >= 0), (0, 1))
        inverse, _ = inverse_root(scaled)
        white = np.einsum("ijn,jn->in", inverse, root.T @ z)
        return np.einsum("jan,jn->an", scaled, np.einsum("ijn,in->jn", inverse, white)), white


def inverse_root(scaled: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`L⁻¹` and `log|LLᵀ|`, where `LLᵀ = I + E·Eᵀ`, for many small `E` along the later axes."""
    size = len(scaled)
    lower, inverse = dict[tuple[int, int], np.ndarray](), np.zeros(scaled.shape)
    log_det = np.zeros(scaled.shape[2:])
    for i in range(size):
        for j in range(i + 1):
            rest = np.einsum("a...,a...->...", scaled[i], scaled[j])
            for k in range(j):
                rest -= lower[i, k] * lower[j, k]
            if j < i:
                lower[i, j] = rest * inverse[j, j]
        pivot = np.maximum(rest + 1, 1)
        log_det += np.log(pivot)
        inverse[i, i] = 1 / np.sqrt(pivot)
        for k in range(i):
            inverse[i, : k + 1] -= lower[i, k] * inverse[i, i] * inverse[k, : k + 1]
    return inverse, log_det


def _mixed_rows(blocks: np.ndarray, stacked: Any) -> Any:
    """Each level's block times its rows."""
    size, _, count = blocks.shape
    if isinstance(stacked, np.ndarray):
        return np.einsum("abj,bjc->ajc", blocks, stacked.reshape(size, count, -1)).reshape(size * count, -1)
    return sparse.block_array([[sparse.diags_array(each) for each in row] for row in blocks], format="csr") @ stacked


def dense(matrix: Any) -> np.ndarray:
    return matrix if isinstance(matrix, np.ndarray) else matrix.toarray()
