"""Reducing a source, chunk by chunk, to moments and a profile: the step that fitting and updating share."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from blr_core.data.columns.reading import remarks_on
from blr_core.data.row_notes import RowNotes
from blr_core.data.source import Source
from blr_core.data.table import Table, concat
from blr_core.design.design import Design
from blr_core.design.formula import Formula
from blr_core.design.learning import coded
from blr_core.design.profile import Profile, profile_of, with_means
from blr_core.design.rows import Rows
from blr_core.inference.moments import Moments, moments_of
from blr_core.notices import InputError, Notice

SAMPLE_ROWS = 5_000
_FEWEST_TO_RECOGNISE = 10


@dataclass(frozen=True, eq=False)
class Absorbed:
    """`sample` holds a bounded number of the rows, for checks."""

    design: Design
    moments: Moments
    profile: Profile
    notices: tuple[Notice, ...]
    sample: Table
    fingerprint: str | None


@dataclass(frozen=True, eq=False)
class _Tally:
    formula: Formula
    profile: Profile
    row_notes: RowNotes
    sample: Table
    moments: Moments | None = None

    def __add__(self, other: "_Tally") -> "_Tally":
        moments = self.moments and other.moments and self.moments + other.moments
        sample = concat([self.sample, other.sample]).sample(SAMPLE_ROWS)
        return _Tally(self.formula, self.profile + other.profile, self.row_notes + other.row_notes, sample, moments)

    def completed(self, rows: Rows, design: Design | None) -> "_Tally":
        """With the columns' means, and with the moments under a design."""
        moments = row_moments(design, coded(design, rows)) if design else None
        known = design.plain_means(moments.means) if design and moments else {}
        return replace(self, profile=with_means(self.profile, rows, known), moments=moments)


def row_moments(
    design: Design, rows: Rows, places: np.ndarray | None = None, shares: np.ndarray | None = None
) -> Moments:
    """Of rows already coded for the design: all the usable ones, or those at `places`.

    `shares` lets each of those count for part of a row, as forgetting does.
    """

    def read(start: int, stop: int) -> tuple[list[np.ndarray], np.ndarray | None]:
        place = slice(start, stop) if places is None else places[start:stop]
        cases = rows.block(place)
        weights = rows.precisions_at(place)
        if shares is not None:
            weights = np.maximum(shares[start:stop], 1e-150) * (1 if weights is None else weights)
        return [*design.columns(cases), design.response(cases)], weights

    size = len(design.names) - design.formula.intercept + 1
    moments = moments_of(len(rows) if places is None else len(places), size, read)
    if shares is None:
        return moments
    weights = rows.precisions_at(slice(None) if places is None else places)
    return replace(moments, count=shares.sum(), log_weights=0.0 if weights is None else shares @ np.log(weights))


def absorb(
    source: Source, select: Callable[[Table], tuple[Formula, Rows]], learn: Callable[[Formula, Profile], Design]
) -> Absorbed:
    """`select` picks a chunk's usable rows, and `learn` makes the design from the profile of them all.

    Chunks are reduced under the design that the first one suggests. If the whole source asks for
    another (a later level, wider knots), a second pass uses that.
    """

    def tally(table: Table) -> tuple[_Tally, Rows]:
        formula, rows = select(table)
        return _Tally(
            formula, profile_of(rows, formula), table.row_notes + rows.left_out, _for_checks(table, rows)
        ), rows

    def under_guess(table: Table) -> _Tally:
        part, rows = tally(table)
        suits = guess and guess.formula == part.formula and guess.extended(part.profile.levels) is guess
        return part.completed(rows, guess if suits else None)

    guess: Design | None = None
    most = source.reading.origin.most_weights
    if isinstance(source, Table):
        total, rows = tally(source)
    else:
        with suppress(InputError):
            first = tally(source.head())[0]
            guess = learn(first.formula, first.profile).within(most) if first.profile.rows else None
        total = source.fold(under_guess, _Tally.__add__)
    if not total.profile.rows:
        left_out = total.row_notes.notices(source.reading.origin.unit)
        reasons = " ".join(notice.text for notice in left_out if notice.topic == "rows")
        raise InputError(f"No row can be used. {reasons} Correct the data, or leave that column out.")
    design = learn(total.formula, total.profile).within(most)
    if isinstance(source, Table):
        total = total.completed(rows, design)
    if total.moments and (isinstance(source, Table) or design == guess):
        moments = total.moments
    else:
        moments = source.fold(lambda table: row_moments(design, coded(design, select(table)[1])), Moments.__add__)
    is_recognisable = source.reading.origin.is_file or total.profile.rows >= _FEWEST_TO_RECOGNISE
    return Absorbed(
        design,
        moments,
        replace(total.profile, distinct={}),
        remarks_on(source.reading, total.row_notes, design.variables),
        total.sample,
        _fingerprint(design, moments) if is_recognisable else None,
    )


def _for_checks(table: Table, rows: Rows) -> Table:
    """A sample of the rows, without the columns that no check reads."""
    used = {*table.names("date", "number"), *map(table.find, rows.values)}
    columns = {name: values for name, values in table.columns.items() if name in used}
    sample = Table(table.reading, columns, table.lines).sample(SAMPLE_ROWS)
    # A copy, since the columns may be views of a DataFrame that its owner goes on to edit.
    return sample if len(sample) < len(table) else sample.take(np.arange(len(sample)))


def _fingerprint(design: Design, moments: Moments) -> str:
    """A digest of the rounded moments, so the same rows are known again in any order or file format."""
    sizes = np.hypot(moments.means, moments.spreads)
    present = np.flatnonzero(sizes)
    units = 2.0 ** np.round(np.log2(sizes[present]) + 0.123)
    with_response = moments.factor[:, -1] @ moments.factor[:, present] / moments.weight / (sizes[-1] or 1)
    figures = np.round(np.array([moments.means[present] / units, with_response / units, np.log2(units)]), 9) + 0.0
    names = [*design.names[design.formula.intercept :], ""]
    content = repr((int(moments.count), [names[j] for j in present])).encode() + figures.tobytes()
    return hashlib.sha256(content).hexdigest()[:16]
