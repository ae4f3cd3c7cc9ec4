"""The fitted curve along one predictor, with the rows adjusted to match what is held."""

from dataclasses import dataclass, field

import numpy as np

from blr_core.answers.cases import Case, encode, is_positive_only, typical_case
from blr_core.answers.effects import clearest, effects_of
from blr_core.data.table import Table
from blr_core.design.design import EncodedCases
from blr_core.design.learning import rows_for
from blr_core.design.rows import Rows
from blr_core.families.noise.robust import is_discounted
from blr_core.inference.posterior import Posterior
from blr_core.model.model import Model

MOST_POINTS = 3000
MOST_GROUPS = 8
_MOST_POOLS = 12


@dataclass(frozen=True)
class View:
    """What to draw along, what to split `by`, and where the rest is `held`.

    `beyond` extends the axis past the data by that share of its range.
    """

    along: str
    by: str | None = None
    held: Case = field(default_factory=dict)
    beyond: float = 0.0
    row_weight: float | None = None


@dataclass(frozen=True, eq=False)
class Band:
    """In the response's own units. `x` holds numbers, days, or positions among a category's levels."""

    group: str | None
    x: np.ndarray
    centre: np.ndarray
    mean: tuple[np.ndarray, np.ndarray]
    new: tuple[np.ndarray, np.ndarray]
    curves: np.ndarray


@dataclass(frozen=True, eq=False)
class Points:
    """They have no `lines` if each is pooled from many rows."""

    x: np.ndarray
    y: np.ndarray
    groups: np.ndarray | None
    lines: np.ndarray | None
    is_sample: bool
    discounted: np.ndarray


def default_view(model: Model) -> View | None:
    """Along the number with the clearest effect, split by the clearest small category."""
    effects, levels = effects_of(model), model.design.levels
    numbers = [each for each in effects if each.step.column not in levels and each.step.kind != "level"]
    if (best := clearest(numbers or effects)) is None:
        return next((View(name) for name in model.design.formula.predictors), None)
    along = best.step.column
    groups = [each for each in effects if each.step.column != along and 1 < len(levels.get(each.step.column, ())) <= 4]
    by = clearest([each for each in groups if along in each.step.given] or groups)
    return View(along, by.step.column if by else None)


def held_values(model: Model, view: View) -> dict[str, float | str]:
    typical = typical_case(model)
    return {name: view.held.get(name, typical[name]) for name in typical if name not in (view.along, view.by)}


def grid(model: Model, view: View, points: int = 120) -> np.ndarray:
    design, name = model.design, view.along
    if name in design.levels:
        return np.arange(len(design.levels[name]))
    span = model.profile.ranges[name]
    extra = view.beyond * (span.high - span.low)
    low = span.low if span.is_date else span.low - extra
    if is_positive_only(model, name) or (span.low > 0 and design.precision and design.precision.column == name):
        low = max(low, span.low / 4)
    for factor in design.formula.factors:
        if factor.column == name and factor.shape.is_cycle:
            cycles = (span.high + extra - low) / design.cycle_length(factor)
            points = int(np.clip(8 * factor.shape.flexibility * cycles, points, 12 * points))
    return np.linspace(low, span.high + extra, points)


def cases_along(model: Model, view: View, x: np.ndarray, group: str | None = None) -> dict[str, np.ndarray]:
    stated = {**held_values(model, view), **({view.by: group} if view.by and group is not None else {})}
    return encode(model, [stated]) | {view.along: x}


