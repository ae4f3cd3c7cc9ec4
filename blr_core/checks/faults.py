"""The statistics of each check. One finds a fault only if it is both clear and large."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.polynomial import chebyshev
from scipy import special

from blr_core.checks.loo import LeaveOneOut
from blr_core.design.formula import Factor
from blr_core.families.noise.calendar import series_names, successive, time_columns
from blr_core.model.model import Model

ALPHA = 0.005
_CELLS = 2_000_000


@dataclass(frozen=True)
class Bend:
    """`share` of the residuals' scatter is a missed bend along this factor."""

    factor: Factor
    share: float


@dataclass(frozen=True)
class UnevenScatter:
    """Along a predictor, or along the fitted value if `column` is None."""

    column: str | None
    ratio: float
    is_rising: bool


@dataclass(frozen=True)
class HeavyTails:
    """`lines` names the rows that alone cause them, if a few do."""

    lines: tuple[int, ...] = ()


@dataclass(frozen=True)
class Following:
    """Each residual's correlation with the one before, along a `time` column, or if None in the file's order.

    With `by`, it is the one before in the same series.
    """

    time: str | None
    correlation: float
    by: str | None = None

    def suggests_drift(self, model: Model) -> bool:
        """Whether it lies along a time, or within series, that the model does not follow yet."""
        family = model.family
        is_followed = self.time == family.time_column and (self.by is None or self.by in family.columns)
        return self.time is not None and not is_followed


@dataclass(frozen=True)
class Collinear:
    inflations: dict[str, float]


def _roots(loo: LeaveOneOut, places: np.ndarray) -> np.ndarray:
    return np.sqrt(loo.row_weights[places])


