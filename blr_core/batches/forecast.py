"""New rows against what a model forecast for them, before it learns them."""

from dataclasses import dataclass

import numpy as np

from blr_core.answers.cases import noise_variances
from blr_core.data.table import Table
from blr_core.design.learning import rows_for
from blr_core.inference.student import StudentT
from blr_core.model.model import Model
from blr_core.notices import Notice


@dataclass(frozen=True, eq=False)
class BatchForecast:
    """On the model's scale, for the rows that could be forecast. `notices` say why others could not."""

    lines: np.ndarray
    observed: np.ndarray
    forecast: StudentT
    notices: tuple[Notice, ...]

    def inside(self, level: float) -> np.ndarray:
        lower, upper = self.forecast.interval(level)
        return (lower <= self.observed) & (self.observed <= upper)


def forecast_batch(model: Model, table: Table) -> BatchForecast:
    rows, posterior = rows_for(model.design, table), model.posterior
    observed, centres, scales = np.empty((3, len(rows)))
    for place, cases, _, centre, leverage in model.predictor.blocks(rows):
        weights = rows.precisions_at(place)
        variances = noise_variances(model, cases) if weights is None else 1 / weights
        observed[place], centres[place] = model.design.response(cases), centre
        scales[place] = posterior.noise * np.sqrt(leverage + variances)
    notices = rows.left_out.notices(table.reading.origin.unit)
    said = tuple(Notice(each.text.replace("Left out", "No forecast", 1), "rows") for each in notices)
    return BatchForecast(rows.lines, observed, StudentT(centres, scales, posterior.dof), said)
