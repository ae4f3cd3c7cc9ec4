"""One series: its history, and its forecast as a fan."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from blr_core.answers.bands import MOST_POINTS
from blr_core.answers.cases import Case
from blr_core.data.columns.dates import stamps_of
from blr_core.data.table import Table
from blr_core.design.groups import GroupLevels
from blr_core.model.answering.horizon import with_forecasts
from blr_core.model.answering.totals import Total
from blr_core.model.model import Model
from blr_core.notices import Notice

INNER_LEVEL, USUAL_STEPS = 0.5, 12
# The history drawn, in horizons.
_BACK, _FEWEST_BACK = 6, 60


@dataclass(frozen=True, eq=False)
class Fan:
    """`table` is the series' part of `Model.forecast`, and `inner` the same at `INNER_LEVEL`. Dates are in days."""

    label: str
    times: np.ndarray
    table: pd.DataFrame
    inner: pd.DataFrame
    past_times: np.ndarray
    past: np.ndarray
    notices: tuple[Notice, ...]
    total: Total | None


def forecasts(model: Model, steps: int, given: Case, level: float) -> pd.DataFrame:
    return model.forecast(steps, _as_cells(model, given), level)


def _as_cells(model: Model, given: Case) -> dict[str, object]:
    return {name: stamps_of(float(value)) if name in model.design.clocks else value for name, value in given.items()}


def fan_of(model: Model, rows: Table | None, steps: int, series: int, given: Case, level: float) -> Fan:
    horizon, cells = model.horizon, _as_cells(model, given)
    future = horizon.rows(steps, cells).iloc[series * steps : (series + 1) * steps]
    table, inner = (with_forecasts(future, model.predict(future, each)) for each in (level, INNER_LEVEL))
    past_times, past = np.empty(0), np.empty(0)
    if rows is not None:
        own = model.rows_of(rows)
        past_times = horizon.family.times(rows)[own.at()]
        past = own.values[model.design.formula.response.column][own.at()]
        is_shown = past_times >= horizon.last - max(_BACK * steps, _FEWEST_BACK) * horizon.family.step
        if horizon.family.by:
            codes, labels = rows.labelled_together(horizon.family.by_columns)
            is_shown &= GroupLevels(horizon.series, model.design.keep_case).codes(labels)[codes[own.at()]] == series
        order = np.flatnonzero(is_shown)[np.argsort(past_times[is_shown], kind="stable")][-MOST_POINTS:]
        past_times, past = past_times[order], past[order]
    total = model.total(future, level) if steps > 1 and table["estimate"].notna().all() else None
    label = horizon.series[series] if horizon.series else ""
    return Fan(label, horizon.times(steps)[series], table, inner, past_times, past, horizon.notices(cells), total)
