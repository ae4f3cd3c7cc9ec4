"""Cutting a table's rows into batches."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from blr_core.data.columns.dates import stamps_of
from blr_core.data.columns.labels import in_order
from blr_core.data.table import Table
from blr_core.design.rows import Rows
from blr_core.families import Normal
from blr_core.inference.moments import Moments
from blr_core.model.model import Model
from blr_core.notices import InputError, count, quote, quote_all
from blr_core.priors.prior import positive

PERIODS = {"day": "D", "week": "W", "month": "M", "quarter": "Q", "year": "Y"}


@dataclass(frozen=True)
class Batching:
    """`size` rows a batch, or one batch for each value of `by`, or for each `period` of it if it holds dates.

    Rows come in file order (a series' in order of time), sorted by a column, or shuffled. `half_life` is in batches.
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


class Batches:
    """A model's rows in their `order` of arrival. Batch `k`, counting from 1, ends at `edges[k]`."""

    def __init__(self, model: Model, table: Table, batching: Batching) -> None:
        self._design, self._family, self.keep = model.design, model.family, batching.keep
        self.rows = model.rows_of(table)
        if not (batching.by or batching.sort_by or batching.shuffle):
            batching = replace(batching, sort_by=model.family.time_column)
        self.order, self.edges, self._labels = _arrange(self.rows, batching)

    @cached_property
    def counts(self) -> np.ndarray:
        """The worth of the rows that are remembered at each step."""
        counts = self.edges.astype(float)
        if self.keep < 1:
            for step, size in enumerate(np.diff(self.edges), 1):
                counts[step] = self.keep * counts[step - 1] + size
        return counts

    def label(self, step: int) -> str:
        """What the batch that ends at this step was."""
        if step == 0:
            return "prior"
        return self._labels[step - 1] if self._labels else count(int(self.edges[step]), "row")

    def learned_at(self, steps: Sequence[int]) -> Iterator[Moments]:
        """At rising steps, in one pass over the rows if the family allows."""
        if not self._family.is_additive:
            yield from map(self._afresh, steps)
            return
        learned, done = Moments.empty(self._design.n_columns + 1), 0
        for step in steps:
            fresh = self._family.reduce(self._design, self.rows, *self._between(done, step))
            learned, done = learned.faded(self.keep ** (step - done)) + fresh, step
            yield learned

    def _between(self, done: int, step: int) -> tuple[np.ndarray, np.ndarray | None]:
        """The rows of the batches after one step and up to another, and what each then counts for."""
        ages = np.repeat(np.arange(step - done)[::-1], np.diff(self.edges[done : step + 1]))
        return self.order[self.edges[done] : self.edges[step]], self.keep**ages if self.keep < 1 and len(ages) else None

    def _afresh(self, step: int) -> Moments:
        """A step with too few rows for the family has only their plain moments, and so no answer."""
        try:
            return self._family.reduce(self._design, self.rows, *self._between(0, step))
        except InputError:
            return Normal().reduce(self._design, self.rows, *self._between(0, step))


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
