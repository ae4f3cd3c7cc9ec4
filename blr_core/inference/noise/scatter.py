"""Independent normal noise whose size changes along a number, or from one level of a category to another."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from scipy import special

from blr_core.inference.mixed.nodes import place_nodes
from blr_core.inference.moments import Moments
from blr_core.inference.noise.block import Block
from blr_core.inference.noise.cells import refined_cells
from blr_core.inference.noise.ensemble import Ensemble
from blr_core.inference.noise.noise import Noise, Outlook
from blr_core.inference.posterior import DesignRows

Weigh = Callable[[Sequence[Moments]], np.ndarray]
# The grid is even in `asinh(γ/_BEND)`. It is finest near zero, where later rows over a wider range tend to move `γ`.
_BEND, _PLACES, _FINEST = 0.25, np.linspace(-3.6, 3.6, 31), 0.002
# In sds of `z`. A value this far beyond all the others is a stray.
_REACH = 3
# In the log of the sd. Past it, one row would outweigh the others by more than rounding allows.
_WIDEST = 12


@dataclass(frozen=True, eq=False)
class Scatter(Noise):
    @abstractmethod
    def log_sds(self, settings: np.ndarray, z: np.ndarray) -> np.ndarray:
        """Over `σ`, shape (rows, settings)."""

    def ahead(self, rows: DesignRows) -> Outlook:
        if not rows.situation:
            return Outlook(np.ones(1))
        return Outlook(np.exp(2 * self.log_sds(self.settings, rows.situation[0])))


@dataclass(frozen=True, eq=False)
class NumberScatter(Scatter):
    """The sd is `σ·exp(γz)`, with `γ` Student-t on 3 degrees of freedom and of scale ½.

    Beyond the `ends` of the rows' `z` it is held on the quiet side. On the loud side it follows its tangent,
    unless `z` is a log, so that it is a power already. `middle` is the mean of the rows' `z`.
    """

    ends: np.ndarray
    is_log: np.ndarray
    middle: np.ndarray = field(default_factory=lambda: np.zeros(()))

    kind = "number"

    def log_sds(self, settings: np.ndarray, z: np.ndarray) -> np.ndarray:
        inside = np.clip(z, self.ends[0], self.ends[1])
        logs = np.clip(inside[:, None] * settings[:, 0], -_WIDEST, _WIDEST)
        if (inside == z).all():
            return logs
        beyond = np.maximum(np.clip(z - inside, -1e50, 1e50)[:, None] * settings[:, 0], 0)
        return logs + (np.minimum(beyond, 100) if self.is_log else np.log1p(beyond))

    def sizes(self, settings: np.ndarray) -> np.ndarray:
        return np.exp(self.log_sds(settings, self.middle.reshape(1))[0])

    def reduced(self, block: Block, z: np.ndarray, settings: np.ndarray) -> list[Moments]:
        return [block.weighted(-2 * self.log_sds(each[None], z)[:, 0]) for each in settings]

    def reaching(self, z: np.ndarray, earlier: float) -> NumberScatter:
        """With rows added to that many `earlier` ones. The ends move out as one fit's would, but not for a stray."""
        ends = np.array([-_reached(-self.ends[0], -z), _reached(self.ends[1], z)])
        middle = (earlier * self.middle + np.clip(z, *ends).sum()) / (earlier + len(z))
        return replace(self, ends=ends, middle=np.array(middle))

    def ensemble(self, block: Block, z: np.ndarray, weigh: Weigh) -> Ensemble:
        members = list[Moments]()

        def slopes(places: np.ndarray) -> np.ndarray:
            return _BEND * np.sinh(places)

        def log_likelihood(places: np.ndarray) -> np.ndarray:
            members.extend(fresh := self.reduced(block, z, slopes(places)))
            return weigh(fresh)

        cells = refined_cells(log_likelihood, lambda places: special.stdtr(3, 2 * slopes(places)), [_PLACES], _FINEST)
        blur = cells.blur * _BEND * np.cosh(cells.centres[cells.best])
        return Ensemble(replace(self, settings=slopes(cells.centres), blur=blur), cells.log_priors, tuple(members))


def _reached(end: float, z: np.ndarray) -> float:
    """The highest value that can be reached from the `end` with no long jump, rounded up."""
    path = np.append(end, np.sort(z[z > end]))
    return float(np.ceil(10 * path[np.argmax(np.diff(path, append=np.inf) >= _REACH)]) / 10)


@dataclass(frozen=True, eq=False)
class LevelScatter(Scatter):
    """The levels' log sds are standard normal and sum to zero. `z` is a level, or −1 for one of average scatter."""

    kind = "levels"

    def log_sds(self, settings: np.ndarray, z: np.ndarray) -> np.ndarray:
        size = settings.shape[1] + 1
        levels, contrasts = np.arange(size)[:, None], np.arange(1, size)
        helmert = ((levels < contrasts) - contrasts * (levels == contrasts)) / np.sqrt(contrasts * (contrasts + 1))
        return np.vstack([helmert @ settings.T, np.zeros(len(settings))])[z.astype(int)]


def level_ensemble(block: Block, z: np.ndarray, count: int, weigh: Weigh, earlier: Sequence[Moments] = ()) -> Ensemble:
    """A member only rescales each level's moments. So those are kept, and an update equals one fit."""
    empty, size = Moments.empty(len(block.centre)), count - 1
    parts = [*earlier, *[empty] * (count - len(earlier))]
    for level in np.unique(z).tolist():
        own = block.take(np.flatnonzero(z == level))
        parts[level] += own.moments(own.columns, 0.0)
    start = LevelScatter(np.zeros((1, size)), np.zeros(size))

    def members_at(settings: np.ndarray) -> list[Moments]:
        logs = -2 * start.log_sds(settings, np.arange(count)).T
        return [sum(map(Moments.reweighted, parts, own, strict=True), empty) for own in logs]

    def log_density(settings: np.ndarray) -> np.ndarray:
        return weigh(members_at(settings)) - (settings**2).sum(axis=1) / 2 - size / 2 * np.log(2 * np.pi)

    nodes = place_nodes(log_density, start.settings, np.full(size, 7.0))
    members = members_at(nodes.settings)
    log_priors = np.log(nodes.weights) + nodes.log_integral - weigh(members)
    return Ensemble(LevelScatter(nodes.settings, nodes.blur), log_priors, tuple(members), tuple(parts))
