"""The column that says how large each row is: its trials, its number of cases, or its exposure."""

import re
from typing import NamedTuple

import numpy as np

from blr_core.data.table import Table
from blr_core.families.linked import columns
from blr_core.study.first_model.roles import words_of

_EXPOSURES = re.compile(
    r"exposure|(?:policy ?)?holders|policies|population|pop|pyears|(?:person|patient|policy|staff|man|work) "
    r"(?:years|months|days|hours)"
    r"|(?:hours|days|months|years|time|miles|km) (?:worked|open|exposed|at risk|driven|flown)"
    r"|(?:months|years) (?:of |in )?service|at risk"
)
_PLAIN_TIMES = ("hours", "days", "years", "months", "service")
_COUNTS = re.compile(r"\b(?:claims|incidents|accidents|injuries|crashes|complaints|crimes|infections|faults|errors)$")


class Size(NamedTuple):
    """An exposure goes in the formula. Trials and frequencies stay out of it, where the family finds them."""

    name: str
    is_exposure: bool = False


def size_column(table: Table, response: str) -> Size | None:
    is_whole = columns.whole_numbers(table, response) is not None
    if (name := columns.frequency_column(table, [response])) and len(columns.values_of(table, response)) == 2:
        return Size(name)
    if is_whole and (name := columns.evident_trials(table, response, [response])):
        return Size(name)
    if is_whole and is_named_like_a_count(response):
        for name in table.names("number"):
            if name != response and is_exposure(name) and not np.nanmin(table.columns[name], initial=0) < 0:
                return Size(name, is_exposure=True)
    return None


def is_named_like_a_count(name: str) -> bool:
    return columns.is_named_like_events(name) or bool(_COUNTS.search(" ".join(words_of(name))))


def is_exposure(name: str) -> bool:
    words = " ".join(words_of(name))
    return words in _PLAIN_TIMES or bool(_EXPOSURES.fullmatch(words))


def is_rate(name: str, events: str) -> bool:
    """Whether a column beside a count of `events` and its size is named like their ratio."""
    words = words_of(name)
    if not ("%" in name or {"rate", "pct", "percent", "share", "ctr", "cvr"} & set(words)):
        return False
    stems = {word.removesuffix("s") for word in words_of(events)}
    return len(words) <= 1 or any(word in stems or is_named_like_a_count(word) for word in words)
