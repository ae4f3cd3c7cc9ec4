"""The data with a fitted curve and its two bands."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from blr_core.answers.bands import Band, Points, View, band, bands, cases_along, grid
from blr_core.figures import theme
from blr_core.figures.theme import DATA, GROUPS, MARKED, POSTERIOR, PRIOR, Figure, Trace, axis, plain
from blr_core.model.model import Model
from blr_core.narrative.phrases import band_names, exposure_of

_PRIOR_CURVES = 20


def along(model: Model, name: str, values: np.ndarray) -> Any:
    return theme.dates(values) if name in model.design.clocks else np.asarray(values, float)


def along_axis(model: Model, name: str, **settings: Any) -> dict[str, Any]:
    if levels := model.design.levels.get(name):
        return theme.named_axis(levels, plain(name), 18, range=[-0.6, len(levels) - 0.4])
    return axis(plain(name), type="date" if name in model.design.clocks else "linear", **settings)


def response_axis(model: Model, is_rate: bool = True, **settings: Any) -> dict[str, Any]:
    name, tally = plain(model.design.formula.response.column, 44), model.design.tally
    if is_rate and (exposure := exposure_of(model)):
        name = f"{plain(model.design.formula.response.column, 22)} per unit of {plain(exposure, 22)}"
    if not (tally and model.link.is_chance):
        return axis(name, **settings)
    name = plain(model.design.formula.response.column, 22)
    title = f"Chance that {name} is {plain(tally.labels[0], 16)}" if tally.labels else f"Chance of {name}"
    return axis(title, **{"tickformat": "~%", **settings})


def band_traces(
    model: Model, name: str, drawn: Band, colour: str, names: tuple[Any, Any], shift: float = 0
) -> list[Trace]:
    """The wide band, the narrow band, the centre and the sampled curves, in that order."""
    if model.predictor.draws_one_band:
        drawn, names = replace(drawn, new=(drawn.centre, drawn.centre)), (None, names[1])
    label = None if drawn.group is None else plain(drawn.group, 24)
    if name in model.design.levels:
        x = drawn.x + shift
        return [
            theme.whiskers(x, drawn.new, theme.faint(colour, 0.6), 2, names[0]),
            theme.whiskers(x, drawn.mean, colour, 7, names[1]),
            theme.dots(x, drawn.centre, colour, label, 12),
            theme.dots(np.tile(x + 0.04, len(drawn.curves)), drawn.curves.ravel(), colour, size=4),
        ]
    x = along(model, name, drawn.x)
    return [
        theme.ribbon(x, drawn.new, colour, 0.13, names[0]),
        theme.ribbon(x, drawn.mean, colour, 0.15 if colour == PRIOR else 0.35, names[1]),
        theme.line(x, drawn.centre, colour, label, 2 if len(x) < 300 else 1),
        theme.strands(x, drawn.curves, colour),
    ]


def jittered(model: Model, name: str, x: np.ndarray, shifts: Any = 0.0, width: float = 0.2) -> Any:
    """Points on a category's axis are spread out, so that they do not hide one another."""
    if name not in model.design.levels:
        return along(model, name, x)
    return x + shifts + np.random.default_rng(0).uniform(-width, width, len(x))


