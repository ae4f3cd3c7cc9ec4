"""A formula as a value: a response, and terms that are products of factors."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property

from blr_core.design.shapes import Shape, Straight
from blr_core.notices import InputError, quote

TRANSFORMS = ("log", "sqrt")
BARE_NAME = r"[^\W\d][\w.]*"


def name_text(name: str) -> str:
    """A column's name as a formula spells it."""
    return name if re.fullmatch(BARE_NAME, name) else "`" + name.replace("`", "``") + "`"


@dataclass(frozen=True)
class Factor:
    """A column, perhaps through `log` or `sqrt`, and then in a `shape`."""

    column: str
    transform: str | None = None
    shape: Shape = field(default_factory=Straight)

    @property
    def line(self) -> "Factor":
        """The same transformed column as a straight line."""
        return Factor(self.column, self.transform)

    @property
    def is_straight(self) -> bool:
        return isinstance(self.shape, Straight)

    @property
    def label(self) -> str:
        """The transformed column, as it appears in a weight's name."""
        return f"{self.transform}({self.column})" if self.transform else self.column

    def text(self, plain: bool = False) -> str:
        inner = self.column if plain else name_text(self.column)
        inner = f"{self.transform}({inner})" if self.transform else inner
        return self.shape.text(inner, plain)


Term = tuple[Factor, ...]


def term_name(term: Term) -> str:
    return ":".join(factor.text(plain=True) for factor in term)


@dataclass(frozen=True)
class Formula:
    response: Factor
    terms: tuple[Term, ...]
    intercept: bool = True

    def __str__(self) -> str:
        terms = " + ".join(":".join(factor.text() for factor in term) for term in self.terms)
        return f"{self.response.text()} ~ {terms or 1}{'' if self.intercept else ' - 1'}"

    @cached_property
    def factors(self) -> list[Factor]:
        return list(dict.fromkeys(factor for term in self.terms for factor in term))

    @property
    def predictors(self) -> list[str]:
        return list(dict.fromkeys(factor.column for term in self.terms for factor in term))

    def without(self, dropped: Term) -> "Formula":
        """Without a term, and without the interactions that contain it."""
        return replace(self, terms=tuple(term for term in self.terms if not set(dropped) <= set(term)))

    def swapped(self, old: Factor, new: Factor) -> "Formula":
        terms = (tuple(new if factor == old else factor for factor in term) for term in self.terms)
        return replace(self, terms=tidy_terms(terms))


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
    def parse(text: str, columns: Iterable[str]) -> "Precision":
        if not isinstance(text, str):
            raise InputError(f"Row weights are a column's name, `1/x` or `1/x^2`, not {quote(type(text).__name__)}.")
        found = None if text in columns else re.fullmatch(r"\s*1\s*/\s*`?(.+?)`?\s*(\^2|\*\*2|²)?\s*", text[:1000])
        return Precision(found[1], -2 if found[2] else -1) if found else Precision(text)
