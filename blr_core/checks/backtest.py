"""Forecasts made from earlier points of a series, each by a fit to the rows up to that point alone."""

from contextlib import suppress

import numpy as np
import pandas as pd

from blr_core.data.table import Table
from blr_core.design.learning import rows_for
from blr_core.inference.selection.weighing import Progress, unwatched
from blr_core.model.model import Model
from blr_core.notices import InputError

_ORIGINS, _COSTLY_ORIGINS = 16, 6
_LONGEST = 12
_MOST_ROWS = 6000


def backtest(model: Model, table: Table, level: float = 0.95, progress: Progress = unwatched) -> pd.DataFrame:
    """A row for each number of periods ahead: the `rows` scored, their `coverage`, their mean absolute `error`, and
    the intervals' mean `width`, in the response's units. The other predictors take their true values."""
    design, family, rows = model.design, model.horizon.family, model.rows_of(table)
    times = family.times(table)[rows.at()] / family.step
    # The latest rows stand for a long series.
    usable = np.flatnonzero(times >= np.sort(times)[-min(_MOST_ROWS, len(times))])
    distinct, positions = np.unique(times[usable]), np.arange(len(table))[rows.at()]
    longest = int(np.clip(len(distinct) // 5, 1, _LONGEST))
    picks = np.linspace(len(distinct) // 2, len(distinct) - 2, _COSTLY_ORIGINS if design.is_penalised else _ORIGINS)
    origins, parts = distinct[np.unique(picks.astype(int))], []
    for done, origin in enumerate(origins):
        progress(done / len(origins))
        ahead = np.maximum(np.round(times - origin), 1)
        later = np.flatnonzero((times > origin) & (ahead <= longest))
        with suppress(InputError):  # The rows so far may be too few.
            earlier = family.reduce(design, rows, usable[times[usable] <= origin])
            own = rows_for(design, table.take(positions[later]))
            forecast = model.at_step(earlier, round(earlier.count)).predictor.as_new(own)
            middle, lower, upper = model.link.inverse(np.array([forecast.median, *forecast.interval(level)]))
            observed = model.link.inverse(design.response(own.block()))
            inside, error = (lower <= observed) & (observed <= upper), np.abs(observed - middle)
            parts.append(
                pd.DataFrame({"ahead": ahead[later], "coverage": inside, "error": error, "width": upper - lower})
            )
    if not any(map(len, parts)):
        raise InputError("The series is too short to forecast from its earlier part. Add rows, or remove terms.")
    grouped = pd.concat(parts).astype({"ahead": int}).groupby("ahead")
    return grouped.size().to_frame("rows").join(grouped.mean())
