"""Arithmetic as a tree. It is parsed, and worked out by `values.py`; none of it is ever run as Python.

A derived column's name is its expression in one standard spelling, so the name is all that a model need store.
"""

from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from blr_core.design.tokens import DEEPEST, Tokens, quoted_name
from blr_core.notices import InputError, listing, quote

COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")
OF_NUMBERS = ("log", "log10", "log2", "log1p", "sqrt", "exp", "abs")
OF_DATES = ("month", "weekday", "hour", "quarter", "year")
# How tightly each binds.
_RANKS = dict.fromkeys(COMPARISONS, 1) | {"+": 2, "-": 2, "*": 3, "/": 3, "negative": 4, "^": 5}
_MOST_TOKENS = 200


@dataclass(frozen=True)
class Expression:
    """`value` is a column's name, a number or text as written, an operator or a function."""

    kind: Literal["column", "number", "text", "operator", "function"]
    value: str
    parts: tuple[Expression, ...] = ()

    @staticmethod
    def of_number(value: float) -> Expression:
        size = Expression("number", repr(min(abs(float(value)), 1e300)).removesuffix(".0"))
        return Expression("operator", "negative", (size,)) if value < 0 else size

    @property
    def columns(self) -> list[str]:
        if self.kind == "column":
            return [self.value]
        return list(dict.fromkeys(name for part in self.parts for name in part.columns))

    @property
    def gives_labels(self) -> bool:
        return (
            self.kind in ("operator", "function") and self.value in (*COMPARISONS, *OF_DATES) and self.value != "year"
        )

    @property
    def name(self) -> str:
        """Of the column that it makes."""
        if self.kind == "column":
            return self.value
        is_a_term_as_it_is = self.kind == "function" and self.value not in ("log", "sqrt")
        return str(self) if is_a_term_as_it_is else f"I({self})"

    def __str__(self) -> str:
        if self.kind == "column":
            return quoted_name(self.value)
        if self.kind == "text":
            return '"' + self.value.replace('"', '""') + '"'
        if self.kind == "number":
            return self.value
        if self.kind == "function":
            return f"{self.value}({self.parts[0]})"
        rank = _RANKS[self.value]
        if self.value == "negative":
            return f"-{self.parts[0]._within(rank + 1)}"
        if self.value == "^":
            return f"{self.parts[0]._within(rank + 1)}^{self.parts[1]._within(rank + 1)}"
        return f"{self.parts[0]._within(max(rank, 2))} {self.value} {self.parts[1]._within(rank + 1)}"

    def _within(self, rank: int) -> str:
        return f"({self})" if self.kind == "operator" and _RANKS[self.value] < rank else str(self)


def parse_expression(tokens: Tokens) -> Expression:
    expression = _Reader(tokens).binary(1, 0)
    if not expression.columns:
        raise InputError(f"{quote(expression)} is the same in every row. Arithmetic in a formula must use a column.")
    return expression


class _Reader:
    def __init__(self, tokens: Tokens) -> None:
        self._tokens, self._start = tokens, len(tokens)

    def binary(self, least: int, depth: int) -> Expression:
        """By precedence climbing. As in R, `^` binds tighter than a minus sign, and from the right."""
        tokens = self._tokens
        if depth > DEEPEST or self._start - len(tokens) > _MOST_TOKENS:
            raise InputError("This arithmetic is too long. Work the column out in your table instead.")
        if tokens.accept("-"):
            left = Expression("operator", "negative", (self.binary(_RANKS["negative"], depth + 1),))
        else:
            left = self._atom(depth)
        while tokens.peek()[0] == "symbol" and _RANKS.get(operator := tokens.peek()[1].replace("**", "^"), 0) >= least:
            tokens.take()
            right = self.binary(_RANKS["negative"] if operator == "^" else _RANKS[operator] + 1, depth + 1)
            left = Expression("operator", operator, (left, right))
        return left

    def _atom(self, depth: int) -> Expression:
        tokens = self._tokens
        if tokens.accept("("):
            return self._bracketed(depth)
        if tokens.peek()[0] in ("symbol", "end"):
            raise tokens.unexpected()
        kind, text = tokens.take()
        if kind == "number":
            return Expression.of_number(float(text))
        if kind == "text":
            return Expression("text", text)
        if kind == "odd" or not tokens.accept("("):
            return Expression("column", text)
        if text not in ("I", *OF_NUMBERS, *OF_DATES):
            known = listing([*OF_NUMBERS, *OF_DATES], 20)
            raise InputError(f"Arithmetic in a formula does not support {quote(text)}. It has {known}.")
        inner = self._bracketed(depth)
        return inner if text == "I" else Expression("function", text, (inner,))

    def _bracketed(self, depth: int) -> Expression:
        inner = self.binary(1, depth + 1)
        self._tokens.expect(")")
        return inner


def derivation_of(name: str) -> Expression | None:
    """The expression that has this name, if any does."""
    return _parsed(name) if name.endswith(")") else None


@lru_cache(maxsize=256)
def _parsed(name: str) -> Expression | None:
    with suppress(InputError):
        expression = parse_expression(Tokens(name))
        if expression.kind != "column" and expression.name == name:
            return expression
    return None


def sources_of(names: list[str]) -> list[str]:
    """The table's columns that these are, or are worked out from."""
    found = ((name, derivation_of(name)) for name in names)
    return list(dict.fromkeys(source for name, derived in found for source in (derived.columns if derived else [name])))
