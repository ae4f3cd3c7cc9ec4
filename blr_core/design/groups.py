"""The levels of a grouping. Unlike a category's, they have no baseline, and there can be very many."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from blr_core import limits
from blr_core.data.columns.labels import identities
from blr_core.notices import InputError, quote


@dataclass(frozen=True)
class GroupLevels:
    """In the order in which they were first seen, so that later ones move none."""

    labels: tuple[str, ...] = ()
    keep_case: bool = False

    def __len__(self) -> int:
        return len(self.labels)

    @cached_property
    def _exact(self) -> dict[str, int]:
        return {label: code for code, label in enumerate(self.labels)}

    def codes(self, labels: Sequence[str]) -> np.ndarray:
        """Each label's position, however it is spelt. New ones count down from −2, which leaves −1 for a blank."""
        codes = np.array([self._exact.get(label, -1) for label in labels], np.int32)
        if len(missing := np.flatnonzero(codes < 0)):
            others = [labels[place] for place in missing.tolist()]
            keys = identities([*self.labels, *others], self.keep_case)
            by_key = {keys[label]: code for code, label in enumerate(self.labels)}
            codes[missing] = [by_key.setdefault(keys[label], -2 - place) for place, label in enumerate(others)]
        return codes

    def extended(self, name: str, seen: Iterable[str]) -> GroupLevels:
        labels = list(seen)
        new = labels
        if self.labels:
            new = [label for label, code in zip(labels, self.codes(labels), strict=True) if code < 0]
        if not new:
            return self
        spellings = dict[object, str]()
        for label, key in identities(new, self.keep_case).items():
            spellings.setdefault(key, label)
        check_group_count(name, len(self.labels) + len(spellings))
        return GroupLevels((*self.labels, *spellings.values()), self.keep_case)


def check_group_count(name: str, levels: int) -> None:
    if levels > limits.GROUP_LEVELS:
        raise InputError(
            f"{quote(name)} has more than {limits.GROUP_LEVELS:,} different values, the limit for a group term. "
            "Use a coarser grouping, or a part of the groups."
        )
