"""Pictures of the weights: side by side, one at a time, in pairs, and against their prior."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from blr_core.answers.questions import Question
from blr_core.answers.weights import STRENGTHS, clearest_weights, combination, sensitivity, standardised
from blr_core.families.links import Link, Log
from blr_core.figures import theme
from blr_core.figures.panels import Panels
from blr_core.figures.theme import POSTERIOR, PRIOR, Figure, Trace, axis, plain
from blr_core.inference.distribution import Distribution
from blr_core.model.model import Model
from blr_core.rounding import bracketed, percent

MOST_ROWS = 40
MOST_PANELS = 12


def forest_figure(model: Model, level: float, common_scale: bool) -> Figure:
    """On one standardised axis; or raw, each term stretched to its own size and labelled with its numbers."""
    shown = clearest_weights(model, MOST_ROWS)
    raw = model.weights[shown]
    texts = [bracketed(*row) for row in zip(raw.mean, *raw.interval(level), strict=True)]
    if common_scale:
        drawn, x = (
            standardised(model)[shown],
            axis(f"Log {model.link.ratio} for one standard deviation" if model.link.ratio else "Standard deviations"),
        )
    else:
        sizes = np.abs(model.weights.interval(level)).max(axis=0)
        for term, span in model.design.spans.items():
            if all(factor.shape.has_one_unit for factor in term):
                sizes[span] = sizes[span].max(initial=0)
        drawn = raw.times(1 / sizes[shown])
        x = axis("Each term on its own scale", range=[-1.1, 1.1], tickvals=[0], showgrid=False)
    rows = np.arange(len(shown))
    traces = [
        theme.whiskers(rows, drawn.interval(level), POSTERIOR, 2, f"{percent(level)} interval", flat=True),
        theme.whiskers(rows, drawn.interval(0.5), POSTERIOR, 6, "50%", flat=True),
        theme.dots(drawn.mean, rows, POSTERIOR, size=11, hovertext=texts, hoverinfo="text"),
    ]
    # Beside labels the zero line comes in pieces, since on a narrow screen it would strike them through.
    zero = [theme.rule(x=0) | {"y0": row - 0.12, "y1": row + 0.42, "yref": "y"} for row in rows.tolist()]
    shapes = [theme.rule(x=0)] if common_scale else zero
    notes = [
        {"text": text, "y": row, "yshift": 14, "showarrow": False, "font": {"size": 12}} | _beside(*ends)
        for row, (text, *ends) in enumerate(zip(texts, *drawn.interval(level), strict=True))
        if not common_scale
    ]
    names, height = [model.names[j] for j in shown], 110 + len(shown) * (32 if common_scale else 42)
    return theme.figure(traces, height, xaxis=x, yaxis=theme.rows_axis(names), shapes=shapes, annotations=notes)


def _beside(low: float, high: float) -> dict[str, Any]:
    """Over an interval, and running toward the middle of the chart so that it is not cut off."""
    if abs(low + high) < 0.6:
        return {"x": (low + high) / 2, "xanchor": "center"}
    return {"x": high, "xanchor": "right"} if low + high > 0 else {"x": low, "xanchor": "left"}


def _span(outcome: Distribution, level: float = 0.999) -> np.ndarray:
    """Where to evaluate a density. Heavy tails would otherwise leave the peak a sliver."""
    half = min(outcome.interval(level)[1] - outcome.median, 7 * outcome.spread)
    return outcome.median + np.linspace(-half, half, 161)


def density_traces(x: np.ndarray, heights: np.ndarray, colour: str, name: str | None) -> list[Trace]:
    fill = {"fill": "tozeroy", "fillcolor": theme.faint(colour, 0.15), "hoverinfo": "x"}
    return [theme.line(x, heights, colour, name, **fill)]  # type: ignore[arg-type]


def density_axis(**settings: Any) -> dict[str, Any]:
    return axis(showticklabels=False, showgrid=False, rangemode="tozero", **settings)


def _worded(outcome: Distribution, x: np.ndarray, link: Link, is_change: bool) -> tuple[np.ndarray, np.ndarray]:
    """A density moved from the model's scale to the response's units, or to those of a change in it."""
    with np.errstate(over="ignore"):
        stretch = (Log() if is_change and link.change_unit else link).log_stretch(x)
        heights = np.exp(np.minimum(outcome.log_density(x) - stretch, 700))
    return link.change(x) if is_change else link.inverse(x), heights


def _against_prior(
    before: Distribution | None, after: Distribution, link: Link, named: bool, also: Sequence[float] = ()
) -> list[Trace]:
    """The view is the posterior's, and takes in the prior as well where that leaves the posterior visible."""
    ends = [_span(after), also]
    if before is not None and np.ptp(np.append(_span(before, 0.99), after.median)) < _prior_reach(after, link):
        ends.append(_span(before, 0.99))
    low, high = theme.padded(*ends)
    x, traces = np.union1d(np.linspace(low, high, 161), _span(after)), list[Trace]()
    for outcome, colour, name in ((before, PRIOR, "Prior"), (after, POSTERIOR, "Posterior")):
        if outcome is not None:
            traces += density_traces(*_worded(outcome, x, link, is_change=True), colour, name if named else None)
    return traces


