"""The coordinates that a posterior is computed in."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from blr_core.inference.moments import Moments


@dataclass(frozen=True, eq=False)
class Coordinates:
    """Predictors measured from `centre`, and the response from `offset`.

    With an intercept these are the means, so a predictor near 1e9 loses nothing. The first
    working weight is then the response at the centre, less `offset`. Without one, both are zero.
    """

    intercept: bool
    centre: np.ndarray
    offset: float

    @staticmethod
    def of(moments: Moments, intercept: bool) -> Coordinates:
        if intercept:
            return Coordinates(True, np.append(0, moments.means[:-1]), float(moments.means[-1]))
        return Coordinates(False, np.zeros(len(moments.means) - 1), 0.0)

    def factor(self, moments: Moments) -> np.ndarray:
        """Rows with the cross-products of the data's `[X y]` in these coordinates. Triangular if `intercept`."""
        if not self.intercept:
            return np.vstack([np.sqrt(moments.weight) * moments.means, moments.factor])
        rows = np.zeros((len(self.centre) + 1,) * 2)
        rows[0] = np.sqrt(moments.weight) * (np.append(1, moments.means) - np.append(self.centre, self.offset))
        rows[1:, 1:] = moments.factor
        return rows

    def explained(self, moments: Moments, weights: np.ndarray) -> float:
        """The share of the response's variance about its mean that these working weights explain."""
        residual = self.factor(moments) @ np.append(weights, -1)
        total = moments.factor[:, -1] @ moments.factor[:, -1]
        return float(1 - residual @ residual / total) if total else 0.0

    def centred(self, columns: Sequence[np.ndarray], size: int) -> np.ndarray:
        """The design's columns in these coordinates, one a row."""
        block = np.empty((len(self.centre), size))
        for column, centre, target in zip(columns, self.centre, block, strict=True):
            np.subtract(column, centre, target)
        return block

    def translate(self, combinations: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For rows `c`, the working rows `c'` and constants `k` with `cᵀw = c'ᵀθ + k`."""
        return combinations - combinations[:, :1] * self.centre, combinations[:, 0] * self.offset

    def statement(self, combinations: np.ndarray, values: np.ndarray) -> np.ndarray:
        """The prior rows that say `combinations·w ≈ values`, each with the noise's variance."""
        rows, constants = self.translate(combinations)
        return np.column_stack([rows, values - constants])
