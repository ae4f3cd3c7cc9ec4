"""A formula's text, cut into names, numbers, quoted text and symbols."""

import re

from blr_core.notices import InputError, quote

BARE_NAME = r"[^\W\d][\w.]*"
DEEPEST = 20

_TOKEN = re.compile(
    rf"""\s*(?:(?P<name>{BARE_NAME})|`(?P<odd>(?:[^`]|``)+)`|"(?P<text>(?:[^"]|"")*)"|'(?P<single>[^']*)'
    |(?P<number>[0-9]+\.?[0-9]*(?:[eE][-+]?[0-9]+)?|\.[0-9]+)|(?P<symbol>\*\*|[<>=!]=|%in%|\S))""",
    re.X,
)
_POWERS = "Write a power as `I(x^2)` or `poly(x, 2)`, and interactions as `a * b`."
_ELSEWHERE_IN_R = {
    "^": _POWERS,
    "**": _POWERS,
    "/": "Write a ratio as `I(a / b)`, and `b` within `a` as `a + a:b`.",
    "%in%": "Write `b` within `a` as `a + a:b`.",
    "$": "Name a column alone, without its table.",
    "|": "Put a group term in brackets, and add it to the others, as in `y ~ x + (1 | store)`.",
}


def quoted_name(name: str) -> str:
    """A table's column as a formula spells it."""
    return name if re.fullmatch(BARE_NAME, name) else "`" + name.replace("`", "``") + "`"


class Tokens:
    """Each is a kind and its text, without any quotation marks."""

    def __init__(self, text: str) -> None:
        found = _TOKEN.finditer(text.rstrip() if "`" in text else text.rstrip().replace("−", "-"))
        self._left = [_unquoted(token.lastgroup or "", token[token.lastgroup or 0]) for token in found][::-1]

    def __len__(self) -> int:
        return len(self._left)

    def peek(self, ahead: int = 0) -> tuple[str, str]:
        return self._left[-1 - ahead] if ahead < len(self._left) else ("end", "")

    def take(self) -> tuple[str, str]:
        return self._left.pop()

    def accept(self, *symbols: str) -> str | None:
        kind, text = self.peek()
        return self.take()[1] if kind == "symbol" and text in symbols else None

    def expect(self, symbol: str) -> None:
        if not self.accept(symbol):
            raise self.unexpected(symbol)

    def unexpected(self, wanted: str | None = None) -> InputError:
        kind, text = self.peek()
        if kind == "end":
            return InputError(f"The formula ends too early: add {quote(wanted) if wanted else 'a column'}.")
        if kind == "symbol" and text in _ELSEWHERE_IN_R:
            return InputError(f"Formulas do not support {quote(text)} here. {_ELSEWHERE_IN_R[text]}")
        more = "." if kind == "symbol" else ", and `+` between terms."
        return InputError(
            f"The formula has an unexpected {quote(text[:40])}. "
            f"Put backticks around a name that holds spaces or symbols{more}"
        )


def _unquoted(kind: str, text: str) -> tuple[str, str]:
    if kind == "odd":
        return kind, text.replace("``", "`")
    return ("text", text.replace('""', '"') if kind == "text" else text) if kind in ("text", "single") else (kind, text)
