"""A replay of any model, by solving each step in turn."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import partial

import numpy as np
import pandas as pd

from blr_core.batches.batching import Batches
from blr_core.batches.track import Track, is_surprising, score_table
from blr_core.design.learning import rows_for
from blr_core.inference.distribution import Distribution
from blr_core.inference.posterior import Posterior
from blr_core.inference.selection.weighing import Progress
from blr_core.model.answering.prediction import Predictor
from blr_core.model.model import Model
from blr_core.notices import InputError

_SCORED_ROWS = 10_000


def _is_astray(forecast: Distribution, observed: np.ndarray, sizes: np.ndarray, novelty: float) -> bool:
    """Whether a batch has far more or fewer events than forecast, which no single yes or no can show.

    Its rows share the model's own error, the more so the larger their `novelty`: their number over the earlier rows'.
    """
    variance = (np.sum((sizes * forecast.spread) ** 2) + 1) * (1 + novelty)
    return bool(abs(sizes @ (observed - forecast.mean)) > 3.3 * np.sqrt(variance))


class SolvedTrack(Track):
    def __init__(self, batches: Batches, steps: Iterable[Model], progress: Progress) -> None:
        self._batches, self._steps = batches, list[Predictor | None]()
        for model in steps:
            predictor = None
            with suppress(InputError):  # The early steps have too few rows.
                predictor = (
                    model.predictor
                    if model.rows_remembered > (0 if model.link.ratio else model.columns.rank + 2)
                    else None
                )
            self._steps.append(predictor)
            progress(len(self._steps) / len(batches.edges))
        self._last = self._steps[-1] = model.predictor

    @property
    def first_step(self) -> int:
        return max((step for step, each in enumerate(self._steps) if each is None), default=-1) + 1

    @property
    def noise_assumed(self) -> np.ndarray:
        return np.zeros(len(self._steps), bool)

    def posteriors(self, steps: Sequence[int]) -> list[Posterior]:
        return [predictor.posterior for step in steps if (predictor := self._steps[step])]

    def intervals(self, steps: np.ndarray, level: float) -> tuple[np.ndarray, np.ndarray]:
        to_raw = self._last.design.to_raw
        ends = np.array([each.combine(to_raw).interval(level) for each in self.posteriors(steps.tolist())])
        return ends[:, 0], ends[:, 1]

    def scores(self, level: float) -> pd.DataFrame:
        """On a sample of each batch, if the rows are many. A group's or series' rows miss together, as one."""
        batches, design = self._batches, self._last.design
        sizes, table = np.diff(batches.edges), batches.rows.table
        positions = np.arange(len(table))[batches.rows.at(batches.order)]
        coverage, rmse, log_score, misfit, independent, freedom = np.full((6, len(sizes)), np.nan)
        astray = np.zeros(len(sizes), bool)
        for step, predictor in enumerate(self._steps[:-1]):
            if predictor is None:
                continue
            own = positions[batches.edges[step] : batches.edges[step + 1]][:: 1 + len(positions) // _SCORED_ROWS]
            rows = rows_for(design, table.take(own))
            forecast, observed = predictor.as_new(rows), design.response(rows.block())
            average = partial(np.average, weights=None if rows.frequencies is None else rows.frequencies[rows.at()])
            coverage[step] = average(forecast.covers(observed, level))
            rmse[step] = np.sqrt(average((observed - forecast.mean) ** 2))
            log_score[step] = average(forecast.log_density(observed))
            misfit[step] = average(forecast.residuals(observed) ** 2)
            if forecast.is_discrete and not design.formula.groupings:
                astray[step] = _is_astray(forecast, observed, rows.sizes, sizes[step] / batches.counts[step])
            groups = [len(np.unique(rows.values[each.key])) for each in design.formula.groupings]
            if predictor.posterior.is_ordered:
                groups.append(1)
            independent[step], freedom[step] = min([len(own), *groups]), batches.counts[step] - len(design.names)
        return score_table(sizes, coverage, rmse, log_score, is_surprising(misfit, independent, freedom) | astray)
