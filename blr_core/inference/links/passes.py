"""Fitting rows that are too many to hold, by reading them several times."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from blr_core.inference.links.gaussian import Frame, lone_node
from blr_core.inference.links.held import Events, Held, PseudoRows, added
from blr_core.inference.links.ladder import Ladder, middle_of
from blr_core.inference.links.likelihoods import Likelihood
from blr_core.inference.links.propagation import UNSETTLED
from blr_core.notices import InputError

Rungs = tuple[PseudoRows, ...]
# Does some work on every chunk of the rows, and merges the results.
Pass = Callable[[Callable[[Held], Rungs], Callable[[Rungs, Rungs], Rungs]], Rungs]

_MOST_PASSES = 25
_ROWS_TO_START = 30_000
# In standard deviations. Newton's method leaves far less than its last step.
_SETTLED = 0.1


def settled_in_passes(
    sample: Events, kind: type[Likelihood], frame: Frame, dispersion: float | None, read: Pass
) -> Events:
    """Every rung starts from its fit to the `sample`, and each pass takes all of them one step."""
    few = sample.all_rows().sample(_ROWS_TO_START)
    ladder = Ladder(replace(sample, held=few), kind, frame, dispersion)
    for _ in range(_MOST_PASSES):
        events = replace(sample, held=None, is_sample=False, settled=read(_step_from(ladder, few.take([])), added))
        before, ladder = ladder, Ladder(events, kind, frame, dispersion)
        if _movement(before, ladder) < _SETTLED:
            return events
    raise InputError(UNSETTLED)


def _step_from(ladder: Ladder, no_rows: Held) -> Callable[[Held], Rungs]:
    """The step may be sent to other processes, so it keeps no rows."""
    starts = []
    for index, rung in enumerate(ladder.all_rungs()):
        settings = middle_of(rung.nodes)
        starts.append((ladder.propagation(index, no_rows, settings), rung.gaussian.posterior(lone_node(settings))))

    def step(held: Held) -> Rungs:
        fits = ((replace(fit, held=held), posterior) for fit, posterior in starts if len(held))
        return tuple(fit.pseudo_rows(fit.sites_under(posterior)) for fit, posterior in fits)

    return step


def _movement(before: Ladder, after: Ladder) -> float:
    """Of the weights, on the rung with the most evidence."""
    best = int(np.argmax([each.nodes.log_integral for each in after.all_rungs()]))
    rungs = before.rung(best), after.rung(best)
    old, new = (each.gaussian.posterior(lone_node(middle_of(each.nodes))).members for each in rungs)
    return float(np.max(np.abs(new.means - old.means) / np.maximum(np.linalg.norm(new.roots, axis=2), 1e-300)))
