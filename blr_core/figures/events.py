"""Pictures for a response that counts events."""

import numpy as np

from blr_core.answers.cases import CaseForecast
from blr_core.checks.events import bands_of
from blr_core.checks.loo import LeaveOneOut
from blr_core.figures import theme
from blr_core.figures.bands import response_axis
from blr_core.figures.theme import DATA, POSTERIOR, Figure, Trace, axis
from blr_core.figures.weights import density_axis, density_traces
from blr_core.inference.distribution import Distribution
from blr_core.model.model import Model
from blr_core.rounding import percent

_MOST_BARS = 80


def banded_figure(loo: LeaveOneOut, level: float) -> Figure:
    """Predicted against observed, for bands of rows with like predictions."""
    bands, link = bands_of(loo), loo.model.link
    reach = loo.reach(level) * bands.spread
    edges = np.clip([bands.predicted - reach, bands.predicted + reach], 0, 1 if link.is_chance else np.inf)
    ends = [0, 1.03 * max(edges.max(), bands.observed.max())]
    traces = [
        theme.whiskers(bands.predicted, list(edges), theme.faint(POSTERIOR, 0.4), 6, f"Expected ({percent(level)})"),
        theme.line(ends, ends, POSTERIOR, None, 1.5, "dash", hoverinfo="skip"),
        theme.dots(bands.predicted, bands.observed, DATA, "A band of rows", 9),
    ]
    ticks = {"tickformat": "~%"} if link.is_chance else {}
    x, y = axis(f"Predicted {link.middle}", **ticks), axis(f"Observed {'share' if link.is_chance else 'mean'}", **ticks)
    return theme.figure(traces, 340, xaxis=x, yaxis=y)


def _bars(outcome: Distribution) -> Trace:
    low, high = outcome.interval(0.995)
    counts = np.unique(np.linspace(low, high, _MOST_BARS).round())
    heights = np.array([outcome.density(each) for each in counts])
    width = float(np.clip(250 / len(counts), 2, 24))
    edges = np.zeros(len(counts)), heights / heights.max()
    return theme.whiskers(counts, edges, theme.faint(POSTERIOR, 0.35), width, "One new case")


def _curve(x: np.ndarray, log_heights: np.ndarray, name: str, opacity: float) -> Trace:
    (trace,) = density_traces(x, np.exp(log_heights - log_heights.max()), POSTERIOR, name)
    return trace | {"fillcolor": theme.faint(POSTERIOR, opacity)}


def case_figure(model: Model, answer: CaseForecast, threshold: float) -> Figure:
    link, places, traces = model.link, np.linspace(*answer.mean.interval(0.999), 161), []
    if answer.new.is_discrete:
        traces.append(_bars(answer.new))
    elif not model.predictor.has_one_band:
        low, high = np.clip(link.forward(answer.new.interval(0.995)), -30, 30)
        chances = link.inverse(np.linspace(low, high, 161))
        traces.append(_curve(chances, answer.new.log_density(chances), "One new row's", 0.15))
    heights = answer.mean.log_density(places) - link.log_stretch(places)
    traces.append(_curve(link.inverse(places), heights, "The chance" if link.is_chance else "Mean of many", 0.5))
    return theme.figure(
        traces, 300, xaxis=response_axis(model, is_rate=False), yaxis=density_axis(), shapes=[theme.rule(x=threshold)]
    )
