"""Rows held in memory, so that each member can whiten them in its own way."""

from dataclasses import dataclass, replace

import numpy as np

from blr_core.inference.mixed.group_sums import group_sums_of
from blr_core.inference.moments import Moments, cholesky_or_none, triangle
from blr_core.inference.products import cross_products


@dataclass(frozen=True, eq=False)
class Block:
    """`columns` are 1 and then `[X y]` less `centre`, one a row. A row counts for its part in `shares`, if given.

    `codes`, `sizes` and `slopes` describe each grouping, as `group_sums_of` takes them.
    """

    columns: np.ndarray
    centre: np.ndarray
    shares: np.ndarray | None = None
    codes: tuple[np.ndarray, ...] = ()
    sizes: tuple[int, ...] = ()
    slopes: tuple[tuple[int, ...], ...] = ()

    def __len__(self) -> int:
        return self.columns.shape[1]

    def take(self, places: np.ndarray) -> Block:
        shares = None if self.shares is None else self.shares[places]
        codes = tuple(each[places] for each in self.codes)
        return replace(self, columns=self.columns.take(places, axis=1), shares=shares, codes=codes)

    def total(self, values: np.ndarray) -> float:
        return float(values.sum() if self.shares is None else self.shares @ values)

    @property
    def count(self) -> float:
        return float(len(self) if self.shares is None else self.shares.sum())

    def weighted(self, log_precisions: np.ndarray) -> Moments:
        return self.moments(self.columns * np.exp(log_precisions / 2), self.total(log_precisions))

    def moments(self, white: np.ndarray, log_weights: float) -> Moments:
        """Of the columns times `L⁻¹`, where `LLᵀ = Σ` is the noise's covariance. `log_weights` is `−log|Σ|`.

        The weight is then `1ᵀΣ⁻¹1` and the means are those of generalised least squares, so they merge as any others.
        """
        if self.shares is not None:
            white = white * np.sqrt(self.shares)
        factor = cholesky_or_none(cross_products(white, len(white)))
        if factor is None:
            factor = triangle(white.T)
        detail = None
        if self.codes:
            sums = group_sums_of(
                lambda start, stop: (list(white[1:, start:stop]), None),
                np.zeros(len(self.centre)),
                self.codes,
                self.sizes,
                self.slopes,
                white[0],
            )
            detail = replace(sums, centre=self.centre)
        means = self.centre + factor[0, 1:] / factor[0, 0]
        return Moments(self.count, float(factor[0, 0] ** 2), log_weights, means, factor[1:, 1:].copy(), detail)
