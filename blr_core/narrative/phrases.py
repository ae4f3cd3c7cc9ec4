"""The pieces that sentences are built from. The user's text is always inside `quote`."""

import numpy as np

from blr_core.answers.cases import Case
from blr_core.data.columns.dates import date_text
from blr_core.inference.student import StudentT
from blr_core.model.model import Model
from blr_core.narrative.numbers import percent, stated, with_interval
from blr_core.notices import listing, quote


def response_of(model: Model) -> str:
    return quote(model.design.formula.response.column)


def band_names(model: Model, level: float) -> tuple[str, str]:
    return f"New row ({percent(level)})", f"{'Median' if model.design.is_logged else 'Mean'} ({percent(level)})"


def value_text(model: Model, name: str, value: float | str) -> str:
    if isinstance(value, str):
        return quote(value)
    return date_text(value) if name in model.design.clocks else stated(value)


def case_text(model: Model, case: Case, most: int = 6) -> str:
    return listing([f"{quote(name)} is {value_text(model, name, value)}" for name, value in case.items()], most)


def estimate_text(centre: float, low: float, high: float, level: float, unit: str = "", signed: bool = False) -> str:
    a, b, c = with_interval(centre, low, high, signed)
    return f"**{a}{unit}** ({percent(level)} interval {b}{unit} to {c}{unit})"


def change_text(model: Model, difference: StudentT, level: float) -> str:
    """A difference in mean response; for a `log(y)` model, in percent."""
    values = np.array([difference.centre, *difference.interval(level)])
    if model.design.is_logged:
        values = 100 * (model.design.to_response_units(values) - 1)
    centre, low, high = values
    return estimate_text(centre, low, high, level, "%" * model.design.is_logged, signed=True)
