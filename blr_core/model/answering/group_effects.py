"""What a model knows of the levels of one of its groupings."""

from dataclasses import dataclass

import numpy as np

from blr_core.design.formula import Grouping
from blr_core.families.penalised import PenalisedSolution
from blr_core.inference.blocks import spans
from blr_core.inference.distribution import Distribution, Estimate
from blr_core.notices import unknown


@dataclass(frozen=True, eq=False)
class GroupEffects:
    """All on the model's scale, and in the order of `labels`."""

    _solution: PenalisedSolution
    _place: int

    @property
    def term(self) -> Grouping:
        return self._solution.design.formula.groupings[self._place]

    @property
    def name(self) -> str:
        return self.term.name

    @property
    def labels(self) -> tuple[str, ...]:
        return self._solution.design.groups[self.name].labels

    @property
    def slopes(self) -> list[str]:
        """The weights that differ by group."""
        design = self._solution.design
        return [design.names[place] for place in design.slope_places(self.term)]

    @property
    def counts(self) -> np.ndarray:
        return self._solution.group_sums.groupings[self._place].counts

    @property
    def n_exposed(self) -> int:
        """The levels with so few rows that their stored sums give those rows away."""
        return int(((self.counts > 0) & (self.counts <= 1 + len(self.slopes))).sum())

    def share(self, level: float) -> Estimate:
        """Of the variance that the predictors leave."""
        return self._solution.between_groups(level)[self.name]

    def effects(self, slope: str | None = None) -> Distribution:
        design, posterior = self._solution.design, self._solution.posterior
        z = np.zeros(1 + len(self.slopes))
        if slope is None:
            z[0] = 1
        elif slope in self.slopes:
            z[1 + self.slopes.index(slope)] = design.to_raw[(place := design.names.index(slope)), place]
        else:
            raise unknown("slope that differs by group called", slope, self.slopes)
        runs = spans(len(self.counts), posterior.cells_a_row)
        parts = [posterior.effects(self._place, np.arange(start, stop), z) for start, stop in runs]
        return parts[0].joined(parts)

    def traits(self, level: int) -> np.ndarray:
        """A level's value of each of the design's columns that never varies within a level. The others are NaN."""
        groups, learned = self._solution.group_sums, self._solution.memory.learned
        sums = groups.about(learned.means).groupings[self._place].sums[:, 0]
        means = sums[:, 1:-1] / np.maximum(sums[:, :1], 1e-300)
        is_fixed = sums[:, 0] @ means**2 > (1 - 1e-9) * learned.weight * learned.spreads[:-1] ** 2
        return np.where(is_fixed, learned.means[:-1] + means[level], np.nan)

    def outer_levels(self, level: int) -> dict[Grouping, int]:
        """The level that holds this one, in each grouping that this one is nested in."""
        groups, found = self._solution.group_sums, {}
        for places, crossing in zip(groups.pairings, groups.crossings, strict=True):
            if self._place in places:
                side = places.index(self._place)
                own, other = crossing.pairs[:, side], crossing.pairs[:, 1 - side]
                if len(np.unique(own)) == len(own) and level in own:
                    found[self._solution.design.formula.groupings[places[1 - side]]] = int(other[own == level][0])
        return found

    @property
    def raw_means(self) -> np.ndarray:
        """Each level's mean residual from the predictors' part of the fit: its effect if nothing were pooled."""
        return self._solution.own_effects(self._place)
