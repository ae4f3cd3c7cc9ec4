"""A number's effect averaged over what it interacts with, and along its curve."""

from contextlib import suppress

import numpy as np

from blr_core.answers.effects import Effect, Step, partners, steps_of
from blr_core.design.averaging import averaged_rows
from blr_core.model.model import Model
from blr_core.notices import InputError


def average_effects(model: Model) -> list[Effect]:
    """One for each number whose own effect is told in pieces. A curve's runs from the first piece to the last."""
    effects, design = [], model.design
    # Under a link such an average is a bare ratio, where the pieces are chances or rates.
    for name in () if model.link.ratio else design.formula.predictors:
        if name in design.levels or any(each.column == name and each.shape.is_cycle for each in design.formula.factors):
            continue
        steps = steps_of(model, name, {})
        if len(steps) > 1 or (steps and partners(model, name)):
            step = Step(name, steps[0].kind, steps[0].start, steps[-1].stop, {})
            with suppress(InputError):
                rows = averaged_rows(design, model.memory.whole.means[:-1], name, np.array([step.start, step.stop]))
                effects.append(Effect(step, model.posterior.combine(np.diff(rows, axis=0))[0]))
    return effects
