"""Whole groups predicted from the other groups: the test of an interval for a store that has not been seen."""

from dataclasses import dataclass
from functools import reduce
from operator import add

import numpy as np

from blr_core.data.table import Table
from blr_core.design.learning import rows_for
from blr_core.design.rows import Rows
from blr_core.inference.moments import Moments
from blr_core.model.learning.absorbing import SAMPLE_ROWS
from blr_core.model.model import Model

_FOLDS = 10


@dataclass(frozen=True)
class LeftOutGroups:
    """The groups were left out in this many `folds`. `coverage` is the share of their rows inside the interval."""

    name: str
    groups: int
    folds: int
    coverage: float
    log_score: float


def _without_each(model: Model, rows: Rows, folds: np.ndarray, count: int) -> list[Moments]:
    design, family = model.design, model.family
    if not family.is_additive:
        return [family.reduce(design, rows, np.flatnonzero(folds != fold)) for fold in range(count)]
    parts = [family.reduce(design, rows, np.flatnonzero(folds == fold)) for fold in range(count)]
    return [reduce(add, parts[:fold] + parts[fold + 1 :]) for fold in range(count)]


def left_out_groups(model: Model, table: Table, name: str, level: float) -> LeftOutGroups:
    design, groups = model.design, model.grouping(name)
    rows = model.rows_of(table)
    codes = rows.values[groups.term.key][rows.at()]
    count = min(_FOLDS if model.family.is_additive else _FOLDS // 2, len(groups.labels))
    folds = (np.random.default_rng(0).permutation(len(groups.labels)) % count)[codes]
    inside, densities = [], []
    for fold, others in enumerate(_without_each(model, rows, folds, count)):
        places = np.flatnonzero(folds == fold)[:: 1 + len(rows) // SAMPLE_ROWS]
        own = rows_for(design, table.take(np.arange(len(table))[rows.at(places)]))
        forecast = model.at_step(others, round(others.count)).predictor.as_new(own)
        observed, (lower, upper) = design.response(own.block()), forecast.interval(level)
        inside.append((lower <= observed) & (observed <= upper))
        densities.append(forecast.log_density(observed) - model.link.of_rows.log_stretch(observed))
    coverage, score = (float(np.concatenate(each).mean()) for each in (inside, densities))
    return LeftOutGroups(groups.name, len(groups.labels), count, coverage, score)
