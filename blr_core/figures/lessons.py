"""The Learn page's figures."""

from typing import Any

import numpy as np

from blr_core.figures import theme
from blr_core.figures.panels import Panels
from blr_core.figures.theme import CLEAR, DATA, GROUPS, MARKED, POSTERIOR, PRIOR, Figure, Trace, axis
from blr_core.figures.weights import density_axis, density_traces
from blr_core.inference.distribution import Distribution
from blr_core.lessons import examples as lessons
from blr_core.lessons.examples import Example, predicted
from blr_core.notices import count

_X = np.linspace(0, 1, 81)
_SINE = np.sin(2 * np.pi * _X)


def _points(example: Example, seen: int | None = None) -> Trace:
    return theme.dots(example.x[:seen], example.y[:seen], DATA, size=7)


def _band(x: np.ndarray, outcome: Distribution, name: str | None = None, colour: str = POSTERIOR) -> list[Trace]:
    return [theme.ribbon(x, outcome.interval(0.95), colour, 0.2), theme.line(x, outcome.mean, colour, name)]


def _surface(x: np.ndarray, y: np.ndarray, heights: np.ndarray, colour: str) -> Trace:
    scale = [[0, theme.faint(colour, 0)], [1, theme.faint(colour, 1)]]
    look = {"colorscale": scale, "showscale": False, "zsmooth": "best", "hoverinfo": "skip"}
    return {"type": "heatmap", "x": x, "y": y, "z": heights / (heights.max() or 1), "zmin": 0, "zmax": 1, **look}


def shrinking_figure(penalty: float) -> Figure:
    loose, tight = lessons.shrinking(penalty)
    traces = [
        theme.ribbon(_X, predicted(tight.last, _X, new=False).interval(0.95), POSTERIOR, 0.2, "Posterior (95%)"),
        theme.line(_X, predicted(tight.last, _X).mean, POSTERIOR, "Ridge = MAP"),
        theme.line(_X, predicted(loose.last, _X).mean, MARKED, "Least squares"),
        theme.line(_X, _SINE, DATA, "Truth", 1, "dot"),
        _points(tight),
    ]
    return theme.figure(traces, xaxis=axis("x"), yaxis=axis("y", range=[-2, 2]))


def line_figure(noise_sd: float, seen: int) -> Figure:
    example, grid, ends = lessons.line(noise_sd), np.linspace(-1.5, 1.5, 91), np.array([-1.0, 1.0])
    model, colour = example.models[seen], POSTERIOR if seen else PRIOR
    likelihood, density = lessons.line_surfaces(example, seen, grid)
    truth = theme.dots(lessons.TRUE_LINE[:1], lessons.TRUE_LINE[1:], MARKED, "True weights", 9)
    axes = [axis(title, range=[-1.5, 1.5], showgrid=False, nticks=4) for title in ("Intercept", "Slope")]
    panels = Panels()
    newest = [] if likelihood is None else [_surface(grid, grid, likelihood, DATA)]
    panels.add("Newest point's likelihood" if seen else "No point yet", [*newest, truth], 220, axes[0], axes[1])
    belief = [_surface(grid, grid, density, colour), truth | {"showlegend": False}]
    panels.add("Posterior" if seen else "Prior", belief, 220, axes[0], axes[1])
    lines = theme.strands(ends, model.posterior.draw(model.design.matrix({"x": ends}), 6), colour)
    drawn = [lines | {"line": {"color": colour, "width": 1.5}}, _points(example, seen)]
    panels.add("Six lines drawn from it", drawn, 220, axis("x", range=[-1, 1]), axis("y", range=[-1.6, 1.6]), True)
    return panels.figure()


