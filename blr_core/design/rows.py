"""The rows of a table that a formula can use, and why the others cannot be."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from blr_core import limits
from blr_core.data.cells import match_name
from blr_core.data.columns.labels import truth
from blr_core.data.row_notes import RowNotes
from blr_core.data.table import Table
from blr_core.design.derived.expressions import derivation_of, sources_of
from blr_core.design.derived.values import with_derived
from blr_core.design.formula import Formula, Grouping, Precision
from blr_core.design.tally import Tally, events_in
from blr_core.notices import InputError, Notice, quote
from blr_core.threads import shared_out

# Floats much larger than this have no fraction left to look at.
_SURELY_WHOLE = 1e15
_CELLS_FOR_THREADS = 1_000_000


@dataclass(frozen=True)
class Problem:
    """Why the rows of a mask cannot be used."""

    column: str
    reason: str
    rows: np.ndarray


@dataclass(eq=False)
class Rows:
    """Whole columns under the formula's names: numbers, days, or codes into `labels`. Nothing is copied."""

    table: Table
    formula: Formula
    values: dict[str, np.ndarray] = field(default_factory=dict)
    labels: dict[str, list[str]] = field(default_factory=dict)
    dates: set[str] = field(default_factory=set)
    extremes: dict[str, tuple[float, float]] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)
    precisions: np.ndarray | None = None
    trials: np.ndarray | None = None
    frequencies: np.ndarray | None = None

    @cached_property
    def kept(self) -> np.ndarray | None:
        """The positions of the usable rows, or None for all."""
        if not self.problems:
            return None
        return np.flatnonzero(~np.logical_or.reduce([problem.rows for problem in self.problems]))

    def __len__(self) -> int:
        return len(self.table) if self.kept is None else len(self.kept)

    def at(self, places: slice | np.ndarray = slice(None)) -> slice | np.ndarray:
        """Positions in the table, from positions among the usable rows."""
        return places if self.kept is None else self.kept[places]

    def block(self, places: slice | np.ndarray = slice(None)) -> dict[str, np.ndarray]:
        at = self.at(places)
        return {name: values[at] for name, values in self.values.items()}

    def precisions_at(self, places: slice | np.ndarray = slice(None)) -> np.ndarray | None:
        return None if self.precisions is None else self.precisions[self.at(places)]

    @property
    def sizes(self) -> np.ndarray:
        """The trials that each usable row stands for, over all of its cases."""
        parts = [each[self.at()] for each in (self.trials, self.frequencies) if each is not None]
        return np.prod([np.ones(len(self)), *parts], axis=0)

    @property
    def lines(self) -> np.ndarray:
        return self.table.lines[self.at()]

    def reasons(self) -> tuple[np.ndarray, list[str]]:
        """For each row of the table, a code into a list of reasons whose first, for usable rows, is empty."""
        codes = np.zeros(len(self.table), np.int32)
        for code, problem in reversed(list(enumerate(self.problems, 1))):
            codes[problem.rows] = code
        return codes, ["", *(f"{problem.column} {problem.reason}" for problem in self.problems)]

    def unusable(self, outcome: str = "Left out") -> RowNotes:
        """Each unusable row, under the first reason that applies to it."""
        row_notes = RowNotes()
        codes = self.reasons()[0] if self.problems else None
        for code, problem in enumerate(self.problems, 1):
            text = f"{outcome} because {quote(problem.column)} {problem.reason}"
            is_odd = problem.reason not in ("is blank", "is zero")
            remark = Notice(text, "rows", warning=is_odd, column=self._source(problem.column))
            row_notes += RowNotes.of(remark, self.table.lines[codes == code])
        return row_notes

    def _source(self, name: str) -> str:
        """The file's own column that a remark on this one concerns."""
        return match_name(name, self.table.reading.habits.kinds) or self.table.find(sources_of([name])[0])

    def refuse(self, column: str, reason: str, rows: np.ndarray) -> None:
        if rows.any() and not any((each.column, each.reason) == (column, reason) for each in self.problems):
            self.problems.append(Problem(column, reason, rows))

    def add_category(self, name: str) -> None:
        self.values[name], self.labels[name] = self.table.labelled(self.table.find(name))

    def add_grouping(self, grouping: Grouping, is_required: bool) -> None:
        """A row to predict need not say its group, and is then taken to be from a new one."""
        table = self.table
        if not is_required and not all(match_name(name, table.columns) for name in grouping.columns):
            self.values[grouping.key], self.labels[grouping.key] = np.full(len(table), -1, np.int32), []
            return
        codes, labels = table.labelled_together(grouping.columns)
        for name in grouping.columns:
            self._check_words(name)
            if is_required and (codes < 0).any():
                self.refuse(name, "is blank", table.labelled(table.find(name))[0] < 0)
        self.values[grouping.key], self.labels[grouping.key] = codes, labels

    def add_measure(self, name: str) -> None:
        self.values[name] = self._numbers(name)
        if self.table.kind(self.table.find(name)) == "date":
            self.dates.add(name)

    def find_extremes(self, name: str) -> None:
        values, found = self.values[name], self.table.find(name)
        if not len(values):
            self.extremes[name] = 1, 1
        elif values is self.table.columns[found]:
            self.extremes[name] = self.table.extremes(found)
        else:
            self.extremes[name] = float(values.min()), float(values.max())

    def _check_words(self, name: str) -> None:
        if self.table.reading.columns[self.table.find(name)].has_words:
            raise InputError(
                f"{quote(name)} was read as numbers, so its words became gaps. To keep them as levels, "
                "change the column's type to category.",
                "--category",
            )

    def check_category(self, name: str) -> None:
        self._check_words(name)
        self.refuse(name, "is blank", self.values[name] < 0)

    def check_measure(self, name: str, transforms: set[str | None], shift: float) -> None:
        values, (low, high) = self.values[name], self.extremes[name]
        if not -limits.LARGEST_NUMBER < low <= high < limits.LARGEST_NUMBER:
            self.refuse(name, "is blank", np.isnan(values))
            self.refuse(name, "is infinite", np.abs(values, dtype=float) >= limits.LARGEST_NUMBER)
        if "log" in transforms and not low > -shift:
            bound = f"is {-shift:g} or less" if shift else "is zero or negative"
            self.refuse(name, f"{bound}, and so has no log", values <= -shift)
        if "sqrt" in transforms and not low >= 0:
            self.refuse(name, "is negative, and so has no square root", values < 0)

    def add_precision(self, precision: Precision) -> None:
        values = self._numbers(precision.column).astype(float, copy=False)
        with np.errstate(all="ignore"):
            self.precisions = values**precision.power
        usable = (self.precisions > 1 / limits.LARGEST_NUMBER) & (self.precisions < limits.LARGEST_NUMBER)
        self.refuse(precision.column, "is blank", np.isnan(values))
        self.refuse(precision.column, "gives a row weight that is not a positive number", ~usable & ~np.isnan(values))

    def add_tally(self, tally: Tally) -> None:
        """The response becomes 1 or 0, a share of its trials, or a count."""
        name = self.formula.response.column
        if tally.labels:
            values, is_blank = events_in(self.table, self.table.find(name), tally.labels)
            self.refuse(name, "is blank", is_blank)
            self.refuse(name, "is neither of its two values", np.isnan(values) & ~is_blank)
        else:
            values = self.whole_numbers(name)
        if tally.trials:
            self.trials = self.whole_numbers(tally.trials)
            self.refuse(name, "is more than its trials", values > self.trials)
            self.refuse(tally.trials, "is zero", self.trials == 0)
            with np.errstate(all="ignore"):
                values = values / self.trials
        if tally.frequency:
            self.frequencies = self.whole_numbers(tally.frequency)
            self.refuse(tally.frequency, "is zero", self.frequencies == 0)
        self.values[name] = values
        self.find_extremes(name)

    def whole_numbers(self, name: str) -> np.ndarray:
        values = self._numbers(name).astype(float, copy=False)
        is_whole = (values >= 0) & (values < _SURELY_WHOLE) & (values == np.floor(values))
        if not is_whole.all():
            self.refuse(name, "is blank", np.isnan(values))
            self.refuse(name, "is not a whole number from 0 up", ~is_whole & ~np.isnan(values))
        return values

    def _numbers(self, name: str) -> np.ndarray:
        found = self.table.find(name)
        if self.table.kind(found) in ("number", "date"):
            return self.table.columns[found]
        codes, labels = self.table.labelled(found)
        if (meanings := truth(labels)) is None:
            line, cell = self.table.first_word(found) or (0, "")
            raise InputError(
                f"{quote(name)} must hold numbers here, but {self.table.reading.origin.unit} {line} holds "
                f"{quote(cell[:40])}. "
                "Choose another column, correct the file, or change the column's type."
            )
        return np.array([*meanings.values(), np.nan], float)[codes]


