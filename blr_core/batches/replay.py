"""A fit retold batch by batch, with each batch predicted before it is learned."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import special

from blr_core import limits
from blr_core.data.columns.dates import stamps_of
from blr_core.data.columns.labels import in_order
from blr_core.data.table import Table
from blr_core.design.learning import rows_for
from blr_core.design.rows import Rows
from blr_core.inference.moments import Moments
from blr_core.inference.posterior import Posterior, posterior_of
from blr_core.inference.sequence import Steps, run_steps
from blr_core.inference.student import StudentT, reach
from blr_core.model.absorbing import row_moments
from blr_core.model.model import Model
from blr_core.model.updating import check_memory
from blr_core.notices import InputError, Notice, quote, quote_all
from blr_core.priors.prior import positive

PERIODS = {"day": "D", "week": "W", "month": "M", "quarter": "Q", "year": "Y"}


@dataclass(frozen=True)
class Batching:
    """`size` rows a batch, or one batch for each value of `by`, or for each `period` of it if it holds dates.

    Rows come in file order, sorted by a column, or shuffled. `half_life` is in batches.
    """

    size: int = 20
    by: str | None = None
    period: str | None = None
    sort_by: str | None = None
    shuffle: bool = False
    half_life: float | None = None

    def __post_init__(self) -> None:
        if not (isinstance(self.size, int | np.integer) and self.size >= 1):
            raise InputError(f"The batch size must be a whole number from 1 up, not {quote(self.size)}.")
        if self.period not in (None, *PERIODS):
            raise InputError(f"The period must be one of {quote_all(PERIODS)}, not {quote(self.period)}.")
        if self.period and self.by is None:
            raise InputError("A period needs `by`, the date column that it is a period of.")
        if self.by is not None and self.sort_by not in (None, self.by):
            raise InputError(f"Batches by {quote(self.by)} can be sorted only by that column.")

    @property
    def keep(self) -> float:
        return 1.0 if self.half_life is None else 0.5 ** (1 / positive(self.half_life, "The half-life"))


class Replay:
    """`replay[k]` is the Model after `k` batches, and `replay[0]` the prior.

    The prior is resolved once, from the whole table, so the last step equals the fit.
    """

    def __init__(self, model: Model, table: Table, batching: Batching) -> None:
        self.model, self.batching = model, batching
        self.rows = rows_for(model.design, table)
        self.order, self.edges, self._labels = _arrange(self.rows, batching)
        self.counts = self.edges.astype(float)
        if (keep := batching.keep) < 1:
            for step, size in enumerate(np.diff(self.edges), 1):
                self.counts[step] = keep * self.counts[step - 1] + size
            check_memory(self.counts[-1], model.setting.spectrum.rank)

    def __len__(self) -> int:
        return len(self.edges)

    def __getitem__(self, step: int) -> Model:
        step = range(len(self))[step]
        if step == len(self) - 1:
            return self._last
        (moments,) = self.moments_at([step])
        model, rows = self.model, int(self.edges[step])
        text = f"This is step {step} of a replay: {rows:,} of {model.n_rows:,} rows, with the design and prior of all."
        return replace(
            model, moments=moments, n_rows=rows, basis=model.moments, fingerprints=(), review=tuple,
            remarks=(Notice(text, "update"),), profile=replace(model.profile, periods={}),
            recent=self._last.setting.remembered,
        )  # fmt: skip

    @cached_property
    def _last(self) -> Model:
        if self.batching.keep == 1:
            return self.model
        return replace(self.model, moments=next(self.moments_at([len(self) - 1])), basis=self.model.moments)

    def label(self, step: int) -> str:
        """What the batch that ends at this step was."""
        if step == 0:
            return "prior"
        return self._labels[step - 1] if self._labels else f"{self.edges[step]:,} row{'s' * bool(self.edges[step] > 1)}"

    def moments_at(self, steps: Sequence[int]) -> Iterator[Moments]:
        moments, done, keep = Moments.empty(len(self.model.moments.means)), 0, self.batching.keep
        for step in steps:
            places = self.order[self.edges[done] : self.edges[step]]
            ages = np.repeat(np.arange(step - done)[::-1], np.diff(self.edges[done : step + 1]))
            fresh = row_moments(self.model.design, self.rows, places, keep**ages if keep < 1 and len(ages) else None)
            moments, done = moments.faded(keep ** (step - done)) + fresh, step
            yield moments

    def posteriors(self, steps: Sequence[int]) -> Iterator[Posterior]:
        """At rising steps, in one pass over the rows."""
        prior, coordinates = self._last.prior_rows, self.model.setting.coordinates
        return (posterior_of(prior.after(each.count), each, coordinates) for each in self.moments_at(steps))

    @cached_property
    def _steps(self) -> Steps:
        model, posterior = self.model, self.model.posterior
        if len(model.names) > limits.REPLAY_WEIGHTS:
            raise InputError(f"A replay follows at most {limits.REPLAY_WEIGHTS} weights. Use fewer terms.")
        whiten = np.eye(len(posterior.mean) + 1)
        whiten[:-1, :-1], whiten[:-1, -1] = posterior.inverse, -posterior.mean

        def read(start: int, stop: int) -> np.ndarray:
            places = self.order[start:stop]
            cases, weights = self.rows.block(places), self.rows.precisions_at(places)
            rows = model.predictor.centred(cases, stop - start).T @ whiten[:-1]
            rows[:, -1] += model.design.response(cases) - posterior.coordinates.offset
            return rows if weights is None else rows * np.sqrt(weights)[:, None]

        combinations = posterior.whiten(model.design.to_raw)[1]
        return run_steps(self._last.prior_rows.rows @ whiten, read, self.edges, combinations, self.batching.keep)

    @cached_property
    def noise_assumed(self) -> np.ndarray:
        """The steps with too few rows to estimate the noise, which borrow the whole table's."""
        return self._last.prior_rows.lacks_noise(self.counts) & (np.arange(len(self)) < len(self) - 1)

    @cached_property
    def _noise(self) -> tuple[np.ndarray, np.ndarray]:
        """Each step's noise scale and degrees of freedom; NaN where the step is improper."""
        prior, squares = self._last.prior_rows, np.maximum(self._steps.squares, self.model.moments.rounding)
        if prior.noise_sd is not None:
            return prior.noise_sd + 0 * squares, np.full(len(self), np.inf)
        dof = 2 * prior.a + self.counts
        noise = np.sqrt((2 * prior.b + squares) / np.where(dof > 0, dof, np.nan))
        return np.where(self.noise_assumed, prior.stand_in_sd or 0, noise), np.where(self.noise_assumed, np.inf, dof)

    @property
    def first_step(self) -> int:
        """The step from which on every one has an answer."""
        return int(np.flatnonzero(np.isnan(self._noise[0])).max(initial=-1)) + 1

    @cached_property
    def weights(self) -> StudentT:
        """Every step's raw weights, shape (step, weight)."""
        noise, dof = self._noise
        centres = self.model.weights.centre + self._steps.shifts
        return StudentT(centres, noise[:, None] * self._steps.lengths, dof[:, None])

    def scores(self, level: float = 0.95) -> pd.DataFrame:
        """A row for each step from 1: how its batch fared against the step before.

        `coverage` is the share inside the predictive interval, `rmse` the error on the model's scale,
        and `log_score` the mean log density of a row. `surprised` marks a batch whose joint misfit is
        both unlikely and large. All are empty until earlier rows, or the user, have given the noise.
        """
        steps, sizes, starts = self._steps, np.diff(self.edges), self.edges[:-1]
        noise, dof = np.where(self.noise_assumed, np.nan, self._noise[0])[:-1], self._noise[1][:-1]
        weights = self.rows.precisions_at(self.order)
        weights = np.ones(1) if weights is None else weights
        scales = np.repeat(noise, sizes) * np.sqrt(1 + steps.leverages)
        misses = (steps.errors / scales) ** 2

        def means(values: np.ndarray) -> np.ndarray:
            return np.add.reduceat(values, starts, dtype=float) / sizes + 0 * noise

        finite = np.where(dof > 0, np.minimum(dof, 1e18), np.nan)
        tails = means(np.log1p(misses / np.repeat(finite, sizes))) * (finite + 1) / 2
        log_score = StudentT(0, 1, finite).log_density(0) - means(np.log(scales / np.sqrt(weights))) - tails
        misfit = (steps.squares[1:] - self.batching.keep * steps.squares[:-1]) / sizes / noise**2
        surprised = misfit > 1.5
        surprised[surprised] = (
            special.fdtrc(sizes[surprised], np.minimum(finite, 1e9)[surprised], misfit[surprised]) < 0.002
        )
        columns = {
            "rows": sizes,
            "coverage": means(misses <= np.repeat(reach(dof, level) ** 2, sizes)),
            "rmse": np.sqrt(means(steps.errors**2 / weights)),
            "log_score": log_score,
            "surprised": surprised,
        }
        return pd.DataFrame(columns, pd.RangeIndex(1, len(self), name="step"))

    @cached_property
    def notices(self) -> tuple[Notice, ...]:
        design, ordered = self.model.design, []
        for name in design.formula.predictors:
            moves = np.diff(self.rows.values[name][self.rows.at(self.order)].astype(float))
            changes = np.count_nonzero(moves)
            in_runs = name in design.levels and changes < len(design.levels[name]) <= len(moves) / 3
            if changes and len(moves) > 5 and (in_runs or (moves >= 0).all() or (moves <= 0).all()):
                ordered.append(name)
        if not ordered:
            return ()
        return (Notice(
            f"The rows arrive sorted by {quote_all(ordered)}, so early steps see only part of its range and can "
            "mislead. Shuffle them to see typical learning.", "rows",
        ),)  # fmt: skip


