"""Reducing a source to moments and a profile: the step that fitting and updating share."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from blr_core import limits
from blr_core.data.columns.reading import remarks_on
from blr_core.data.row_notes import RowNotes
from blr_core.data.source import Source
from blr_core.data.table import Table, concat
from blr_core.design.design import Design
from blr_core.design.learning import coded
from blr_core.design.profile import Profile, profile_of, with_means
from blr_core.design.rows import Rows
from blr_core.families import Family
from blr_core.inference.moments import Moments
from blr_core.model.learning.ledger import Hashes, Ledger
from blr_core.notices import InputError, Notice
from blr_core.threads import at_once

SAMPLE_ROWS = 5_000
_ROWS_FOR_THREADS = 50_000


class Plan(ABC):
    """What a first fit and an update do differently."""

    family: Family
    ledger: Ledger

    @abstractmethod
    def rows(self, table: Table) -> Rows:
        """The rows of a chunk that are to be learned."""

    @abstractmethod
    def design(self, rows: Rows, profile: Profile) -> Design:
        """For a source with this profile, of which these are some rows."""

    @abstractmethod
    def reduce(self, family: Family, design: Design, rows: Rows) -> Moments: ...


@dataclass(frozen=True, eq=False)
class Absorbed:
    """`sample` holds a bounded number of the rows, for checks. `rows` is None unless they are all in memory.

    `ledger` is the plan's, with these rows entered in it.
    """

    design: Design
    family: Family
    moments: Moments
    profile: Profile
    notices: tuple[Notice, ...]
    sample: Table
    hashes: Hashes
    ledger: Ledger
    rows: Rows | None = None


@dataclass(frozen=True, eq=False)
class _Tally:
    """Of some chunks. It has `moments` only if they all had, under one design."""

    profile: Profile
    row_notes: RowNotes
    sample: Table
    hashes: Hashes
    moments: Moments | None = None

    @staticmethod
    def of(rows: Rows, ledger: Ledger) -> _Tally:
        return _Tally(profile_of(rows), _row_notes(rows), _sample(rows), ledger.hashes(rows))

    def merged(self, other: _Tally, family: Family) -> _Tally:
        return _Tally(
            self.profile + other.profile,
            self.row_notes + other.row_notes,
            concat([self.sample, other.sample]).sample(SAMPLE_ROWS),
            self.hashes + other.hashes,
            family.merged_chunks(self.moments, other.moments) if self.moments and other.moments else None,
        )


def absorb(source: Source, plan: Plan) -> Absorbed:
    if isinstance(source, Table) or not plan.family.is_additive:
        return _whole(held_whole(source), plan)
    return _in_chunks(source, plan)


def held_whole(source: Source) -> Table:
    """For a family that weighs each row in the light of the others."""

    def joined(first: list[Table], second: list[Table]) -> list[Table]:
        if sum(len(each) * len(each.columns) for each in first + second) > limits.CELLS_HELD:
            raise InputError(
                "Allowing for drift, uneven scatter or outliers needs the rows in memory, and these are over "
                f"{limits.CELLS_HELD:,} cells. Fit a first part and add the rest in order, or choose the normal "
                "family, whose intervals may be too narrow here.",
                "--family",
            )
        return first + second

    return concat(source.fold(lambda table: [table], joined))


def _whole(table: Table, plan: Plan) -> Absorbed:
    rows = plan.rows(table)
    profile, row_notes = profile_of(rows), _row_notes(rows)
    design = _design(table, plan, rows, profile, row_notes)
    own = coded(design, rows)
    family = plan.family.settled(design, own)

    def records() -> tuple[Table, Hashes, Ledger]:
        hashes = plan.ledger.keyed(rows).hashes(rows)
        return _sample(rows), hashes, plan.ledger.with_batch(hashes)

    reduced = partial(plan.reduce, family, design, own)
    moments, (sample, hashes, ledger) = at_once(reduced, records, worth_it=len(rows) >= _ROWS_FOR_THREADS)
    total = _Tally(with_means(profile, rows, design.plain_means(moments.means)), row_notes, sample, hashes)
    return replace(_absorbed(table, design, family, total, moments, ledger), rows=rows)


def _in_chunks(source: Source, plan: Plan) -> Absorbed:
    """Chunks are reduced under the design that the first one suggests.

    If the whole source asks for another (a later level, wider knots), a second pass uses that.
    """
    guess, ledger = None, plan.ledger
    with suppress(InputError):
        head = plan.rows(source.head())
        ledger = ledger.keyed(head)
        guess = _design(source, plan, head, profile_of(head), _row_notes(head))

    def under_guess(table: Table) -> _Tally:
        rows = plan.rows(table)
        part, moments, means = _Tally.of(rows, ledger), None, {}
        if guess and guess.formula == rows.formula and guess.extended(part.profile) is guess:
            moments = plan.reduce(plan.family, guess, coded(guess, rows))
            means = guess.plain_means(moments.means)
        return replace(part, profile=with_means(part.profile, rows, means), moments=moments)

    family = plan.family
    total = source.fold(under_guess, partial(_Tally.merged, family=family))
    design = _design(source, plan, plan.rows(total.sample), total.profile, total.row_notes)

    def read[T](work: Callable[[Rows], T], merge: Callable[[T, T], T]) -> T:
        return source.fold(lambda table: work(coded(design, plan.rows(table))), merge)

    moments = total.moments if design == guess else None
    moments = moments or read(partial(plan.reduce, family, design), family.merged_chunks)
    moments = family.completed(design, moments, read)
    return _absorbed(source, design, family, total, moments, plan.ledger.with_batch(total.hashes))


def _row_notes(rows: Rows) -> RowNotes:
    return rows.table.row_notes + rows.unusable()


def _design(source: Source, plan: Plan, rows: Rows, profile: Profile, row_notes: RowNotes) -> Design:
    origin = source.reading.origin
    if not profile.rows:
        reasons = " ".join(notice.text for notice in row_notes.notices(origin.unit) if notice.topic == "rows")
        raise InputError(f"No row can be used. {reasons} Correct the data, or leave that column or filter out.")
    return plan.design(rows, profile).within(origin.most_weights)


def _absorbed(
    source: Source, design: Design, family: Family, total: _Tally, moments: Moments, ledger: Ledger
) -> Absorbed:
    notices = remarks_on(source.reading, total.row_notes, [*design.variables, *family.columns])
    profile = replace(total.profile, distinct={}, groups={})
    return Absorbed(design, family, moments, profile, notices, total.sample, total.hashes, ledger)


def _sample(rows: Rows) -> Table:
    table = rows.table
    sample = replace(table, row_notes=RowNotes()).sample(SAMPLE_ROWS)
    # A copy, since the columns may be views of a DataFrame that its owner goes on to edit.
    return sample if len(sample) < len(table) else sample.copy()
