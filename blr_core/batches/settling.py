"""From which step of a replay an effect was clear, and stayed so."""

from typing import NamedTuple

import numpy as np

from blr_core.answers.effects import Step, by_clarity, contrasts, effects_of
from blr_core.batches.replay import Replay, thinned

_MOST_EFFECTS, _MOST_STEPS = 2, 120


class Settled(NamedTuple):
    """The effect's interval has lain wholly on one side of zero from step `since` on."""

    effect: Step
    is_positive: bool
    since: int


def settled_effects(replay: Replay, level: float) -> list[Settled]:
    """Of the clearest differences between levels, such as a test's arms. Of many steps, only some are looked at."""
    model = replay.model
    effects = [each for each in by_clarity(effects_of(model)) if each.step.kind == "level"][:_MOST_EFFECTS]
    if not effects:
        return []
    steps = thinned(replay.track.first_step, len(replay) - 1, _MOST_STEPS)
    rows = contrasts(model, [each.step for each in effects])
    above = np.array([each.combine(rows).above(0) for each in replay.track.posteriors(steps.tolist())])
    found = []
    for effect, chances in zip(effects, above.T, strict=True):
        is_positive = bool(chances[-1] > 0.5)
        is_clear = ((chances if is_positive else 1 - chances) > (1 + level) / 2) & ~replay.track.noise_assumed[steps]
        if is_clear[-1]:
            found.append(Settled(effect.step, is_positive, int(steps[np.flatnonzero(~is_clear).max(initial=-1) + 1])))
    return found
