"""R's formula notation, read by recursive descent. Nothing in the text is ever evaluated."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from blr_core import limits
from blr_core.design.formula import BARE_NAME, CURVES, PERIOD_DAYS, TRANSFORMS, Factor, Formula, Term, tidy_terms
from blr_core.notices import InputError, quote

_TOKEN = re.compile(
    rf"""\s*(?:(?P<name>{BARE_NAME})|`(?P<odd>(?:[^`]|``)+)`|"(?P<text>(?:[^"]|"")*)"|'(?P<single>[^']*)'
    |(?P<number>[0-9]+\.?[0-9]*(?:[eE][-+]?[0-9]+)?|\.[0-9]+)|(?P<symbol>\*\*|\S))""",
    re.X,
)
_USAGE = {
    "poly": "poly(x, 2)", "spline": "spline(x, 4)", "gaussian": "gaussian(x, 9)", "fourier": "fourier(x, 12, 2)",
    "C": 'C(x, "baseline")', "log": "log(x)", "sqrt": "sqrt(x)",
}  # fmt: skip
_DEEPEST = 20
_INTERCEPT: Term = ()


def parse_formula(text: str, others: Callable[[str], Sequence[str]] = lambda response: ()) -> Formula:
    """`others(response)` lists the columns that `.` stands for."""
    if not isinstance(text, str):
        raise InputError("The formula must be text, such as `y ~ x + group`.")
    if len(text) > limits.FORMULA_CHARACTERS:
        raise InputError(f"The formula is over {limits.FORMULA_CHARACTERS:,} characters. Use `.` for all columns.")
    if "~" not in text:
        raise InputError("A formula needs `~` between the response and the predictors, as in `y ~ x + group`.")
    return _Parser(text, others).formula()


class _Parser:
    def __init__(self, text: str, others: Callable[[str], Sequence[str]]) -> None:
        found = _TOKEN.finditer(text.rstrip().replace("−", "-") if "`" not in text else text.rstrip())
        self._tokens = [(token.lastgroup or "", token[token.lastgroup or 0]) for token in found][::-1]
        self._others = others
        self._order: dict[Factor, int] = {}
        self._intercept = True
        self._response = ""

    def formula(self) -> Formula:
        if self._accept("~"):
            raise InputError("Name the response before `~`, as in `y ~ x`.")
        response = self._factor()
        if response.basis or response.transform == "sqrt":
            raise InputError("The response must be a column or the `log` of one, as in `log(y) ~ x`.")
        self._response = response.column
        self._expect("~")
        terms = self._sum(0)
        if self._tokens:
            raise self._unexpected()
        ordered = tidy_terms(tuple(sorted(term, key=self._order.__getitem__)) for term in terms if term)
        if not (ordered or self._intercept):
            raise InputError("The formula has no terms. Add a predictor, or remove `- 1`.")
        return Formula(response, ordered, self._intercept)

    def _accept(self, symbol: str) -> bool:
        found = self._tokens[-1:] == [("symbol", symbol)]
        if found:
            self._tokens.pop()
        return found

    def _expect(self, symbol: str) -> None:
        if not self._accept(symbol):
            raise self._unexpected(symbol)

    def _unexpected(self, wanted: str | None = None) -> InputError:
        if not self._tokens:
            return InputError(f"The formula ends too early: add {quote(wanted) if wanted else 'a column'}.")
        kind, token = self._tokens[-1]
        if token in ("^", "**"):
            return InputError(f"Formulas have no {quote(token)}. Use `poly(x, 2)` for powers, `a * b` to interact.")
        advice = "Put backticks around a name that holds spaces or symbols" + (
            ", and `+` between terms." if kind != "symbol" else "."
        )
        return InputError(f"The formula has an unexpected {quote(token[:40])}. {advice}")

    def _sum(self, depth: int) -> list[Term]:
        if depth > _DEEPEST:
            raise InputError("The formula has too many nested brackets. Simplify it.")
        terms: dict[frozenset[Factor], Term] = {}
        adding = not self._accept("-")
        while True:
            if self._tokens[-1:] == [("number", "0")]:
                self._tokens.pop()
                operand, adding = [_INTERCEPT], not adding
            else:
                operand = self._product(depth, "*")
            if operand == [_INTERCEPT]:
                self._intercept = adding
            for term in operand:
                if adding:
                    terms.setdefault(frozenset(term), term)
                else:
                    terms.pop(frozenset(term), None)
            _bound(len(terms))
            if not ((adding := self._accept("+")) or self._accept("-")):
                return list(terms.values())

    def _product(self, depth: int, operator: str) -> list[Term]:
        """`a * b` is `a + b + a:b`, and `:` binds tighter."""

        def operand() -> list[Term]:
            return self._product(depth, ":") if operator == "*" else self._atom(depth)

        terms = operand()
        while self._accept(operator):
            right = operand()
            _bound(len(terms) * len(right))
            crossed = [tuple(dict.fromkeys(a + b)) for a in terms for b in right]
            terms = list(dict.fromkeys(terms + right + crossed if operator == "*" else crossed))
            if max(map(len, terms), default=0) > _DEEPEST:
                raise InputError(f"An interaction can join at most {_DEEPEST} columns. Simplify it.")
        return terms

    def _atom(self, depth: int) -> list[Term]:
        if self._accept("("):
            terms = self._sum(depth + 1)
            self._expect(")")
            return terms
        if self._tokens[-1:] == [("number", "1")]:
            self._tokens.pop()
            return [_INTERCEPT]
        factors = [Factor(name) for name in self._others(self._response)] if self._accept(".") else [self._factor()]
        for factor in factors:
            self._order.setdefault(factor, len(self._order))
        return [(factor,) for factor in factors]

    def _factor(self, depth: int = 0) -> Factor:
        if not self._tokens or self._tokens[-1][0] not in ("name", "odd"):
            raise self._unexpected()
        kind, name = self._tokens.pop()
        if kind == "odd" or not self._accept("("):
            return Factor(name.replace("``", "`"))
        if name not in _USAGE:
            raise InputError(
                f"Formulas have no function {quote(name)}. Use log, sqrt, poly, spline, gaussian, fourier or C; "
                "if this is a column's name, put backticks around all of it."
            )
        misuse = InputError(f"Write {quote(name)} like this: {quote(_USAGE[name])}.")
        inner = self._factor(depth + 1) if depth < 2 else None
        if inner is None or inner.basis or (inner.transform and name not in CURVES):
            raise misuse
        arguments = []
        while self._accept(","):
            if self._tokens[-2:-1] == [("symbol", "=")]:
                del self._tokens[-2:]
            minus = "-" if self._accept("-") else ""
            if not self._tokens or self._tokens[-1][0] == "symbol":
                raise misuse
            kind, value = self._tokens.pop()
            arguments.append(minus + (value.replace('""', '"') if kind == "text" else value))
        self._expect(")")
        try:
            return _call(name, inner, arguments)
        except InputError:
            raise
        except ValueError:
            raise misuse from None


def _call(name: str, inner: Factor, arguments: list[str]) -> Factor:
    if name in TRANSFORMS and not arguments:
        return replace(inner, transform=name)
    if name == "C" and len(arguments) <= 1:
        return replace(inner, basis=name, baseline=arguments[0] if arguments else None)
    if name not in CURVES or len(arguments) != 1 + (name == "fourier"):
        raise ValueError
    size, most = int(arguments[-1]), limits.POLYNOMIAL_DEGREE if name == "poly" else limits.CURVE_SIZE
    if not 1 <= size <= most:
        raise InputError(f"The size of {quote(name)} must be from 1 to {most}, not {size}.")
    period: float | str | None = None
    if name == "fourier":
        period = arguments[0] if arguments[0] in PERIOD_DAYS else float(arguments[0])
        if isinstance(period, float) and not 1e-100 < period < 1e100:
            raise InputError("The period of `fourier` must be a positive number, or for dates a word such as `year`.")
    return replace(inner, basis=name, size=size, period=period)


def _bound(terms: int) -> None:
    if terms > limits.WEIGHTS:
        raise InputError(f"The formula expands to over {limits.WEIGHTS:,} terms. Use fewer columns or interactions.")
