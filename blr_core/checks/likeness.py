"""Whether rows that share a value are alike in ways that the model takes for independent evidence."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from blr_core.checks.faults import ALPHA
from blr_core.checks.loo import LeaveOneOut
from blr_core.data.cells import match_name
from blr_core.design.editing import possible_slopes
from blr_core.design.formula import Factor, Grouping
from blr_core.model.model import Model

_FEWEST_GROUPS = 5
_MOST_COLUMNS = 40


@dataclass(frozen=True)
class Likeness:
    """`share` of the scatter lies between the values of a column. The worst weight's interval should be `widening`
    times as wide, which is below 1 where comparing rows within a group would sharpen it."""

    column: str
    share: float
    widening: float


@dataclass(frozen=True)
class DifferingSlope:
    grouping: Grouping
    slope: Factor


@dataclass(frozen=True)
class Confounding:
    """A category that takes up all that could be learned of the `others`, which are the same within its levels."""

    column: str
    others: tuple[str, ...]


def grouping_fault(loo: LeaveOneOut) -> Likeness | DifferingSlope | Confounding | None:
    if confounding := _confounding(loo.model):
        return confounding
    places, residuals = _residuals(loo)
    tests = [*_columns(loo, places, residuals), *_slopes(loo, places, residuals)]
    found = [(chance, fault) for chance, fault in tests if fault and chance < ALPHA / len(tests)]
    # Past this, a smaller chance means only more rows, so the larger share decides.
    return min(found, key=lambda test: (max(test[0], 1e-12), -getattr(test[1], "share", 0)))[1] if found else None


def clearest_slope(loo: LeaveOneOut, among: list[Factor]) -> Factor | None:
    """The one whose effect most surely differs from group to group, if any clearly does."""
    found = [(chance, fault.slope) for chance, fault in _slopes(loo, *_residuals(loo)) if fault and chance < ALPHA]
    return next((slope for _, slope in sorted(found, key=lambda test: test[0]) if slope in among), None)


def _residuals(loo: LeaveOneOut) -> tuple[np.ndarray, np.ndarray]:
    places = np.flatnonzero(loo.scored)
    residuals = np.clip(loo.misses[places], -4, 4)
    return places, residuals - residuals.mean()


def _confounding(model: Model) -> Confounding | None:
    design, aliased = model.design, model.columns.aliased
    categories = (
        [term for term in design.spans if len(term) == 1 and term[0].column in design.levels] if aliased else []
    )
    for term in sorted(categories, key=lambda term: -len(design.spans[term])):
        own = {design.names[place] for place in design.spans[term]}
        others = tuple(name for name in aliased if name not in own and name != "Intercept")
        if len(own) + 1 >= _FEWEST_GROUPS and own.intersection(aliased) and 0 < len(others) < len(own):
            return Confounding(term[0].column, others)
    return None


def _columns(loo: LeaveOneOut, places: np.ndarray, residuals: np.ndarray) -> Iterator[tuple[float, Likeness | None]]:
    """An analysis of variance by each column that repeats, less any bend along it if it holds numbers."""
    design, table, rows = loo.model.design, loo.rows.table, len(places)
    taken = [*design.formula.columns[:1], *design.formula.response_sources, *design.levels]
    taken += [each.name for each in design.formula.groupings]
    taken += design.tally.columns if design.tally else []
    taken = [match_name(name, table.columns) or name for name in taken]
    for name in (name for name in table.columns if name not in taken):
        if (found := _groups(loo, name, places)) is None:
            continue
        codes, values = found
        counts = np.bincount(codes)
        means, spare = np.bincount(codes, residuals) / counts, rows - len(counts)
        within, freedom = residuals @ residuals - counts @ means**2, len(counts) - 1
        if values is not None and len(counts) > _FEWEST_GROUPS + 1:
            scaled = (values - values.mean()) / values.std()
            means, freedom = means - np.polyval(np.polyfit(scaled, means, 2, w=np.sqrt(counts)), scaled), freedom - 2
        ratio = counts @ means**2 / freedom / max(within / spare, 1e-12)
        share = max(ratio - 1, 0) / (max(ratio - 1, 0) + (rows - counts @ counts / rows) / (len(counts) - 1))
        chance, fault = float(special.fdtrc(freedom, spare, ratio)), None
        if chance < ALPHA:
            widening = _widening(loo, places, codes, share)
            # Most of a yes/no row's scatter is chance, so groups that differ as much hold less of it.
            if share > (0.08 if loo.predicted.is_yes_or_no else 0.2) or widening > 1.15:
                fault = Likeness(name, float(share), widening)
        yield chance, fault


def _groups(loo: LeaveOneOut, name: str, places: np.ndarray) -> tuple[np.ndarray, np.ndarray | None] | None:
    """Each row's group and each group's number, if the column's values could name groups. Measurements cannot."""
    table, values = loo.rows.table, None
    if table.kind(name) in ("number", "date"):
        column = table.columns[name]
        if table.kind(name) == "number" and np.nansum(np.nan_to_num(column[:200], posinf=0, neginf=0) % 1):
            return None
        codes, values = pd.factorize(column[loo.rows.at(places)])
    else:
        codes = table.labelled(name)[0][loo.rows.at(places)]
    if np.mean(codes < 0) > 0.1:
        return None
    # A row with no group stands alone.
    if (codes < 0).any() or values is None:
        codes, values = pd.factorize(np.where(codes < 0, -1 - np.arange(len(codes)), codes))[0], None
    if not _FEWEST_GROUPS <= codes.max() + 1 <= len(codes) - _FEWEST_GROUPS:
        return None
    is_amount = values is not None and not table.reading.columns[name].identifier and np.isfinite(values).all()
    return codes, values if is_amount else None


