"""A formula with everything that it learned from its first rows: levels, centres, knots and time units."""

import itertools
import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce

import numpy as np

from blr_core import limits
from blr_core.data.columns.labels import identities, in_order
from blr_core.design.derived.expressions import derivation_of, sources_of
from blr_core.design.formula import Factor, Formula, Grouping, Precision, Term
from blr_core.design.groups import GroupLevels
from blr_core.design.profile import Profile
from blr_core.design.shapes import Category, Shape
from blr_core.design.shapes.cycle import PERIOD_DAYS
from blr_core.design.shapes.shape import Anchors
from blr_core.design.tally import Tally
from blr_core.notices import InputError, count, quote

# For each predictor: numbers, days since 1970, or positions among the design's levels.
EncodedCases = Mapping[str, np.ndarray]
_CATEGORY = Category()


@dataclass(frozen=True)
class Clock:
    """A date counts as the number of `unit`s since `origin`, which is in days since 1970."""

    origin: float
    unit: str

    @property
    def days(self) -> float:
        """The length of its unit."""
        return PERIOD_DAYS[self.unit]


@dataclass(frozen=True)
class Design:
    """`levels` lists each category's baseline first. `anchors` holds what each curve learned, under its text.

    Its columns are those of the weights in `names`, and then the penalised bends of any smooth curves.
    """

    formula: Formula
    precision: Precision | None = None
    levels: dict[str, tuple[str, ...]] = field(default_factory=dict)
    clocks: dict[str, Clock] = field(default_factory=dict)
    anchors: dict[str, tuple[float, ...]] = field(default_factory=dict)
    keep_case: bool = False
    groups: dict[str, GroupLevels] = field(default_factory=dict)
    tally: Tally | None = None

    def __post_init__(self) -> None:
        self.within(limits.WEIGHTS)

    def within(self, most_weights: int) -> Design:
        effects = sorted(
            len(self.groups.get(each.name, ())) * (1 + len(each.slopes)) for each in self.formula.groupings
        )
        if sum(effects[:-1]) > (most := min(most_weights, limits.SMALLER_GROUP_EFFECTS)):
            raise InputError(
                f"Besides the largest grouping, the others have {sum(effects[:-1]):,} effects; the limit is {most:,}. "
                "Remove a group term or its slopes."
            )
        if (size := self.formula.intercept + self.n_columns) > most_weights:
            raise InputError(f"The model has {size:,} weights; the limit is {most_weights:,}. Use fewer terms.")
        if not size:
            raise InputError("The model has no weights. Add a predictor, or remove `- 1`.")
        return self

    @cached_property
    def in_full(self) -> list[tuple[bool, ...]]:
        """For each factor of each term, whether a category keeps its baseline's column.

        As in R, it does unless the rest of the term is already in the model.
        """
        if not self.levels:
            return [(False,) * len(term) for term in self.formula.terms]
        spanned: set[frozenset[Factor]] = {frozenset()} if self.formula.intercept else set()
        result = []
        for term in self.formula.terms:
            whole = frozenset(term)
            result.append(tuple(each.column in self.levels and whole - {each} not in spanned for each in term))
            spanned.add(frozenset(each if each.shape.can_interact else each.line for each in term))
            spanned |= {whole} | {whole - {each} for each in term if each.column in self.levels}
        return result

    def shape_of(self, factor: Factor) -> Shape:
        """A column of labels is a category even where the formula does not say so."""
        return _CATEGORY if factor.column in self.levels else factor.shape

    def anchors_of(self, factor: Factor) -> Anchors:
        if factor.column in self.levels:
            return self.levels[factor.column]
        return () if factor.is_straight else self.anchors[factor.text()]

    def unit_of(self, column: str) -> str | None:
        """What a date column counts in."""
        return self.clocks[column].unit if column in self.clocks else None

    def _used[T](self, factor: Factor, parts: list[T], in_full: bool) -> list[T]:
        """Of a factor's columns or their names, all but a category's baseline."""
        return parts[1:] if factor.column in self.levels and not in_full else parts

    def _parts(self, factor: Factor, in_full: bool) -> list[str]:
        """The names of one factor's columns."""
        return self._used(factor, self.shape_of(factor).names(factor.label, self.anchors_of(factor)), in_full)

    @cached_property
    def _term_parts(self) -> list[list[list[str]]]:
        pairs = zip(self.formula.terms, self.in_full, strict=True)
        return [list(map(self._parts, term, in_full, strict=True)) for term, in_full in pairs]

    @cached_property
    def widths(self) -> list[int]:
        return [math.prod(map(len, parts)) for parts in self._term_parts]

    @cached_property
    def spans(self) -> dict[Term, range]:
        """Each term's positions among the weights."""
        edges = list(itertools.accumulate(self.widths, initial=int(self.formula.intercept)))
        return dict(zip(self.formula.terms, itertools.starmap(range, itertools.pairwise(edges)), strict=True))

    @cached_property
    def lone_levels(self) -> tuple[bool, ...]:
        """For each weight, whether it belongs only to categories that interact with no number."""
        columns = [{factor.column for factor in term} for term in self.formula.terms]
        lone = self.levels.keys() - set().union(*(each for each in columns if not each <= self.levels.keys()))
        flags = [each <= lone for each, width in zip(columns, self.widths, strict=True) for _ in range(width)]
        return (False, *flags) if self.formula.intercept else tuple(flags)

    @cached_property
    def keys(self) -> list[tuple[str, ...]]:
        """For each weight, the names of the factors' columns that it is the product of."""
        columns = [key for parts in self._term_parts for key in _crossed(parts)]
        return [(), *columns] if self.formula.intercept else columns

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The weights' names, in R's order."""
        names = tuple(":".join(key) or "Intercept" for key in self.keys)
        if len(set(names)) < len(names):
            twice = next(name for name in names if names.count(name) > 1)
            raise InputError(f"Two terms give a weight named {quote(twice)}. Remove one, or rename the column.")
        return names

    @cached_property
    def to_raw(self) -> np.ndarray:
        """The matrix that turns weights on centred, scaled powers into weights on the raw powers.

        It has a row for each of `names`, and a column for each weight, bends included.
        """
        matrix = np.eye(len(self.keys), self.formula.intercept + self.n_columns)
        if not self.anchors:
            return matrix
        place = {frozenset(key): j for j, key in enumerate(self.keys)}
        for (term, span), parts in zip(self.spans.items(), self._term_parts, strict=True):
            if any(factor.shape.as_raw(self.anchors_of(factor)) is not None for factor in term):
                expansions = [self._expansions(factor, names) for factor, names in zip(term, parts, strict=True)]
                for column, choice in zip(span, _crossed(expansions), strict=True):
                    matrix[column, column] = 0
                    for pieces in itertools.product(*choice):
                        key = frozenset(name for name, _ in pieces if name)
                        matrix[place[key], column] += math.prod(share for _, share in pieces)
        return matrix

    def _expansions(self, factor: Factor, names: list[str]) -> list[list[tuple[str, float]]]:
        """Each of a factor's columns as a sum of raw columns, with "" for the constant."""
        if (shares := factor.shape.as_raw(self.anchors_of(factor))) is None:
            return [[(name, 1.0)] for name in names]
        return [[(name, share) for name, share in zip(["", *names], row, strict=True) if share] for row in shares]

    def measure(self, factor: Factor, values: np.ndarray) -> np.ndarray:
        """A column in its stated unit and through its transform, before any curve."""
        if clock := self.clocks.get(factor.column):
            return (values - clock.origin) / clock.days
        return factor.transformed(values)

    def cycle_length(self, factor: Factor) -> float:
        """After how much of the column, or how many days, a factor repeats."""
        clock = self.clocks.get(factor.column)
        return factor.shape.cycle_length(self.unit_of(factor.column)) * (clock.days if clock else 1)

    def _factor_columns(self, factor: Factor, values: np.ndarray) -> list[np.ndarray]:
        x = values if factor.column in self.levels else self.measure(factor, np.asarray(values, float))
        return self.shape_of(factor).columns(x, self.anchors_of(factor), self.unit_of(factor.column))

    @cached_property
    def _plain(self) -> list[str | None]:
        """For each term, its column if the term is just that column's numbers."""
        special = self.levels.keys() | self.clocks.keys()
        return [
            None if rest or first.transform or not first.is_straight or first.column in special else first.column
            for first, *rest in self.formula.terms
        ]

    @property
    def is_plain(self) -> bool:
        """Whether its columns and its response are just the table's own."""
        return None not in self._plain and not self.smooths and not self.formula.response.transform

    def plain_means(self, means: np.ndarray) -> dict[str, float]:
        """Of the table's columns, as far as the `means` of `[X y]` give them."""
        if self.precision:
            return {}
        response = self.formula.response
        names = [name for name, width in zip(self._plain, self.widths, strict=True) for _ in range(width)]
        names += [None] * sum(self.smooths.values())
        names.append(None if response.transform or self.tally else response.column)
        return {name: mean for name, mean in zip(names, means.tolist(), strict=True) if name is not None}

    def columns(self, cases: EncodedCases) -> list[np.ndarray]:
        """The design's columns without the intercept. Plain numbers are not copied."""
        made: dict[Factor, list[np.ndarray]] = {}
        result = []
        for term, in_full, plain in zip(self.formula.terms, self.in_full, self._plain, strict=True):
            if plain is not None:
                result.append(cases[plain])
                continue
            made |= {each: self._factor_columns(each, cases[each.column]) for each in term if each not in made}
            parts = [self._used(factor, made[factor], full) for factor, full in zip(term, in_full, strict=True)]
            result += [reduce(np.multiply, choice) for choice in _crossed(parts)]
        for factor in self.smooths:
            result += self._bends(factor, cases[factor.column])
        return result

    def _bends(self, factor: Factor, values: np.ndarray) -> list[np.ndarray]:
        return factor.shape.bends(self.measure(factor, np.asarray(values, float)), self.anchors_of(factor))

    @cached_property
    def smooths(self) -> dict[Factor, int]:
        """Each factor that has bends, with their number."""
        curves = (factor for factor in self.formula.factors if factor.text() in self.anchors) if self.anchors else ()
        bends = {factor: factor.shape.n_bends(self.anchors_of(factor)) for factor in curves}
        return {factor: number for factor, number in bends.items() if number > 0}

    @property
    def is_penalised(self) -> bool:
        return bool(self.smooths or self.formula.groupings)

    def slope_places(self, grouping: Grouping) -> list[int]:
        """The weights that a grouping's slopes vary about."""
        places = list[int]()
        for slope in grouping.slopes:
            span = self.spans[self.formula.term_of(slope) or ()]
            levels = self.levels.get(slope.column)
            places += span[len(span) + 1 - len(levels) :] if levels else span[:1]
        return places

    def parts_with(self, column: str, values: np.ndarray) -> Iterator[tuple[int, np.ndarray, frozenset[str]]]:
        """Each weight that a predictor is part of: its place, that part at these values, and the other parts' names."""
        own: dict[str, np.ndarray] = {}
        for factor in self.formula.factors:
            if factor.column == column:
                names = self.shape_of(factor).names(factor.label, self.anchors_of(factor))
                own |= dict(zip(names, self._factor_columns(factor, values), strict=True))
        for place, key in enumerate(self.keys):
            if parts := [own[name] for name in key if name in own]:
                yield place, np.prod(parts, axis=0), frozenset(key).difference(own)
        start = len(self.keys)
        for factor, number in self.smooths.items():
            if factor.column == column:
                for place, bend in enumerate(self._bends(factor, values), start):
                    yield place, bend, frozenset()
            start += number

    def all_columns(self, cases: EncodedCases) -> list[np.ndarray]:
        """With the intercept's, if there is one. A column of length 1 stands for every case."""
        return [np.ones(1), *self.columns(cases)] if self.formula.intercept else self.columns(cases)

    def matrix(self, cases: EncodedCases, rows: int | None = None) -> np.ndarray:
        """The design matrix, a row a case."""
        columns = self.all_columns(cases)
        matrix = np.empty((len(columns), case_count(cases) if rows is None else rows))
        for target, column in zip(matrix, columns, strict=True):
            target[:] = column
        return matrix.T

    def inputs(self, weighted: bool = True) -> list[str]:
        """The table's columns that a prediction reads."""
        weights = [self.precision.column] if self.precision and weighted else []
        return sources_of([*self.formula.columns[1:], *weights])

    @property
    def variables(self) -> list[str]:
        """The columns that learning reads."""
        return [*self.formula.response_sources, *self.inputs(), *(self.tally.columns if self.tally else ())]

    @property
    def labelled(self) -> tuple[str, ...]:
        """The columns that it takes as labels."""
        numbers = set(self.formula.predictors) - self.levels.keys()
        names = dict.fromkeys([*self.levels, *(name for name in self.formula.group_columns if name not in numbers)])
        return tuple(name for name in names if not derivation_of(name))

    def offset(self, cases: EncodedCases) -> np.ndarray | float:
        """The part of the linear predictor that has no weight. Cases that do not state it have an offset of zero."""
        factor = self.formula.offset
        return self.measure(factor, cases[factor.column]) if factor and factor.column in cases else 0.0

    def response(self, cases: EncodedCases) -> np.ndarray:
        return self.measure(self.formula.response, cases[self.formula.response.column])

    def level_codes(self, name: str, labels: Iterable[str]) -> list[int]:
        """Each label's position among a category's levels, however it is spelt; −1 if it is new."""
        labels, known = list(labels), self.levels[name]
        keys = identities([*known, *labels], self.keep_case)
        by_key = {keys[level]: code for code, level in enumerate(known)}
        exact = {level: code for code, level in enumerate(known)}
        return [exact.get(label, by_key.get(keys[label], -1)) for label in labels]

    def places_in(self, wider: Design) -> list[int]:
        """Where each of this design's `columns` is among those of a design that has them all."""
        place = {key: j for j, key in enumerate(wider._column_keys)}
        return [place[key] for key in self._column_keys]

    @property
    def _column_keys(self) -> list[object]:
        bends = [(factor, bend) for factor, number in self.smooths.items() for bend in range(number)]
        return [*self.names[int(self.formula.intercept) :], *bends]

    @cached_property
    def n_columns(self) -> int:
        """The number of `columns`."""
        return sum(self.widths) + sum(self.smooths.values())

    def extended(self, seen: Profile) -> Design:
        """With any new levels, a category's in their sorted places. Baselines, centres and knots stay."""
        levels = dict(self.levels)
        for name, labels in seen.levels.items():
            if new := [label for label, code in zip(labels, self.level_codes(name, labels), strict=True) if code < 0]:
                levels[name] = (levels[name][0], *in_order([*levels[name][1:], *new]))
                if len(levels[name]) > limits.LEVELS:
                    raise InputError(f"{quote(name)} would have over {count(limits.LEVELS, 'level')}. Group them.")
        groups = {name: own.extended(name, seen.groups.get(name, ())) for name, own in self.groups.items()}
        if levels == self.levels and all(groups[name] is own for name, own in self.groups.items()):
            return self
        return replace(self, levels=levels, groups=groups)


def case_count(cases: EncodedCases) -> int:
    return max(map(len, cases.values()), default=1)


def _crossed(parts: list[list]) -> list[tuple]:
    """Every choice of one item from each list, the first varying fastest."""
    return [choice[::-1] for choice in itertools.product(*parts[::-1])]
