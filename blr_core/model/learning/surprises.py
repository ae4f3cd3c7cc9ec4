"""Added rows against what the model forecast for them: the one check that needs none of the earlier rows."""

import numpy as np

from blr_core.data.table import Table
from blr_core.design.learning import rows_for
from blr_core.model.answering.prediction import Predictor
from blr_core.notices import Notice, listing

# In the forecast's standard errors.
_WILD, _ASTRAY = 6, 3


def surprises(predictor: Predictor, sample: Table) -> tuple[Notice, ...]:
    rows = rows_for(predictor.design, sample)
    if not len(rows):
        return ()
    forecast = predictor.as_new(rows)
    sizes = np.abs(forecast.residuals(predictor.design.response(rows.block())))
    usual, rare = (forecast.standard.interval(level)[1] for level in (0.5, 1 - 0.005 / len(rows)))
    typical = float(np.median(sizes)) / usual if len(rows) >= 5 else 1.0
    notices = []
    if typical > _ASTRAY:
        text = (
            f"The added rows miss their forecasts by {typical:.0f} times as much as expected. "
            "Check that their units and codes are as before."
        )
        notices.append(Notice(text, "update", warning=True))
    if len(wild := rows.lines[sizes > max(rare, _WILD) * max(typical, 1)]):
        places = listing([f"{sample.reading.origin.unit} {line}" for line in wild])
        text = f"Far from the forecast, and now pulling the fit: {places}. Check for a mistyped value."
        notices.append(Notice(text, "check", warning=True))
    return tuple(notices)
