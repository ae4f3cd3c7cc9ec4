"""Checks for a response that counts events, whose single rows say too little to be judged one by one."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from blr_core.checks.faults import ALPHA
from blr_core.checks.loo import LeaveOneOut

_MOST_BANDS = 10


@dataclass(frozen=True, eq=False)
class Bands:
    """Rows with like predictions, pooled: their mean `predicted` and `observed`, and the sd of the gap."""

    predicted: np.ndarray
    observed: np.ndarray
    spread: np.ndarray
    trials: np.ndarray


@dataclass(frozen=True)
class Miscalibrated:
    """In the band that is furthest out."""

    predicted: float
    observed: float


@dataclass(frozen=True)
class ExcessZeros:
    """As shares of the rows."""

    predicted: float
    observed: float


def bands_of(loo: LeaveOneOut) -> Bands:
    """Rows are sorted by the predictors' part of the fit, since a left-out prediction leans away from the outcome."""
    design, places = loo.model.design, np.flatnonzero(loo.scored)
    cases = loo.rows.block(places)
    fitted = design.matrix(cases, len(places)) @ loo.model.posterior.mean_weights + design.offset(cases)
    trials = np.ones(len(places)) if loo.rows.trials is None else loo.rows.trials[loo.rows.at(places)]
    count = int(np.clip(min(trials.sum() // 20, len(places)), 2, _MOST_BANDS))
    edges = np.quantile(fitted, np.arange(1, count) / count, method="lower")
    bands = np.unique(np.searchsorted(edges, fitted), return_inverse=True)[1]
    totals = np.bincount(bands, trials)
    predicted, observed = (np.bincount(bands, trials * each[places]) / totals for each in (loo.expected, loo.observed))
    spread = np.sqrt(np.bincount(bands, (trials * loo.predicted.spread[places]) ** 2)) / totals
    return Bands(predicted, observed, spread, totals)


def miscalibration(loo: LeaveOneOut) -> Miscalibrated | None:
    """Hosmer and Lemeshow's statistic. One is added to each variance, so that a lone rare event proves nothing."""
    bands = bands_of(loo)
    gaps = bands.observed - bands.predicted
    squares = gaps**2 / (bands.spread**2 + 1 / bands.trials**2)
    worst = int(squares.argmax())
    predicted, observed = float(bands.predicted[worst]), float(bands.observed[worst])
    is_large = abs(gaps[worst]) > min(0.05, 0.25 * min(predicted, 1 - predicted))
    is_clear = special.chdtrc(max(len(squares) - 1, 1), squares.sum()) < ALPHA
    return Miscalibrated(predicted, observed) if is_large and is_clear else None


def excess_zeros(loo: LeaveOneOut) -> ExcessZeros | None:
    chances, zeros = 1 - loo.predicted.above(0)[loo.scored], int((loo.observed[loo.scored] == 0).sum())
    excess, rows = zeros - chances.sum(), len(chances)
    is_large = excess > max(0.02 * rows, 0.1 * chances.sum())
    is_clear = excess > -special.ndtri(ALPHA) * np.sqrt(chances @ (1 - chances) + 1)
    return ExcessZeros(float(chances.mean()), zeros / rows) if is_large and is_clear else None


def concordance(loo: LeaveOneOut) -> float:
    """The area under the ROC curve: of pairs of a yes and a no, the share where the yes has the higher chance."""
    chances, is_event = loo.expected[loo.scored], loo.observed[loo.scored] > 0
    others = np.sort(chances[~is_event])
    if not (len(others) and is_event.any()):
        return np.nan
    return float(
        np.mean([np.searchsorted(others, chances[is_event], side) for side in ("left", "right")]) / len(others)
    )
