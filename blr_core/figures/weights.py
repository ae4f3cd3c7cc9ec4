"""Pictures of the weights: side by side, one at a time, in pairs, and against their prior."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from blr_core.answers.weights import STRENGTHS, clearest_weights, combination, sensitivity, standardised
from blr_core.figures import theme
from blr_core.figures.panels import Panels
from blr_core.figures.theme import POSTERIOR, PRIOR, Figure, Trace, axis, plain
from blr_core.inference.student import StudentT
from blr_core.model.model import Model
from blr_core.narrative.numbers import bracketed, percent

MOST_ROWS = 40
MOST_PANELS = 12


def forest_figure(model: Model, level: float, common_scale: bool) -> Figure:
    """On one standardised axis; or raw, each term stretched to its own size and labelled with its numbers."""
    shown = clearest_weights(model, MOST_ROWS)
    raw = model.weights[shown]
    texts = [bracketed(*row) for row in zip(raw.centre, *raw.interval(level), strict=True)]
    if common_scale:
        drawn, x = standardised(model)[shown], axis("Standard deviations")
    else:
        sizes = np.abs(model.weights.interval(level)).max(axis=0)
        for term, span in model.design.spans.items():
            if all(factor.basis != "poly" for factor in term):  # Its weights share a unit, as a category's levels do.
                sizes[span] = sizes[span].max(initial=0)
        size = sizes[shown]
        drawn = StudentT(raw.centre / size, raw.scale / size, raw.dof)
        x = axis("Each term on its own scale", range=[-1.1, 1.1], tickvals=[0], showgrid=False)
    rows = np.arange(len(shown))
    traces = [
        theme.whiskers(rows, drawn.interval(level), POSTERIOR, 2, f"{percent(level)} interval", flat=True),
        theme.whiskers(rows, drawn.interval(0.5), POSTERIOR, 6, "50%", flat=True),
        theme.dots(drawn.centre, rows, POSTERIOR, size=11, hovertext=texts, hoverinfo="text"),
    ]
    # Beside labels the zero line comes in pieces, since on a narrow screen it would strike them through.
    zero = [theme.rule(x=0) | {"y0": row - 0.12, "y1": row + 0.42, "yref": "y"} for row in rows.tolist()]
    shapes = [theme.rule(x=0)] if common_scale else zero
    notes = [
        {"text": text, "x": 1.1 if side > 0 else -1.1, "xanchor": "right" if side > 0 else "left", "y": row}
        | {"yshift": 14, "showarrow": False, "font": {"size": 12}}
        for row, (text, side) in enumerate(zip(texts, drawn.centre, strict=True))
        if not common_scale
    ]
    names, height = [model.names[j] for j in shown], 110 + len(shown) * (32 if common_scale else 42)
    return theme.figure(traces, height, xaxis=x, yaxis=theme.rows_axis(names), shapes=shapes, annotations=notes)


def _span(outcome: StudentT, level: float = 0.999) -> np.ndarray:
    """Where to evaluate a density. Heavy tails would otherwise leave the peak a sliver."""
    half = min(outcome.interval(level)[1] - outcome.centre, 7 * outcome.scale)
    return outcome.centre + np.linspace(-half, half, 161)


def density_traces(x: np.ndarray, heights: np.ndarray, colour: str, name: str | None) -> list[Trace]:
    fill = {"fill": "tozeroy", "fillcolor": theme.faint(colour, 0.15), "hoverinfo": "x"}
    return [theme.line(x, heights, colour, name, **fill)]  # type: ignore[arg-type]


def density_axis(**settings: Any) -> dict[str, Any]:
    return axis(showticklabels=False, showgrid=False, rangemode="tozero", **settings)


def _against_prior(model: Model, row: np.ndarray, named: bool, also: Sequence[float] = ()) -> list[Trace]:
    """The view is the posterior's, and takes in the prior as well where that leaves the posterior visible."""
    after = model.posterior.combine(row)[0]
    before = model.prior_picture.combine(row)[0] if model.prior_picture else None
    ends = [_span(after), also]
    if before is not None and np.ptp(np.append(_span(before, 0.99), after.centre)) < 80 * after.scale:
        ends.append(_span(before, 0.99))
    x = np.union1d(np.linspace(*theme.padded(*ends), 161), _span(after))  # type: ignore[call-overload]
    traces = [] if before is None else density_traces(x, before.density(x), PRIOR, "Prior" if named else None)
    return traces + density_traces(x, after.density(x), POSTERIOR, "Posterior" if named else None)


