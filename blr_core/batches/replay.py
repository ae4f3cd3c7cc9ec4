"""A fit retold batch by batch, with each batch predicted before it is learned."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from blr_core import limits
from blr_core.batches.batching import Batches, Batching
from blr_core.batches.conjugate_track import ConjugateTrack
from blr_core.batches.solved_track import SolvedTrack
from blr_core.batches.track import Track
from blr_core.data.table import Table
from blr_core.inference.selection.weighing import Progress, unwatched
from blr_core.model.learning.ledger import Ledger
from blr_core.model.learning.updating import check_memory
from blr_core.model.model import Model
from blr_core.notices import InputError, Notice, quote_all


class Replay:
    """`replay[k]` is the Model after `k` batches, and `replay[0]` the prior.

    The prior is resolved once, from the whole table, so the last step equals the fit.
    """

    def __init__(self, model: Model, table: Table, batching: Batching) -> None:
        self.model, self.batching, self.batches = model, batching, Batches(model, table, batching)
        self._track: Track | None = None
        if batching.keep < 1 and not model.link.ratio:
            check_memory(self.batches.counts[-1], model.columns.rank)

    def __len__(self) -> int:
        return len(self.batches.edges)

    def __getitem__(self, step: int) -> Model:
        step = range(len(self))[step]
        if step == len(self) - 1:
            return self._last
        (then,), whole = self._models([step]), self.model
        text = (
            f"This is step {step} of a replay: {then.n_rows:,} of {whole.n_rows:,} rows, with the design and prior "
            "of all."
        )
        ledger = Ledger(whole.ledger.keys)
        if then.n_rows:
            ledger = ledger.with_batch(ledger.hashes(self.batches.rows, self.batches.order[: then.n_rows]))
        return replace(
            then, ledger=ledger, remarks=(Notice(text, "update"),), profile=replace(whole.profile, periods={})
        )

    @cached_property
    def _last(self) -> Model:
        if self.batching.keep == 1:
            return self.model
        (learned,) = self.batches.learned_at([len(self) - 1])
        return replace(self.model, memory=self.model.memory.faded_to(learned))

    def _models(self, steps: Sequence[int]) -> Iterator[Model]:
        """At rising steps, in one pass over the rows. They are for reading answers from, not for keeping."""
        for step, learned in zip(steps, self.batches.learned_at(steps), strict=True):
            yield self._last if step == len(self) - 1 else self._last.at_step(learned, int(self.batches.edges[step]))

    @property
    def track(self) -> Track:
        return self.followed()

    def followed(self, progress: Progress = unwatched) -> Track:
        """The track, worked out once. Where that is slow, `progress` is told the share that is done."""
        if self._track is None:
            self._track = self._new_track(progress)
        return self._track

    def _new_track(self, progress: Progress) -> Track:
        if len(self.model.names) > limits.REPLAY_WEIGHTS:
            raise InputError(f"A replay follows at most {limits.REPLAY_WEIGHTS} weights. Use fewer terms.")
        if self.model.is_conjugate:
            return ConjugateTrack(self.batches, self.model, self._last)
        if len(self) > limits.REPLAY_STEPS_SOLVED + 1:
            raise InputError(
                f"For this model each step is a fit of its own, so a replay follows at most "
                f"{limits.REPLAY_STEPS_SOLVED} batches, not {len(self) - 1:,}. Use larger ones."
            )
        return SolvedTrack(self.batches, self._models(range(len(self))), progress)

    def scores(self, level: float = 0.95) -> pd.DataFrame:
        """A row for each step from 1: how its batch fared against the step before.

        `coverage` is the share inside the predictive interval, `rmse` the error on the model's scale,
        and `log_score` the mean log density of a row. `surprised` marks a batch whose joint misfit is
        both unlikely and large. All are empty until earlier rows, or the user, have given the noise.
        """
        return self.track.scores(level)

    @cached_property
    def notices(self) -> tuple[Notice, ...]:
        design, rows, ordered = self.model.design, self.batches.rows, []
        for name in design.formula.predictors:
            moves = np.diff(rows.values[name][rows.at(self.batches.order)].astype(float))
            changes = np.count_nonzero(moves)
            in_runs = name in design.levels and changes < len(design.levels[name]) <= len(moves) / 3
            if changes and len(moves) > 5 and (in_runs or (moves >= 0).all() or (moves <= 0).all()):
                ordered.append(name)
        ordered = [name for name in ordered if name != self.model.family.time_column and name not in design.clocks]
        if not ordered:
            return ()
        return (
            Notice(
                f"The rows arrive sorted by {quote_all(ordered)}, so early steps see only part of its range and can "
                "mislead. Shuffle them to see typical learning.",
                "rows",
            ),
        )


def thinned(first: int, last: int, most: int) -> np.ndarray:
    """At most `most` steps, all of the early ones and ever fewer of the later."""
    if last - first < most:
        return np.arange(first, last + 1)
    counter = np.arange(most)
    return first + counter + np.round((last - first - most + 1) * (counter / (most - 1)) ** 4).astype(int)


def forgetting_gain(forgetful: pd.DataFrame, faithful: pd.DataFrame) -> tuple[float, float, float]:
    """Over the batches that both scored: the gain in mean log score a row, and the two errors."""
    both = forgetful["log_score"].notna() & faithful["log_score"].notna()
    if not both.any():
        raise InputError("No batch could be scored both ways. Use smaller batches.")
    rows = faithful["rows"][both]
    gain = np.average((forgetful["log_score"] - faithful["log_score"])[both], weights=rows)
    with_it, without = (np.sqrt(np.average(each["rmse"][both] ** 2, weights=rows)) for each in (forgetful, faithful))
    return float(gain), float(with_it), float(without)
