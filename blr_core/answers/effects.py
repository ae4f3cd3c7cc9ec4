"""Each predictor's effect as a predicted difference, which stays meaningful under curves, logs and interactions."""

import itertools
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from blr_core.answers.cases import Case, encode, is_positive_only
from blr_core.design.formula import PERIOD_DAYS, Factor
from blr_core.inference.student import StudentT
from blr_core.model.model import Model

_MOST_LEVELS = 12
_MOST_CONDITIONS = 6


@dataclass(frozen=True)
class Effect:
    """The change in mean response as `column` goes from `start` to `stop`, with its partners at `given`.

    A "step" or a "percent" is the same from any start. A "season" runs from trough to peak.
    `difference` is on the model's scale.
    """

    column: str
    kind: Literal["level", "step", "percent", "stretch", "season"]
    start: float | str
    stop: float | str
    given: Case
    difference: StudentT = StudentT(0, 0, 1)  # noqa: RUF009
    cycle: Factor | None = None


def effects_of(model: Model) -> list[Effect]:
    design = model.design
    factors: dict[str, list[Factor]] = {}
    for factor in design.formula.factors:
        factors.setdefault(factor.column, []).append(factor)
    planned = [
        effect
        for name, own in factors.items()
        for given in _conditions(model, name)
        for effect in _plan(model, name, own, given)
    ]
    if not planned:
        return []
    ends = [{**effect.given, effect.column: value} for effect in planned for value in (effect.start, effect.stop)]
    matrix = design.matrix(encode(model, ends))
    contrasts = matrix[1::2] - matrix[::2]
    # A trend and each season of one column are told apart, so that neither leaks into the other.
    for row, effect in zip(contrasts, planned, strict=True):
        cycles = {factor for factor in factors[effect.column] if factor.basis == "fourier"}
        for term, span in design.spans.items() if cycles else ():
            if cycles.intersection(term) != {effect.cycle} - {None}:
                row[span.start : span.stop] = 0
    differences = model.posterior.combine(contrasts)
    return [replace(effect, difference=differences[i]) for i, effect in enumerate(planned)]


def by_clarity(effects: list[Effect]) -> list[Effect]:
    return sorted(effects, key=lambda each: -abs(each.difference.centre) / max(each.difference.scale, 1e-300))


def clearest(effects: list[Effect]) -> Effect | None:
    return next(iter(by_clarity(effects)), None)


def _conditions(model: Model, name: str) -> list[Case]:
    """Values of the columns that `name` interacts with."""
    terms = [term for term in model.design.formula.terms if len(term) > 1 and any(f.column == name for f in term)]
    partners = [other for other in dict.fromkeys(f.column for term in terms for f in term) if other != name]
    values: list[list[float | str]] = [
        list(model.design.levels[other]) if other in model.design.levels else list(_landmarks(model, other)[::2])
        for other in partners
    ]
    return [
        dict(zip(partners, each, strict=True))
        for each in itertools.islice(itertools.product(*values), _MOST_CONDITIONS)
    ]


def _landmarks(model: Model, name: str) -> list[float]:
    """A low, a middle and a high value, rounded."""
    span = model.profile.ranges[name]
    if span.is_binary or span.low == span.high:
        return [span.low, span.mean, span.high]
    values = span.low + (span.high - span.low) * np.array([0.1, 0.5, 0.9])
    rounded = np.round(values, 0 if span.is_date else 2 - int(np.ceil(np.log10(span.high - span.low) + 0.3)))
    is_sound = len(set(rounded)) == 3 and span.low <= rounded[0] and rounded[2] <= span.high
    return (rounded if is_sound and (rounded[0] > 0 or not is_positive_only(model, name)) else values).tolist()


def _plan(model: Model, name: str, factors: list[Factor], given: Case) -> list[Effect]:
    design = model.design
    if name in design.levels:
        baseline, *others = design.levels[name]
        return [Effect(name, "level", baseline, level, given) for level in others[:_MOST_LEVELS]]
    span = model.profile.ranges[name]
    if span.low == span.high:
        return []
    seasons = [_season(model, factor, given) for factor in factors if factor.basis == "fourier"]
    trends = [factor for factor in factors if factor.basis != "fourier"]
    if not trends:
        return seasons
    if span.is_binary:
        return [Effect(name, "level", span.low, span.high, given)]
    if trends == [Factor(name, "log")]:
        return [Effect(name, "percent", span.mean, span.mean * (1.01 if design.is_logged else 1.1), given), *seasons]
    if trends == [Factor(name)]:
        width = span.high - span.low
        step = 1.0 if 2 <= width <= 500 else float(10 ** np.floor(np.log10(width / 5)))
        step = PERIOD_DAYS[design.clocks[name].unit] if span.is_date else step
        return [Effect(name, "step", 0.0, step, given), *seasons]
    stretches = itertools.pairwise(_landmarks(model, name))
    return [*(Effect(name, "stretch", start, stop, given) for start, stop in stretches), *seasons]


def _season(model: Model, factor: Factor, given: Case) -> Effect:
    design, name = model.design, factor.column
    span = model.profile.ranges[name]
    period = design.period(factor) * (PERIOD_DAYS[design.clocks[name].unit] if span.is_date else 1)
    grid = np.linspace(span.low, span.high if factor.transform else span.low + period, 366)
    columns = [j for term, places in design.spans.items() if factor in term for j in places]
    heights = design.matrix(encode(model, [given]) | {name: grid})[:, columns] @ model.posterior.mean[columns]
    return Effect(name, "season", float(grid[heights.argmin()]), float(grid[heights.argmax()]), given, cycle=factor)
