"""Adding rows to a model's state."""

import hashlib
from collections import Counter
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from blr_core.data.cells import match_name
from blr_core.data.columns.dates import date_text
from blr_core.data.columns.numbers import as_numbers
from blr_core.data.filters import Filter
from blr_core.data.options import ReadOptions
from blr_core.data.source import Data, Source, open_source
from blr_core.data.table import Table
from blr_core.design.design import Design
from blr_core.design.learning import check_types, coded
from blr_core.design.profile import Profile
from blr_core.design.rows import Rows, gather
from blr_core.families import Family
from blr_core.inference.moments import Moments
from blr_core.model.learning.absorbing import Absorbed, Plan, absorb
from blr_core.model.learning.ledger import Overlap
from blr_core.model.state import State
from blr_core.notices import InputError, Notice, count, quote, quote_all

_REMARKS_KEPT = 40
_CHECKS_KEPT = 10
_FROM_FIRST = " That was in the first fit, before rows were added."
_FEWEST_IN_A_FRAME = 10


def filtered(table: Table, filters: tuple[Filter, ...]) -> Table:
    """A table that has a filter of its own on a column keeps that one."""
    own = {each.column for each in table.filters}
    for each in filters:
        if (name := match_name(each.column, table.columns)) is None:
            raise InputError(
                f"The model keeps rows by {quote(each.column)}, which this table lacks. Add that column, or drop "
                "the model's filters (`without_filters()` in Python).",
                "--drop-filters",
            )
        if name not in own:
            table = table.where(name, each.among, each.low, each.high)
    return table


class _LaterRows(Plan):
    def __init__(self, state: State) -> None:
        self._state, self.family, self.ledger = state, state.family, state.ledger

    def rows(self, table: Table) -> Rows:
        old = self._state.design
        rows = gather(
            filtered(table, self._state.filters), old.formula, old.precision, set(old.levels), tally=old.tally
        )
        check_types(old, rows)
        return self.family.screened(rows)

    def reduce(self, family: Family, design: Design, rows: Rows) -> Moments:
        return family.added(design, rows)

    def design(self, rows: Rows, profile: Profile) -> Design:
        old = self._state.design
        design = old.extended(profile)
        for grouping in design.formula.groupings:
            if len(design.slope_places(grouping)) > len(old.slope_places(grouping)):
                raise InputError(
                    f"These rows bring a new level of a category whose effect differs by {quote(grouping.name)}. "
                    "Fit all the rows afresh."
                )
        return design


@dataclass(frozen=True, eq=False)
class Addition:
    """Rows on their way into a model."""

    source: Source
    absorbed: Absorbed
    overlap: Overlap | None

    @property
    def name(self) -> str:
        origin = self.source.reading.origin
        return quote(origin.name) if origin.is_file else "this table"

    @property
    def new_rows(self) -> int | None:
        """How many have not been learned before, or None if that cannot be told."""
        if self.overlap is None:
            return self.absorbed.profile.rows
        return None if self.overlap.learned is None else int((~self.overlap.learned).sum())

    @property
    def overlap_sentence(self) -> str:
        if self.new_rows is None:
            return (
                f"The model has already learned a good part of the rows of {self.name}, and cannot tell which. Adding "
                "them would count those twice. Give it only the new rows, or fit all the rows afresh."
            )
        if not self.new_rows:
            return f"The model has already learned the rows of {self.name}. Adding them again would count them twice."
        learned = self.absorbed.profile.rows - self.new_rows
        return f"The model has already learned {learned:,} of the rows of {self.name}. They must not count twice."

    @property
    def repetition(self) -> InputError:
        """Why rows that overlap are refused, for those who can pass an argument or a flag."""
        if self.new_rows:
            remedy = f"Add just the {count(self.new_rows, 'new row')} (`new_only=True` in Python)."
            return InputError(f"{self.overlap_sentence} {remedy}", "--new-only")
        remedy = "If they are new measurements that happen to be equal, insist (`force=True` in Python)."
        return InputError(f"{self.overlap_sentence} {remedy}", "--force")

    def new_part(self) -> Table:
        """The table without the rows that the model has learned or filters out."""
        if (rows := self.absorbed.rows) is None or self.new_rows is None:
            raise self.repetition
        table = rows.table
        if self.overlap is None:
            return table
        learned = np.zeros(len(table), bool)
        learned[rows.at()] = self.overlap.learned
        return table.without(learned, Notice("Passed over, since the model has already learned them", "update"))


def addition_to(state: State, source: Data, options: ReadOptions | None) -> Addition:
    needed = [
        *state.design.variables,
        *state.family.columns,
        *state.ledger.keys,
        *(each.column for each in state.filters),
    ]
    opened = open_source(source, options, state.habits, None if options or state.profile.periods else needed)
    absorbed = absorb(opened, _LaterRows(state))
    _check_categories(state.design, absorbed.profile)
    if not opened.reading.origin.is_file and absorbed.profile.rows < _FEWEST_IN_A_FRAME:
        return Addition(opened, absorbed, None)
    overlap = state.ledger.overlap(absorbed.hashes, absorbed.rows)
    if state.ledger.fingerprints and _fingerprint(absorbed) in state.ledger.fingerprints:
        overlap = Overlap(np.ones(absorbed.profile.rows, bool))
    return Addition(opened, absorbed, overlap)