def _figure(model: Model, view: View, drawn: list[Band], points: Points | None, level: float, colour: str) -> Figure:
    colours = [colour] if len(drawn) == 1 else GROUPS
    shifts = (np.arange(len(drawn)) - (len(drawn) - 1) / 2) * 0.7 / len(drawn)
    traces = []
    for place, each in enumerate(drawn):
        names = band_names(model, level) if place == 0 else (None, None)
        traces += band_traces(model, view.along, each, colours[place], names, shifts[place])
    rows = []
    if points is not None:
        sets = [(np.ones(len(points.y), bool), DATA, 0.0)]
        if points.groups is not None:
            sets = [(points.groups == code, colours[code], shifts[code]) for code in range(len(drawn))]
        for chosen, tint, shift in sets:
            x = jittered(model, view.along, points.x[chosen], shift, 0.2 / len(sets))
            if points.lines is None:
                rows.append(theme.dots(x, points.y[chosen], tint, size=8, hoverinfo="y"))
                continue
            rows.append(theme.row_dots(x, points.y[chosen], points.lines[chosen], tint))
            if points.discounted.any():
                rows[-1]["marker"] |= _crossed(rows[-1]["marker"], points.discounted[chosen])
    # Rows go over the fills, which would tint them, and under the lines.
    traces = sorted(rows + traces, key=lambda trace: "fill" not in trace)
    layout = _beyond(model, view, drawn[0].x) if view.beyond and view.along not in model.design.levels else {}
    return theme.figure(traces, 420, xaxis=along_axis(model, view.along), yaxis=response_axis(model), **layout)


def _crossed(marker: dict[str, Any], is_marked: np.ndarray) -> dict[str, Any]:
    """Plotly would outline and fade points that have sizes of their own."""
    symbols, sizes = np.where(is_marked, "x", "circle").tolist(), np.where(is_marked, 10.0, marker["size"])
    return {"symbol": symbols, "size": sizes, "opacity": 1, "line": {"width": 0}}


def _beyond(model: Model, view: View, x: np.ndarray) -> dict[str, Any]:
    """Shading over the part of the axis that no row has reached."""
    span, shapes = model.profile.ranges[view.along], []
    for ends in ((x[0], span.low), (span.high, x[-1])):
        if ends[0] < ends[1]:
            start, stop = along(model, view.along, np.array(ends))
            label = {"text": "beyond the data" if ends[0] == span.high else "", "textposition": "bottom center"}
            look = {"fillcolor": theme.faint(DATA, 0.14), "line": {"width": 0}, "layer": "below", "label": label}
            shapes.append({"type": "rect", "x0": start, "x1": stop, "y0": 0, "y1": 1, "yref": "y domain", **look})
    return {"shapes": shapes}


def fit_figure(model: Model, view: View, points: Points | None, level: float, draws: int = 0) -> Figure:
    drawn = bands(model, view, level, draws)
    if view.by and all(len(each.group or "") <= 3 for each in drawn):  # A bare 1, 2, yes or no says nothing.
        drawn = [replace(each, group=f"{view.by}: {each.group}") for each in drawn]
    return _figure(model, view, drawn, points, level, POSTERIOR)


def calibration_figure(
    model: Model, view: View, points: Points | None, level: float, measured: float, found: pd.Series
) -> Figure:
    """The fit, with a measurement read across to the values that suit it, as far as those are in view."""
    result, span = fit_figure(model, view, points, level), model.profile.ranges[view.along]
    low, high = theme.padded(span.low, span.high, share=0.5)
    ends = np.clip([found["lower"], found["upper"]], low, high)
    result["data"] += theme.packed([theme.line(ends, [measured] * 2, MARKED, "Values that fit", 6)])
    result["layout"]["shapes"] = [theme.rule(y=measured, colour=MARKED)]
    return result


def prior_figure(model: Model, view: View, points: Points | None, level: float) -> Figure:
    """Curves drawn from the prior, over the data. Under a log, the prior spans orders of magnitude."""
    result = _figure(
        model, view, bands(model, view, level, _PRIOR_CURVES, model.solution.prior_picture), points, level, PRIOR
    )
    result["layout"]["yaxis"]["type"] = model.link.axis
    return result


def rivals_figure(lead: Model, models: dict[str, Model], view: View, points: Points | None, level: float) -> Figure:
    """Each model's bands along one of `lead`'s predictors."""
    x = grid(lead, view)
    drawn = [
        replace(band(model, model.posterior, cases_along(model, view, x), view, level), group=label)
        for label, model in models.items()
    ]
    return _figure(lead, view, drawn, points, level, POSTERIOR)
