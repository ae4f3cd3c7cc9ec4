"""What any posterior offers, whether it has one member or many."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from blr_core.inference.coordinates import Coordinates
from blr_core.inference.distribution import Distribution, Estimate

MANY_DRAWS = 4000
_CELLS = 1 << 18
# Gives so many joint draws for some rows, one a row.
Sampler = Callable[[int, np.random.Generator], np.ndarray]


def batches(draws: int, rows: int) -> list[int]:
    """How many draws to make at a time, so that they stay in the processor's cache."""
    most = max(_CELLS // rows, 4)
    return [min(most, draws - start) for start in range(0, draws, most)]


@dataclass(frozen=True, eq=False)
class DesignRows:
    """`size` rows, as the design's columns. A column of length 1 stands for every row.

    `levels` has, for each grouping, each row's level, which is negative for a new one. `situation` is what the family's
    noise depends on, such as each row's time. `trials` is what each row's events are out of, and
    `offsets` are added to the linear predictor.
    """

    columns: Sequence[np.ndarray]
    size: int
    precisions: np.ndarray | float = 1.0
    levels: tuple[np.ndarray, ...] | None = None
    situation: tuple[np.ndarray, ...] = ()
    trials: np.ndarray | None = None
    offsets: np.ndarray | float = 0.0


@dataclass(frozen=True, eq=False)
class Forecast:
    """On the model's scale: the mean response at some rows, and a new observation at each.

    Where the response counts events, the second is in the response's own units.
    `leverage` is the first's variance over the noise's.
    """

    mean: Distribution
    new: Distribution
    leverage: np.ndarray


class Posterior(ABC):
    """`combinations` are rows `c`, and each stands for `cᵀw`. Only a fixed, proper prior gives a `log_evidence`."""

    coordinates: Coordinates
    log_evidence: float | None

    @property
    def cells_a_row(self) -> int:
        """How many numbers a forecast holds for each row, beyond the design's."""
        return 1

    @property
    def is_ordered(self) -> bool:
        """Whether `leave_one_out` predicts each row from earlier ones, and so must be given them all at once."""
        return False

    def rough_fit(self, rows: DesignRows) -> np.ndarray:
        """Each row's mean, near enough to take residuals from."""
        return self.forecast(rows).mean.mean

    def row_weights(self, rows: DesignRows, observed: np.ndarray) -> np.ndarray:
        """For rows that it has learned: the precision that each was given."""
        return np.broadcast_to(rows.precisions, rows.size)

    @property
    @abstractmethod
    def mean_weights(self) -> np.ndarray:
        """For rows that leave out the intercept, `c·mean_weights` is the mean of `cᵀw`."""

    @abstractmethod
    def combine(self, combinations: np.ndarray) -> Distribution: ...

    @abstractmethod
    def forecast(self, rows: DesignRows) -> Forecast: ...

    @abstractmethod
    def leave_one_out(self, rows: DesignRows, observed: np.ndarray) -> tuple[Distribution, np.ndarray]:
        """For rows that it has learned: each one given all the others, and its share in its own fit."""

    @abstractmethod
    def draw(self, combinations: np.ndarray, draws: int, seed: int = 0) -> np.ndarray:
        """Joint draws, one a row. One seed gives the same curves at any set of points."""

    @abstractmethod
    def simulate(self, rows: DesignRows, draws: int, random: np.random.Generator) -> Iterator[np.ndarray]:
        """Joint draws of what new rows will show, on the scale of `Forecast.new`: a row a draw, some at a time."""

    def many_draws(self, combinations: np.ndarray) -> np.ndarray:
        """Enough for an interval, and always the same ones."""
        return self.draw(combinations, MANY_DRAWS)

    @abstractmethod
    def ellipse(self, pair: np.ndarray, level: float, points: int = 81) -> np.ndarray:
        """The outline, shape (2, points), of a joint credible region of two combinations."""

    @abstractmethod
    def noise_sd(self, level: float) -> Estimate: ...

    @property
    @abstractmethod
    def knows_noise(self) -> bool: ...
