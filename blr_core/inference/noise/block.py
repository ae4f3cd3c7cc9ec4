"""Rows held in memory, so that each member can whiten them in its own way."""

from dataclasses import dataclass, replace

import numpy as np

from blr_core.inference.mixed.group_sums import group_sums_of
from blr_core.inference.moments import Moments, cholesky_or_none, moments_of, triangle
from blr_core.inference.products import cross_products

# From this many rows, a weighted copy of them all no longer fits in the processor's cache.
_LONG = 30_000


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
        return replace(
            self.with_response(self.columns[-1], np.exp(log_precisions)), log_weights=self.total(log_precisions)
        )

    def with_response(self, response: np.ndarray, precisions: np.ndarray) -> Moments:
        """Of rows with these precisions, and with this in place of their last column. `log_weights` is left at 0."""
        if self.codes or len(self) < _LONG:
            return self.moments(self.whitened(response, precisions), 0.0)
        weights = np.maximum(precisions if self.shares is None else precisions * self.shares, 1e-300)

        def read(start: int, stop: int) -> tuple[list[np.ndarray], np.ndarray]:
            return [*self.columns[1:-1, start:stop], response[start:stop]], weights[start:stop]

        found = moments_of(len(self), len(self.centre), read, is_stored=True)
        return replace(found, count=self.count, log_weights=0.0, means=self.centre + found.means)

    def whitened(self, response: np.ndarray, precisions: np.ndarray) -> np.ndarray:
        roots = np.sqrt(precisions)
        white = self.columns * roots
        white[-1] = response * roots
        return white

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
