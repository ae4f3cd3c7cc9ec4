"""What the product tells the user: notices about a result, and errors about an input.

Both are plain sentences. Anything that came from the user is wrapped by `quote`, so a
sentence is safe to show as Markdown and still reads well on a terminal.
"""

import difflib
import re
import warnings
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

Topic = Literal["reading", "rows", "design", "prior", "check", "update", "family"]


class InputError(ValueError):
    """The root of every error that a user can cause. Its `text` names the cause and the remedy.

    `flag` is the command's option that applies the remedy. It means nothing on a page, so it is kept apart.
    """

    def __init__(self, text: str, flag: str | None = None) -> None:
        super().__init__(text, flag)
        self.text, self.flag = text, flag

    def __str__(self) -> str:
        return _with_flag(self.text, self.flag)


class Notice(NamedTuple):
    """Something the user should know. A `warning` bears on whether the result can be trusted.

    `flag` is as in `InputError`. Where `text` quotes a cell, `without_cells` says the same without it, and is
    what a model file stores. A tuple, since pandas writes a table's `attrs` as JSON when it saves the table.
    """

    text: str
    topic: Topic = "reading"
    warning: bool = False
    column: str | None = None
    flag: str | None = None
    without_cells: str | None = None

    def about_file(self, name: str) -> Notice:
        """Among notices about several files."""
        start = f"{quote(name)}: "
        return self._replace(text=start + self.text, without_cells=self.without_cells and start + self.without_cells)

    def __str__(self) -> str:
        return _with_flag(self.text, self.flag)


class DataWarning(UserWarning):
    """How a notice that bears on the result reaches someone who works in Python."""


def warn_of(notices: Iterable[Notice], depth: int) -> None:
    """Rows that a fit could not use count too. `depth` is how many calls lie between here and the user's line."""
    for notice in notices:
        if notice.warning or (notice.topic == "rows" and notice.column):
            warnings.warn(notice.text, DataWarning, stacklevel=depth + 2)


def _with_flag(text: str, flag: str | None) -> str:
    return f"{text} See `{flag}`." if flag else text


def quote(text: object) -> str:
    """The user's text as a one-line Markdown code span, whatever characters it holds."""
    flat = re.sub(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]", " ", str(text)) or " "
    fence = "`" * (1 + max(map(len, re.findall("`+", flat)), default=0))
    pad = " " if len(fence) > 1 else ""
    return f"{fence}{pad}{flat}{pad}{fence}"


def listing(items: Sequence[str], most: int = 6) -> str:
    """`a, b and c`, or `a, b and 7 more`."""
    shown = [*items[:most], f"{len(items) - most:,} more"] if len(items) > most else list(items)
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def quote_all(names: Iterable[object], most: int = 6) -> str:
    return listing([quote(name) for name in names], most)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def unknown(what: str, name: str, known: Sequence[str]) -> InputError:
    """The error for a name that does not exist, with the nearest one that does."""
    lowered = {option.lower(): option for option in known}
    nearest = difflib.get_close_matches(name.lower(), lowered, n=1)
    remedy = f"Did you mean {quote(lowered[nearest[0]])}?" if nearest else f"Choose from {quote_all(known, 12)}."
    return InputError(f"There is no {what} {quote(name)}. {remedy}")


def pieces(sentence: str) -> list[tuple[str, bool]]:
    """A sentence cut into plain stretches and the contents of code spans, each flagged True if it is a span."""
    parts = re.split(r"(?<!`)(`+)(?!`)(.+?)(?<!`)\1(?!`)", sentence)
    result = [(parts[0], False)]
    for fence, content, after in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
        result += [(content[1:-1] if len(fence) > 1 else content, True), (after, False)]
    return result


def requote(sentence: str) -> str:
    """A sentence from a file that anyone may have written, made as safe to show as one of ours."""

    def plain(text: str) -> str:
        return re.sub(r"[^\s(]*(?:[\[\]<>*$\\@&~`]|:\S|www\.)\S*", lambda word: quote(word[0]), text, flags=re.I)

    return "".join(
        quote(text) if is_span else plain(text) for text, is_span in pieces(" ".join(sentence[:2000].split("\n")))
    )


def as_plain_text(sentence: str) -> str:
    """Without the backticks, for pasting into a document."""
    return "".join(text for text, _ in pieces(sentence))
