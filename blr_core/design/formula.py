"""A formula as a value: a response, and terms that are products of factors."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from blr_core.design.derived.expressions import derivation_of, sources_of
from blr_core.design.shapes import Shape, Straight
from blr_core.design.tokens import quoted_name
from blr_core.notices import InputError, quote

TRANSFORMS = ("log", "sqrt")


def name_text(name: str) -> str:
    """A column's name, or a derived one's, as a formula spells it."""
    return name if derivation_of(name) else quoted_name(name)


@dataclass(frozen=True)
class Factor:
    """A column, perhaps through `log` or `sqrt`, and then in a `shape`. A response's log may take a `shift`."""

    column: str
    transform: str | None = None
    shape: Shape = field(default_factory=Straight)
    shift: float = 0.0

    @property
    def line(self) -> Factor:
        """The same transformed column as a straight line."""
        return Factor(self.column, self.transform)

    @property
    def is_straight(self) -> bool:
        return isinstance(self.shape, Straight)

    @property
    def label(self) -> str:
        """The transformed column, as it appears in a weight's name."""
        return self._transformed(self.column)

    @property
    def shifted_name(self) -> str:
        """What a change in percent is a change in."""
        return self.column + self._shift_text

    @property
    def _shift_text(self) -> str:
        return f" {'-' if self.shift < 0 else '+'} {repr(abs(self.shift)).removesuffix('.0')}" if self.shift else ""

    def _transformed(self, name: str) -> str:
        if self.transform is None:
            return name
        return f"{self.transform}({derivation_of(self.column) or name}{self._shift_text})"

    def transformed(self, values: np.ndarray) -> np.ndarray:
        if self.transform is None:
            return values
        return (np.log if self.transform == "log" else np.sqrt)(
            values + self.shift if self.shift else values, dtype=float
        )

    def text(self, plain: bool = False) -> str:
        inner = self._transformed(self.column if plain else name_text(self.column))
        return self.shape.text(inner, plain)


Term = tuple[Factor, ...]


def term_name(term: Term) -> str:
    return ":".join(factor.text(plain=True) for factor in term)


@dataclass(frozen=True)
class Grouping:
    """Rows that agree in these columns share an effect: on the `intercept`, and on each of the `slopes`."""

    columns: tuple[str, ...]
    slopes: tuple[Factor, ...] = ()
    intercept: bool = True
    is_correlated: bool = True

    @property
    def name(self) -> str:
        return ":".join(self.columns)

    @property
    def key(self) -> str:
        """What its levels go under among a case's values. No column's name starts with a space."""
        return f" | {self.name}"

    def __str__(self) -> str:
        effects = [factor.text() for factor in self.slopes] or ["1"]
        bar = "|" if self.is_correlated or len(effects) + self.intercept < 2 or not self.slopes else "||"
        start = "" if self.intercept else "0 + "
        return f"({start}{' + '.join(effects)} {bar} {':'.join(map(name_text, self.columns))})"

    def with_slopes(self, slopes: Iterable[Factor]) -> Grouping:
        kept = tuple(dict.fromkeys(slopes))
        return replace(self, slopes=kept) if kept else Grouping(self.columns)


@dataclass(frozen=True)
class Formula:
    response: Factor
    terms: tuple[Term, ...]
    intercept: bool = True
    groupings: tuple[Grouping, ...] = ()
    offset: Factor | None = None

    def __str__(self) -> str:
        fixed = [":".join(factor.text() for factor in term) for term in self.terms]
        terms = " + ".join(
            [*fixed, *map(str, self.groupings), *([f"offset({self.offset.text()})"] if self.offset else [])]
        )
        return f"{self.response.text()} ~ {terms or 1}{'' if self.intercept else ' - 1'}"

    @cached_property
    def factors(self) -> list[Factor]:
        return list(dict.fromkeys(factor for term in self.terms for factor in term))

    @property
    def predictors(self) -> list[str]:
        return list(dict.fromkeys(factor.column for term in self.terms for factor in term))

    @property
    def group_columns(self) -> list[str]:
        return list(dict.fromkeys(column for grouping in self.groupings for column in grouping.columns))

    @property
    def columns(self) -> list[str]:
        """All that it names, derived ones included, with the response first."""
        offset = [self.offset.column] if self.offset else []
        return list(dict.fromkeys([self.response.column, *self.predictors, *self.group_columns, *offset]))

    @property
    def response_sources(self) -> list[str]:
        return sources_of([self.response.column])

    def term_of(self, slope: Factor) -> Term | None:
        """The main effect whose weight a group's slope varies about."""
        for term in self.terms:
            if (
                len(term) == 1
                and term[0].line == slope
                and (term[0].shape.starts_straight or term[0].shape.is_category)
            ):
                return term
        return None

    def with_terms(self, terms: Iterable[Term]) -> Formula:
        """A group's slope goes when its term does."""
        changed = replace(self, terms=tidy_terms(terms))
        groupings = (each.with_slopes(filter(changed.term_of, each.slopes)) for each in self.groupings)
        return replace(changed, groupings=tuple(groupings))

    def without(self, dropped: Term) -> Formula:
        """Without a term, and without the interactions that contain it."""
        lines = {factor if factor.shape.can_interact else factor.line for factor in dropped}
        return self.with_terms(term for term in self.terms if not (set(dropped) <= set(term) or lines <= set(term)))

    def swapped(self, old: Factor, new: Factor) -> Formula:
        """A shape that cannot interact leaves that to its straight line."""
        was, now = (each if each.shape.can_interact else each.line for each in (old, new))
        terms = [
            (new,) if term == (old,) else tuple(now if factor == was else factor for factor in term)
            for term in self.terms
        ]
        groupings = (
            each.with_slopes(new.line if slope == old.line else slope for slope in each.slopes)
            for each in self.groupings
        )
        return replace(self, groupings=tuple(groupings)).with_terms(terms)


def tidy_terms(terms: Iterable[Term]) -> tuple[Term, ...]:
    """Without repeats, main effects first, and without a straight line that a curve of the same column contains."""
    distinct: dict[frozenset[Factor], Term] = {}
    for term in terms:
        distinct.setdefault(frozenset(term), tuple(dict.fromkeys(term)))
    for key in list(distinct):
        for factor in key:
            if factor.shape.contains_line:
                distinct.pop(key - {factor} | {factor.line}, None)
    return tuple(sorted(distinct.values(), key=len))


@dataclass(frozen=True)
class Precision:
    """Each row's precision: a column raised to the `power` 1, −1 or −2."""

    column: str
    power: int = 1

    def __str__(self) -> str:
        return {1: "{}", -1: "1/{}", -2: "1/{}^2"}[self.power].format(self.column)

    @staticmethod
    def parse(text: str, columns: Iterable[str]) -> Precision:
        if not isinstance(text, str):
            raise InputError(f"Row weights are a column's name, `1/x` or `1/x^2`, not {quote(type(text).__name__)}.")
        found = None if text in columns else re.fullmatch(r"\s*1\s*/\s*`?(.+?)`?\s*(\^2|\*\*2|²)?\s*", text[:1000])
        return Precision(found[1], -2 if found[2] else -1) if found else Precision(text)
