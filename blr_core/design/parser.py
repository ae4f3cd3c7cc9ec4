"""R's formula notation, read by recursive descent. Nothing in the text is ever evaluated."""

import re
from collections.abc import Sequence
from dataclasses import replace

from blr_core import limits
from blr_core.design.formula import BARE_NAME, TRANSFORMS, Factor, Formula, Grouping, Term, tidy_terms
from blr_core.design.shapes import SHAPES, Shape
from blr_core.notices import InputError, listing, quote

_TOKEN = re.compile(
    rf"""\s*(?:(?P<name>{BARE_NAME})|`(?P<odd>(?:[^`]|``)+)`|"(?P<text>(?:[^"]|"")*)"|'(?P<single>[^']*)'
    |(?P<number>[0-9]+\.?[0-9]*(?:[eE][-+]?[0-9]+)?|\.[0-9]+)|(?P<symbol>\*\*|\S))""",
    re.X,
)
_FUNCTIONS = [*TRANSFORMS, *dict.fromkeys(shape.function for shape in SHAPES.values())]
_DEEPEST = 20
_INTERCEPT: Term = ()


class Vocabulary:
    """What the names in a formula mean. This one knows no table, and takes every name as it is spelt."""

    def others(self, response: str) -> Sequence[str]:
        """The columns that `.` stands for."""
        return ()

    def column(self, name: str, must_exist: bool) -> str:
        """The column that a name means."""
        return name


def parse_formula(text: str, vocabulary: Vocabulary | None = None) -> Formula:
    if not isinstance(text, str):
        raise InputError("The formula must be text, such as `y ~ x + group`.")
    if len(text) > limits.FORMULA_CHARACTERS:
        raise InputError(f"The formula is over {limits.FORMULA_CHARACTERS:,} characters. Use `.` for all columns.")
    if "~" not in text:
        raise InputError("A formula needs `~` between the response and the predictors, as in `y ~ x + group`.")
    return _Parser(text, vocabulary or Vocabulary()).formula()


