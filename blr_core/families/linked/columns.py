"""Telling from a table which value of a response is the event, and which columns hold trials or frequencies."""

import re
from collections.abc import Collection
from functools import lru_cache
from operator import or_

import numpy as np

from blr_core.data.columns.labels import identities, in_order, number_label
from blr_core.data.source import Source
from blr_core.data.table import Table
from blr_core.design.derived.values import with_derived
from blr_core.design.tally import meaning_of
from blr_core.notices import InputError, quote

# In fewer rows, two different numbers may just be all that has come up so far.
FEWEST_WITH_TWO_NUMBERS = 12
# From the surest sign to the weakest.
_TRIALS = (
    "trials|attempts|tries|tested|trial count",
    "visitors|visits|sessions|users|impressions|recipients|sent|delivered|views|applicants|patients|leads|exposed",
    "total|size|n",
)
_SUCCESSES = re.compile(
    r"orders?|conver(?:sions?|ted)|click(?:s|ed)?|sign ?ups?|purchase[sd]?|bookings|success(?:es)?|events|cases"
    r"|incidence|deaths?|dead|died|killed|fail(?:s|ed|ures?)|defect(?:s|ives?)|positives?|respon(?:ses|ded|ders)"
    r"|open(?:s|ed)|passe[sd]|wins|won|churn(?:ed)?|accepted|admit(?:ted)?|surviv(?:ed|ors)|cured|germinated"
    r"|subscribed|left|cancell?ed|installs|default(?:ed)?|yes"
)
_NEGATION = re.compile(r"(?:no|not|non|never|did not)\b")
_FREQUENCIES = ("freq|frequency", "count|n")


def _words(name: str) -> str:
    return " ".join(re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()))


def is_named_like_events(name: str) -> bool:
    """`n_orders` and `has churned` are, and `order value` is not."""
    return bool(re.search(rf"\b(?:{_SUCCESSES.pattern})(?: count| flag)?$", _words(name)))


def _sureness(name: str, hints: tuple[str, ...]) -> int | None:
    """A weak sign must be the whole name, and a strong one may follow a word such as `unique`."""
    if re.search(r"\d", name):
        return None
    for rank, options in enumerate(hints):
        pattern = rf"(?:(?:n|num|number of|no of|total|unique) )?(?:{options})" if rank < len(hints) - 1 else options
        if re.fullmatch(pattern, _words(name)):
            return rank
    return None


@lru_cache(maxsize=1024)
def may_count_cases(name: str) -> bool:
    """Whether a column is named as trials or frequencies are."""
    return _sureness(name, _TRIALS) is not None or _sureness(name, _FREQUENCIES) is not None


def first_rows(source: Source, response: str) -> tuple[Table, str]:
    """With the response worked out if it is derived, and its name there."""
    head = with_derived(source.head(), [response])
    return head, head.find(response)


def starts_as_an_amount(table: Table, name: str) -> bool:
    """Three different fractions among the first rows rule out yes or no, and counts."""
    first = table.columns[name][:8].tolist() if table.kind(name) == "number" else []
    return len({value for value in first if value % 1 > 0}) > 2


def whole_numbers(table: Table, name: str) -> np.ndarray | None:
    """The column, if all that it holds are whole numbers from 0 up."""
    if table.kind(name) != "number":
        return None
    values = table.columns[name]
    for part in (values[:256], values):
        known = part[~np.isnan(part)]
        if not ((known >= 0) & (known < 1e15) & (known == np.floor(known))).all():
            return None
    return values if len(known) else None


def require_counts(table: Table, name: str) -> None:
    """A few odd rows are left out and listed. Many mean that the column is something else."""
    if table.kind(name) == "number":
        values = table.columns[name][:2000]
        values = values[~np.isnan(values)]
        if np.count_nonzero((values < 0) | (values != np.floor(values))) > 0.1 * len(values):
            raise InputError(f"{quote(name)} does not hold whole numbers from 0 up. Model it as an amount instead.")


def _named(table: Table, hints: tuple[str, ...], taken: Collection[str]) -> list[str]:
    ranks = {name: _sureness(name, hints) for name in table.columns if name not in taken}
    named = sorted((name for name in ranks if ranks[name] is not None), key=lambda name: ranks[name] or 0)
    return [name for name in named if whole_numbers(table, name) is not None]


def could_be_trials(table: Table, name: str, response: str) -> bool:
    trials, events = whole_numbers(table, name), whole_numbers(table, response)
    if trials is None or events is None or name == response:
        return False
    return bool(not (events > trials).any() and (events < trials).any() and (trials > 1).any())


def trials_column(table: Table, response: str, taken: Collection[str]) -> str | None:
    return next((name for name in _named(table, _TRIALS, taken) if could_be_trials(table, name, response)), None)


def evident_trials(table: Table, response: str, taken: Collection[str]) -> str | None:
    """A column of visitors says nothing of the temperature, so the response must be named like successes too.

    But a table with a row for each arm can hardly be anything else.
    """
    if len(table) > 4 and not is_named_like_events(response):
        return None
    name = trials_column(table, response, taken)
    is_sure = name is not None and _sureness(name, _TRIALS) != len(_TRIALS) - 1
    return name if is_sure or is_named_like_events(response) else None


def frequency_column(table: Table, taken: Collection[str]) -> str | None:
    """Only in a cross-table: one whose other columns tell every row apart, and together take few values."""
    for name in _named(table, _FREQUENCIES, taken):
        others = [table.labelled(other)[0] for other in table.columns if other != name][:30]
        if others and all(codes.max(initial=0) < max(len(table) / 2, 2) for codes in others):
            cells = np.prod([codes.max(initial=0) + 1.0 for codes in others])
            if np.unique(others, axis=1).shape[1] == len(table) >= cells / 4 or _sureness(name, _FREQUENCIES) == 0:
                return name
    return None


def are_yes_and_no(values: list[str]) -> bool:
    return all(meaning_of(each) is not None for each in values)


def values_of(source: Source, response: str) -> list[str]:
    """The response's different values, or three of them, with the one that is most like a yes first."""

    def few(table: Table) -> set[str]:
        table, name = first_rows(table, response)
        if table.kind(name) != "number":
            codes, labels = table.labelled(name)
            return {labels[code] for code in np.flatnonzero(np.bincount(codes[codes >= 0]))[:20]}
        values = table.columns[name]
        if len(first := np.unique(values[:100][~np.isnan(values[:100])])) > 2:
            return set(map(number_label, first[:3].tolist()))
        low, high = table.extremes(name) if len(table) else (np.nan, np.nan)
        if np.isnan(low) and len(values := values[~np.isnan(values)]):
            low, high = values.min(), values.max()
        between = values[(values > low) & (values < high)][:1] if len(values) else []
        return {number_label(float(each)) for each in (low, high, *between) if not np.isnan(each)}

    def distinct(labels: set[str]) -> list[str]:
        ordered = in_order(labels)
        if are_yes_and_no(ordered):
            spellings = {meaning_of(label): label for label in ordered}
            return [spellings[each] for each in (True, False) if each in spellings]
        keys = identities(ordered, source.reading.habits.keep_case)
        found = list({keys[label]: label for label in ordered}.values())[::-1][:3]
        return sorted(found, key=lambda label: not is_named_like_events(label) or bool(_NEGATION.match(_words(label))))

    found = distinct(few(source.head()))
    return found if len(found) > 2 or isinstance(source, Table) else distinct(source.fold(few, or_))


def two_valued_columns(table: Table) -> list[str]:
    """The categories that could be a yes/no response."""
    return [name for name in table.names("category") if len(values_of(table, name)) == 2]
