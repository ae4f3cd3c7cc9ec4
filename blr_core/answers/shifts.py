"""An effect in chances, rates or amounts. Unlike a ratio, that depends on where it starts from."""

from dataclasses import dataclass

import numpy as np

from blr_core.answers.cases import Case, encode
from blr_core.answers.effects import Step, contrasts
from blr_core.inference.distribution import Estimate
from blr_core.model.model import Model


@dataclass(frozen=True)
class Shift:
    """In the response's units: the two ends, and the second less the first. A rate is for one unit of exposure."""

    before: float
    after: float
    gap: Estimate


def _shift(model: Model, rows: np.ndarray, level: float) -> Shift:
    draws = model.link.inverse(model.posterior.many_draws(rows))
    before, after = model.link.inverse(model.posterior.combine(rows).mean).tolist()
    with np.errstate(invalid="ignore"):
        gap = Estimate.of_draws(np.nan_to_num(draws[:, 1] - draws[:, 0]), level)
    return Shift(before, after, gap._replace(median=after - before) if gap.lower < after - before < gap.upper else gap)


def shift_between(model: Model, first: Case, second: Case, level: float) -> Shift:
    cases = encode(model, [first, second])
    return _shift(model, model.design.matrix(cases, 2), level)


def shift_of(model: Model, step: Step, level: float) -> Shift:
    """With the other predictors typical. A step that is the same from any start is taken from the typical value."""
    start = {} if step.kind == "step" else {step.column: step.start}
    cases = encode(model, [{**step.given, **start}])
    row = model.design.matrix(cases, 1)
    return _shift(model, np.vstack([row, row + contrasts(model, [step])]), level)
