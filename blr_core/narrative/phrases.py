"""The pieces that sentences are built from. The user's text is always inside `quote`."""

import numpy as np

from blr_core.answers.cases import Case
from blr_core.data.columns.dates import date_text
from blr_core.families.links import Link
from blr_core.inference.distribution import Distribution
from blr_core.model.model import Model
from blr_core.notices import listing, quote
from blr_core.rounding import percent, stated, with_interval


def response_of(model: Model) -> str:
    return quote(model.design.formula.response.column)


def exposure_of(model: Model) -> str | None:
    """The column that a count's rate is per unit of."""
    offset = model.design.formula.offset
    return offset.column if offset and offset.transform == "log" and not model.link.is_chance else None


def event_phrase(model: Model) -> str:
    """What follows "the chance" or "the odds"."""
    tally = model.design.tally
    if tally and tally.labels:
        return f"that {response_of(model)} is {quote(tally.labels[0])}"
    return f"of {response_of(model)}" + (f" out of {quote(tally.trials)}" if tally and tally.trials else "")


def readable_scale(model: Model) -> float:
    """What a chance or a rate is multiplied by to be read: 100, or the round exposure that gives a few events."""
    if model.link.is_chance:
        return 100
    if (exposure := exposure_of(model)) is None:
        return 1
    events, size = (model.profile.ranges[name].mean for name in (model.design.formula.response.column, exposure))
    return 10.0 ** np.ceil(np.log10(size / events)) if 0 < events < size / 10 else 1


def mean_phrase(model: Model, scale: float = 1) -> str:
    """What the fitted curve is of, or what it is once a rate is multiplied by `scale`."""
    if exposure := exposure_of(model):
        per = "unit of" if scale == 1 else f"{scale:,.0f}"
        return f"the rate of {response_of(model)} per {per} {quote(exposure)}"
    return f"the {model.link.middle} {event_phrase(model)}"


def changed_of(model: Model) -> str:
    """What a change is in: under `log(y + 1)`, a percentage is of `y + 1`."""
    if model.link.is_chance:
        return f"the odds {event_phrase(model)}"
    return quote(model.design.formula.response.shifted_name)


def band_names(model: Model, level: float) -> tuple[str, str]:
    new = "New row's chance" if model.link.is_chance else "New row"
    return f"{new} ({percent(level)})", f"{model.link.middle.title()} ({percent(level)})"


def value_text(model: Model, name: str, value: float | str) -> str:
    if isinstance(value, str):
        return quote(value)
    return date_text(value) if name in model.design.clocks else stated(value)


def case_text(model: Model, case: Case, most: int = 6) -> str:
    return listing([f"{quote(name)} is {value_text(model, name, value)}" for name, value in case.items()], most)


def estimate_text(centre: float, low: float, high: float, level: float, unit: str = "", signed: bool = False) -> str:
    a, b, c = with_interval(centre, low, high, signed)
    return f"**{a}{unit}** ({percent(level)} interval {b}{unit} to {c}{unit})"


def change_text(link: Link, difference: Distribution, level: float, signed: bool = True) -> str:
    """A difference in mean response; for a `log(y)` model, in percent."""
    centre, low, high = link.change(np.array([difference.median, *difference.interval(level)]))
    return estimate_text(centre, low, high, level, link.change_unit, signed)
