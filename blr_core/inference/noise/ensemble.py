"""The statistic of a model whose noise has settings: the moments of the rows as each member whitens them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from blr_core.inference.mixed.group_sums import GroupSums
from blr_core.inference.moments import Follower, Moments
from blr_core.inference.noise.noise import Noise


@dataclass(frozen=True, eq=False)
class Ensemble(Follower):
    """`log_priors` is the prior probability that each member stands for.

    Where every member is a weighted sum of the same `parts`, those are kept, so that members can be placed afresh.
    """

    noise: Noise
    log_priors: np.ndarray
    members: tuple[Moments, ...]
    parts: tuple[Moments, ...] = ()

    def _mapped(self, noise: Noise, change: Callable[[Moments], Moments]) -> Ensemble:
        return Ensemble(noise, self.log_priors, tuple(map(change, self.members)), tuple(map(change, self.parts)))

    def faded(self, keep: float) -> Ensemble:
        return self._mapped(self.noise, lambda each: each.faded(keep))

    def select(self, predictors: Sequence[int]) -> Ensemble:
        """The members stay where the fuller model placed them. Without their slopes, the groups go too."""
        sums = self.members[0].detail
        stays = not isinstance(sums, GroupSums) or all(set(each.slopes) <= set(predictors) for each in sums.groupings)
        noise = self.noise.select(predictors)
        return self._mapped(noise, lambda each: (each if stays else replace(each, detail=None)).select(predictors))

    def widened(self, places: Sequence[int], predictors: int) -> Ensemble:
        return self._mapped(self.noise.widened(places, predictors), lambda each: each.widened(places, predictors))

    def with_rows(self, noise: Noise, members: Sequence[Moments]) -> Ensemble:
        """`members` are each one's moments of later rows."""
        merged = tuple(old + new for old, new in zip(self.members, members, strict=True))
        return Ensemble(noise, self.log_priors, merged)
