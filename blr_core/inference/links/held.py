"""What a model with a link keeps of its rows: the rows themselves while it can, and pseudo-rows' moments after that."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from blr_core.inference.mixed.group_sums import GroupSums, group_sums_of
from blr_core.inference.moments import Detail, Moments, moments_of
from blr_core.inference.posterior import DesignRows
from blr_core.inference.products import product
from blr_core.notices import InputError
from blr_core.threads import in_runs

# Unlike any that simulated data are likely to have been made with, since the same numbers would follow the response.
SEED = 0x5EED_B1A5


@dataclass(frozen=True, eq=False)
class Held:
    """`columns` has a row for each of the design's, with no intercept. Each row counts `weights` times.

    For each grouping, `codes` has each row's level, `sizes` the number of levels, and `slopes` its columns.
    """

    columns: np.ndarray
    events: np.ndarray
    trials: np.ndarray
    offsets: np.ndarray
    weights: np.ndarray
    codes: tuple[np.ndarray, ...] = ()
    sizes: tuple[int, ...] = ()
    slopes: tuple[tuple[int, ...], ...] = ()

    def __len__(self) -> int:
        return len(self.events)

    @property
    def cells(self) -> int:
        return len(self) * (len(self.columns) + 4 + len(self.codes))

    @property
    def _vectors(self) -> tuple[np.ndarray, ...]:
        return self.events, self.trials, self.offsets, self.weights, *self.codes

    def _with(self, columns: np.ndarray, vectors: Sequence[np.ndarray], sizes: tuple[int, ...]) -> Held:
        events, trials, offsets, weights, *codes = vectors
        return Held(columns, events, trials, offsets, weights, tuple(codes), sizes, self.slopes)

    def take(self, rows: Any) -> Held:
        return self._with(self.columns[:, rows], [each[rows] for each in self._vectors], self.sizes)

    def __add__(self, other: Held) -> Held:
        vectors = [np.concatenate(pair) for pair in zip(self._vectors, other._vectors, strict=True)]
        return self._with(
            np.hstack([self.columns, other.columns]), vectors, tuple(map(max, self.sizes, other.sizes, strict=True))
        )

    def sample(self, rows: int) -> Held:
        """About so many rows, each weighted to stand for those that it was picked over."""
        heft = max(self.weights.sum() / rows, 1e-300)
        picks = np.flatnonzero(np.random.default_rng(SEED).random(len(self)) * heft < self.weights)
        return replace(self.take(picks), weights=np.maximum(self.weights[picks], heft))

    def combined(self, weights: np.ndarray, constant: float) -> np.ndarray:
        """Each row's linear predictor."""
        result = np.empty(len(self))

        def fill(run: slice) -> None:
            result[run] = product(weights[None], self.columns[:, run])[0] + self.offsets[run] + constant

        in_runs(fill, len(self), 2)
        return result

    def design_rows(self, intercept: bool, part: slice) -> DesignRows:
        columns = [np.ones(1)] * intercept + list(self.columns[:, part])
        return DesignRows(columns, len(self.events[part]), levels=tuple(each[part] for each in self.codes) or None)

    def moments(self, response: np.ndarray, precisions: np.ndarray | None) -> Moments:
        """Of the columns with this response, and with any groups' sums as the detail."""

        def read(start: int, stop: int) -> tuple[list[np.ndarray], np.ndarray | None]:
            weights = None if precisions is None else precisions[start:stop]
            return [*self.columns[:, start:stop], response[start:stop]], weights

        moments = moments_of(len(self), len(self.columns) + 1, read, is_stored=True)
        if not self.codes:
            return moments
        return replace(moments, detail=group_sums_of(read, moments.means, self.codes, self.sizes, self.slopes))


@dataclass(frozen=True, eq=False)
class PseudoRows:
    """Some rows' likelihood, as `exp(log_scale − ½·Σ t·(z − η)²)`. `moments` are those of `[X z]`, weighted by `t`."""

    moments: Moments
    log_scale: float

    def __add__(self, other: PseudoRows) -> PseudoRows:
        return PseudoRows(self.moments + other.moments, self.log_scale + other.log_scale)

    def faded(self, keep: float) -> PseudoRows:
        return PseudoRows(self.moments.faded(keep), self.log_scale * keep)


def added(first: Sequence[PseudoRows], second: Sequence[PseudoRows]) -> tuple[PseudoRows, ...]:
    """Rung by rung. Either may be empty."""
    if not (first and second):
        return tuple(first or second)
    return tuple(a + b for a, b in zip(first, second, strict=True))


@dataclass(frozen=True, eq=False)
class Events(Detail):
    """Pseudo-rows depend on the prior and on all the other rows, so rows are `held` until they must be let go.

    Those that have gone are `settled`, once for each rung of a ladder. All of them stand for `cases` cases, and
    `groups` holds their plain sums. While a long file is read, the held rows may be a weighted sample.
    """

    cases: float
    held: Held | None = None
    settled: tuple[PseudoRows, ...] = ()
    groups: GroupSums | None = None
    is_sample: bool = False

    def merged(self, other: Detail, means: np.ndarray) -> Events:
        assert isinstance(other, Events)
        return Events(
            self.cases + other.cases,
            self.held + other.held if self.held and other.held else self.held or other.held,
            added(self.settled, other.settled),
            self.groups.merged(other.groups, means) if self.groups and other.groups else None,
            self.is_sample or other.is_sample,
        )

    def faded(self, keep: float) -> Events:
        return Events(
            self.cases * keep,
            self.held and replace(self.held, weights=self.held.weights * keep),
            tuple(each.faded(keep) for each in self.settled),
            self.groups and self.groups.faded(keep),
        )

    def all_rows(self) -> Held:
        if self.settled or self.held is None:
            raise InputError(
                "A yes/no or count model can be weighed against another only with all of its rows at hand, and this "
                "one holds a summary of them. Fit it to the table itself."
            )
        return self.held

    def ungrouped(self) -> Events:
        return Events(self.cases, replace(self.all_rows(), codes=(), sizes=(), slopes=()))

    def select(self, predictors: Sequence[int]) -> Events:
        held, places = self.all_rows(), list(predictors)
        slopes = tuple(tuple(map(places.index, each)) for each in held.slopes)
        chosen = replace(held, columns=held.columns[places], slopes=slopes)
        return Events(self.cases, chosen, (), self.groups and self.groups.select(predictors))

    def widened(self, places: Sequence[int], predictors: int) -> Events:
        held = self.held
        if held:
            columns = np.zeros((predictors, len(held)))
            columns[list(places)] = held.columns
            held = replace(held, columns=columns, slopes=tuple(tuple(places[j] for j in own) for own in held.slopes))
        settled = tuple(replace(each, moments=each.moments.widened(places, predictors)) for each in self.settled)
        return Events(self.cases, held, settled, self.groups and self.groups.widened(places, predictors))
