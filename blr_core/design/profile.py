"""What a model remembers of its columns once the rows are gone. Profiles of chunks add up."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import compress

import numpy as np

from blr_core import limits
from blr_core.design.groups import check_group_count
from blr_core.design.rows import Rows
from blr_core.notices import InputError, quote
from blr_core.rounding import outward

_DISTINCT_KEPT = 4096


@dataclass(frozen=True)
class Range:
    """Of a number or a date. `whole` is only worked out, and only true, for a range of at most 1."""

    low: float
    high: float
    mean: float
    whole: bool = False
    is_date: bool = False

    @property
    def is_binary(self) -> bool:
        return self.whole and self.high - self.low == 1

    @property
    def rounded(self) -> Range:
        """With its ends moved outward to round values, as a model file stores it."""
        low, high = outward(self.low, self.high)
        return replace(self, low=low, high=high)


@dataclass(frozen=True)
class Profile:
    """`periods` spans every date column, used or not.

    Only a design's learning needs `distinct`, which samples values for knots; `groups`, which lists their labels;
    and `spreads`, which holds a mean and a sum of squares about it, under a factor's label.
    """

    rows: int
    ranges: dict[str, Range]
    levels: dict[str, Counter[str]]
    periods: dict[str, tuple[float, float]] = field(default_factory=dict)
    distinct: dict[str, np.ndarray] = field(default_factory=dict, compare=False)
    groups: dict[str, dict[str, None]] = field(default_factory=dict, compare=False)
    spreads: dict[str, tuple[float, float]] = field(default_factory=dict, compare=False)

    def __add__(self, other: Profile) -> Profile:
        if not (self.rows and other.rows):
            return self if self.rows else other
        rows = self.rows + other.rows
        ranges = {}
        for name, a in self.ranges.items():
            b = other.ranges[name]
            mean = a.mean + (b.mean - a.mean) * other.rows / rows
            ranges[name] = Range(min(a.low, b.low), max(a.high, b.high), mean, a.whole and b.whole, a.is_date)
        periods = dict(self.periods)
        for name, (low, high) in other.periods.items():
            first, last = periods.get(name, (low, high))
            periods[name] = min(first, low), max(last, high)
        levels = {name: _bounded(name, counts + other.levels[name]) for name, counts in self.levels.items()}
        distinct = {name: _sample(np.append(values, other.distinct[name])) for name, values in self.distinct.items()}
        groups = {name: labels | other.groups[name] for name, labels in self.groups.items()}
        for name, labels in groups.items():
            check_group_count(name, len(labels))
        spreads = {}
        for name in self.spreads.keys() & other.spreads.keys():
            (mean, squares), (later, more) = self.spreads[name], other.spreads[name]
            share = other.rows / rows
            spreads[name] = mean + (later - mean) * share, squares + more + (later - mean) ** 2 * self.rows * share
        return Profile(rows, ranges, levels, periods, distinct, groups, spreads)

    def typical(self, name: str) -> float | str:
        """A category's commonest level; otherwise the mean, rounded to what the range makes meaningful."""
        if name in self.levels:
            return min(self.levels[name], key=lambda level: (-self.levels[name][level], level))
        span = self.ranges[name].rounded
        if span.is_binary or (span.is_date and span.high - span.low > 3):
            return float(round(span.mean))
        if span.high == span.low or span.is_date:
            return span.mean
        rounded = round(span.mean, 2 - int(np.ceil(np.log10(span.high - span.low))))
        return rounded if span.low < rounded < span.high else span.mean


def profile_of(rows: Rows) -> Profile:
    """Without the means, which a design does not need: `with_means` adds them."""
    if not len(rows):
        return Profile(0, {}, {})
    ranges, levels, distinct, groups = {}, {}, {}, {}
    groupings = {grouping.key: grouping.name for grouping in rows.formula.groupings}
    splined = {factor.column for factor in rows.formula.factors if factor.shape.needs_values}
    for name, column in rows.values.items():
        values = column[rows.at()]
        if name in rows.labels:
            cases = None if rows.frequencies is None else rows.frequencies[rows.at()]
            times = np.bincount(values, cases, len(rows.labels[name]))
            if name in groupings:
                check_group_count(groupings[name], np.count_nonzero(times))
                groups[groupings[name]] = dict.fromkeys(compress(rows.labels[name], times.tolist()))
            else:
                present = np.flatnonzero(times).tolist()
                levels[name] = _bounded(name, Counter({rows.labels[name][code]: int(times[code]) for code in present}))
            continue
        low, high = rows.extremes[name] if rows.kept is None else (float(values.min()), float(values.max()))
        whole = high - low <= 1 and low % 1 == high % 1 == 0 and bool(((values == low) | (values == high)).all())
        ranges[name] = Range(low, high, np.nan, whole, name in rows.dates)
        if name in splined:
            distinct[name] = _sample(values)
    periods = {}
    for name in rows.table.names("date"):
        days = rows.table.columns[name][rows.at()]
        if not np.isnan(days).all():
            periods[name] = float(np.nanmin(days)), float(np.nanmax(days))
    spreads = {}
    for factor in rows.formula.factors:
        if factor.shape.needs_spread and factor.column in ranges:
            values = factor.transformed(rows.values[factor.column][rows.at()])
            spreads[factor.label] = float(values.mean()), float(values.var() * len(values))
    return Profile(len(rows), ranges, levels, periods, distinct, groups, spreads)


def with_means(profile: Profile, rows: Rows, known: Mapping[str, float]) -> Profile:
    """Only the columns whose means are not `known` are read again."""
    ranges = {}
    for name, span in profile.ranges.items():
        # Twice as fast as `mean`, and accurate enough for a typical value.
        mean = known[name] if name in known else np.einsum("i->", rows.values[name][rows.at()], dtype=float) / len(rows)
        ranges[name] = Range(span.low, span.high, min(max(float(mean), span.low), span.high), span.whole, span.is_date)
    return replace(profile, ranges=ranges)


def _bounded(name: str, counts: Counter[str]) -> Counter[str]:
    if len(counts) > limits.LEVELS:
        raise InputError(
            f"{quote(name)} has more than {limits.LEVELS:,} different values, so it looks like an identifier, "
            "not a category. "
            "Leave it out, or if its values repeat, write it as a group term such as `(1 | store)`."
        )
    return counts


def _sample(values: np.ndarray) -> np.ndarray:
    """The distinct values with the smallest hashes: the same ones however the rows are split or ordered."""
    distinct = np.unique(values.astype(float))
    if len(distinct) <= _DISTINCT_KEPT:
        return distinct
    return np.sort(distinct[np.argpartition(scrambled(distinct.view(np.uint64)), _DISTINCT_KEPT)[:_DISTINCT_KEPT]])


def scrambled(bits: np.ndarray) -> np.ndarray:
    """A hash of each 64-bit number. Model files depend on it."""
    for multiplier in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
        shifted = bits >> np.uint64(31)
        shifted ^= bits
        bits = np.multiply(shifted, np.uint64(multiplier), out=shifted)
    return bits
