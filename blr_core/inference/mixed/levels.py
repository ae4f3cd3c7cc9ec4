"""The largest grouping. Its levels do not meet, so each is eliminated alone, at a cost that is linear in them.

Within a level, the rows can be turned into a few rows `[R, B]` that hold all of `z`, and others that hold none of it.
Once the level's effect is integrated out, the first have covariance `I + RΛ(RΛ)ᵀ` and the others are untouched.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

_CELLS = 1 << 21


@dataclass(frozen=True, eq=False)
class Levels:
    """`roots` is `R`, shape (q, q, levels). `between` stacks `B`, first row of every level first; it may be sparse."""

    roots: np.ndarray
    between: Any

    @staticmethod
    def of(own: np.ndarray, against: Any) -> "Levels":
        """`own` is each level's `zᵀz`, shape (levels, q, q). `against` is `zᵀ` times the other columns, stacked."""
        if own.shape[1] == 1:
            values, vectors = own[:, 0], np.ones_like(own)
        else:
            values, vectors = np.linalg.eigh(own)
        sizes = np.sqrt(np.where(values > 1e-10 * values[:, -1:], values, 0)).T[:, None]
        inverse = np.divide(vectors.T, sizes, out=np.zeros_like(vectors.T), where=sizes > 0)
        return Levels(vectors.T * sizes, _mixed_rows(inverse, against))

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
        step = max(1, _CELLS // 16 // (self.count * size * size))
        for start in range(0, len(roots), step):
            scaled = np.tensordot(roots[start : start + step], self.roots, (1, 1)).transpose(2, 1, 0, 3)
            inverse, log_det = inverse_root(scaled)
            log_dets[start : start + step] = log_det.sum(axis=-1)
            for place in range(inverse.shape[2]):
                white = _mixed_rows(inverse[:, :, place], self.between)
                grams[start + place] = dense(white.T @ white)
        return grams, log_dets

    def scatter(self, noise: float) -> np.ndarray:
        """Roughly `ΛΛᵀ`, from the levels' own least-squares effects on the last column, whose variance is `noise`."""
        toward = np.einsum("abj,aj->bj", self.roots, self.between[:, -1].reshape(len(self.roots), -1))
        sizes = np.maximum((self.roots**2).sum(axis=0), 1e-100)
        effects = toward / np.sqrt(sizes)
        lengths = np.sqrt(sizes)
        return (effects @ effects.T / noise - self.count * np.eye(len(sizes))) / (lengths @ lengths.T)

    def rows_of(self, levels: np.ndarray) -> np.ndarray:
        """`B` for some levels, shape (q, levels, columns)."""
        places = (levels + self.count * np.arange(len(self.roots))[:, None]).ravel()
        return dense(self.between[places]).reshape(len(self.roots), len(levels), self.between.shape[1])

    def given_weights(self, root: np.ndarray, levels: np.ndarray, z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Given the other weights, `zᵀ` times a level's effect has mean `gainᵀ·(B's residuals)`, and a variance.

        Returns the gain, and loadings whose squares sum to that variance over `σ²`; both have shape (q, rows).
        A negative level is one that has no rows.
        """
        scaled = np.tensordot(root, self.roots[:, :, np.maximum(levels, 0)] * (levels >= 0), (0, 1))
        inverse, _ = inverse_root(scaled)
        white = np.einsum("ijn,jn->in", inverse, root.T @ z)
        return np.einsum("jan,jn->an", scaled, np.einsum("ijn,in->jn", inverse, white)), white


def inverse_root(scaled: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`L⁻¹` and `log|LLᵀ|`, where `LLᵀ = I + E·Eᵀ`, for many small `E` along the later axes."""
    size = len(scaled)
    lower, inverse = np.zeros((2, size, size, *scaled.shape[2:]))
    for i in range(size):
        for j in range(i + 1):
            rest = (scaled[i] * scaled[j]).sum(axis=0) - (lower[i, :j] * lower[j, :j]).sum(axis=0)
            lower[i, j] = np.sqrt(1 + np.maximum(rest, 0)) if i == j else rest * inverse[j, j]
        inverse[i, i] = 1 / lower[i, i]
        for j in range(i):
            inverse[i, j] = -(lower[i, j:i] * inverse[j:i, j]).sum(axis=0) * inverse[i, i]
    return inverse, 2 * np.log(lower[range(size), range(size)]).sum(axis=0)


def _mixed_rows(blocks: np.ndarray, stacked: Any) -> Any:
    """Each level's block times its rows."""
    size, _, count = blocks.shape
    if isinstance(stacked, np.ndarray):
        return np.einsum("abj,bjc->ajc", blocks, stacked.reshape(size, count, -1)).reshape(size * count, -1)
    from scipy import sparse  # Slow to import, and only large crossed or nested groups need it.

    return sparse.block_array([[sparse.diags_array(each) for each in row] for row in blocks], format="csr") @ stacked


def dense(matrix: Any) -> np.ndarray:
    return matrix if isinstance(matrix, np.ndarray) else matrix.toarray()
