"""A typed table, with what the reader wants the user to know about it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce

import numpy as np
import pandas as pd
import pyarrow as pa

from blr_core.data.cells import Values, flags, join, match_name, picked
from blr_core.data.columns.codes import extremes_of
from blr_core.data.columns.dates import date_text, stamps_of
from blr_core.data.columns.labels import identities, number_label
from blr_core.data.columns.numbers import as_numbers
from blr_core.data.columns.reading import Reading
from blr_core.data.filters import Filter
from blr_core.data.options import Kind
from blr_core.data.row_notes import RowNotes
from blr_core.notices import InputError, Notice, quote, unknown

_RUN = 25
# Left to itself, pandas makes a hash table as long as the column.
_USUAL_LABELS = 4096


@dataclass(frozen=True, eq=False)
class Table:
    """Numbers and dates (days since 1970) are NumPy arrays with NaN for a gap; labels are Arrow arrays.

    `lines` holds each row's line in the file, or its position from 1 in a DataFrame.
    `filters` are those that `where` has applied. `written` holds a number column as it is when used as a
    category, where that differs from its values: 3.10 beside 3.1, or a 99 that as a number is a gap.
    """

    reading: Reading
    columns: dict[str, Values]
    lines: np.ndarray
    row_notes: RowNotes = field(default_factory=RowNotes)
    filters: tuple[Filter, ...] = ()
    written: dict[str, Values] = field(default_factory=dict)
    known_extremes: dict[str, tuple[Values, tuple[float, float]]] = field(default_factory=dict, repr=False)

    def __len__(self) -> int:
        return len(self.lines)

    def __repr__(self) -> str:
        return f"<Table {self.reading.origin.name!r}: {len(self):,} rows, {len(self.columns):,} columns>"

    @cached_property
    def frame(self) -> pd.DataFrame:
        """The table as a pandas DataFrame."""
        return pd.DataFrame({name: self._series(name) for name in self.columns})

    def _series(self, name: str) -> Values:
        values = self.columns[name]
        if isinstance(values, np.ndarray):
            return stamps_of(values) if self.kind(name) == "date" else values
        return values.to_pandas()

    @property
    def notices(self) -> tuple[Notice, ...]:
        return self.reading.notices + self.row_notes.notices(self.reading.origin.unit)

    def left_out(self, more: RowNotes | None = None) -> pd.DataFrame:
        """Every row of the source that is left out, by its line, with the reason. `more` adds those of a fit."""
        return self.row_notes.joined(more or RowNotes()).left_out(self.reading.origin.unit)

    def extremes(self, name: str) -> tuple[float, float]:
        """The least and greatest of a number or date column; NaN if it has a gap."""
        values, known = self.known_extremes.get(name, (None, (np.nan, np.nan)))
        return known if values is self.columns[name] else extremes_of(self.columns[name])

    def first_word(self, name: str) -> tuple[int, str] | None:
        """The line and text of the first cell that is not a number, or else of the first that is filled."""
        codes, labels = self.labelled(name)
        is_word = np.append(np.isnan(as_numbers(labels)), False)[codes]
        rows = np.flatnonzero(is_word if is_word.any() else codes >= 0)
        return (int(self.lines[rows[0]]), labels[codes[rows[0]]]) if len(rows) else None

    def kind(self, name: str) -> Kind:
        return self.reading.columns[name].kind

    def names(self, *kinds: Kind) -> list[str]:
        readings = self.reading.columns
        return [name for name in self.columns if readings[name].kind in kinds]

    def find(self, name: str) -> str:
        """The column that `name` means, once it is certain how that column is read."""
        found = name if name in self.columns else match_name(name, self.columns)
        if found is None:
            raise unknown("column", name, list(self.columns))
        if question := self.reading.columns[found].question:
            raise InputError(question, flag=self.reading.columns[found].flag)
        return found

    def is_blank(self, name: str) -> np.ndarray:
        values = self.columns[name]
        return np.isnan(values) if isinstance(values, np.ndarray) else flags(values.is_null())

    def blank_in(self, name: str) -> Table:
        """The rows that have a gap in one column."""
        return self.take(np.flatnonzero(self.is_blank(self.find(name))))

    def as_written(self, name: str) -> Values:
        return self.written.get(name, self.columns[name])

    def labelled(self, name: str) -> tuple[np.ndarray, list[str]]:
        """Any column as categories: a code for each row (−1 for a gap) and the label of each code."""
        values = self.as_written(name)
        if isinstance(values, np.ndarray):
            codes, distinct = pd.factorize(values, size_hint=_USUAL_LABELS)
            label = date_text if self.kind(name) == "date" else number_label
            return codes, list(map(str if distinct.dtype.kind in "iu" else label, distinct.tolist()))
        encoded = values if pa.types.is_dictionary(values.type) else values.dictionary_encode()
        return encoded.indices.fill_null(-1).to_numpy(), encoded.dictionary.to_pylist()

    def labelled_together(self, names: Sequence[str]) -> tuple[np.ndarray, list[str]]:
        """The same for each combination of several columns, with labels such as `North:12`. A gap in any is a gap."""
        (codes, labels), *others = (self.labelled(self.find(name)) for name in names)
        for inner, own in others:
            is_blank = (codes < 0) | (inner < 0)
            codes, pairs = pd.factorize(np.where(is_blank, np.nan, codes.astype(float) * len(own) + inner))
            labels = [f"{labels[pair // len(own)]}:{own[pair % len(own)]}" for pair in pairs.astype(int).tolist()]
        return codes, labels

    def take(self, rows: np.ndarray) -> Table:
        columns = {name: picked(values, rows) for name, values in self.columns.items()}
        written = {name: picked(values, rows) for name, values in self.written.items()}
        return replace(self, columns=columns, lines=self.lines[rows], written=written, known_extremes={})

    def copy(self) -> Table:
        """One that shares no numbers with this. Arrow arrays cannot be edited, so those stay shared."""
        columns = {name: each.copy() if isinstance(each, np.ndarray) else each for name, each in self.columns.items()}
        known = {
            name: (columns[name], ends)
            for name, (values, ends) in self.known_extremes.items()
            if values is self.columns.get(name)
        }
        written = {name: each.copy() if isinstance(each, np.ndarray) else each for name, each in self.written.items()}
        return replace(self, columns=columns, written=written, known_extremes=known)

    def without(self, rows: np.ndarray, reason: Notice) -> Table:
        """Leave out the rows of a mask, and say so."""
        if not rows.any():
            return self
        row_notes = self.row_notes.joined(RowNotes.of(reason, self.lines[rows]))
        return replace(self.take(np.flatnonzero(~rows)), row_notes=row_notes)

    def without_lines(self, lines: Sequence[int]) -> Table:
        """Leave out rows by their line in the file."""
        return self.without(np.isin(self.lines, lines), Notice("Left out by choice", "rows")) if len(lines) else self

    def where(
        self, column: str, among: Sequence[str] | None = None, low: float = -np.inf, high: float = np.inf
    ) -> Table:
        """Keep the rows whose label is `among` those given, or whose value is from `low` to `high`."""
        name = self.find(column)
        is_measured = self.kind(name) in ("number", "date")
        if among is not None:
            codes, labels = self.labelled(name)
            among = [among] if isinstance(among, str) else [str(label) for label in among]
            keys = identities([*labels, *among], self.reading.habits.keep_case)
            wanted = {keys[label] for label in among or labels}
            kept = np.array([*(keys[label] in wanted for label in labels), False])[codes]
        elif is_measured:
            kept = (self.columns[name] >= low) & (self.columns[name] <= high)
        else:
            kept = self._labels_within(name, low, high)
        rule = Filter(name, None if among is None else tuple(among), float(low), float(high))
        if self.kind(name) == "date" and not (self.columns[name] > high).any():
            rule = replace(rule, high=np.inf)  # An end left at the last date is no wish to stop there.
        narrowed = self.without(~kept, Notice(f"Left out by the filter on {quote(name)}", "rows"))
        return replace(narrowed, filters=(*self.filters, rule))

    def _labels_within(self, name: str, low: float, high: float) -> np.ndarray:
        """A range still applies to numbers that are read as a category."""
        codes, labels = self.labelled(name)
        if (low, high) == (-np.inf, np.inf):
            return codes >= 0
        values = as_numbers(labels, self.reading.habits.decimal or ".")
        if labels and np.isnan(values).all():
            raise InputError(f"{quote(name)} holds labels, so a range cannot filter it. Choose among its labels.")
        return np.append((values >= low) & (values <= high), False)[codes]

    def sample(self, size: int) -> Table:
        """About `size` rows, in short runs so that neighbours stay together.

        Runs are picked by a hash of their place, so samples of chunks combine into the sample of the whole.
        """
        if len(self) <= size:
            return self
        first, last = self.lines[0], self.lines[-1]
        runs = np.arange(first // _RUN, last // _RUN + 2)
        is_unbroken = last - first == len(self) - 1
        edges = np.clip(runs * _RUN - first, 0, len(self)) if is_unbroken else np.searchsorted(self.lines, runs * _RUN)
        starts, stops = edges[:-1], edges[1:]
        present = np.flatnonzero(stops > starts)
        keys = runs[present].astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
        enough = min(size // _RUN + 3 if is_unbroken else size, len(keys)) - 1
        lowest = np.flatnonzero(keys <= np.partition(keys, enough)[enough])
        order = present[lowest[np.argsort(keys[lowest])]]
        picked = np.sort(order[: np.searchsorted(np.cumsum((stops - starts)[order]), size) + 1])
        rows = starts[picked, None] + np.arange(_RUN)
        return self.take(rows[rows < stops[picked, None]])

    def head(self) -> Table:
        """With `fold`, what makes a Table a `Source` of one chunk."""
        return self

    def fold[T](self, work: Callable[[Table], T], merge: Callable[[T, T], T]) -> T:
        return work(self)


def concat(tables: Sequence[Table]) -> Table:
    """Chunks of one source, end to end."""
    first = tables[0]
    if len(tables) == 1:
        return first
    return Table(
        first.reading,
        {name: join([table.columns[name] for table in tables]) for name in first.columns},
        join([table.lines for table in tables]),
        reduce(RowNotes.joined, (table.row_notes for table in tables)),
        first.filters,
        {name: join([table.written[name] for table in tables]) for name in first.written},
    )
