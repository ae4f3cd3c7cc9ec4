"""A quick look at a plain fit's residuals, for signs that its noise is not independent and normal.

It runs on every default fit, so it costs a few passes over a sample. What it finds is then weighed in full.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from blr_core.design.design import Design
from blr_core.design.rows import Rows
from blr_core.families.noise.axis import MOST_LEVELS, Axis
from blr_core.families.normal import Normal
from blr_core.inference.memory import Memory
from blr_core.inference.moments import Moments
from blr_core.inference.posterior import DesignRows, Posterior
from blr_core.priors import Automatic
from blr_core.priors.prior import PriorContext

PREDICTION = "the prediction"
_FEW_ROWS = 1000


class Sign(NamedTuple):
    """`size` is about how much the log of the sd changes over one sd of a column. `clarity` is in standard errors."""

    size: float
    clarity: float


@dataclass(frozen=True, eq=False)
class Glance:
    """`posterior` has learned the `rows`, and perhaps others."""

    design: Design
    rows: Rows
    posterior: Posterior

    @cached_property
    def cases(self) -> dict[str, np.ndarray]:
        return self.rows.block()

    @cached_property
    def line(self) -> tuple[np.ndarray, float]:
        """The weights on the design's columns, and the constant, of the fit without its groups."""
        weights, coordinates = self.posterior.mean_weights, self.posterior.coordinates
        if not self.design.formula.intercept:
            return weights, 0.0
        return weights[1:], float(coordinates.offset + weights[0] - weights @ coordinates.centre)

    @cached_property
    def _fitted(self) -> np.ndarray:
        weights, constant = self.line
        fitted = np.full(len(self.rows), constant)
        for weight, column in zip(weights.tolist(), self.design.columns(self.cases), strict=True):
            fitted += weight * column
        return fitted

    @cached_property
    def residuals(self) -> np.ndarray:
        design, fitted = self.design, self._fitted
        if groupings := design.formula.groupings:
            levels = tuple(self.cases[each.key] for each in groupings)
            rows = DesignRows(design.all_columns(self.cases), len(self.rows), levels=levels)
            fitted = self.posterior.rough_fit(rows)
        return design.response(self.cases) - fitted

    @cached_property
    def unevenness(self) -> dict[str, Sign]:
        """Along each predictor that scatter could follow, and along the prediction if that is something else."""
        design, sizes = self.design, np.abs(self.residuals)
        sizes = sizes / max(sizes.mean(), 1e-300) - 1
        error = max(float(sizes.std()), 1e-12) / np.sqrt(len(sizes))
        columns = {name: self.cases[name] for name in design.formula.predictors}
        if design.n_columns > 1 and (len(columns) > 1 or not design.levels):
            columns[PREDICTION] = self._fitted
        numbers = [name for name in columns if name not in design.levels]
        stack = np.array([columns[name] for name in numbers], float).reshape(len(numbers), len(sizes))
        slopes = np.zeros(len(stack))
        if len(sizes) < _FEW_ROWS:
            is_positive = stack.min(axis=1) > 0
            slopes[is_positive] = _along(np.log(stack[is_positive]), sizes)
        along = dict(zip(numbers, np.maximum(slopes, _along(stack, sizes)).tolist(), strict=True))
        signs = {}
        for name, values in columns.items():
            if name in along:
                signs[name] = Sign(along[name], along[name] / error)
            elif 2 <= len(design.levels[name]) <= MOST_LEVELS:
                counts, freedom = np.bincount(values), len(design.levels[name]) - 1
                size = np.sqrt((np.bincount(values, sizes) ** 2 / np.maximum(counts, 1)).sum() / len(sizes))
                # A small level can be far out of line though it moves the average little.
                signs[name] = Sign(float(2 * size), float(size / error - np.sqrt(freedom) + 1))
        return signs


def _along(stack: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """The slope of the sizes on each row of the `stack`, once that is standardised. The stack is overwritten."""
    stack -= stack[:, :1].copy()
    spreads = np.vecdot(stack, stack) * len(sizes) - np.vecdot(stack, np.ones(len(sizes))) ** 2
    return np.abs(np.vecdot(stack, sizes)) / np.sqrt(np.where(spreads > 0, spreads, np.inf))


def glance_at(design: Design, rows: Rows, moments: Moments) -> Glance:
    memory = Memory.of(moments)
    return Glance(design, rows, Normal().solve(design, memory, Automatic(), PriorContext.of(design, memory)).posterior)


def scatter_axes(glance: Glance, names: Iterable[str]) -> dict[str, Axis]:
    """Without any category of too few levels or too many."""
    design, axes = glance.design, {}
    for name in names:
        if name == PREDICTION:
            axes[name] = Axis.of_prediction(design, *glance.line)
        elif name not in design.levels or 2 <= len(design.levels[name]) <= MOST_LEVELS:
            axes[name] = Axis.of_column(design, name)
    return axes
