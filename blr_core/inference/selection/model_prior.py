"""The prior over subsets, among those in which every term has the terms that it needs."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from scipy import special

from blr_core.inference.selection.weighing import Block, free_blocks
from blr_core.notices import InputError

_MOST_STATES = 50_000
# Terms still to be decided: (bit, bits of its needs) for those that others need, and the needs alone of the others.
_State = tuple[tuple[tuple[int, int], ...], tuple[int, ...]]


def log_prior_by_size(terms: int, uniform: bool) -> np.ndarray:
    """The log weight of one model of each size: beta-binomial(1, 1), or `uniform`."""
    sizes = np.arange(terms + 1)
    return np.zeros(terms + 1) if uniform else special.betaln(sizes + 1, terms - sizes + 1)


class Allowed:
    """Counts the allowed models of each size without listing them.

    Needed terms are decided one at a time. Terms that nothing needs are alike once their needs are, so that
    few distinct states remain even with every pairwise interaction.
    """

    def __init__(self, blocks: Sequence[Block]) -> None:
        needs = [block.needs for block in free_blocks(blocks)]
        self._needs = [sum(1 << other for other in own) for own in needs]
        self._needed = [term for term, _ in Counter(other for own in needs for other in own).most_common()]
        self._known: dict[_State, np.ndarray] = {((), ()): np.ones(1)}
        self.counts = self._counts(0)

    def prior_log_odds(self, log_by_size: np.ndarray) -> np.ndarray:
        """Of each term's inclusion."""
        weights = np.exp(log_by_size)
        without = np.array([self._counts(1 << term) @ weights for term in range(len(self._needs))])
        with np.errstate(divide="ignore"):
            return np.log(np.maximum(self.counts @ weights - without, 0) / without)

    def _counts(self, barred: int) -> np.ndarray:
        left = {term: needs for term, needs in enumerate(self._needs) if not (needs | 1 << term) & barred}
        needed = tuple((1 << term, left.pop(term)) for term in self._needed if term in left)
        counts = self._count(needed, sorted(left.values()))
        return np.pad(counts, (0, len(self._needs) + 1 - len(counts)))

    def _count(self, needed: tuple[tuple[int, int], ...], others: list[int]) -> np.ndarray:
        waiting = tuple(needs for needs in others if needs)
        if (needed, waiting) not in self._known:
            if len(self._known) > _MOST_STATES:
                raise InputError(
                    "These interactions overlap in too many ways to search. Leave out those of three or more "
                    "columns, or keep the main effects in every model."
                )
            (bit, _), *later = needed
            without = self._count(
                tuple(each for each in later if not each[1] & bit), [needs for needs in waiting if not needs & bit]
            )
            within = self._count(
                tuple((own, needs & ~bit) for own, needs in later), sorted(needs & ~bit for needs in waiting)
            )
            counts = np.append(0, within)
            counts[: len(without)] += without
            self._known[needed, waiting] = counts
        ready = len(others) - len(waiting)
        return np.convolve(self._known[needed, waiting], special.binom(ready, np.arange(ready + 1)))
