"""The one statistic that rows are reduced to, and how two of them merge."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from blr_core.inference.blocks import BlockReader, Blocks
from blr_core.inference.products import cross_products, suits_threads
from blr_core.notices import InputError
from blr_core.threads import shared_out

EPSILON = float(np.finfo(float).eps)
_LARGEST_LOSS = 1e-10


class Follower(ABC):
    """Whatever a model needs of its rows beyond their moments. It follows the moments through each of their changes."""

    @abstractmethod
    def faded(self, keep: float) -> Self: ...

    @abstractmethod
    def select(self, predictors: Sequence[int]) -> Self: ...

    @abstractmethod
    def widened(self, places: Sequence[int], predictors: int) -> Self: ...


class Detail(Follower):
    """One that also merges."""

    @abstractmethod
    def merged(self, other: Detail, means: np.ndarray) -> Detail:
        """With that of later rows. `means` are those of all the rows."""


@dataclass(frozen=True, eq=False)
class Moments:
    """The columns `[X y]`, without an intercept, of `count` rows whose precisions sum to `weight`.

    `factor` is upper triangular, and `factorᵀ·factor` is their centred, weighted cross-product
    matrix. `log_weights` is `Σ log ω`. Forgetting makes `count` fractional.

    `whitened` holds the same rows as a family with other noise has transformed them. Adding moments lets it go, since
    only that family can carry it on.
    """

    count: float
    weight: float
    log_weights: float
    means: np.ndarray
    factor: np.ndarray
    detail: Detail | None = None
    whitened: Follower | None = None

    def __post_init__(self) -> None:
        self.means.flags.writeable = self.factor.flags.writeable = False

    @staticmethod
    def empty(size: int) -> Moments:
        return Moments(0, 0, 0, np.zeros(size), np.zeros((size, size)))

    def __add__(self, other: Moments) -> Moments:
        if not (self.weight and other.weight):
            return self if self.weight else other
        weight, shift = self.weight + other.weight, other.means - self.means
        between = np.sqrt(self.weight / weight * other.weight) * shift
        means = self.means + shift * (other.weight / weight)
        return Moments(
            self.count + other.count,
            weight,
            self.log_weights + other.log_weights,
            means,
            triangle(self.factor, other.factor, between[None]),
            self.detail.merged(other.detail, means) if self.detail and other.detail else None,
        )

    def faded(self, keep: float) -> Moments:
        """As if each row counted for `keep` of a row."""
        if keep == 1:
            return self
        factor, detail = self.factor * np.sqrt(keep), self.detail.faded(keep) if self.detail else None
        sums = self.count * keep, self.weight * keep, self.log_weights * keep
        return Moments(*sums, self.means, factor, detail, self.whitened.faded(keep) if self.whitened else None)

    def reweighted(self, log_precision: float) -> Moments:
        """Of the same rows, with each one's precision multiplied alike."""
        log_weights = self.log_weights + self.count * log_precision
        return replace(self.faded(np.exp(log_precision)), count=self.count, log_weights=log_weights)

    def select(self, predictors: Sequence[int]) -> Moments:
        """The moments of some predictors and the response."""
        columns, detail = [*predictors, -1], self.detail.select(predictors) if self.detail else None
        factor, whitened = triangle(self.factor[:, columns]), self.whitened and self.whitened.select(predictors)
        return replace(self, means=self.means[columns], factor=factor, detail=detail, whitened=whitened)

    def first(self, predictors: int) -> Moments:
        """Of the first predictors and the response, with no detail."""
        plain = replace(self, detail=None, whitened=None) if self.detail or self.whitened else self
        return plain if predictors == len(self.means) - 1 else plain.select(range(predictors))

    def widened(self, places: Sequence[int], predictors: int) -> Moments:
        """Move the predictors to `places` among `predictors`. The new ones were zero in every row."""
        columns = [*places, predictors]
        means, factor = np.zeros(predictors + 1), np.zeros((len(columns), predictors + 1))
        means[columns], factor[:, columns] = self.means, self.factor
        detail = self.detail.widened(places, predictors) if self.detail else None
        whitened = self.whitened and self.whitened.widened(places, predictors)
        return replace(self, means=means, factor=triangle(factor), detail=detail, whitened=whitened)

    @property
    def spreads(self) -> np.ndarray:
        """Each column's standard deviation, with divisor `weight`."""
        return np.linalg.norm(self.factor, axis=0) / np.sqrt(self.weight)

    @property
    def rounding(self) -> float:
        """The residual sum of squares that rounding the response alone would leave."""
        return max(EPSILON**2 * (self.weight * self.means[-1] ** 2 + self.factor[:, -1] @ self.factor[:, -1]), 1e-290)


def triangle(*stack: np.ndarray) -> np.ndarray:
    """The square R of a QR of the stacked rows, with a diagonal that is not negative."""
    size = stack[0].shape[1]
    padding = np.zeros((max(size - sum(map(len, stack)), 0), size))
    factor = np.asarray(np.linalg.qr(np.concatenate([*stack, padding]), mode="r"))
    return factor * np.where(factor.diagonal() < 0, -1.0, 1.0)[:, None]


def moments_of(rows: int, size: int, read: BlockReader, is_stored: bool = False) -> Moments:
    """The moments of `size` columns: by cross-products where those lose under 1e-10, else by QR.

    Both factor `[1, X − c, y − c]` for a rough centre `c`. The first row of that factor gives the
    means, and the rest is the centred factor. `is_stored` says that reading the columns copies nothing.
    """
    if not rows:
        return Moments.empty(size)
    blocks = Blocks(rows, size, read, is_stored)

    def sums(span: tuple[int, int]) -> tuple[np.ndarray, float]:
        with np.errstate(over="ignore", invalid="ignore"):
            block, weights = blocks.filled(span)
            return cross_products(block, size + 1), 0.0 if weights is None else float(np.log(weights).sum())

    gram, log_weights = np.zeros((size + 1, size + 1)), 0.0
    parts: Iterable[tuple[np.ndarray, float]] = map(sums, blocks.spans)  # Wide ones are too large to hold all at once.
    if suits_threads(size, len(blocks.spans)):
        parts = shared_out(sums, blocks.spans, worth_it=True)
    with np.errstate(over="ignore", invalid="ignore"):
        for products, logs in parts:
            gram += products
            log_weights += logs
    if not np.isfinite(gram).all():
        raise InputError("Products of the predictors are too large to compute. Use larger units for them.")
    factor = cholesky_or_none(gram)
    if factor is None:
        factor = np.zeros((0, size + 1))
        for block, _ in map(blocks.filled, blocks.spans):
            factor = triangle(factor, block[: size + 1].T)
    means = blocks.centre + gram[1:, 0] / gram[0, 0]
    return Moments(float(rows), float(gram[0, 0]), log_weights, means, factor[1:, 1:].copy())


def cholesky_or_none(gram: np.ndarray) -> np.ndarray | None:
    """The upper factor, from the lower triangle; None if the loss `κ²·ε` is too large. Constant columns stay zero."""
    varying = np.flatnonzero(gram.diagonal())
    block, scale = np.ix_(varying, varying), np.sqrt(gram.diagonal()[varying])
    scaled = gram[block] / scale / scale[:, None]
    eigenvalues = np.linalg.eigvalsh(scaled)
    if eigenvalues[0] * _LARGEST_LOSS <= eigenvalues[-1] * EPSILON:
        return None
    factor = np.zeros_like(gram)
    factor[block] = np.linalg.cholesky(scaled).T * scale
    return factor