def category_columns(formula: Formula, table: Table) -> set[str]:
    """The predictors that count as categories: those that hold words, and those inside `C()`."""

    def holds_labels(name: str) -> bool:
        derived = None if name in table.columns else derivation_of(name)
        return derived.gives_labels if derived else table.kind(table.find(name)) in ("category", "text")

    return {
        factor.column
        for factor in formula.factors
        if factor.shape.is_category or (factor.is_straight and not factor.transform and holds_labels(factor.column))
    }


def gather(
    table: Table,
    formula: Formula,
    precision: Precision | None,
    categories: set[str],
    response: bool = True,
    tally: Tally | None = None,
) -> Rows:
    factors = [formula.response, *formula.factors] if response else formula.factors
    if formula.offset:
        factors = [*factors, formula.offset]
    table = with_derived(table, [*(factor.column for factor in factors), *formula.group_columns])
    rows = Rows(table, formula)
    if response and tally:
        rows.add_tally(tally)
        factors = factors[1:]
    transforms: dict[str, set[str | None]] = {}
    for factor in factors:
        transforms.setdefault(factor.column, set()).add(factor.transform)
    for name in transforms:
        (rows.add_category if name in categories else rows.add_measure)(name)
    measures = [name for name in transforms if name not in categories]
    unknown = sum(name not in table.known_extremes for name in measures)
    shared_out(rows.find_extremes, measures, worth_it=len(table) * unknown >= _CELLS_FOR_THREADS)
    for name, used in transforms.items():
        if name in categories:
            rows.check_category(name)
        else:
            rows.check_measure(name, used, formula.response.shift if name == formula.response.column else 0)
    for grouping in formula.groupings:
        rows.add_grouping(grouping, is_required=response)
    if precision:
        rows.add_precision(precision)
    return rows
