"""A grid over one or two settings that is finer where the posterior lies, and yet still covers the whole range.

Later rows can move the posterior anywhere, and by then the first rows are gone. So no cell is ever dropped.
"""

import itertools
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special

_HEAVIEST = 0.2
_MOST_SPLITS = 24


@dataclass(frozen=True, eq=False)
class Cells:
    """`blur` is about a third of the width of the most probable one, which is the `best`."""

    centres: np.ndarray
    log_priors: np.ndarray
    blur: np.ndarray
    best: int


def refined_cells(
    log_likelihood: Callable[[np.ndarray], np.ndarray],
    below: Callable[[np.ndarray], np.ndarray],
    axes: list[np.ndarray],
    finest: float,
) -> Cells:
    """Cells are cut in three along each axis until the most probable holds under a fifth of the posterior.

    Cutting also stops at a width of `finest` along the first axis.

    `below` is each setting's prior distribution function, and the outer cells take its tails. The centres come in the
    order in which `log_likelihood` was given them.
    """
    centres = np.array(list(itertools.product(*axes)))
    step = np.array([axis[1] - axis[0] for axis in axes])
    widths, heights = np.tile(step, (len(centres), 1)), log_likelihood(centres)
    first, last = centres.min(axis=0) - step / 2, centres.max(axis=0) + step / 2
    moves = np.array([move for move in itertools.product((-1, 0, 1), repeat=len(axes)) if any(move)])

    def log_priors() -> np.ndarray:
        low = np.where(np.isclose(centres - widths / 2, first), 0, below(centres - widths / 2))
        high = np.where(np.isclose(centres + widths / 2, last), 1, below(centres + widths / 2))
        return np.log(high - low).sum(axis=1)

    for _ in range(_MOST_SPLITS):
        weights = special.softmax(heights + log_priors())
        best = int(weights.argmax())
        touches = (np.abs(centres - centres[best]) < 0.5001 * (widths + widths[best])).all(axis=1)
        # The peak may lie just over the border, in a cell too wide for its centre to show it.
        wider = np.flatnonzero(touches & (widths[:, 0] > 1.5 * widths[best, 0]))
        if len(wider):
            best = int(wider[weights[wider].argmax()])
        elif weights[best] <= _HEAVIEST or widths[best, 0] <= finest:
            break
        widths[best] /= 3
        fresh = centres[best] + moves * widths[best]
        centres, widths = np.vstack([centres, fresh]), np.vstack([widths, np.tile(widths[best], (len(fresh), 1))])
        heights = np.append(heights, log_likelihood(fresh))
    best = int((heights + log_priors()).argmax())
    return Cells(centres, log_priors(), 0.3 * widths[best], best)