def _weighted_misses(loo: LeaveOneOut, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The root of each row's precision on the model's scale, and its miss in the full fit, times that."""
    link, rest = loo.model.link, 1 - loo.leverage[places]
    if link.ratio:
        slopes = np.exp(link.log_stretch(link.forward(loo.expected[places])))
        return slopes / loo.predicted.spread[places], np.clip(loo.misses[places] * np.sqrt(rest), -8, 8)
    roots = _roots(loo, places)
    return roots, (loo.observed - loo.expected)[places] * rest * roots


def orthonormal(columns: np.ndarray) -> np.ndarray:
    """Rows that span the same as these."""
    lengths = np.linalg.norm(columns, axis=1)
    columns = columns[lengths > 0] / lengths[lengths > 0, None]
    values, vectors = np.linalg.eigh(columns @ columns.T)
    kept = values > 1e-12 * values.max(initial=0)
    return (vectors[:, kept] / np.sqrt(values[kept])).T @ columns


def bend(loo: LeaveOneOut) -> Bend | None:
    """An F test of two more bends along each number, given all that is already in the model."""
    design, width = loo.model.design, loo.model.design.n_columns + 1
    places = np.flatnonzero(loo.scored)
    places = places[:: 1 + len(places) // max(_CELLS // width, 5 * width)]
    cases, (roots, residual) = loo.rows.block(places), _weighted_misses(loo, places)
    columns = design.matrix(cases, len(places)).T
    if design.formula.intercept:
        columns[1:] -= columns[1:].mean(axis=1, keepdims=True)
    basis = orthonormal(columns * roots)
    residual -= basis @ residual @ basis
    spare = len(places) - len(basis) - 2
    numbers = [each for each in design.formula.factors if each.column not in design.levels and not each.shape.is_cycle]
    # Most of a yes/no row's scatter is chance, so a bend that matters is a smaller share of it.
    worst, least = None, 0.004 if loo.predicted.is_yes_or_no else 0.02
    for factor in numbers if spare >= 3 else ():
        x = design.measure(factor, cases[factor.column].astype(float))
        scaled = 2 * (x - x.min()) / (np.ptp(x) or 1) - 1
        bends = chebyshev.chebvander(scaled, factor.shape.flexibility + 2).T[-2:] * roots
        along = bends @ basis.T
        sizes, directions = np.linalg.eigh(bends @ bends.T - along @ along.T)
        new = sizes > 1e-9 * (roots @ roots)
        share = np.sum((bends @ residual @ directions)[new] ** 2 / sizes[new]) / max(residual @ residual, 1e-300)
        is_largest = share > (worst.share if worst else least)
        if is_largest and special.betainc(spare / 2, new.sum() / 2, max(1 - share, 0)) < ALPHA / len(numbers):
            worst = Bend(factor, float(share))
    return worst


def uneven_scatter(loo: LeaveOneOut) -> UnevenScatter | None:
    """The size of the residuals against the rank of the fit and of each number, and across each category."""
    design = loo.model.design
    if not design.formula.terms:
        return None
    places = np.flatnonzero(loo.scored)
    places = places[:: 1 + len(places) * (len(design.formula.predictors) + 1) // (_CELLS // 8)]
    cases, sizes = loo.rows.block(places), np.abs(loo.residuals[places])
    # Its own residual moves a row's leave-one-out prediction, so the in-sample fit is the fair yardstick.
    fitted = (loo.expected + loo.leverage * (loo.observed - loo.expected))[places]
    axes = {None: fitted} | {name: cases[name] for name in design.formula.predictors}
    tame = np.sqrt(sizes) - np.sqrt(sizes).mean()
    worst = None
    for name, x in axes.items():
        ratio, explained, freedom = (_across if name in design.levels else _along)(x, sizes, tame)
        size, spare = max(ratio, 1 / max(ratio, 1e-300)), len(x) - freedom - 1
        if size > (worst.ratio if worst else 1.5) and freedom and spare > 0:
            chance = special.betainc(spare / 2, freedom / 2, np.clip(1 - explained / max(tame @ tame, 1e-300), 0, 1))
            if chance < 2 * ALPHA / len(axes):
                worst = UnevenScatter(name, size, ratio > 1)
    return worst


def _across(levels: np.ndarray, sizes: np.ndarray, tame: np.ndarray) -> tuple[float, float, int]:
    """The widest level's scatter over the narrowest's, and an analysis of variance: its sum of squares and freedom."""
    counts = np.bincount(levels)
    filled = np.flatnonzero(counts >= 5)
    spreads = np.bincount(levels, sizes)[filled] / counts[filled]
    ratio = spreads.max() / max(spreads.min(), 1e-300) if len(filled) > 1 else 1.0
    return ratio, np.sum(np.bincount(levels, tame) ** 2 / np.maximum(counts, 1)), int(np.count_nonzero(counts)) - 1


def _along(x: np.ndarray, sizes: np.ndarray, tame: np.ndarray) -> tuple[float, float, int]:
    """The same for the top third of `x` over the bottom third, and a regression on its ranks."""
    _, inverse, counts = np.unique(x, return_inverse=True, return_counts=True)
    ranks = ((np.cumsum(counts) - counts / 2) / len(x) - 0.5)[inverse]
    low, high = np.quantile(ranks, [1 / 3, 2 / 3])
    ratio = sizes[ranks >= high].mean() / max(sizes[ranks <= low].mean(), 1e-300)
    return ratio, (ranks @ tame) ** 2 / max(ranks @ ranks, 1e-300), 1


def wildest_row(loo: LeaveOneOut) -> int | None:
    """A row that the others rule out, and that holds a good part of the misfit."""
    sizes = np.abs(loo.residuals)
    row = int(sizes.argmax())
    above = float(loo.predicted[row].above(loo.observed[row]))
    is_clear = 2 * len(sizes) * min(above, 1 - above) < ALPHA
    return row if is_clear and sizes[row] > np.sqrt(0.05) * np.linalg.norm(sizes) else None


def remote_rows(loo: LeaveOneOut) -> np.ndarray:
    """Those with a number far outside the middle half of its column's, if some row weighs heavily in its own fit."""
    design, is_remote = loo.model.design, np.zeros(len(loo.observed), bool)
    for factor in design.formula.factors if loo.leverage.max() > 0.1 else ():
        if factor.column not in design.levels:
            x = design.measure(factor, loo.rows.values[factor.column][loo.rows.at()].astype(float))
            low, middle, high = np.quantile(x, [0.25, 0.5, 0.75])
            is_remote |= (np.abs(x - middle) > 4 * (high - low)) & (high > low)
    return np.flatnonzero(is_remote)


def heavy_tails(loo: LeaveOneOut) -> HeavyTails | None:
    """Geary's ratio of mean absolute to root mean square residual, which is 0.80 for normal noise."""
    places = np.flatnonzero(loo.scored)
    residuals = ((loo.observed - loo.expected) * np.sqrt(1 - loo.leverage))[places] * _roots(loo, places)
    rows, squares = len(residuals), residuals @ residuals
    ratio = np.abs(residuals).sum() / np.sqrt(rows * squares)
    is_heavy = ratio < 0.765 and (np.sqrt(2 / np.pi) - ratio) * np.sqrt(rows) / 0.2123 > -special.ndtri(ALPHA)
    # Wild rows outside a sample show as a noise level that the sample's own residuals cannot account for.
    is_sample = rows < loo.model.n_rows / 1.01 and not loo.model.family.time_column
    is_hidden = is_sample and squares / rows < 0.7 * loo.model.noise().lower ** 2
    return HeavyTails() if is_heavy or is_hidden or wildest_row(loo) is not None else None


def following(loo: LeaveOneOut) -> Following | None:
    """A fault along time comes before one in the file's order, which may only reflect how the file was sorted."""
    places = np.setdiff1d(np.flatnonzero(loo.scored), loo.discounted, assume_unique=True)
    table, at = loo.rows.table, loo.rows.at(places)
    residuals = np.clip(loo.misses[places], -4, 4)
    residuals -= residuals.mean()
    shuffle, least = np.random.default_rng(0), max(0.2, -special.ndtri(ALPHA) / np.sqrt(max(len(residuals), 1)))
    for time in time_columns(table, loo.model.design.formula.response.column)[:3]:
        times = table.columns[time]
        # Rows of one time come in no order, whatever the file's.
        order = np.lexsort((shuffle.random(len(residuals)), times[at]))
        if (link := _link(residuals, order[:-1], order[1:])) >= least:
            return Following(time, link)
        if by := next(series_names(loo.rows, time, times, may_take_turns=True), None):
            series = pd.factorize(table.labelled(by)[0][at])[0]
            # A series that is merely high or low throughout is for the Groups check.
            within = residuals - (np.bincount(series, residuals) / np.bincount(series))[series]
            if (link := _link(within, *successive(times[at], series))) >= least:
                return Following(time, link, by)
    moves, order = np.sign(np.diff(loo.observed)), np.arange(len(residuals))
    is_sorted = max(np.mean(moves >= 0), np.mean(moves <= 0)) >= 0.9  # Sorting by the response sorts residuals too.
    link = _link(residuals, order[:-1], order[1:])
    return Following(None, link) if link >= least and not is_sorted else None


def _link(residuals: np.ndarray, before: np.ndarray, after: np.ndarray) -> float:
    return min(float(residuals[before] @ residuals[after] / max(residuals @ residuals, 1e-300)), 0.99)


def collinearity(model: Model) -> Collinear | None:
    """Variance inflation of each number's main effect. A curve's own columns do not count against it."""
    design, weights, numbers = model.design, list[int](), dict[int, str]()
    for term, span in design.spans.items():
        if len(term) > 1:
            continue
        if levels := design.levels.get(term[0].column):
            weights += span[1:] if len(span) == len(levels) else span
        elif term[0].shape.starts_straight and term[0].column not in numbers.values():
            numbers[len(weights)] = term[0].column
            weights.append(span[0])
    if not numbers:
        return None
    inflations = model.columns.inflations(weights)
    large = {name: float(inflations[place]) for place, name in numbers.items() if inflations[place] > 10}
    return Collinear(large) if large else None