def weight_figure(model: Model, name: str, minus: str | None, low: float, high: float) -> Figure:
    """One weight or a difference, with the stretch from `low` to `high` that was asked about shaded."""
    row, marks = combination(model, name, minus), [end for end in (low, high) if np.isfinite(end)]
    after = model.posterior.combine(row)[0]
    x = _span(after)
    x = np.linspace(*np.clip([low, high], x[0], x[-1]), 161)  # type: ignore[call-overload]
    near = [mark for mark in marks if abs(mark - after.centre) < 40 * after.scale]
    traces = [*_against_prior(model, row, True, near), theme.ribbon(x, (0 * x, after.density(x)), POSTERIOR, 0.4)]
    title = plain(name if minus is None else f"{name} − {minus}")
    return theme.figure(
        traces, 300, xaxis=axis(title), yaxis=density_axis(), shapes=[theme.rule(x=each) for each in near]
    )


def learning_figure(model: Model) -> Figure:
    """Prior against posterior, for each weight."""
    panels = Panels()
    for place, j in enumerate(clearest_weights(model, MOST_PANELS)):
        traces = _against_prior(model, model.design.to_raw[[j]], named=place == 0)
        panels.add(plain(model.names[j], 22), traces, 110, axis(nticks=5), density_axis())
    return panels.figure()


def sensitivity_figure(model: Model, level: float) -> Figure:
    panels, fits = Panels(), sensitivity(model)
    ticks = axis(type="log", tickvals=[0.01, 1, 100], ticktext=["÷100", "as stated", "×100"], tickangle=0)
    for place, j in enumerate(clearest_weights(model, MOST_PANELS)):
        name = f"{percent(level)} interval as the prior's strength changes" if place == 0 else None
        traces = [
            theme.ribbon(STRENGTHS, fits[:, j].interval(level), POSTERIOR, 0.25, name),
            theme.line(STRENGTHS, fits.centre[:, j], POSTERIOR),
            theme.dots([1], [model.weights.centre[j]], POSTERIOR, size=9),
        ]
        panels.add(plain(model.names[j], 22), traces, 110, ticks, axis(nticks=4))
    return panels.figure()


def pair_figure(model: Model, first: str, second: str, level: float) -> Figure:
    pair = np.vstack([combination(model, first), combination(model, second)])
    outer, inner = model.posterior.ellipse(pair, level), model.posterior.ellipse(pair, 0.5)
    centre = model.posterior.combine(pair).centre
    traces = [
        theme.area(outer[0], outer[1], POSTERIOR, 0.2, f"{percent(level)} region"),
        theme.area(inner[0], inner[1], POSTERIOR, 0.35, "50% region"),
        theme.dots(centre[:1], centre[1:], POSTERIOR, size=9),
    ]
    x, y = axis(plain(first), range=theme.padded(outer[0])), axis(plain(second, 40), range=theme.padded(outer[1]))
    return theme.figure(traces, 380, xaxis=x, yaxis=y, shapes=[theme.rule(x=0), theme.rule(y=0)])


def outcome_figure(
    model: Model, outcomes: dict[str, StudentT], threshold: float | None, change: bool = False
) -> Figure:
    """Distributions of the response in its own units, or of a `change` in it, which under a log is in percent."""
    design, traces = model.design, []
    title = plain(design.formula.response.column, 44)
    for place, (name, outcome) in enumerate(outcomes.items()):
        x = _span(outcome)
        shown = design.to_response_units(np.minimum(x, 200) if design.is_logged else x)
        heights = outcome.density(x) / (np.maximum(shown, 1e-200) if design.is_logged else 1)
        shown = 100 * (shown - 1) if change and design.is_logged else shown
        (trace,) = density_traces(shown, heights / (heights.max() or 1), POSTERIOR, name)
        traces.append(trace | {"fillcolor": theme.faint(POSTERIOR, 0.15 + 0.35 * place)})
    x_axis = axis(f"Change in {title}{', %' * design.is_logged}" if change else title)
    shapes = [] if threshold is None else [theme.rule(x=threshold)]
    return theme.figure(traces, 300, xaxis=x_axis, yaxis=density_axis(), shapes=shapes)
