"""Pictures of how rows fare against their predictions."""

from typing import Any

import numpy as np

from blr_core.answers.bands import MOST_POINTS, spread_evenly
from blr_core.batches.forecast import BatchForecast
from blr_core.checks.loo import LeaveOneOut
from blr_core.figures import theme
from blr_core.figures.bands import along_axis, jittered, response_axis
from blr_core.figures.theme import DATA, MARKED, POSTERIOR, Figure, Trace, axis, plain
from blr_core.model.model import Model
from blr_core.rounding import percent

MOST_FORECASTS = 300
_LEVELS = np.array([0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99])
_HEIGHT = 340


def _shown(loo: LeaveOneOut) -> np.ndarray:
    scored = np.flatnonzero(loo.scored)
    return scored[spread_evenly(len(scored), MOST_POINTS)]


def _diagonal(values: Any, name: str | None = None) -> Trace:
    ends = theme.padded(values, share=0.02)
    return theme.line(ends, ends, POSTERIOR, name, 1.5, "dash", hoverinfo="skip")


def coverage_figure(loo: LeaveOneOut) -> Figure:
    chance = 2 * np.sqrt(_LEVELS * (1 - _LEVELS) / loo.scored.sum())
    traces = [
        theme.ribbon(_LEVELS, np.clip([_LEVELS - chance, _LEVELS + chance], 0, 1), POSTERIOR, 0.2, "Expected"),
        theme.dots(_LEVELS, loo.coverage(_LEVELS), DATA, "Actual", 8),
    ]
    x, y = (axis(title, tickformat=".0%", range=[0, 1.04]) for title in ("Stated level", "Rows inside their interval"))
    return theme.figure(traces, _HEIGHT, xaxis=x, yaxis=y)


def predicted_figure(loo: LeaveOneOut) -> Figure:
    shown, units = _shown(loo), loo.model.link.of_rows.inverse
    predicted, observed = units(loo.expected[shown]), units(loo.observed[shown])
    traces = [theme.row_dots(predicted, observed, loo.rows.lines[shown]), _diagonal(observed, "Perfect prediction")]
    return theme.figure(traces, _HEIGHT, xaxis=axis("Predicted without that row"), yaxis=response_axis(loo.model))


def quantile_figure(loo: LeaveOneOut) -> Figure:
    """A Q–Q plot. Where rows are many it keeps both tails whole, since they are what it is for."""
    residuals = np.sort(loo.residuals[loo.scored])
    total, ends = len(residuals), np.arange(min(len(residuals), 200))
    ranks = np.unique(np.concatenate([ends, total - 1 - ends, np.linspace(0, total - 1, 800).astype(int)]))
    expected = loo.predicted.standard.quantile((ranks + 0.5) / total)
    traces = [theme.dots(expected, residuals[ranks], DATA), _diagonal(expected, "As assumed")]
    return theme.figure(traces, _HEIGHT, xaxis=axis("Expected residual (Q–Q)"), yaxis=axis("Sorted residual"))


def residual_figure(loo: LeaveOneOut, level: float, column: str | None = None, by_order: bool = False) -> Figure:
    """Against a predictor, or the order of the rows, or else the prediction."""
    model, shown = loo.model, _shown(loo)
    lines = loo.rows.lines[shown]
    if column is not None:
        x, x_axis = jittered(model, column, loo.rows.block(shown)[column]), along_axis(model, column)
    elif by_order:
        x, x_axis = lines, axis("Line in the file")
    else:
        x = loo.expected[shown]
        x_axis = axis(f"Predicted {plain(model.design.formula.response.label, 40)}")
        if model.link.is_chance:
            x_axis = axis("Predicted chance", tickformat="~%")
    edge = loo.reach(level)
    zone = {"type": "rect", "xref": "x domain", "x0": 0, "x1": 1, "y0": -edge, "y1": edge, "layer": "below"}
    look = {"fillcolor": theme.faint(POSTERIOR, 0.12), "line": {"width": 0}, "showlegend": True}
    shapes = [zone | look | {"name": f"{percent(level)} should fall here"}, theme.rule(y=0)]
    traces = [theme.row_dots(x, loo.residuals[shown], lines)]
    return theme.figure(traces, _HEIGHT, xaxis=x_axis, yaxis=axis("Scaled residual"), shapes=shapes, showlegend=True)


def batch_figure(model: Model, batch: BatchForecast, level: float) -> Figure:
    shown, units = spread_evenly(len(batch.lines), MOST_FORECASTS), model.link.of_rows.inverse
    lines, observed, inside = batch.lines[shown], units(batch.observed[shown]), batch.inside(level)[shown]
    edges = [units(edge) for edge in batch.forecast[shown].interval(level)]
    width = float(np.clip(250 / len(shown), 1, 8))
    traces = [
        theme.whiskers(lines, edges, theme.faint(POSTERIOR, 0.45), width, f"Forecast ({percent(level)})"),
        theme.dots(lines[inside], observed[inside], DATA, "Inside", 7),
        theme.dots(lines[~inside], observed[~inside], MARKED, "Outside", 8),
    ]
    return theme.figure(traces, _HEIGHT, xaxis=axis("Line in the new file"), yaxis=response_axis(model, is_rate=False))
