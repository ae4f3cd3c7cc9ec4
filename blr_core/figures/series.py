"""Pictures of a series: its forecast, and how such forecasts have fared."""

import numpy as np
import pandas as pd

from blr_core.answers.fan import INNER_LEVEL, Fan
from blr_core.figures import theme
from blr_core.figures.bands import response_axis
from blr_core.figures.theme import DATA, POSTERIOR, Figure, axis, plain
from blr_core.model.model import Model
from blr_core.rounding import percent


def fan_figure(model: Model, fan: Fan, level: float) -> Figure:
    horizon = model.horizon
    place = theme.dates if horizon.family.is_date else np.asarray
    x, traces = place(fan.times), []
    for table, own, opacity in ((fan.table, level, 0.16), (fan.inner, INNER_LEVEL, 0.3)):
        edges, name = (table["lower"].to_numpy(), table["upper"].to_numpy()), f"{percent(own)} interval"
        if len(fan.times) > 1:
            traces.append(theme.ribbon(x, edges, POSTERIOR, opacity, name))
        else:
            traces.append(theme.whiskers(x, edges, theme.faint(POSTERIOR, 2 * opacity), 10, name))
    traces.append(theme.line(x, fan.table["estimate"].to_numpy(), POSTERIOR, "Forecast"))
    if len(np.unique(fan.past_times)) < len(fan.past):
        traces.append(theme.dots(place(fan.past_times), fan.past, DATA, "So far"))
    elif len(fan.past):
        traces.append(theme.line(place(fan.past_times), fan.past, DATA, "So far", 1.5))
    along = axis(plain(horizon.along), type="date" if horizon.family.is_date else "linear")
    return theme.figure(traces, 420, xaxis=along, yaxis=response_axis(model))


def backtest_figure(model: Model, scores: pd.DataFrame, level: float) -> Figure:
    ahead = scores.index.to_numpy()
    traces = [
        theme.line(ahead, scores["width"].to_numpy() / 2, POSTERIOR, f"Half the {percent(level)} interval"),
        theme.dots(ahead, scores["error"].to_numpy(), DATA, "Average miss", 8),
    ]
    along = axis(f"{model.horizon.period.title()}s ahead", dtick=1)
    return theme.figure(traces, 340, xaxis=along, yaxis=response_axis(model, rangemode="tozero"))
