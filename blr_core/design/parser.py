"""R's formula notation, read by recursive descent. Nothing in the text is ever evaluated."""

from collections.abc import Sequence
from dataclasses import replace

from blr_core import limits
from blr_core.design.factors import read_factor
from blr_core.design.formula import Factor, Formula, Grouping, Term, name_text, tidy_terms
from blr_core.design.shapes import Polynomial
from blr_core.design.tokens import DEEPEST, Tokens
from blr_core.notices import InputError, quote

_INTERCEPT: Term = ()


class Vocabulary:
    """What the names in a formula mean. This one knows no table, and takes every name as it is spelt."""

    def others(self, response: str) -> Sequence[str]:
        """The columns that `.` stands for."""
        raise InputError("`.` stands for a table's other columns, and there is no table here. Name the predictors.")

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
        self._tokens, self._text = Tokens(text), text.replace("**", "^")
        self._offset: Factor | None = None
        self._vocabulary = vocabulary
        self._order: dict[Factor, int] = {}
        self._intercept = True
        self._response = ""
        self._groupings: dict[frozenset[str], Grouping] = {}
        self._named: set[Factor] = set()

    def formula(self) -> Formula:
        if self._tokens.accept("~"):
            raise InputError("Name the response before `~`, as in `y ~ x`.")
        response = read_factor(self._tokens, is_response=True)
        if not response.is_straight:
            raise InputError(
                "The response must be a column, its `log` or arithmetic, such as `log(y + 1)` or `I(cost / units)`."
            )
        self._response = response.column
        self._tokens.expect("~")
        terms = self._sum(0)
        if self._tokens:
            raise self._tokens.unexpected()
        grouped = {self._vocabulary.column(name, False) for each in self._groupings.values() for name in each.columns}
        # `.` does not stand for a column that groups the rows.
        terms = [term for term in terms if all(each in self._named or each.column not in grouped for each in term)]
        terms = [tuple(sorted(term, key=self._order.__getitem__)) for term in terms if term]
        ordered = tidy_terms(_with_powers_joined(terms) if "^" in self._text else terms)
        if not (ordered or self._intercept):
            raise InputError("The formula has no terms. Add a predictor, or remove `- 1`.")
        for factor in (factor for term in ordered if len(term) > 1 for factor in term if not factor.shape.can_interact):
            raise InputError(
                f"{quote(factor.text())} cannot be part of an interaction. Keep it as a term of its own, and let "
                f"{quote(factor.line.text())} interact; or use `spline`."
            )
        return Formula(response, ordered, self._intercept, tuple(self._groupings.values()), self._offset)

    def _sum(self, depth: int) -> list[Term]:
        if depth > DEEPEST:
            raise InputError("The formula has too many nested brackets. Simplify it.")
        terms: dict[frozenset[object], Term] = {}
        adding = self._tokens.accept("-") is None
        while True:
            if self._tokens.peek() == ("number", "0"):
                self._tokens.take()
                operand, adding = [_INTERCEPT], not adding
            elif adding and (self._tokens.peek(), self._tokens.peek(1)) == (("name", "offset"), ("symbol", "(")):
                self._read_offset()
                operand = []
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
            if not ((adding := self._tokens.accept("+") is not None) or self._tokens.accept("-")):
                return list(terms.values())

    def _read_offset(self) -> None:
        self._tokens.take()
        self._tokens.expect("(")
        factor = read_factor(self._tokens)
        self._tokens.expect(")")
        if self._offset or not factor.is_straight:
            raise InputError("A formula can have one offset, written like `offset(log(hours))`.")
        self._offset = factor

    def _opens_group(self) -> bool:
        """Whether a bracket comes next, with a bar directly inside it."""
        depth = 0
        for kind, token in map(self._tokens.peek, range(len(self._tokens))):
            if kind == "symbol" and token in "()":
                depth += 1 if token == "(" else -1
            if depth <= 0:
                return False
            if depth == 1 and (kind, token) == ("symbol", "|"):
                return True
        return False

    def _group(self) -> None:
        """`(x | a/b)` is `(x | a) + (x | a:b)`. Two terms for one grouping become one, with independent effects."""
        self._tokens.expect("(")
        outer, self._intercept = self._intercept, True
        terms = [term for term in self._sum(1) if term]
        intercept, self._intercept = self._intercept, outer
        self._tokens.expect("|")
        is_correlated = not self._tokens.accept("|")
        if any(len(term) > 1 or not (term[0].is_straight or term[0].shape.is_category) for term in terms):
            raise InputError("A slope that differs by group must be a plain column or its log, as in `(x | store)`.")
        if not (terms or intercept):
            raise InputError("A group term needs an effect before its bar, as in `(1 | store)`.")
        slopes, columns = tuple(term[0].line for term in terms), [self._group_column()]
        while True:
            if not self._tokens.accept(":"):
                new, key = Grouping(tuple(columns), slopes, intercept, is_correlated), frozenset(columns)
                if (old := self._groupings.get(key)) and old != new:
                    new = Grouping(old.columns, (), old.intercept or intercept, False).with_slopes(old.slopes + slopes)
                self._groupings[key] = new.with_slopes(new.slopes)
                if not self._tokens.accept("/"):
                    break
            columns.append(self._group_column())
        self._tokens.expect(")")
        if len(self._groupings) > limits.GROUPINGS:
            raise InputError(f"A formula can have at most {limits.GROUPINGS} group terms. Remove some.")

    def _group_column(self) -> str:
        factor = read_factor(self._tokens)
        if factor.transform or not (factor.is_straight or factor.shape.is_category):
            raise InputError("After the bar, name the column that groups the rows, as in `(1 | store)`.")
        return factor.column

    def _product(self, depth: int, operator: str) -> list[Term]:
        """`a * b` is `a + b + a:b`, and `:` binds tighter."""

        def operand() -> list[Term]:
            return self._product(depth, ":") if operator == "*" else self._atom(depth)

        terms = operand()
        while self._tokens.accept(operator):
            right = operand()
            _bound(len(terms) * len(right))
            crossed = [tuple(dict.fromkeys(a + b)) for a in terms for b in right]
            terms = list(dict.fromkeys(terms + right + crossed if operator == "*" else crossed))
            if max(map(len, terms), default=0) > DEEPEST:
                raise InputError(f"An interaction can join at most {DEEPEST} columns. Simplify it.")
        return terms

    def _atom(self, depth: int) -> list[Term]:
        if self._tokens.accept("("):
            terms = self._sum(depth + 1)
            self._tokens.expect(")")
            return terms
        if self._tokens.peek() == ("number", "1"):
            self._tokens.take()
            return [_INTERCEPT]
        if self._tokens.accept("."):
            factors = [Factor(name) for name in self._vocabulary.others(self._response)]
        else:
            factors = [read_factor(self._tokens)]
            self._named.update(factors)
        for factor in factors:
            self._order.setdefault(factor, len(self._order))
        return [(factor,) for factor in factors]


def _with_powers_joined(terms: list[Term]) -> list[Term]:
    """`x + I(x^2)` is `poly(x, 2)`, whose weights are the same and whose effect can be told as one curve."""
    for (line,) in [term for term in terms if len(term) == 1 and term[0] == Factor(term[0].column)]:
        powers: list[Term] = []
        while (power := (Factor(f"I({name_text(line.column)}^{len(powers) + 2})"),)) in terms:
            powers.append(power)
        if powers:
            curve = (replace(line, shape=Polynomial(len(powers) + 1)),)
            terms = [curve if term == (line,) else term for term in terms if term not in powers]
    return terms


def _bound(terms: int) -> None:
    if terms > limits.WEIGHTS:
        raise InputError(f"The formula expands to over {limits.WEIGHTS:,} terms. Use fewer columns or interactions.")
