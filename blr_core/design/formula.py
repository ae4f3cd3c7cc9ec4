"""A formula as a value: a response, and terms that are products of factors."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

from blr_core.notices import InputError, quote

TRANSFORMS = ("log", "sqrt")
CURVES = ("poly", "spline", "gaussian", "fourier")
PERIOD_DAYS = {
    "hour": 1 / 24,
    "day": 1.0,
    "week": 7.0,
    "month": 365.2425 / 12,
    "quarter": 365.2425 / 4,
    "year": 365.2425,
}
BARE_NAME = r"[^\W\d][\w.]*"


def name_text(name: str) -> str:
    """A column's name as a formula spells it."""
    return name if re.fullmatch(BARE_NAME, name) else "`" + name.replace("`", "``") + "`"


@dataclass(frozen=True)
class Factor:
    """A column, perhaps through `log` or `sqrt`, and then a `basis`: one of `CURVES`, or "C" for a category."""

    column: str
    transform: str | None = None
    basis: str | None = None
    size: int = 1
    period: float | str | None = None
    baseline: str | None = None

    @property
    def label(self) -> str:
        """The transformed column, as it appears in a weight's name."""
        return f"{self.transform}({self.column})" if self.transform else self.column

    def text(self, plain: bool = False) -> str:
        inner = self.column if plain else name_text(self.column)
        inner = f"{self.transform}({inner})" if self.transform else inner
        if self.basis == "C":
            if plain or self.baseline is None:
                return inner if plain else f"C({inner})"
            return f'C({inner}, "' + self.baseline.replace('"', '""') + '")'
        if self.basis == "fourier":
            period = self.period if isinstance(self.period, str) else repr(self.period).removesuffix(".0")
            return f"fourier({inner}, {period}, {self.size})"
        return f"{self.basis}({inner}, {self.size})" if self.basis else inner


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
            if factor.basis in ("poly", "spline"):
                distinct.pop(key - {factor} | {Factor(factor.column, factor.transform)}, None)
    return tuple(sorted(distinct.values(), key=len))


@dataclass(frozen=True)
class Precision:
    """Each row's precision: a column raised to the `power` 1, −1 or −2."""

    column: str
    power: int = 1

    def __str__(self) -> str:
        return self.column if self.power == 1 else f"1/{self.column}{'^2' if self.power == -2 else ''}"

    @staticmethod
    def parse(text: str, columns: Iterable[str]) -> "Precision":
        if not isinstance(text, str):
            raise InputError(f"Row weights are a column's name, `1/x` or `1/x^2`, not {quote(type(text).__name__)}.")
        found = None if text in columns else re.fullmatch(r"\s*1\s*/\s*`?(.+?)`?\s*(\^2|\*\*2|²)?\s*", text[:1000])
        return Precision(found[1], -2 if found[2] else -1) if found else Precision(text)
