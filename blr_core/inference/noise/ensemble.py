"""The statistic of a model whose noise has settings: the moments of the rows as each member whitens them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from blr_core.inference.mixed.group_sums import GroupSums
from blr_core.inference.moments import Follower, Moments
from blr_core.inference.noise.noise import Noise


@dataclass(frozen=True, eq=False)
class Ensemble(Follower):
    """`log_priors` is the prior probability that each member stands for."""

    noise: Noise
    log_priors: np.ndarray
    members: tuple[Moments, ...]

    def faded(self, keep: float) -> "Ensemble":
        return replace(self, members=tuple(each.faded(keep) for each in self.members))

    def select(self, predictors: Sequence[int]) -> "Ensemble":
        """The members stay where the fuller model placed them. Without their slopes, the groups go too."""
        members, sums = self.members, self.members[0].detail
        if isinstance(sums, GroupSums) and not all(set(each.slopes) <= set(predictors) for each in sums.groupings):
            members = tuple(replace(each, detail=None) for each in members)
        return Ensemble(
            self.noise.select(predictors), self.log_priors, tuple(each.select(predictors) for each in members)
        )

    def widened(self, places: Sequence[int], predictors: int) -> "Ensemble":
        members = tuple(each.widened(places, predictors) for each in self.members)
        return Ensemble(self.noise.widened(places, predictors), self.log_priors, members)