class _Parser:
    def __init__(self, text: str, vocabulary: Vocabulary) -> None:
        found = _TOKEN.finditer(text.rstrip().replace("−", "-") if "`" not in text else text.rstrip())
        self._tokens = [(token.lastgroup or "", token[token.lastgroup or 0]) for token in found][::-1]
        self._vocabulary = vocabulary
        self._order: dict[Factor, int] = {}
        self._intercept = True
        self._response = ""
        self._groupings: dict[frozenset[str], Grouping] = {}
        self._named: set[Factor] = set()

    def formula(self) -> Formula:
        if self._accept("~"):
            raise InputError("Name the response before `~`, as in `y ~ x`.")
        response = self._factor()
        if not response.is_straight or response.transform == "sqrt":
            raise InputError("The response must be a column or the `log` of one, as in `log(y) ~ x`.")
        self._response = response.column
        self._expect("~")
        terms = self._sum(0)
        if self._tokens:
            raise self._unexpected()
        grouped = {self._vocabulary.column(name, False) for each in self._groupings.values() for name in each.columns}
        # `.` does not stand for a column that groups the rows.
        terms = [term for term in terms if all(each in self._named or each.column not in grouped for each in term)]
        ordered = tidy_terms(tuple(sorted(term, key=self._order.__getitem__)) for term in terms if term)
        if not (ordered or self._intercept):
            raise InputError("The formula has no terms. Add a predictor, or remove `- 1`.")
        for factor in (factor for term in ordered if len(term) > 1 for factor in term if not factor.shape.can_interact):
            raise InputError(
                f"{quote(factor.text())} cannot be part of an interaction. Keep it as a term of its own, and let "
                f"{quote(factor.line.text())} interact; or use `spline`."
            )
        return Formula(response, ordered, self._intercept, tuple(self._groupings.values()))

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
        if token == "|":
            return InputError("Put a group term in brackets, and add it to the others, as in `y ~ x + (1 | store)`.")
        if token in ("^", "**"):
            return InputError(f"Formulas have no {quote(token)}. Use `poly(x, 2)` for powers, `a * b` to interact.")
        advice = "Put backticks around a name that holds spaces or symbols" + (
            ", and `+` between terms." if kind != "symbol" else "."
        )
        return InputError(f"The formula has an unexpected {quote(token[:40])}. {advice}")

    def _sum(self, depth: int) -> list[Term]:
        if depth > _DEEPEST:
            raise InputError("The formula has too many nested brackets. Simplify it.")
        terms: dict[frozenset[object], Term] = {}
        adding = not self._accept("-")
        while True:
            if self._tokens[-1:] == [("number", "0")]:
                self._tokens.pop()
                operand, adding = [_INTERCEPT], not adding
            elif adding and depth == 0 and self._opens_group():
                self._group()
                operand = []
            else:
                operand = self._product(depth, "*")
            if operand == [_INTERCEPT]:
                self._intercept = adding
            for term in operand:
                # A name that is taken away never reaches the fit, which would otherwise say that it is unknown.
                key = frozenset(
                    (self._vocabulary.column(each.column, must_exist=not adding), each.transform, each.shape)
                    for each in term
                )
                if adding:
                    terms.setdefault(key, term)
                else:
                    terms.pop(key, None)
            _bound(len(terms))
            if not ((adding := self._accept("+")) or self._accept("-")):
                return list(terms.values())

    def _opens_group(self) -> bool:
        """Whether a bracket comes next, with a bar directly inside it."""
        depth = 0
        for kind, token in reversed(self._tokens):
            if kind == "symbol" and token in "()":
                depth += 1 if token == "(" else -1
            if depth <= 0:
                return False
            if depth == 1 and (kind, token) == ("symbol", "|"):
                return True
        return False

    def _group(self) -> None:
        """`(x | a/b)` is `(x | a) + (x | a:b)`. Two terms for one grouping become one, with independent effects."""
        self._expect("(")
        outer, self._intercept = self._intercept, True
        terms = [term for term in self._sum(1) if term]
        intercept, self._intercept = self._intercept, outer
        self._expect("|")
        is_correlated = not self._accept("|")
        if any(len(term) > 1 or not (term[0].is_straight or term[0].shape.is_category) for term in terms):
            raise InputError("A slope that differs by group must be a plain column or its log, as in `(x | store)`.")
        if not (terms or intercept):
            raise InputError("A group term needs an effect before its bar, as in `(1 | store)`.")
        slopes, columns = tuple(term[0].line for term in terms), [self._group_column()]
        while True:
            if not self._accept(":"):
                new, key = Grouping(tuple(columns), slopes, intercept, is_correlated), frozenset(columns)
                if (old := self._groupings.get(key)) and old != new:
                    new = Grouping(old.columns, (), old.intercept or intercept, False).with_slopes(old.slopes + slopes)
                self._groupings[key] = new.with_slopes(new.slopes)
                if not self._accept("/"):
                    break
            columns.append(self._group_column())
        self._expect(")")
        if len(self._groupings) > limits.GROUPINGS:
            raise InputError(f"A formula can have at most {limits.GROUPINGS} group terms. Remove some.")

    def _group_column(self) -> str:
        factor = self._factor()
        if factor.transform or not (factor.is_straight or factor.shape.is_category):
            raise InputError("After the bar, name the column that groups the rows, as in `(1 | store)`.")
        return factor.column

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
        if self._accept("."):
            factors = [Factor(name) for name in self._vocabulary.others(self._response)]
        else:
            factors = [self._factor()]
            self._named.update(factors)
        for factor in factors:
            self._order.setdefault(factor, len(self._order))
        return [(factor,) for factor in factors]

    def _factor(self, depth: int = 0) -> Factor:
        if not self._tokens or self._tokens[-1][0] not in ("name", "odd"):
            raise self._unexpected()
        kind, name = self._tokens.pop()
        if kind == "odd" or not self._accept("("):
            return Factor(name.replace("``", "`"))
        if name not in (*TRANSFORMS, *SHAPES):
            raise InputError(
                f"Formulas have no function {quote(name)}. They have {listing(_FUNCTIONS, 20)}; "
                "if this is a column's name, put backticks around all of it."
            )
        shape = SHAPES.get(name, Shape)
        misuse = InputError(f"Write {quote(name)} like this: {quote(shape.usage or f'{name}(x)')}.")
        inner = self._factor(depth + 1) if depth < 2 else None
        if inner is None or not inner.is_straight or (inner.transform and (name in TRANSFORMS or shape.is_category)):
            raise misuse
        try:
            arguments = self._arguments(shape)
            self._expect(")")
            parsed = shape.parse(arguments)
        except InputError:
            raise
        except ValueError:
            raise misuse from None
        return replace(inner, transform=name) if name in TRANSFORMS else replace(inner, shape=parsed)

    def _arguments(self, shape: type[Shape]) -> list[str]:
        """In the order of the shape's parameters. As in R, those with no name fill the places that are left."""
        unnamed, named = list[str](), dict[int, str]()
        while self._accept(","):
            if self._tokens[-2:-1] != [("symbol", "=")]:
                unnamed.append(self._value())
                continue
            name = self._tokens.pop()[1]
            self._expect("=")
            places = [place for place, names in enumerate(shape.parameters) if name.lower() in names]
            if not places or places[0] in named:
                raise ValueError
            named[places[0]] = self._value()
        for place in sorted(named):
            unnamed.insert(place, named[place])
        return unnamed

    def _value(self) -> str:
        minus = "-" if self._accept("-") else ""
        if not self._tokens or self._tokens[-1][0] == "symbol":
            raise ValueError
        kind, value = self._tokens.pop()
        return minus + (value.replace('""', '"') if kind == "text" else value)


def _bound(terms: int) -> None:
    if terms > limits.WEIGHTS:
        raise InputError(f"The formula expands to over {limits.WEIGHTS:,} terms. Use fewer columns or interactions.")