def _prior_reach(after: Distribution, link: Link) -> float:
    """On a log scale, a wide prior would stretch the axis to thousands of percent."""
    return min(80 * after.spread, 1.0 if link.change_unit else np.inf)


def question_figure(model: Model, question: Question, low: float, high: float) -> Figure:
    """One effect, with the stretch from `low` to `high` that was asked about shaded."""
    after, link = question.outcome, question.link
    ends, span = link.difference(np.array([low, high])), _span(after)
    near = [end for end in ends.tolist() if abs(end - after.median) < 40 * after.spread]
    start, stop = np.clip(ends, span[0], span[-1])
    x, heights = _worded(after, np.linspace(start, stop, 161), link, is_change=True)
    shaded = theme.ribbon(x, (np.zeros(len(x)), heights), POSTERIOR, 0.4)
    title = "Elasticity" if question.is_elasticity else _change_title(model)
    traces = [*_against_prior(question.prior, after, link, True, near), shaded]
    rules = [theme.rule(x=float(link.change(end))) for end in near]
    return theme.figure(traces, 300, xaxis=axis(title), yaxis=density_axis(), shapes=rules)


def _change_title(model: Model) -> str:
    unit = model.link.change_unit
    if model.link.is_chance:
        return "Change in the odds, %"
    return f"Change in {plain(model.design.formula.response.shifted_name, 44)}{f', {unit}' if unit else ''}"


def learning_figure(model: Model) -> Figure:
    """Prior against posterior, for each weight."""
    panels, prior = Panels(), model.solution.prior_picture
    for place, j in enumerate(clearest_weights(model, MOST_PANELS)):
        before = prior.combine(model.design.to_raw[[j]])[0] if prior else None
        traces = _against_prior(before, model.weights[j], Link(), named=place == 0)
        panels.add(plain(model.names[j], 22), traces, 110, axis(nticks=5), density_axis())
    return panels.figure()


def sensitivity_figure(model: Model, level: float) -> Figure:
    panels, fits = Panels(), sensitivity(model)
    means, intervals = np.array([fit.mean for fit in fits]), np.array([fit.interval(level) for fit in fits])
    ticks = axis(type="log", tickvals=[0.01, 1, 100], ticktext=["÷100", "as stated", "×100"], tickangle=0)
    for place, j in enumerate(clearest_weights(model, MOST_PANELS)):
        name = f"{percent(level)} interval as the prior's strength changes" if place == 0 else None
        traces = [
            theme.ribbon(STRENGTHS, list(intervals[:, :, j].T), POSTERIOR, 0.25, name),
            theme.line(STRENGTHS, means[:, j], POSTERIOR),
            theme.dots([1], [model.weights.mean[j]], POSTERIOR, size=9),
        ]
        panels.add(plain(model.names[j], 22), traces, 110, ticks, axis(nticks=4))
    return panels.figure()


def pair_figure(model: Model, first: str, second: str, level: float) -> Figure:
    pair = np.vstack([combination(model, first), combination(model, second)])
    outer, inner = model.posterior.ellipse(pair, level), model.posterior.ellipse(pair, 0.5)
    centre = model.posterior.combine(pair).mean
    traces = [
        theme.area(outer[0], outer[1], POSTERIOR, 0.2, f"{percent(level)} region"),
        theme.area(inner[0], inner[1], POSTERIOR, 0.35, "50% region"),
        theme.dots(centre[:1], centre[1:], POSTERIOR, size=9),
    ]
    x, y = axis(plain(first), range=theme.padded(outer[0])), axis(plain(second, 40), range=theme.padded(outer[1]))
    return theme.figure(traces, 380, xaxis=x, yaxis=y, shapes=[theme.rule(x=0), theme.rule(y=0)])


def outcome_figure(
    model: Model, outcomes: dict[str, Distribution], threshold: float | None, change: bool = False
) -> Figure:
    """Distributions of the response in its own units, or of a `change` in it, which under a log is in percent."""
    traces = []
    for place, (name, outcome) in enumerate(outcomes.items()):
        shown, heights = _worded(outcome, _span(outcome), model.link, change)
        (trace,) = density_traces(shown, heights / (heights.max() or 1), POSTERIOR, name)
        traces.append(trace | {"fillcolor": theme.faint(POSTERIOR, 0.15 + 0.35 * place)})
    x_axis = axis(_change_title(model) if change else plain(model.design.formula.response.column, 44))
    shapes = [] if threshold is None else [theme.rule(x=threshold)]
    return theme.figure(traces, 300, xaxis=x_axis, yaxis=density_axis(), shapes=shapes)
