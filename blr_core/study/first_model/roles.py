"""What part each column could play in a model, as far as its name and its own values tell."""

import re
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from blr_core.data.columns.labels import truth
from blr_core.data.table import Table
from blr_core.families.linked.columns import is_named_like_events

Role = Literal["amount", "code", "category", "date", "unit", "identifier", "text", "constant", "unclear"]

_UNITS = """subject subj participant patient person respondent student pupil child employee worker customer user client
    member player rater judge observer operator teacher lecturer doctor nurse driver agent rep family household litter
    herd flock nest brood cage tank replicate location
    mother dam sire animal rat mouse chick cow pig dog plant tree seed store shop branch outlet school classroom
    hospital clinic site centre center lab firm company team farm field plot block batch lot machine device sensor
    plate wafer station county district village city state country cluster sku item product id"""
_CODES = """diet group grp treatment treat trt arm condition type class category cat kind code region zone ward area
    race ethnicity sex gender religion occupation variety species breed brand method colour color origin status season
    month weekday dow quarter shift channel segment department dept drug variant version"""
# A name such as `store_no` or `diet code` is about its other word.
_SUFFIXES = {"id", "no", "nr", "num", "number", "code", "name", "key"}
_TIMES = "year yr quarter month week day date time period hour minute visit wave session trial occasion age t"
_MOST_LEVELS = 15
FEWEST_GROUPS = 5
_MOST_COLUMNS = 200


def words_of(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)]


def is_time(name: str) -> bool:
    return any(word.removesuffix("s") in _TIMES.split() for word in words_of(name)[-1:] + words_of(name)[:1])


@dataclass(frozen=True, eq=False)
class Column:
    """`codes` number its `levels` distinct values, with −1 for a gap."""

    name: str
    role: Role
    codes: np.ndarray
    levels: int
    is_yes_or_no: bool = False

    def is_constant_within(self, other: Column) -> bool:
        both = (self.codes >= 0) & (other.codes >= 0)
        mine, theirs = self.codes[both], other.codes[both]
        seen = np.zeros(theirs.max(initial=0) + 1, int)
        seen[theirs] = mine
        return bool((seen[theirs] == mine).all())

    def is_same_as(self, other: Column) -> bool:
        """But for what its values are called."""
        return self.is_constant_within(other) and other.is_constant_within(self)


def columns_of(table: Table, sample: Table) -> dict[str, Column]:
    """Codes are those of the `sample`. Of a very wide table, only the first columns and the last few are looked at."""
    names = list(table.columns)
    return {name: _column(table, sample, name) for name in dict.fromkeys(names[:_MOST_COLUMNS] + names[-20:])}


def _column(table: Table, sample: Table, name: str) -> Column:
    how, values = table.reading.columns[name], sample.as_written(name)
    codes = pd.factorize(values)[0] if isinstance(values, np.ndarray) else sample.labelled(name)[0]
    levels = len(np.unique(codes[codes >= 0]))
    if how.question or levels < 2:
        return Column(name, "unclear" if how.question else "constant", codes, levels)
    is_yes_or_no = levels == 2 and (truth(sample.labelled(name)[1]) is not None or is_named_like_events(name))
    return Column(name, _role(table, sample, name, levels), codes, levels, is_yes_or_no)


def _role(table: Table, sample: Table, name: str, levels: int) -> Role:
    how, words = table.reading.columns[name], words_of(name)
    if how.kind == "date":
        return "date"
    has_suffix = len(words) > 1 and words[-1] in _SUFFIXES
    subject = words[-2] if has_suffix else "".join(words[-1:])
    is_unit = how.identifier or (subject in _UNITS.split() and (how.kind != "number" or len(words) <= 1 + has_suffix))
    if how.kind == "number":
        values = np.asarray(sample.columns[name], float)
        values = values[np.isfinite(values)]
        if (values % 1).any() or (values < 0).any():
            return "identifier" if how.identifier else "amount"
        if not is_unit:
            is_code = (subject in _CODES.split() or words[-1:] == ["code"]) and levels <= _MOST_LEVELS
            is_run = levels > 1 and np.ptp(values) < 2 * levels and values.max(initial=0) > 1
            return "code" if is_code and is_run and (has_suffix or len(words) <= 2) else "amount"
    if levels < FEWEST_GROUPS or (not is_unit and levels <= _MOST_LEVELS):
        if levels < np.count_nonzero(~sample.is_blank(name)):
            return "code" if how.kind == "number" else "category"
    elif (is_unit or how.kind == "category") and repeats(table, name):
        return "unit"
    return "identifier" if is_unit or how.kind == "category" else "text"


def repeats(table: Table, name: str) -> bool:
    """Whether a value has a row and a half, on average. A sample would miss the repeats of small groups."""
    values = table.as_written(name)
    codes = pd.factorize(values)[0] if isinstance(values, np.ndarray) else table.labelled(name)[0]
    counts = np.bincount(codes[codes >= 0])
    return bool(counts.sum() >= 1.5 * np.count_nonzero(counts))


def repeating_columns(table: Table) -> list[str]:
    """Those that could say which rows belong together: labels, dates or whole numbers that come more than once."""
    sample, found = table.sample(20_000), []
    for name, how in table.reading.columns.items():
        if how.question or (how.kind == "number" and not _is_whole(sample, name)):
            continue
        codes = sample.labelled(name)[0]
        if 2 < len(np.unique(codes[codes >= 0])) < 0.95 * np.count_nonzero(codes >= 0):
            found.append(name)
    return found


def possible_codes(table: Table) -> list[str]:
    """The number columns with a few whole values."""
    sample = table.sample(2_000)
    whole = [name for name in table.names("number")[:_MOST_COLUMNS] if _is_whole(sample, name)]
    return [name for name in whole if 2 < len(sample.labelled(name)[1]) <= min(12, len(sample) / 3)]


def _is_whole(table: Table, name: str) -> bool:
    return not (np.nan_to_num(table.columns[name][:200], posinf=0, neginf=0) % 1).any()