def with_addition[S: State](state: S, addition: Addition, forget: float, findings: tuple[Notice, ...]) -> S:
    """`findings` say how the rows fared against the forecast."""
    batch, reading = addition.absorbed, addition.source.reading
    old, design, memory, prior = state.design, batch.design, state.memory, state.prior
    if design.names != old.names:
        memory = memory.mapped(lambda moments: moments.widened(old.places_in(design), design.n_columns))
        prior = prior.bound_to(design.names)
    fresh = (*batch.notices, *_batch_notices(state, design, batch.profile), *findings)
    if reading.origin.is_file:
        fresh = tuple(notice.about_file(reading.origin.name) for notice in fresh)
    earlier = tuple(_dated(notice, design) for notice in state.remarks if notice.topic != "update")
    remarks = tuple(dict.fromkeys(earlier + fresh))
    checks = tuple(notice for notice in remarks[:-_REMARKS_KEPT] if notice.topic == "check")
    rows = None if batch.rows is None else coded(design, batch.rows)
    return replace(
        state,
        design=design,
        family=batch.family,
        memory=memory.then(batch.moments, forget, partial(batch.family.continued, design, rows)),
        prior=prior,
        profile=state.profile + _respelt(design, batch.profile),
        habits=state.habits.after(reading.habits),
        ledger=batch.ledger,
        remarks=checks[:_CHECKS_KEPT] + remarks[-_REMARKS_KEPT:],
    )


def _dated(notice: Notice, design: Design) -> Notice:
    """What the choice of noise saw and did is not worked out again."""
    if notice.topic != "family" or design.tally:
        return notice
    return notice._replace(text=notice.text.removesuffix(_FROM_FIRST) + _FROM_FIRST)


def _fingerprint(batch: Absorbed) -> str:
    """How a model file of format 1 knows a batch: by a digest of its rounded moments."""
    design, moments = batch.design, batch.moments
    sizes = np.hypot(moments.means, moments.spreads)
    present = np.flatnonzero(sizes)
    units = 2.0 ** np.round(np.log2(sizes[present]) + 0.123)
    with_response = moments.factor[:, -1] @ moments.factor[:, present] / moments.weight / (sizes[-1] or 1)
    figures = np.round(np.array([moments.means[present] / units, with_response / units, np.log2(units)]), 9) + 0.0
    names = [*design.names[int(design.formula.intercept) :], ""]
    content = repr((int(moments.count), [names[j] for j in present])).encode() + figures.tobytes()
    return hashlib.sha256(content).hexdigest()[:16]


def check_memory(rows: float, rank: int) -> None:
    if rows - rank <= 2:
        raise InputError(
            f"Forgetting this fast leaves the worth of {rows:.1f} rows, too few for {rank} weights and the noise. "
            "Use a longer half-life."
        )


def _respelt(design: Design, profile: Profile) -> Profile:
    levels: dict[str, Counter[str]] = {name: Counter() for name in profile.levels}
    for name, counts in profile.levels.items():
        for code, times in zip(design.level_codes(name, counts), counts.values(), strict=True):
            levels[name][design.levels[name][code]] += times
    return replace(profile, levels=levels)


def _check_categories(design: Design, profile: Profile) -> None:
    for name, counts in profile.levels.items():
        if max(design.level_codes(name, counts)) < 0:
            known, new = (np.isnan(as_numbers(list(labels))) for labels in (design.levels[name], counts))
            if (known.all() and not new.any()) or (new.all() and not known.any()):
                raise InputError(
                    f"{quote(name)} holds {quote_all(design.levels[name], 3)} in the model, but "
                    f"{quote_all(counts, 3)} here. Code that column as before."
                )


def _batch_notices(state: State, design: Design, batch: Profile) -> list[Notice]:
    notices = []
    for name, levels in design.levels.items():
        if new := [level for level in levels if level not in state.design.levels[name]]:
            text = f"New in {quote(name)}: {quote_all(new)}, with a weight of its own. {state.prior.on_new_weights}"
            notices.append(Notice(text.strip(), "update"))
    for name, known in design.groups.items():
        if new := list(known.labels[len(state.design.groups[name]) :]):
            notices.append(
                Notice(
                    f"New in {quote(name)}: {quote_all(new)}.", "update", without_cells=f"{quote(name)} has new groups."
                )
            )
    for name, (low, high) in batch.periods.items():
        first, last = state.profile.periods.get(name, (np.inf, -np.inf))
        if low <= last and high >= first:
            overlap, advice = f"The dates in {quote(name)} overlap the model's", "Check that no row is counted twice."
            text = f"{overlap}, from {date_text(max(low, first))} to {date_text(min(high, last))}. {advice}"
            notices.append(Notice(text, "update", warning=True, without_cells=f"{overlap}. {advice}"))
    for factor in design.formula.factors:
        if factor.column in batch.ranges:
            span, (first, last) = batch.ranges[factor.column], factor.shape.reach(design.anchors_of(factor))
            low, high = design.measure(factor, np.array([span.low, span.high]))
            if low < first or high > last:
                text = (
                    f"Some rows lie beyond the knots of {quote(factor.text())}, which the first fit fixed. "
                    "The curve cannot bend out there; fit all the rows afresh to move the knots."
                )
                notices.append(Notice(text, "design", warning=True))
    return notices
