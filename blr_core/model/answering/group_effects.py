"""What a model knows of the levels of one of its groupings."""

from dataclasses import dataclass

import numpy as np

from blr_core.design.formula import Grouping
from blr_core.families.penalised import PenalisedSolution
from blr_core.inference.distribution import Distribution, Estimate
from blr_core.inference.moments import spans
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

    @property
    def raw_means(self) -> np.ndarray:
        """Each level's mean residual from the predictors' part of the fit: its effect if nothing were pooled."""
        return self._solution.own_effects(self._place)
