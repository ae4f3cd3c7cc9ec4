"""How a response that counts events is read: which value is the event, out of how many trials, for how many cases."""

from dataclasses import dataclass

import numpy as np

from blr_core.data.columns.labels import identities, truth
from blr_core.data.columns.numbers import as_numbers
from blr_core.data.table import Table


@dataclass(frozen=True)
class Tally:
    """With `labels`, the response is the first of them, the event, or else the second. Otherwise it is a whole number.

    That number is taken as a share of any `trials`. Each row stands for as many cases as its `frequency` says.
    """

    labels: tuple[str, str] | None = None
    trials: str | None = None
    frequency: str | None = None

    @property
    def columns(self) -> list[str]:
        return [name for name in (self.trials, self.frequency) if name]


def meaning_of(label: str) -> bool | None:
    """Whether a label says yes or no, in words or as 1 and 0."""
    if label in ("0", "1"):
        return label == "1"
    return (truth([label]) or {}).get(label)


def events_in(table: Table, name: str, labels: tuple[str, str]) -> tuple[np.ndarray, np.ndarray]:
    """1 for the event and 0 for the other label, however they are spelt; NaN for the rest. Then the blank rows."""
    meanings = [meaning_of(label) for label in labels]
    is_yes_or_no = set(meanings) == {True, False}
    if table.kind(name) == "number":
        values = table.columns[name]
        event, other = meanings if is_yes_or_no else as_numbers(list(labels))
        if event == 1 and other == 0 and ((values == 0) | (values == 1)).all():
            return values, np.zeros(len(values), bool)
        return np.where(values == event, 1.0, np.where(values == other, 0.0, np.nan)), np.isnan(values)
    codes, found = table.labelled(name)
    if is_yes_or_no:
        keys = {label: meaning_of(label) for label in [*labels, *found]}
    else:
        keys = dict(identities([*labels, *found], table.reading.habits.keep_case))  # type: ignore[arg-type]
    known = {keys[labels[0]]: 1.0, keys[labels[1]]: 0.0}
    return np.array([*(known.get(keys[label], np.nan) for label in found), np.nan])[codes], codes < 0
