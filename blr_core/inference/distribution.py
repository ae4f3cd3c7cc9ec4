"""What any answer offers, whatever the model: an array of one-dimensional distributions."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from blr_core.notices import InputError


def check_level(level: float) -> float:
    if not 0 < level < 1:
        raise InputError(f"The credible level must lie between 0 and 1, such as 0.95, not {level:g}.")
    return level


class Distribution(ABC):
    """Every member works element by element, and indexing picks elements."""

    is_discrete: ClassVar[bool] = False

    @abstractmethod
    def __getitem__(self, index: Any) -> Self: ...

    @classmethod
    @abstractmethod
    def joined(cls, parts: list[Self]) -> Self:
        """Several answers of one posterior, end to end."""

    @property
    @abstractmethod
    def mean(self) -> Any: ...

    @property
    @abstractmethod
    def median(self) -> Any: ...

    @property
    def expected(self) -> Any:
        """The one number to predict."""
        return self.median

    @property
    def is_yes_or_no(self) -> bool:
        """Whether it has just two values, so that an interval for it says nothing."""
        return False

    @property
    @abstractmethod
    def sd(self) -> Any:
        """Infinite where it does not exist."""

    @property
    @abstractmethod
    def spread(self) -> Any:
        """Like a standard error: near `sd`, but always finite."""

    @abstractmethod
    def quantile(self, probability: Any) -> Any: ...

    def interval(self, level: float) -> tuple[Any, Any]:
        """The central one."""
        tail = (1 - check_level(level)) / 2
        return self.quantile(tail), self.quantile(1 - tail)

    @abstractmethod
    def above(self, value: Any) -> Any: ...

    @abstractmethod
    def log_density(self, value: Any) -> Any: ...

    def times(self, factor: Any) -> Self:
        """In other units. `factor` is positive."""
        raise TypeError("Events and chances have no other units.")

    @abstractmethod
    def residuals(self, value: Any) -> Any:
        """How far out each value lies, on a scale where it should follow `standard`."""

    def misses(self, value: Any) -> Any:
        """The same, but in proportion to the distance from what was expected, so that they can be summed."""
        return self.residuals(value)

    @property
    @abstractmethod
    def standard(self) -> Distribution: ...

    def covers(self, value: Any, level: float) -> Any:
        """Whether each value is inside its interval."""
        lower, upper = self.interval(level)
        return (lower <= value) & (value <= upper)

    def between(self, low: Any, high: Any) -> Any:
        return self.above(low) - self.above(high)

    def density(self, value: Any) -> Any:
        return np.exp(self.log_density(value))


class Estimate(NamedTuple):
    """A median and its credible interval."""

    median: float
    lower: float
    upper: float

    @staticmethod
    def of_draws(draws: np.ndarray, level: float) -> Estimate:
        tail = (1 - check_level(level)) / 2
        return Estimate(*np.quantile(draws, [0.5, tail, 1 - tail]).tolist())
