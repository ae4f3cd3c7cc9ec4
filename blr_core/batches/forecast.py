"""New rows against what a model forecast for them, before it learns them."""

from dataclasses import dataclass

import numpy as np

from blr_core.data.table import Table
from blr_core.design.learning import rows_for
from blr_core.inference.distribution import Distribution
from blr_core.model.model import Model
from blr_core.notices import Notice


@dataclass(frozen=True, eq=False)
class BatchForecast:
    """On the model's scale, for the rows that could be forecast. `notices` say why others could not.

    `sizes` has the trials that each row stands for.
    """

    lines: np.ndarray
    observed: np.ndarray
    forecast: Distribution
    notices: tuple[Notice, ...]
    sizes: np.ndarray

    def inside(self, level: float) -> np.ndarray:
        return self.forecast.covers(self.observed, level)


def forecast_batch(model: Model, table: Table) -> BatchForecast:
    rows = rows_for(model.design, table)
    notices = rows.unusable("No forecast").notices(table.reading.origin.unit)
    said = tuple(notice._replace(warning=False) for notice in notices)
    return BatchForecast(
        rows.lines, model.design.response(rows.block()), model.predictor.as_new(rows), said, rows.sizes
    )
