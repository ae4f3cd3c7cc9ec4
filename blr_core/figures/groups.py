"""Groups side by side: a group term's, in order, and the levels of a category."""

import numpy as np

from blr_core.answers.groups import Ranking
from blr_core.figures import theme
from blr_core.figures.bands import response_axis
from blr_core.figures.theme import CLEAR, DATA, POSTERIOR, Figure
from blr_core.model.answering.means import LevelMeans
from blr_core.model.model import Model
from blr_core.rounding import percent

MOST_RANKED = 40


def ranking_figure(model: Model, ranking: Ranking, level: float) -> Figure:
    shown = np.arange(len(ranking.labels))
    if len(shown) > MOST_RANKED:
        shown = np.append(shown[: MOST_RANKED // 2], shown[-MOST_RANKED // 2 :])
    effects, rows = ranking.effects[shown], np.arange(len(shown))
    centres, lower, upper, raw = model.link.inverse(
        ranking.typical + np.array([effects.median, *effects.interval(level), ranking.raw[shown]])
    )
    own = theme.dots(raw, rows, DATA, "Its own mean", 9, hoverinfo="x")
    own["marker"] |= {"color": CLEAR, "line": {"color": DATA, "width": 1.5}}
    traces = [
        theme.whiskers(rows, (lower, upper), POSTERIOR, 2, flat=True),
        theme.dots(centres, rows, POSTERIOR, f"Estimate, with {percent(level)} interval", 9, hoverinfo="x"),
        own,
    ]
    y_axis, average = theme.rows_axis([ranking.labels[place] for place in shown]), model.link.inverse(ranking.typical)
    shapes = [theme.rule(x=float(average))]
    if len(shown) < len(ranking.labels):
        shapes.append(theme.rule(y=MOST_RANKED // 2 - 0.5))
    return theme.figure(traces, 120 + 22 * len(shown), xaxis=response_axis(model), yaxis=y_axis, shapes=shapes)


def means_figure(model: Model, means: LevelMeans, level: float) -> Figure:
    """Of many levels, the highest."""
    table = means.table(level)
    if len(table) > MOST_RANKED:
        table = table.nlargest(MOST_RANKED, "estimate")
    rows, name = np.arange(len(table)), f"{model.link.middle.title()}, with {percent(level)} interval"
    traces = [
        theme.whiskers(rows, (table["lower"].to_numpy(), table["upper"].to_numpy()), POSTERIOR, 2, flat=True),
        theme.dots(table["estimate"].to_numpy(), rows, POSTERIOR, name, 10, hoverinfo="x"),
    ]
    height = 130 + min(36 * len(table), 22 * MOST_RANKED)
    return theme.figure(traces, height, xaxis=response_axis(model), yaxis=theme.rows_axis(list(table.index)))
