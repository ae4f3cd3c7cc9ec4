"""How some rows' means depend, within one member, on what is uncertain."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np


@dataclass(frozen=True, eq=False)
class Loadings:
    """A row's mean is its `centre`, plus `σ` times its loadings on independent standard normals.

    Those `on_weights`, a column a row, are on normals that all rows share. Each of `on_levels` has the rows' levels in
    a grouping, and their loadings on normals that only a level's rows share. A row of level −1 shares with none.
    """

    centre: np.ndarray
    on_weights: np.ndarray
    on_levels: tuple[tuple[np.ndarray, np.ndarray], ...]

    @property
    def variance(self) -> np.ndarray:
        """Over `σ²`."""
        total = np.einsum("ij,ij->j", self.on_weights, self.on_weights)
        for _, own in self.on_levels:
            total += np.einsum("ij,ij->j", own, own)
        return total

    @cached_property
    def _clusters(self) -> list[np.ndarray]:
        return [clusters_of(levels) for levels, _ in self.on_levels]

    def draw(self, size: int, random: np.random.Generator) -> np.ndarray:
        """The means less their centres, over `σ`: a row for each joint draw."""
        total = random.standard_normal((size, len(self.on_weights))) @ self.on_weights
        for clusters, (_, own) in zip(self._clusters, self.on_levels, strict=True):
            for loading in own:
                total += random.standard_normal((size, clusters.max() + 1))[:, clusters] * loading
        return total


def located(members: Iterable[Loadings]) -> tuple[np.ndarray, np.ndarray]:
    """The centres and variances, with a column for each member."""
    centres, variances = zip(*((each.centre, each.variance) for each in members), strict=True)
    return np.stack(centres, axis=1), np.stack(variances, axis=1)


def clusters_of(levels: np.ndarray) -> np.ndarray:
    """Numbers from 0 up, which rows share if they share a level. Each row of level −1 has its own."""
    apart = np.where(levels == -1, levels.max() + 2 + np.arange(len(levels)), levels)
    return np.unique(apart, return_inverse=True)[1]
