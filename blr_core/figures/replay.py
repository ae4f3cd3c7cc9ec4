"""The replay as one figure whose slider works in the browser alone, and its scores."""

from typing import Any

import numpy as np
import pandas as pd

from blr_core.answers.bands import Band, View, adjusted, band, cases_along, grid, spread_evenly
from blr_core.answers.weights import clearest_weights, combination
from blr_core.batches.replay import Replay, thinned
from blr_core.figures import theme
from blr_core.figures.bands import along, along_axis, band_traces, jittered, response_axis
from blr_core.figures.panels import Panels
from blr_core.figures.theme import CLEAR, DATA, MARKED, POSTERIOR, PRIOR, Figure, Trace, axis, plain
from blr_core.figures.weights import MOST_PANELS
from blr_core.narrative.phrases import band_names
from blr_core.rounding import percent

MOST_POINTS = 1200
_EARLY_POINTS = 200
_MOST_FRAMES = 200
_CURVES = 4
# Numbers in all the frames together. At double precision, in base 64, they weigh 2 MB.
_MOST_NUMBERS = 190_000
_MOVING = ("x", "y", "fillcolor")


def replay_figure(replay: Replay, view: View, pair: tuple[str, str], level: float) -> Figure:
    """Whatever does not move is sent once. A frame holds only the parts of each trace that do."""
    model, name = replay.model, view.along
    x = grid(model, view, 40)
    cases, rows = cases_along(model, view, x), np.vstack([combination(model, each) for each in pair])
    curves = _CURVES if len(x) < 200 else 1
    most = min(_MOST_FRAMES, _MOST_NUMBERS // ((5 + curves) * len(x) + 100))
    steps = thinned(replay.track.first_step, len(replay) - 1, max(most, 5))
    posteriors = replay.track.posteriors(steps.tolist())
    drawn = [band(model, each, cases, view, level, curves) for each in posteriors]
    ellipses = np.array([each.ellipse(rows, level, 41) for each in posteriors])
    # Axes are set from here on, or the first wild steps would leave the rest too small to see.
    settled = min(
        np.searchsorted(replay.batches.edges[steps], max(model.n_rows / 25, len(model.names) + 4)), len(steps) - 1
    )

    points, heights = _points(replay, view, steps)
    y_range = theme.padded(heights, *drawn[-1].new, share=0.12)
    ranges = [_steady(each.min(axis=1), each.max(axis=1)) for each in ellipses[settled:].swapaxes(0, 1)]
    lower, upper = replay.track.intervals(steps, level)
    chosen = [model.names.index(each) for each in pair]
    followed = list(dict.fromkeys([*chosen, *clearest_weights(model, MOST_PANELS)]))[:MOST_PANELS]
    spans = {j: _steady(lower[settled:, j], upper[settled:, j]) for j in followed}

    def moving(k: int) -> list[list[Trace]]:
        """Each panel's traces at the `k`-th frame."""
        colour = POSTERIOR if steps[k] else PRIOR
        seen = points | {"marker": points["marker"] | {"cmin": k - 1, "cmax": k + 1}}
        outline = [_near(ellipses[k, side], ranges[side], 1e3) for side in (0, 1)]
        cursors = [
            [theme.line([int(steps[k])] * 2, _near([lower[k, j], upper[k, j]], spans[j]).tolist(), MARKED, width=4)]
            for j in followed
        ]
        bands = band_traces(model, name, _clipped(drawn[k], y_range), colour, band_names(model, level))
        return [[*bands, seen], [theme.area(outline[0], outline[1], colour, 0.35)], *cursors]

    panels, last = Panels(), moving(len(steps) - 1)
    x_range = (
        {}
        if name in model.design.levels
        else {"range": list(along(model, name, np.array(theme.padded(x, share=0.02))))}
    )
    key = [theme.dots([None], [None], MARKED, "Newest rows", 7)]
    places = panels.add(
        "", last[0] + key, 210, along_axis(model, name, **x_range), response_axis(model, range=y_range), True
    )[:-1]
    for j, cursor in zip(followed, last[2:], strict=True):
        path = theme.ribbon(steps, (_near(lower[:, j], spans[j]), _near(upper[:, j], spans[j])), POSTERIOR, 0.3)
        x_axis, y_axis = axis(range=theme.padded(steps, share=0.02), nticks=5), axis(range=spans[j], nticks=4)
        places += panels.add(plain(model.names[j], 22), [path, *cursor], 62, x_axis, y_axis)[1:]
    final = theme.line(ellipses[-1, 0], ellipses[-1, 1], DATA, None, 1, "dot", hoverinfo="skip")
    x_axis, y_axis = axis(plain(pair[0], 22), range=ranges[0], nticks=4), axis(range=ranges[1], nticks=4)
    places += panels.add(f"{plain(pair[1], 14)}, jointly", [*last[1], final], 150, x_axis, y_axis)[:1]

    labels = [
        f"{step} · {plain(replay.batches.label(step), 20)}{' · noise assumed' if assumed else ''}"
        for step, assumed in zip(steps, replay.track.noise_assumed[steps], strict=True)
    ]
    result = panels.figure(142, **_controls(labels))
    result["frames"] = [
        {"name": str(k), "traces": places, "data": theme.packed(_changes(moving(k)))} for k in range(len(steps))
    ]
    return result


def _points(replay: Replay, view: View, steps: np.ndarray) -> tuple[Trace, np.ndarray]:
    """Each point's colour value is the frame at which it arrives, so a frame need only shift the colour scale."""
    total = len(replay.batches.order)
    picked = np.union1d(np.arange(min(total, _EARLY_POINTS)), spread_evenly(total, MOST_POINTS))
    cases = replay.batches.rows.block(replay.batches.order[picked])
    heights = adjusted(replay.model, view, cases)
    trace = theme.dots(jittered(replay.model, view.along, cases[view.along]), heights, DATA, hoverinfo="skip")
    scale = [[0, trace["marker"]["color"]], [0.5, MARKED], [1, CLEAR]]
    arrival = np.searchsorted(replay.batches.edges[steps], picked, side="right")
    return trace | {"marker": trace["marker"] | {"color": arrival, "colorscale": scale}}, heights


def _steady(lower: np.ndarray, upper: np.ndarray) -> list[float]:
    """A range that shows part of every step's interval, and is not stretched by the wide early ones."""
    reach = 4 * (upper[-1] - lower[-1])
    low, high = min(lower[-1], np.nanmin(upper)) - reach, max(upper[-1], np.nanmax(lower)) + reach
    return theme.padded(np.clip([lower, upper], low, high))


def _near(values: Any, span: list[float], reach: float = 3) -> np.ndarray:
    """Browsers misdraw shapes that run very far outside the axes."""
    extra = reach * (span[1] - span[0])
    return np.clip(values, span[0] - extra, span[1] + extra)


def _clipped(drawn: Band, span: list[float]) -> Band:
    mean, new = ((_near(low, span), _near(high, span)) for low, high in (drawn.mean, drawn.new))
    return Band(None, drawn.x, _near(drawn.centre, span), mean, new, _near(drawn.curves, span, 100))


def _changes(panels: list[list[Trace]]) -> list[Trace]:
    (*bands, seen), (ellipse,), *cursors = panels
    changes = [{"y": trace["y"], **_tint(trace)} for trace in bands]
    changes.append({"marker": {key: seen["marker"][key] for key in ("cmin", "cmax")}})
    changes += [{"x": cursor["x"], "y": cursor["y"]} for (cursor,) in cursors]
    return [*changes, {key: ellipse[key] for key in _MOVING}]


def _tint(trace: Trace) -> Trace:
    if "fillcolor" in trace:
        return {"fillcolor": trace["fillcolor"]}
    part = "marker" if "marker" in trace else "line"
    return {part: {"color": trace[part]["color"]}}


def _controls(labels: list[str]) -> dict[str, Any]:
    def showing(frames: Any, milliseconds: float) -> dict[str, Any]:
        timing = {"frame": {"duration": milliseconds, "redraw": False}, "transition": {"duration": 0}}
        return {"method": "animate", "args": [frames, {"mode": "immediate", "fromcurrent": True, **timing}]}

    look = {"x": 0, "y": 1, "xanchor": "left", "yanchor": "bottom", "bordercolor": DATA}
    slider = {
        "active": len(labels) - 1,
        "steps": [{"label": label, **showing([str(k)], 0)} for k, label in enumerate(labels)],
        "currentvalue": {"prefix": "Step ", "font": {"color": DATA, "size": 14}, "xanchor": "right", "offset": 14},
        "font": {"color": CLEAR, "size": 1},
        "pad": {"b": 45},
        "ticklen": 0,
        "minorticklen": 0,
        "bgcolor": POSTERIOR,
        "activebgcolor": POSTERIOR,
        "transition": {"duration": 0},
    }
    pace = float(np.clip(9000 / len(labels), 60, 450))
    buttons = [{"label": "Play", **showing(None, pace)}, {"label": "Pause", **showing([None], 0)}]
    menu = {"type": "buttons", "direction": "left", "showactive": False, "buttons": buttons, "pad": {"b": 105}}
    return {"sliders": [slider | look], "updatemenus": [menu | look | {"font": {"color": POSTERIOR, "size": 14}}]}


def scores_figure(
    scores: pd.DataFrame, level: float, faithful: pd.DataFrame | None = None, with_coverage: bool = True
) -> Figure:
    """Running coverage, and each batch's error. `faithful` is the same replay without forgetting."""
    scored = scores.dropna()
    running = (scored["coverage"] * scored["rows"]).cumsum() / scored["rows"].cumsum()
    shown = spread_evenly(len(scored), 1000)
    steps, surprises = scored.index.to_numpy()[shown], scored[scored["surprised"]][:1000]
    coverage = [
        theme.line(steps, running.to_numpy()[shown], POSTERIOR),
        theme.line(theme.padded(steps, share=0.01), [level, level], DATA, f"Stated {percent(level)}", 1, "dot"),
    ]
    errors = [
        theme.line(steps, scored["rmse"].to_numpy()[shown], POSTERIOR, None if faithful is None else "Forgetting"),
        theme.dots(surprises.index.to_numpy(), surprises["rmse"].to_numpy(), MARKED, "Surprised the model", 9),
    ]
    if faithful is not None:
        errors.insert(0, theme.line(steps, faithful["rmse"][steps].to_numpy(), DATA, "Remembering all"))
    panels = Panels()
    if with_coverage:
        panels.add("Coverage so far", coverage, 190, axis("Step"), axis(tickformat=".0%"))
    panels.add("Each batch's error", errors, 190, axis("Step"), axis(rangemode="tozero"))
    return panels.figure(50)
