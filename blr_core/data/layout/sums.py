"""Whether a row's numbers sum up a run of rows, and how easily they could by chance."""

import math
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Run:
    """Some consecutive rows, column by column. `count` leaves out gaps, and `last` is the last row."""

    rows: int
    count: np.ndarray
    total: np.ndarray
    squares: np.ndarray
    low: np.ndarray
    high: np.ndarray
    last: np.ndarray

    @staticmethod
    def of(numbers: np.ndarray) -> Run:
        """`numbers` has a row for each column of the table."""
        width, rows = numbers.shape
        total, count, known = numbers.sum(axis=1), np.full(width, rows), numbers
        if np.isnan(total).any():
            gaps = np.isnan(numbers)
            known = np.where(gaps, 0, numbers)
            total, count = known.sum(axis=1), count - gaps.sum(axis=1)
        low = np.fmin.reduce(numbers, axis=1, initial=np.inf)
        high = np.fmax.reduce(numbers, axis=1, initial=-np.inf)
        last = known[:, -1].copy() if rows else total
        return Run(rows, count, total, np.einsum("ij,ij->i", known, known), low, high, last)

    def __add__(self, other: Run) -> Run:
        if not other.rows:
            return self
        return Run(
            self.rows + other.rows,
            self.count + other.count,
            self.total + other.total,
            self.squares + other.squares,
            np.minimum(self.low, other.low),
            np.maximum(self.high, other.high),
            other.last,
        )

    @property
    def peak(self) -> np.ndarray:
        return np.maximum(np.maximum(-self.low, self.high), 0)

    @property
    def mean(self) -> np.ndarray:
        return self.total / np.maximum(self.count, 1)

    @property
    def sd(self) -> np.ndarray:
        return np.sqrt(np.maximum(self.squares - self.total * self.mean, 0) / np.maximum(self.count - 1, 1))


@dataclass(frozen=True)
class Match:
    """Of the `columns` that could add up, how many do, and how many of those are not in proportion to another."""

    columns: int = 0
    adding: int = 0
    independent: int = 0
    chance: float = 1.0
    is_largest: bool = False

    @property
    def is_whole(self) -> bool:
        return self.adding == self.columns > 0

    @property
    def is_most(self) -> bool:
        return 2 * self.adding >= self.columns > 0


def steps_of(numbers: np.ndarray) -> np.ndarray:
    """The step that each column is rounded to."""
    millionths = np.round(np.where(np.abs(numbers) < 1e12, numbers, 0) * 1e6).astype(np.int64)
    return np.maximum(np.gcd.reduce(millionths, axis=1), 1) / 1e6


def tolerance(total: np.ndarray, count: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """How far rounding can take a sum of rounded numbers from their rounded sum."""
    return np.minimum(steps * np.sqrt(count), 0.01 * np.abs(total)) + 1e-9 * np.abs(total)


def match_sum(own: np.ndarray, run: Run, steps: np.ndarray, slack: float = 0) -> Match:
    """`slack` is a further share of the sum by which the row may miss it."""
    usable = ~np.isnan(own) & (run.count > 0) & ((own != 0) | (run.total != 0))
    if run.rows > 1:
        usable &= (own != run.low) | (own != run.high) | (run.count < 2)  # A year that the whole group shares.
    miss = np.abs(own - run.total)
    allowed = tolerance(run.total, run.count, steps) + slack * np.abs(run.total)
    adding = np.flatnonzero(usable & (miss <= allowed) & (own != 0))
    columns = int(usable.sum())
    if not len(adding):
        return Match(columns)
    size, peak = np.abs(own[adding]), run.peak[adding]
    chances = np.minimum(np.maximum(steps[adding], 2 * miss[adding]) / size, 1) * np.minimum(peak / size, 1)
    # Any row of a doubling series adds up, and so does a repeat of the only number above it.
    is_doubled = np.abs(own - 2 * run.last)[adding] <= 2 * allowed[adding]
    chances[is_doubled | (np.abs(size - peak) <= allowed[adding])] = 1
    # Columns in proportion add up together, as when a top standard of 50 follows 5, 10, 15 and 20.
    shares = np.column_stack([peak / size, run.last[adding] / own[adding]])
    distinct: list[int] = []
    for j in np.argsort(-chances):
        if chances[j] < 1 and not any(np.allclose(shares[j], shares[k], rtol=0.02, atol=0) for k in distinct):
            distinct.append(j)
    chance = math.comb(columns, len(adding)) * float(np.prod(chances[distinct]))
    return Match(columns, len(adding), len(distinct), chance, bool((size > peak).any()))


def is_statistic(own: np.ndarray, run: Run) -> bool:
    """Whether most of a row's numbers are the mean, spread, extreme, count or sum of their columns."""
    usable = ~np.isnan(own) & (run.count > 1)
    near = np.array([run.total, run.mean, run.sd, run.sd / np.sqrt(np.maximum(run.count, 1))])
    is_exact = (own == run.low) | (own == run.high) | (own == run.count)
    agrees = (run.sd > 0) & (is_exact | (np.abs(near - own).min(axis=0) < 0.03 * run.sd))
    return bool(2 * (agrees & usable).sum() > usable.sum())


def is_mean(own: np.ndarray, run: Run, steps: np.ndarray) -> bool:
    """Whether every number is its column's mean, more closely than chance would have it."""
    usable = ~np.isnan(own) & (run.count > 3) & (run.sd > 0)
    miss, sd = np.abs(own - run.mean)[usable], run.sd[usable]
    if usable.sum() < 2 or (miss > steps[usable]).any():
        return False
    return bool(np.prod(np.minimum(steps[usable] / sd, 1)) < 1e-4)
