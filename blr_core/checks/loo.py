"""Exact leave-one-out: each row as predicted from all the others, with no refit."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from blr_core.data.table import Table
from blr_core.design.learning import rows_for
from blr_core.design.rows import Rows
from blr_core.inference.student import StudentT, reach
from blr_core.model.model import Model
from blr_core.notices import InputError

_SELF_MADE = 0.999


@dataclass(frozen=True, eq=False)
class LeaveOneOut:
    """On the model's scale. `predicted` is each row's distribution given the others.

    A row is not `scored` when it alone determines some weight, as the only row of a category does.
    """

    model: Model
    rows: Rows
    observed: np.ndarray
    predicted: StudentT
    leverage: np.ndarray

    @cached_property
    def scored(self) -> np.ndarray:
        return self.leverage < _SELF_MADE

    @cached_property
    def residuals(self) -> np.ndarray:
        """In units of each row's predictive scale."""
        return (self.observed - self.predicted.centre) / self.predicted.scale

    @cached_property
    def influence(self) -> np.ndarray:
        """How far leaving each row out moves its own fitted value, in that value's standard errors (DFFITS)."""
        return np.where(self.scored, np.abs(self.residuals) * np.sqrt(self.leverage / (1 - self.leverage)), 0)

    def coverage(self, levels: np.ndarray) -> np.ndarray:
        sizes = np.abs(self.residuals[self.scored])
        return np.array([np.mean(sizes <= reach(self.predicted.dof, level)) for level in np.ravel(levels)])

    @property
    def log_densities(self) -> np.ndarray:
        """Of the response in its own units, so that `y` and `log(y)` models can be compared. NaN if not scored."""
        jacobian = self.observed if self.model.design.is_logged else 0
        return np.where(self.scored, self.predicted.log_density(self.observed) - jacobian, np.nan)

    @property
    def score(self) -> float:
        return float(np.mean(self.log_densities[self.scored]))

    @property
    def r_squared(self) -> float:
        weights = self.rows.precisions_at()
        weights = None if weights is None else weights[self.scored]
        observed, predicted = self.observed[self.scored], self.predicted.centre[self.scored]
        total = np.average((observed - np.average(observed, weights=weights)) ** 2, weights=weights)
        return float(1 - np.average((observed - predicted) ** 2, weights=weights) / total) if total else 0.0


def leave_one_out(model: Model, table: Table) -> LeaveOneOut:
    """`table` holds rows that the model has learned: all of them, or any sample.

    With `h = ω‖U⁻ᵀx‖²` and `e = y − xᵀmₙ`, a row is Student-t with `2aₙ − 1` degrees of freedom,
    residual `e/(1−h)` and scale² `(bₙ − ωe²/(2(1−h))) / ((aₙ−½)(1−h)ω)`.
    """
    posterior, rows = model.posterior, rows_for(model.design, table)
    if model.has_forgotten:
        raise InputError("This model has forgotten part of its rows, so they cannot be left out one by one.")
    observed, centres, scales, leverages = np.empty((4, len(rows)))
    dof, variance = posterior.dof, posterior.noise**2
    for place, cases, _, fitted, leverage in model.predictor.blocks(rows) if dof > 1 else ():
        weights = rows.precisions_at(place)
        weights = np.ones(1) if weights is None else weights
        observed[place] = model.design.response(cases)
        leverages[place] = np.minimum(leverage * weights, 1 - 1e-12)
        rest, error = 1 - leverages[place], observed[place] - fitted
        others = np.maximum(variance - weights * error**2 / rest / dof, 1e-16 * variance) / (1 - 1 / dof)
        centres[place], scales[place] = observed[place] - error / rest, np.sqrt(others / rest / weights)
    result = LeaveOneOut(model, rows, observed, StudentT(centres, scales, dof - 1), leverages)
    if dof <= 1 or not result.scored.any():
        raise InputError("There are too few rows to predict one from the others. Add rows or remove terms.")
    return result