def _widening(loo: LeaveOneOut, places: np.ndarray, codes: np.ndarray, share: float) -> float:
    """The root of the design effect `1 + ρ·(Σ_g (Σx)² / Σx² − 1)`, for the column that it harms most."""
    columns = loo.model.design.columns(loo.rows.block(places))[:_MOST_COLUMNS]
    centred = [column - column.mean() for column in columns if column.min() < column.max()] or [np.ones(len(codes))]
    effects = [1 + share * ((np.bincount(codes, x) ** 2).sum() / (x @ x) - 1) for x in centred]
    return float(np.sqrt(max(effects) if max(effects) > 1.2 else min(effects)))


def _slopes(
    loo: LeaveOneOut, places: np.ndarray, residuals: np.ndarray
) -> Iterator[tuple[float, DifferingSlope | None]]:
    """An F test of a slope for each group, along each predictor that varies within the groups."""
    design, cases = loo.model.design, loo.rows.block(places)
    slopes = possible_slopes(design.formula)[:_MOST_COLUMNS] if design.formula.groupings else []
    for grouping in design.formula.groupings:
        codes = pd.factorize(cases[grouping.key])[0]
        counts = np.bincount(codes)
        within = residuals - (np.bincount(codes, residuals) / counts)[codes]
        for slope in slopes:
            if slope in grouping.slopes or len(design.levels.get(slope.column, "")) > 2:
                continue
            x = design.measure(slope, cases[slope.column].astype(float))
            x = x - x.mean()
            size, x = x @ x, x - (np.bincount(codes, x) / counts)[codes]
            squares = np.bincount(codes, x**2)
            varies = squares > 1e-12 * size
            freedom, spare = int(varies.sum()) - 1, len(codes) - len(counts) - int(varies.sum())
            if freedom + 1 >= _FEWEST_GROUPS and spare >= _FEWEST_GROUPS:
                explained = (np.bincount(codes, x * within)[varies] ** 2 / squares[varies]).sum()
                ratio = explained / freedom / max((within @ within - explained) / spare, 1e-12)
                yield (
                    float(special.fdtrc(freedom, spare, ratio)),
                    DifferingSlope(grouping, slope) if ratio > 1.3 else None,
                )