def _keys(rows: Rows, column: str, period: str | None) -> tuple[np.ndarray, list[str]]:
    """Each usable row's rank among the column's values or periods, with gaps last, and each rank's label."""
    table, name = rows.table, rows.table.find(column)
    if period is not None:
        if table.kind(name) != "date":
            raise InputError(f"{quote(name)} does not hold dates, so it has no {period}s. Choose a date column.")
        codes, periods = pd.factorize(
            pd.DatetimeIndex(stamps_of(table.columns[name])).to_period(PERIODS[period]), sort=True
        )
        labels = [str(each).split("/")[0] for each in periods]
    else:
        codes, unsorted = table.labelled(name)
        labels = in_order(unsorted)
        rank = {label: place for place, label in enumerate(labels)}
        codes = np.array([*(rank[label] for label in unsorted), -1])[codes]
    return np.where(codes < 0, len(labels), codes)[rows.at()], [*labels, "(blank)"]


def _arrange(rows: Rows, batching: Batching) -> tuple[np.ndarray, np.ndarray, list[str]]:
    """The rows in the order of arrival, where each batch starts, and the batches' labels if they have any."""
    random = np.random.default_rng(0)
    if batching.by is not None:
        keys, labels = _keys(rows, batching.by, batching.period)
        present = np.unique(keys)
        if batching.shuffle:
            present = random.permutation(present)
        elif not (batching.sort_by or rows.table.kind(rows.table.find(batching.by)) == "date"):
            present = pd.unique(keys)
        turn = np.zeros(len(labels), int)
        turn[present] = np.arange(len(present))
        edges = np.append(0, np.cumsum(np.bincount(turn[keys])))
        return np.argsort(turn[keys], kind="stable"), edges, [labels[key] for key in present]
    order = random.permutation(len(rows)) if batching.shuffle else np.arange(len(rows))
    if batching.sort_by is not None:
        values = rows.table.columns[rows.table.find(batching.sort_by)]
        keys = values[rows.at()] if isinstance(values, np.ndarray) else _keys(rows, batching.sort_by, None)[0]
        order = np.argsort(keys, kind="stable")
    return order, np.append(np.arange(0, len(rows), batching.size), len(rows)), []


def thinned(first: int, last: int, most: int) -> np.ndarray:
    """At most `most` steps, all of the early ones and ever fewer of the later."""
    if last - first < most:
        return np.arange(first, last + 1)
    counter = np.arange(most)
    return first + counter + np.round((last - first - most + 1) * (counter / (most - 1)) ** 4).astype(int)


def forgetting_gain(forgetful: pd.DataFrame, faithful: pd.DataFrame) -> tuple[float, float, float]:
    """Over the batches that both scored: the gain in mean log score a row, and the two errors."""
    both = (forgetful["log_score"] + faithful["log_score"]).notna()
    if not both.any():
        raise InputError("No batch could be scored both ways. Use smaller batches.")
    rows = faithful["rows"][both]
    gain = np.average((forgetful["log_score"] - faithful["log_score"])[both], weights=rows)
    with_it, without = (np.sqrt(np.average(each["rmse"][both] ** 2, weights=rows)) for each in (forgetful, faithful))
    return float(gain), float(with_it), float(without)
