"""The mean response at each level of a category, with the other predictors averaged over the learned rows."""

import itertools
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from blr_core.data.cells import match_name
from blr_core.design.averaging import averaged_rows
from blr_core.design.design import Design
from blr_core.design.profile import Profile
from blr_core.families.links import Link
from blr_core.inference.distribution import Estimate
from blr_core.inference.posterior import Posterior
from blr_core.notices import InputError, quote, unknown

_DRAWS = 20_000
MOST_PAIRED = 60


def comparable(design: Design, profile: Profile) -> list[str]:
    """The predictors that have levels: categories, and numbers with two values."""
    return [name for name in design.formula.predictors if name in design.levels or profile.ranges[name].is_binary]


@dataclass(frozen=True, eq=False)
class LevelMeans:
    """`rows` holds, for each of the `labels`, the combination of the weights that is its mean."""

    column: str
    labels: list[str]
    rows: np.ndarray
    posterior: Posterior
    link: Link

    @staticmethod
    def of(
        name: str, design: Design, profile: Profile, column_means: np.ndarray, posterior: Posterior, link: Link
    ) -> LevelMeans:
        if not (options := comparable(design, profile)):
            raise InputError("The model has no category to give means for. Write a number of a few values as `C(x)`.")
        if (found := match_name(str(name), options)) is None:
            raise unknown("category called", str(name), options)
        if found in design.levels:
            labels, values = list(design.levels[found]), np.arange(len(design.levels[found]))
        else:
            values = np.array([profile.ranges[found].low, profile.ranges[found].high])
            labels = [f"{value:g}" for value in values]
        return LevelMeans(found, labels, averaged_rows(design, column_means, found, values), posterior, link)

    @cached_property
    def chances_highest(self) -> np.ndarray:
        """Exact for two levels, and otherwise from seeded draws."""
        if len(self.rows) == 2:
            chance = float(self.posterior.combine(np.diff(self.rows, axis=0)).above(0)[0])
            return np.array([1 - chance, chance])
        draws = self.posterior.draw(self.rows, max(min(_DRAWS, 4_000_000 // self.rows.shape[1]), 2000))
        return np.bincount(draws.argmax(axis=1), minlength=len(self.rows)) / len(draws)

    def table(self, level: float) -> pd.DataFrame:
        means = self.posterior.combine(self.rows)
        estimate, lower, upper = self.link.inverse(np.array([means.median, *means.interval(level)]))
        columns = {"estimate": estimate, "lower": lower, "upper": upper, "p_highest": self.chances_highest}
        return pd.DataFrame(columns, pd.Index(self.labels, name=self.column))

    def _gaps_in_chance(self, first: np.ndarray, second: np.ndarray, level: float) -> np.ndarray:
        middles = self.link.inverse(self.posterior.combine(self.rows).median)
        draws = self.link.inverse(self.posterior.many_draws(self.rows)).T
        ends = [Estimate.of_draws(draws[b] - draws[a], level)[1:] for a, b in zip(first, second, strict=True)]
        return np.vstack([middles[second] - middles[first], np.reshape(ends, (-1, 2)).T])

    def differences(self, level: float) -> pd.DataFrame:
        """Each later level less each earlier one, as a change: in percent for a count or a `log(y)` model."""
        if len(self.labels) > MOST_PAIRED:
            raise InputError(f"{quote(self.column)} has over {MOST_PAIRED} levels, too many to compare in pairs.")
        first, second = np.array(list(itertools.combinations(range(len(self.labels)), 2)), int).reshape(-1, 2).T
        gaps = self.posterior.combine(self.rows[second] - self.rows[first])
        estimate, lower, upper = self.link.change(np.array([gaps.median, *gaps.interval(level)]))
        if self.link.is_chance:
            estimate, lower, upper = self._gaps_in_chance(first, second, level)
        labels = np.array(self.labels, object)
        index = pd.MultiIndex.from_arrays([labels[second], labels[first]], names=["level", "against"])
        return pd.DataFrame({"estimate": estimate, "lower": lower, "upper": upper, "p_positive": gaps.above(0)}, index)
