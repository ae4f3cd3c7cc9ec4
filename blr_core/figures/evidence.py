"""Pictures of Bayes factors and of the search over subsets."""

from typing import Any

import numpy as np
import pandas as pd

from blr_core.comparison.bayes_factors import WIDTHS
from blr_core.comparison.search import Search
from blr_core.figures import theme
from blr_core.figures.theme import DATA, POSTERIOR, PRIOR, Figure, axis
from blr_core.rounding import chance, factor

_BEST = 15
_MOST_TERMS = 30
MOST_CURVES = len(theme.GROUPS)


def _factor_axis(title: str, digits: np.ndarray) -> dict[str, Any]:
    """It is linear in the log, and labelled by hand, since the factors themselves can pass 1e308."""
    low, high = theme.padded(digits, [-0.6, 0.6], share=0.08)
    size = 10 ** np.floor(np.log10(max((high - low) / 4, 1)))
    step = size * np.ceil((high - low) / 7 / size)
    ticks = np.arange(np.floor(low / step), np.ceil(high / step) + 1) * step
    if high - low < 3:
        ticks = np.union1d(ticks, np.where(ticks < 0, ticks + 1 - np.log10(3), ticks + np.log10(3)))
    names = [factor(abs(tick) * np.log(10)).removeprefix("1.0 × ") for tick in ticks]
    names = [f"1/{name}" if tick < 0 else name for tick, name in zip(ticks, names, strict=True)]
    return axis(title, range=[low, high], tickvals=ticks.tolist(), ticktext=names)


def _factor_figure(x: np.ndarray, log_factors: np.ndarray, x_axis: dict[str, Any], marked: int) -> Figure:
    digits = log_factors / np.log(10)
    texts = [factor(each) for each in log_factors]
    traces = [
        theme.line(x, digits, POSTERIOR, hovertext=texts, hoverinfo="x+text"),
        theme.dots(x[[marked]], digits[[marked]], POSTERIOR, size=10, hovertext=[texts[marked]], hoverinfo="text"),
    ]
    y_axis = _factor_axis("Bayes factor for A over B", digits)
    return theme.figure(traces, 330, xaxis=x_axis, yaxis=y_axis, shapes=[theme.rule(y=0)])


def _width_axis() -> dict[str, Any]:
    ticks = {"tickvals": [0.1, 1 / 3, 1, 3, 10], "ticktext": ["÷10", "÷3", "as set", "×3", "×10"]}
    return axis("The prior's width", type="log", **ticks)


def width_figure(log_factors: np.ndarray) -> Figure:
    return _factor_figure(WIDTHS, log_factors, _width_axis(), len(WIDTHS) // 2)


def rows_figure(counts: np.ndarray, log_factors: np.ndarray) -> Figure:
    return _factor_figure(counts, log_factors, axis("Rows seen, in file order"), -1)


def robustness_figure(curves: pd.DataFrame) -> Figure:
    """A line for each of the terms nearest to counting as supported. Factors past a million are left out,
    unless all are."""
    nearest = (curves[1.0] - np.log(3)).abs().sort_values(kind="stable").index[:MOST_CURVES]
    shown, traces = curves[curves.index.isin(nearest)], []
    moderate = shown[(shown.abs() < np.log(1e6)).any(axis=1)]
    shown = moderate if len(moderate) else shown
    digits = shown.to_numpy() / np.log(10)
    for name, own, colour in zip(shown.index, digits, theme.GROUPS, strict=False):
        texts = [f"{theme.plain(name)}: {factor(each * np.log(10))}" for each in own]
        label = theme.plain(name, 30)
        traces.append(theme.line(shown.columns.to_numpy(), own, colour, label, hovertext=texts, hoverinfo="text"))
    y_axis = _factor_axis("Inclusion Bayes factor", (digits.clip(-6, 6) if len(moderate) else digits).ravel())
    return theme.figure(traces, 380, xaxis=_width_axis(), yaxis=y_axis, shapes=[theme.rule(y=0)])


def _drawn(search: Search) -> np.ndarray:
    """The places of the free terms, or of the most probable ones if they are too many."""
    free = np.flatnonzero(search.terms["prior_probability"] < 1)
    if len(free) <= _MOST_TERMS:
        return free
    return free[np.argsort(-search.terms["inclusion_probability"].to_numpy()[free], kind="stable")[:_MOST_TERMS]]


def inclusion_figure(search: Search) -> Figure:
    terms = search.terms.iloc[_drawn(search)]
    rows, after = np.arange(len(terms)), terms["inclusion_probability"].to_numpy()
    bars = {"type": "bar", "orientation": "h", "x": after, "y": rows, "width": 0.55, "marker": {"color": POSTERIOR}}
    traces = [
        bars | {"name": "Given the data", "showlegend": True, "hoverinfo": "x"},
        theme.dots(terms["prior_probability"].to_numpy(), rows, PRIOR, "Prior", 9),
    ]
    is_cut = len(terms) < (search.terms["prior_probability"] < 1).sum()
    title = f"Probability of inclusion, for the likeliest {len(terms)} terms" if is_cut else "Probability of inclusion"
    x_axis = axis(title, range=[0, 1.02], tickformat=".0%")
    return theme.figure(traces, 110 + 30 * len(terms), xaxis=x_axis, yaxis=theme.rows_axis(list(terms.index)))


def best_models_figure(search: Search) -> Figure:
    """A column a model, best first, with a square for each term in it."""
    free = _drawn(search)
    members, shares = search.members[:_BEST, free], search.probabilities[:_BEST]
    models, terms = np.indices(members.shape).reshape(2, -1)
    held = members.ravel()
    squares = theme.dots(models[held] + 1, terms[held], POSTERIOR, "Fainter is less probable", 12, hoverinfo="text")
    squares["marker"] |= {"symbol": "square", "opacity": 0.25 + 0.75 * np.nan_to_num(shares / shares[0])[models[held]]}
    squares["hovertext"] = [f"Model {rank + 1}: {chance(shares[rank])}" for rank in models[held]]
    traces = [squares, theme.dots(models[~held] + 1, terms[~held], DATA, size=3, hoverinfo="skip")]
    x_axis = axis(
        "Models, most probable first", range=[0.4, len(members) + 0.6], tickvals=[1, 2, 3, 5, 10, 15], showgrid=False
    )
    names = list(search.terms.index[free])
    return theme.figure(traces, 110 + 30 * len(names), xaxis=x_axis, yaxis=theme.rows_axis(names))