def band(
    model: Model,
    posterior: Posterior,
    cases: EncodedCases,
    view: View,
    level: float,
    draws: int = 0,
    group: str | None = None,
) -> Band:
    """`posterior` may also be the prior's picture, or a step of a replay."""
    found = model.predictor.forecast(cases, view.row_weight, posterior)
    offsets = model.design.offset(cases)  # Not zero only where the exposure is a predictor too.

    def units(values: np.ndarray) -> np.ndarray:
        return model.link.inverse(values - offsets)

    mean, new = found.mean, found.new
    lower, upper = map(units, mean.interval(level))
    new_lower, new_upper = map(model.link.of_rows.inverse, new.interval(level))
    curves = model.link.inverse(posterior.draw(model.design.matrix(cases), draws))
    return Band(group, cases[view.along], units(mean.median), (lower, upper), (new_lower, new_upper), curves)


def bands(model: Model, view: View, level: float, draws: int = 0, posterior: Posterior | None = None) -> list[Band]:
    x = grid(model, view)
    groups: list[str | None] = list(model.design.levels[view.by][:MOST_GROUPS]) if view.by else [None]
    posterior = posterior or model.posterior
    return [band(model, posterior, cases_along(model, view, x, each), view, level, draws, each) for each in groups]


def adjusted(model: Model, view: View, cases: EncodedCases) -> np.ndarray:
    """Each row's response, moved by what the fit says holding the other predictors would change."""
    design, held = model.design, held_values(model, view)
    values = design.response(cases)
    if model.link.ratio:
        values = model.link.forward(values) - design.offset(cases)
    if held:
        fixed = {name: value for name, value in encode(model, [held]).items() if name in held}
        moved = design.matrix({**cases, **fixed}, len(values)) - design.matrix(cases, len(values))
        values = values + moved @ model.posterior.mean_weights
    return model.link.inverse(values)


def spread_evenly(total: int, most: int) -> np.ndarray:
    """All positions, or a seeded sample of them in order."""
    return np.arange(total) if total <= most else np.sort(np.random.default_rng(0).choice(total, most, replace=False))


def _pooled(model: Model, view: View, rows: Rows) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
    """The share of events among neighbouring rows, with its odds moved as holding the other predictors would."""
    cases, sizes, link = rows.block(), rows.sizes, model.link
    x, groups = cases[view.along], cases[view.by] if view.by else np.zeros(len(rows), int)
    pools = np.unique(x, return_inverse=True)[1]
    if view.along not in model.design.levels and pools.max(initial=0) >= _MOST_POOLS:
        count = int(np.clip(sizes.sum() / len(np.unique(groups)) // 15, 3, _MOST_POOLS))
        pools = np.searchsorted(np.quantile(x, np.arange(1, count) / count), x)
    pools = np.unique(pools * (groups.max(initial=0) + 1) + groups, return_inverse=True)[1]

    def pooled(values: np.ndarray) -> np.ndarray:
        return np.bincount(pools, sizes * values) / np.bincount(pools, sizes)

    own = model.predictor.forecast(cases).mean.mean
    held = model.predictor.forecast(cases_along(model, view, x) | ({view.by: groups} if view.by else {})).mean.mean
    moves = link.forward(pooled(link.inverse(held))) - link.forward(pooled(link.inverse(own)))
    with np.errstate(invalid="ignore"):
        shares = link.inverse(link.forward(pooled(model.design.response(cases))) + np.nan_to_num(moves))
    return pooled(x), shares, np.round(pooled(groups)).astype(int) if view.by else None


def points_of(model: Model, table: Table, view: View, most: int = MOST_POINTS) -> Points:
    most *= 5 if model.predictor.is_yes_or_no else 1
    rows = rows_for(model.design, table.take(spread_evenly(len(table), most)))
    cases = rows.block()
    groups = cases[view.by] if view.by else None
    if model.predictor.is_yes_or_no:
        x, shares, groups = _pooled(model, view, rows)
        return Points(x, shares, groups, None, len(table) > most, np.zeros(len(x), bool))
    discounted = np.zeros(len(rows), bool)
    if model.family.discounts and len(rows):
        discounted = is_discounted(model.predictor.row_weights(rows))
    return Points(cases[view.along], adjusted(model, view, cases), groups, rows.lines, len(table) > most, discounted)
