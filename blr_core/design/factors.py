"""Reading one factor of a formula: a column, or a function of columns."""

from dataclasses import replace

from blr_core.design.derived.expressions import OF_DATES, OF_NUMBERS, Expression, parse_expression
from blr_core.design.formula import TRANSFORMS, Factor
from blr_core.design.shapes import SHAPES, Shape
from blr_core.design.tokens import Tokens
from blr_core.notices import InputError, listing, quote

_FUNCTIONS = [*dict.fromkeys(shape.function for shape in SHAPES.values()), "I", *OF_NUMBERS, *OF_DATES]
_SPLINE = "Use `smooth(x)`, or `spline(x, 4)` for a fixed natural spline."
_ELSEWHERE_IN_R = {
    "ns": _SPLINE,
    "bs": _SPLINE,
    "te": _SPLINE,
    "relevel": 'Choose the baseline with `C(x, "level")`.',
    "ordered": "Use `C(x)`.",
    "cut": "Use `smooth(x)`, or a threshold such as `I(x > 5)`.",
    "cbind": "Name one column as the response. For successes out of trials, choose the yes-or-no family.",
    "as.numeric": "Change the column's type in the reading options.",
    "Error": "Write repeated measurements as a group term, such as `(1 | subject)`.",
}


def read_factor(tokens: Tokens, is_response: bool = False) -> Factor:
    kind, name = tokens.peek()
    if kind not in ("name", "odd"):
        raise tokens.unexpected()
    tokens.take()
    if kind == "odd" or not tokens.accept("("):
        return Factor(name)
    if name in SHAPES:
        return _shaped(tokens, name)
    if name not in _FUNCTIONS:
        advice = f"They have {listing(_FUNCTIONS, 30)}; if this is a column's name, put backticks around all of it."
        raise InputError(f"Formulas do not support {quote(name)}. {_ELSEWHERE_IN_R.get(name, advice)}")
    inner = parse_expression(tokens)
    if tokens.peek() == ("symbol", ","):
        raise InputError(f"Write {quote(name)} like this: {quote(f'{name}(x)')}.")
    tokens.expect(")")
    return _factor_of(inner if name == "I" else Expression("function", name, (inner,)), is_response)


def _factor_of(expression: Expression, is_response: bool) -> Factor:
    """The response keeps its own units under a log, even one such as `log(y + 1)`."""
    if expression.kind != "function" or (is_response and expression.value == "sqrt"):
        return Factor(expression.name)
    name, (inner,) = expression.value, expression.parts
    if is_response and name == "log1p" and inner.kind == "column":
        return Factor(inner.value, "log", shift=1.0)
    if is_response and name == "log" and inner.kind == "operator" and inner.value in ("+", "-"):
        first, second = sorted(inner.parts, key=lambda part: part.kind) if inner.value == "+" else inner.parts
        if (first.kind, second.kind) == ("column", "number"):
            return Factor(first.value, "log", shift=float(inner.value + second.value))
    return Factor(inner.name, name) if name in TRANSFORMS else Factor(expression.name)


def _shaped(tokens: Tokens, name: str) -> Factor:
    shape = SHAPES[name]
    misuse = InputError(f"Write {quote(name)} like this: {quote(shape.usage)}.")
    if tokens.peek()[1] in SHAPES and tokens.peek(1) == ("symbol", "("):
        raise misuse
    inner = _factor_of(parse_expression(tokens), is_response=False)
    if inner.transform and shape.is_category:
        raise misuse
    try:
        arguments = _arguments(tokens, shape)
        tokens.expect(")")
        return replace(inner, shape=shape.parse(arguments))
    except InputError:
        raise
    except ValueError:
        raise misuse from None


def _arguments(tokens: Tokens, shape: type[Shape]) -> list[str]:
    """In the order of the shape's parameters. As in R, those with no name fill the places that are left."""
    unnamed, named = list[str](), dict[int, str]()
    while tokens.accept(","):
        if tokens.peek(1) != ("symbol", "="):
            unnamed.append(_value(tokens))
            continue
        name = tokens.take()[1]
        tokens.expect("=")
        places = [place for place, names in enumerate(shape.parameters) if name.lower() in names]
        if not places or places[0] in named:
            raise ValueError
        named[places[0]] = _value(tokens)
    for place in sorted(named):
        unnamed.insert(place, named[place])
    return unnamed


def _value(tokens: Tokens) -> str:
    minus = tokens.accept("-") or ""
    if tokens.peek()[0] in ("symbol", "end"):
        raise ValueError
    return minus + tokens.take()[1]
