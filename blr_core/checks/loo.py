"""Exact leave-one-out: each row as predicted from all the others, with no refit.

In a series a row's neighbours would give it away, so it is predicted from earlier rows.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from blr_core.data.table import Table
from blr_core.design.rows import Rows
from blr_core.families.noise.robust import is_discounted
from blr_core.inference.distribution import Distribution
from blr_core.model.model import Model
from blr_core.notices import InputError

_SELF_MADE = 0.999
_MOST_UNDER_A_MIXTURE = 10_000


@dataclass(frozen=True, eq=False)
class LeaveOneOut:
    """On the model's scale. `predicted` is each row's distribution given the others.

    A row is not `scored` when it alone determines some weight, as the only row of a category does.
    """

    model: Model
    rows: Rows
    observed: np.ndarray
    predicted: Distribution
    leverage: np.ndarray

    @cached_property
    def scored(self) -> np.ndarray:
        return self.leverage < _SELF_MADE

    @cached_property
    def residuals(self) -> np.ndarray:
        """In units of each row's predictive scale."""
        return self.predicted.residuals(self.observed)

    @cached_property
    def expected(self) -> np.ndarray:
        """The middle of each row's prediction."""
        return self.predicted.expected

    @cached_property
    def misses(self) -> np.ndarray:
        """Residuals that are in proportion to each miss, which those of a whole number are not."""
        return self.predicted.misses(self.observed)

    @cached_property
    def row_weights(self) -> np.ndarray:
        return self.model.predictor.row_weights(self.rows)

    @cached_property
    def discounted(self) -> np.ndarray:
        """The rows that the family has all but set aside as outliers, the farthest first."""
        if not self.model.family.discounts:
            return np.empty(0, int)
        order = np.argsort(self.row_weights, kind="stable")
        return order[is_discounted(self.row_weights[order])]

    def reach(self, level: float) -> float:
        """The size of residual that this share of rows should stay within."""
        return float(self.predicted.standard.interval(level)[1])

    @cached_property
    def influence(self) -> np.ndarray:
        """How far leaving each row out moves its own fitted value, in that value's standard errors (DFFITS)."""
        return np.abs(self.misses) * np.sqrt(self.leverage / (1 - self.leverage))

    def coverage(self, levels: np.ndarray) -> np.ndarray:
        sizes = np.abs(self.residuals[self.scored])
        return np.array([np.mean(sizes <= self.reach(level)) for level in np.ravel(levels)])

    @property
    def log_densities(self) -> np.ndarray:
        """Of the response in its own units, so that `y` and `log(y)` models can be compared. NaN if not scored."""
        jacobian = self.model.link.of_rows.log_stretch(self.observed)
        return np.where(self.scored, self.predicted.log_density(self.observed) - jacobian, np.nan)

    @property
    def score(self) -> float:
        return float(np.mean(self.log_densities[self.scored]))

    @property
    def r_squared(self) -> float:
        weights = self.rows.precisions_at()
        weights = None if weights is None else weights[self.scored]
        observed, predicted = self.observed[self.scored], self.expected[self.scored]
        total = np.average((observed - np.average(observed, weights=weights)) ** 2, weights=weights)
        return float(1 - np.average((observed - predicted) ** 2, weights=weights) / total) if total else 0.0


def rows_to_score(model: Model, table: Table) -> Table:
    """All of them for the plain model. With many members to each row's prediction, a sample."""
    return table if model.is_conjugate else table.sample(_MOST_UNDER_A_MIXTURE)


def one_row_a_case(model: Model, table: Table) -> Table:
    """With each row repeated for the cases that it stands for, or for an even sample of them."""
    if not (model.design.tally and (name := model.design.tally.frequency)):
        return table
    rows = model.rows_of(table)
    if rows.frequencies is None or not len(rows):
        return table
    ends = np.cumsum(rows.frequencies[rows.at()])
    size = int(min(ends[-1], max(_MOST_UNDER_A_MIXTURE, len(rows))))
    picks = np.searchsorted(ends, (np.arange(size) + 0.5) * ends[-1] / size)
    cases = table.take(np.arange(len(table))[rows.at(picks)])
    return replace(cases, columns=cases.columns | {table.find(name): np.ones(size)})


def leave_one_out(model: Model, table: Table) -> LeaveOneOut:
    """`table` holds rows that the model has learned: all of them, or any sample."""
    if model.has_forgotten:
        raise InputError("This model has forgotten part of its rows, so they cannot be left out one by one.")
    rows = model.rows_of(one_row_a_case(model, table))
    result = LeaveOneOut(
        model, rows, model.design.response(rows.block()).astype(float), *model.predictor.left_out(rows)
    )
    if not result.scored.any():
        raise InputError("There are too few rows to predict one from the others. Add rows or remove terms.")
    return result
