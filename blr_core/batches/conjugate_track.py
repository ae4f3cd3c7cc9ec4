"""Every step of a plain model's replay at once, from running cross-products."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from blr_core.batches.batching import Batches
from blr_core.batches.track import Track, is_surprising, score_table
from blr_core.inference.conjugate import posterior_of, predictive
from blr_core.inference.posterior import Posterior
from blr_core.inference.sequence import Steps, run_steps
from blr_core.inference.student import StudentT
from blr_core.model.model import Model


class ConjugateTrack(Track):
    """`model` has learned every row in full, and `last` is the last step, which may have forgotten some."""

    def __init__(self, batches: Batches, model: Model, last: Model) -> None:
        self._batches, self._model = batches, model
        self._plain = model.conjugate("This replay")
        self._prior = last.conjugate("This replay").prior_rows

    @cached_property
    def _steps(self) -> Steps:
        design, batches, posterior = self._model.design, self._batches, self._plain.posterior
        whiten = np.eye(len(posterior.mean) + 1)
        whiten[:-1, :-1], whiten[:-1, -1] = posterior.inverse, -posterior.mean

        def read(start: int, stop: int) -> np.ndarray:
            places = batches.order[start:stop]
            cases, weights = batches.rows.block(places), batches.rows.precisions_at(places)
            rows = posterior.coordinates.centred(design.all_columns(cases), stop - start).T @ whiten[:-1]
            rows[:, -1] += design.response(cases) - posterior.coordinates.offset
            return rows if weights is None else rows * np.sqrt(weights)[:, None]

        combinations = posterior.whiten(design.to_raw)[1]
        return run_steps(self._prior.rows @ whiten, read, batches.edges, combinations, batches.keep)

    @cached_property
    def noise_assumed(self) -> np.ndarray:
        assumed = self._prior.lacks_noise(self._batches.counts)
        assumed[-1] = False
        return assumed

    @cached_property
    def _noise(self) -> tuple[np.ndarray, np.ndarray]:
        """Each step's noise scale and degrees of freedom; NaN where the step is improper."""
        prior, squares = self._prior, np.maximum(self._steps.squares, self._plain.moments.rounding)
        if prior.noise_sd is not None:
            return np.where(np.isnan(squares), np.nan, prior.noise_sd), np.full(len(squares), np.inf)
        dof = 2 * prior.a + self._batches.counts
        noise = np.sqrt((2 * prior.b + squares) / np.where(dof > 0, dof, np.nan))
        return np.where(self.noise_assumed, prior.stand_in_sd or 0, noise), np.where(self.noise_assumed, np.inf, dof)

    @property
    def first_step(self) -> int:
        return int(np.flatnonzero(np.isnan(self._noise[0])).max(initial=-1)) + 1

    @cached_property
    def weights(self) -> StudentT:
        """Every step's raw weights, shape (step, weight)."""
        noise, dof = self._noise
        centres = self._model.weights.mean + self._steps.shifts
        return StudentT(centres, noise[:, None] * self._steps.lengths, dof[:, None])

    def posteriors(self, steps: Sequence[int]) -> list[Posterior]:
        coordinates = self._plain.posterior.coordinates
        return [
            posterior_of(self._prior.after(each.count), each, coordinates) for each in self._batches.learned_at(steps)
        ]

    def intervals(self, steps: np.ndarray, level: float) -> tuple[np.ndarray, np.ndarray]:
        return self.weights[steps].interval(level)

    def scores(self, level: float) -> pd.DataFrame:
        """The steps' rows come multiplied by the roots of their precisions, so each now has a precision of 1."""
        steps, batches = self._steps, self._batches
        sizes, starts = np.diff(batches.edges), batches.edges[:-1]
        noise, dof = np.where(self.noise_assumed, np.nan, self._noise[0])[:-1], self._noise[1][:-1]
        dof = np.where(dof > 0, np.minimum(dof, 1e18), np.nan)
        weights = batches.rows.precisions_at(batches.order)
        weights = np.ones(1) if weights is None else weights
        forecast = predictive(0, steps.leverages, 1, np.repeat(noise, sizes), np.repeat(dof, sizes))
        misses = forecast.residuals(steps.errors) ** 2

        def means(values: np.ndarray) -> np.ndarray:
            return np.where(np.isnan(noise), np.nan, np.add.reduceat(values, starts, dtype=float) / sizes)

        # Quantiles and constants are slow, and are the same for all of a batch.
        standard = StudentT(0, 1, dof)
        tails = means(np.log1p(misses / forecast.dof)) * (dof + 1) / 2
        return score_table(
            sizes,
            coverage=means(misses <= np.repeat(standard.interval(level)[1] ** 2, sizes)),
            rmse=np.sqrt(means(steps.errors**2 / weights)),
            log_score=standard.log_density(0) - means(np.log(forecast.scale / np.sqrt(weights))) - tails,
            surprised=is_surprising(
                (steps.squares[1:] - batches.keep * steps.squares[:-1]) / sizes / noise**2, sizes, dof
            ),
        )
