"""Each predictor's effect as a predicted difference, which stays meaningful under curves, logs and interactions."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from blr_core.answers.cases import Case, encode, is_positive_only
from blr_core.design.formula import Factor
from blr_core.design.shapes.cycle import PERIOD_DAYS
from blr_core.inference.distribution import Distribution
from blr_core.model.model import Model

_MOST_A_COLUMN = 5_000
_AT_ONCE = 500


@dataclass(frozen=True)
class Step:
    """`column` going from `start` to `stop`, with its partners at `given`.

    A "step" or a "percent" is the same from any start. A "season" runs from the trough of its `cycle` to the peak.
    """

    column: str
    kind: Literal["level", "step", "percent", "stretch", "season"]
    start: float | str
    stop: float | str
    given: Case
    cycle: Factor | None = None


@dataclass(frozen=True)
class Effect:
    """What a step does to the mean response, on the model's scale."""

    step: Step
    difference: Distribution

    @property
    def clarity(self) -> float:
        return float(abs(self.difference.mean) / max(self.difference.spread, 1e-300))


def effects_of(model: Model) -> list[Effect]:
    """Every level of every category, at every level of its partners, so that ranking them can miss none."""
    steps: list[Step] = []
    for name in model.design.formula.predictors:
        own = (step for given in _conditions(model, name) for step in steps_of(model, name, given))
        steps += itertools.islice(own, _MOST_A_COLUMN)
    return effects_at(model, steps)


def effects_at(model: Model, steps: list[Step]) -> list[Effect]:
    effects = []
    for start in range(0, len(steps), _AT_ONCE):
        some = steps[start : start + _AT_ONCE]
        differences = model.posterior.combine(contrasts(model, some))
        effects += [Effect(step, differences[place]) for place, step in enumerate(some)]
    return effects


def contrasts(model: Model, steps: list[Step]) -> np.ndarray:
    """For each step, the combination of the weights that is its effect."""
    design = model.design
    ends = [{**step.given, step.column: value} for step in steps for value in (step.start, step.stop)]
    matrix = design.matrix(encode(model, ends))
    rows = matrix[1::2] - matrix[::2]
    # A trend and each season of one column are told apart, so that neither leaks into the other.
    cycles = {factor for factor in design.formula.factors if factor.shape.is_cycle}
    for row, step in zip(rows, steps, strict=True):
        if own := {factor for factor in cycles if factor.column == step.column}:
            kept = np.full(len(row), step.cycle is None)
            for term, span in design.spans.items():
                kept[span] = own.intersection(term) == {step.cycle} - {None}
            row[~kept] = 0
    return rows


def by_clarity(effects: list[Effect]) -> list[Effect]:
    return sorted(effects, key=lambda effect: -effect.clarity)


def is_background(model: Model, effect: Effect) -> bool:
    """Beside a category, such as a treatment, a trend or a season in the date is seldom what the user asks about."""
    return bool(model.design.levels) and effect.step.column in model.design.clocks


def clearest(effects: list[Effect]) -> Effect | None:
    return next(iter(by_clarity(effects)), None)


def partners(model: Model, name: str) -> list[str]:
    """The columns that `name` interacts with."""
    terms = [term for term in model.design.formula.terms if len(term) > 1 and any(f.column == name for f in term)]
    return [other for other in dict.fromkeys(f.column for term in terms for f in term) if other != name]


def _conditions(model: Model, name: str) -> Iterator[Case]:
    """Each level of its partners, and a low and a high value of those that are numbers."""
    others, levels = partners(model, name), model.design.levels
    values: list[Sequence[float | str]] = [levels.get(other) or _landmarks(model, other)[::2] for other in others]
    for each in itertools.islice(itertools.product(*values), _MOST_A_COLUMN):
        yield dict(zip(others, each, strict=True))


def _landmarks(model: Model, name: str) -> list[float]:
    """A low, a middle and a high value, rounded."""
    span = model.profile.ranges[name].rounded
    if span.is_binary or span.low == span.high:
        return [span.low, span.mean, span.high]
    values, rounded = _along(model, name, span.low, span.high, np.array([0.1, 0.5, 0.9]))
    is_sound = len(set(rounded)) == 3 and span.low <= rounded[0] and rounded[2] <= span.high
    return (rounded if is_sound and (rounded[0] > 0 or not is_positive_only(model, name)) else values).tolist()