def curve_figure(alpha: float, beta: float) -> Figure:
    example, panels = lessons.curve(alpha, beta), Panels()
    for seen, model in example.models.items():
        new = predicted(model, _X)

        def named(name: str, is_first: bool = seen == 1) -> str | None:
            return name if is_first else None

        traces = [
            theme.ribbon(_X, (new.mean - new.sd, new.mean + new.sd), POSTERIOR, 0.15, named("Mean ± 1 SD")),
            theme.strands(_X, model.posterior.draw(model.design.matrix({"x": _X}), 5), POSTERIOR, named("Draws")),
            theme.line(_X, new.mean, POSTERIOR, width=2.5),
            theme.line(_X, _SINE, MARKED, named("Truth"), 1.5, "dot"),
            _points(example, seen),
        ]
        panels.add(count(seen, "point"), traces, 200, axis(range=[0, 1]), axis(range=[-3, 3]))
    return panels.figure()


def noise_figure(seen: int) -> Figure:
    learned, known = lessons.unknown_noise(seen)
    means, variances, ends = np.linspace(-2.5, 3.5, 91), np.linspace(0.03, 5, 91), np.array([0.0, 41.0])
    surface = _surface(
        means, variances, lessons.joint_density(learned.last, means, variances), POSTERIOR if seen else PRIOR
    )
    panels, truth = Panels(), theme.dots([1], [1], MARKED, "Truth", 9)
    panels.add(
        "Mean and variance", [surface, truth], 260, axis("Mean", showgrid=False), axis("Variance", showgrid=False)
    )
    normal = np.array(predicted(known.last, ends).interval(0.95))
    traces = [
        theme.ribbon(ends, predicted(learned.last, ends).interval(0.95), POSTERIOR, 0.2, "Student-t"),
        theme.line(np.tile([*ends, np.nan], 2), theme.strung(normal), GROUPS[1], "Normal", 1.5, "dash"),
        _points(learned, seen),
    ]
    panels.add("The next point (95%)", traces, 260, axis("Point", range=[0, 41]), axis(range=[-6.5, 7]))
    return panels.figure()


def converging_figure(seen: int) -> Figure:
    x, traces = np.linspace(-2.5, 4.5, 1401), list[Trace]()
    for (name, slope), colour in zip(lessons.two_priors(seen).items(), GROUPS, strict=False):
        traces += density_traces(x, slope.density(x), colour, name)
    return theme.figure(traces, 340, xaxis=axis("Slope"), yaxis=density_axis(), shapes=[theme.rule(x=1)])


def occam_figure(points: int, degree: int) -> Figure:
    examples, x, degrees = lessons.occam(points), 2 * _X - 1, np.arange(10)
    evidence: Any = np.array([example.last.log_evidence for example in examples])
    panels, chosen = Panels(), examples[degree]
    fit = [*_band(x, predicted(chosen.last, x)), _points(chosen)]
    panels.add(f"Degree {degree}", fit, 260, axis("x"), axis(range=[-2, 2]))
    traces = [
        theme.line(degrees, evidence, POSTERIOR),
        theme.dots(degrees, evidence, POSTERIOR, size=6),
        theme.dots([degree], evidence[[degree]], MARKED, size=12),
    ]
    floor = max(evidence.min(), min(evidence.max() - 25, evidence[degree]))
    panels.add("Log evidence", traces, 260, axis("Degree", dtick=1), axis(range=theme.padded(floor, evidence.max())))
    return panels.figure(10)


def kernel_figure(length: float) -> Figure:
    x = np.linspace(-0.4, 1.4, 121)
    example, views = lessons.kernel_views(length, x)
    rings = theme.dots(x[::5], views["kernel"].mean[::5], MARKED, "From the kernel", 9)
    rings["marker"] |= {"color": CLEAR, "line": {"color": MARKED, "width": 1.5}}
    panels, y = Panels(), axis(range=[-2.6, 2.6])
    panels.add(
        "Nine bumps", [*_band(x, views["weights"], "From the weights"), rings, _points(example)], 280, axis("x"), y
    )
    panels.add("Squared exponential", [*_band(x, views["smooth"]), _points(example)], 280, axis("x"), y)
    return panels.figure()
