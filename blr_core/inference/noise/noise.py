"""What each member says of the noise at a row. Variances are in units of the member's `σ²`."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar, Self

import numpy as np

from blr_core.inference.conjugate import left_out, predictive
from blr_core.inference.mixed.mixture import Mixture
from blr_core.inference.mixed.posterior import Members
from blr_core.inference.posterior import DesignRows, Sampler


@dataclass(frozen=True, eq=False)
class Outlook:
    """The variances broadcast to (rows, members): a row's `own`, and that which it has `shared` with rows like it.

    `unplaced` is variance that a new row has but the fitted curve does not. `carried(k)` is the part of `[1 X y]`,
    a column a row, that member `k` expects from earlier rows.
    """

    own: np.ndarray
    shared: np.ndarray | float = 0.0
    unplaced: np.ndarray | float = 0.0
    carried: Callable[[int], np.ndarray] | None = None


@dataclass(frozen=True, eq=False)
class Noise(ABC):
    """`settings` has a row for each member. Its fields are arrays, and are what a model file stores."""

    settings: np.ndarray
    blur: np.ndarray

    kind: ClassVar[str]
    # A row can only be judged together with the others.
    is_ordered: ClassVar[bool] = False

    def take(self, members: np.ndarray) -> Self:
        return replace(self, settings=self.settings[members])

    def select(self, predictors: Sequence[int]) -> Self:
        return self

    def widened(self, places: Sequence[int], predictors: int) -> Self:
        return self

    def anonymous(self) -> Self:
        """Without anything that it keeps for a group or a series."""
        return self

    def sizes(self, settings: np.ndarray) -> np.ndarray:
        """How far a typical row lies from the fit, over `σ`, for each row of settings."""
        return np.ones(len(settings))

    @abstractmethod
    def ahead(self, rows: DesignRows) -> Outlook:
        """For new rows."""

    def behind(self, rows: DesignRows, columns: np.ndarray) -> Outlook:
        """For rows that were learned. `columns` is their `[1 X y]`."""
        return self.ahead(rows)

    def samplers(self, rows: DesignRows, members: list[int]) -> Iterator[Sampler]:
        """Under each of these members, for the noise of new rows."""
        own = np.broadcast_to(self.ahead(rows).own, (rows.size, len(self.settings)))
        for k in members:
            yield partial(self._independent, k, np.sqrt(own[:, k] / rows.precisions))

    def _independent(self, member: int, sizes: np.ndarray, draws: int, random: np.random.Generator) -> np.ndarray:
        return random.standard_normal((draws, len(sizes))) * sizes

    def precisions(self, own: np.ndarray, misses: np.ndarray) -> np.ndarray:
        """The weight that each member gave each learned row, from its `own` variance and its residual over `σ`."""
        return np.broadcast_to(1 / own, misses.shape)

    def new_rows(self, members: Members, centres: np.ndarray, leverage: np.ndarray, own: np.ndarray) -> Mixture:
        return Mixture(members.nodes.weights, predictive(centres, leverage, 1 / own, members.noises, members.dof))

    def left_out(
        self, members: Members, observed: np.ndarray, centres: np.ndarray, leverage: np.ndarray, own: np.ndarray
    ) -> tuple[Mixture, np.ndarray]:
        """Each row given the others, and its share in its own fit under each member."""
        each, shares = left_out(observed[:, None], centres, leverage, 1 / own, members.noises, members.dof)
        return Mixture.without(members.nodes.weights, each, observed), shares