def _along(model: Model, name: str, low: float, high: float, shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The values at these shares of the way, by ratios where the model takes the log. Then the same, rounded."""
    if low > 0 and any(each.column == name and each.transform == "log" for each in model.design.formula.factors):
        values = low * (high / low) ** shares
        widths = np.minimum(high - low, values)
    else:
        values, widths = low + (high - low) * shares, np.full(len(shares), high - low)
    places = (2 - np.ceil(np.log10(widths) + 0.3)).astype(int) * (name not in model.design.clocks)
    return values, np.array(list(map(round, values.tolist(), places.tolist(), strict=True)))


def steps_of(model: Model, name: str, given: Case) -> list[Step]:
    """The changes in one predictor that describe it."""
    design = model.design
    if name in design.levels:
        baseline, *others = design.levels[name]
        return [Step(name, "level", baseline, level, given) for level in others]
    span = model.profile.ranges[name].rounded
    if span.low == span.high:
        return []
    factors = [factor for factor in design.formula.factors if factor.column == name]
    seasons = [_season(model, factor, given) for factor in factors if factor.shape.is_cycle]
    trends = [factor for factor in factors if not factor.shape.is_cycle]
    if not trends:
        return seasons
    if span.is_binary:
        return [Step(name, "level", span.low, span.high, given)]
    if trends == [Factor(name, "log")]:
        return [Step(name, "percent", span.mean, span.mean * (1 + model.link.proportional_step), given), *seasons]
    if trends == [Factor(name)]:
        return [Step(name, "step", 0.0, _usual_step(model, name, span.high - span.low), given), *seasons]
    landmarks = _landmarks(model, name)
    stretches = itertools.pairwise(landmarks if given else _through_turns(model, name, landmarks))
    return [*(Step(name, "stretch", start, stop, given) for start, stop in stretches), *seasons]


def _through_turns(model: Model, name: str, landmarks: list[float]) -> list[float]:
    """With a trough or a peak in place of the middle landmark, if it lies clearly and far beyond all three."""
    low, _, high = landmarks
    _, grid = _along(model, name, low, high, np.linspace(0, 1, 41))
    values = [*landmarks, *grid[(low < grid) & (grid < high)].tolist()]
    rows = contrasts(model, [Step(name, "stretch", low, value, {}) for value in values])
    heights, turns = rows @ model.posterior.mean_weights, []
    for side in (heights, -heights):
        beyond = model.posterior.combine(rows[[side.argmax()]] - rows[side[:3].argmax()])[0]
        if abs(beyond.mean) > max(np.ptp(heights) / 4, 3 * beyond.spread):
            turns.append(values[side.argmax()])
    return [low, *sorted(turns), high] if turns else landmarks


def _usual_step(model: Model, name: str, width: float) -> float:
    """One unit, unless that is too much of the range or too little. Chances and rates soon move too little to read."""
    if clock := model.design.clocks.get(name):
        return PERIOD_DAYS["month"] if clock.unit == "day" and width > 180 else clock.days
    is_unit_apt = 2 <= width <= (50 if model.link.ratio else 500)
    return 1.0 if is_unit_apt else float(10 ** np.floor(np.log10(width / 5)))


def _season(model: Model, factor: Factor, given: Case) -> Step:
    design, name = model.design, factor.column
    span = model.profile.ranges[name].rounded
    grid = np.linspace(span.low, span.high if factor.transform else span.low + design.cycle_length(factor), 366)
    if span.is_date and design.cycle_length(factor) >= PERIOD_DAYS["week"]:
        grid = np.round(grid)  # Daily rows say nothing of what a weekly cycle does between two midnights.
    columns = [j for term, places in design.spans.items() if factor in term for j in places]
    heights = design.matrix(encode(model, [given]) | {name: grid})[:, columns] @ model.posterior.mean_weights[columns]
    return Step(name, "season", float(grid[heights.argmin()]), float(grid[heights.argmax()]), given, factor)
