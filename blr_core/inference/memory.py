"""What a model has made of its rows, and what its prior is scaled to."""

from collections.abc import Callable
from dataclasses import dataclass

from blr_core.inference.moments import Moments

# From the moments of earlier rows, those of a batch, and what each earlier row is to count for.
type Continuation = Callable[[Moments, Moments, float], Moments]


@dataclass(frozen=True, eq=False)
class Memory:
    """Build one with `of`, and change it only through its methods, which keep its parts consistent.

    The posterior learns from `learned`. The prior takes its scale from `whole`, in which every row counts in full.
    After forgetting, it takes its noise from `recent`. A step of a replay `is_partial`: it has learned the first
    `n_rows`, while `whole` and `recent` are those of the last step.
    """

    learned: Moments
    n_rows: int
    whole: Moments
    recent: Moments | None = None
    is_partial: bool = False

    @staticmethod
    def of(rows: Moments) -> Memory:
        return Memory(rows, round(rows.count), rows)

    @property
    def has_forgotten(self) -> bool:
        return self.learned.count < self.n_rows

    @property
    def completed(self) -> Memory:
        """For a step of a replay, the last step."""
        return Memory.of(self.whole).faded_to(self.recent or self.whole)

    @property
    def unfaded(self) -> Memory:
        """As if nothing had been forgotten."""
        return Memory.of(self.whole) if self.has_forgotten else self

    def then(self, batch: Moments, keep: float, continued: Continuation) -> Memory:
        """After a batch, with each earlier row counting for `keep` of what it did."""
        learned = continued(self.learned, batch, keep)
        if keep == 1 and not self.has_forgotten:
            return Memory.of(learned)
        return Memory(learned, self.n_rows + round(batch.count), continued(self.whole, batch, 1.0), learned)

    def faded_to(self, remembered: Moments) -> Memory:
        """The same rows, as far as they are `remembered`."""
        if remembered.count >= self.n_rows:
            return self
        return Memory(remembered, self.n_rows, self.whole, remembered)

    def at_step(self, learned: Moments, n_rows: int) -> Memory:
        return Memory(learned, n_rows, self.whole, self.recent, is_partial=True)

    def mapped(self, change: Callable[[Moments], Moments]) -> Memory:
        """For other columns."""
        parts = {id(each): each for each in (self.learned, self.whole, self.recent) if each is not None}
        changed = {key: change(each) for key, each in parts.items()}
        learned, whole = changed[id(self.learned)], changed[id(self.whole)]
        return Memory(learned, self.n_rows, whole, changed.get(id(self.recent)), self.is_partial)
