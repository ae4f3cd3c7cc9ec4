"""Between the scale that a model is linear on and the response's own units."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from scipy import special

from blr_core.inference.distribution import Distribution


@dataclass(frozen=True)
class Link:
    """The identity. A *change* is a difference on the model's scale, as sentences word it."""

    # What the fitted curve is of, in the response's units.
    middle: ClassVar[str] = "mean"
    change_unit: ClassVar[str] = ""
    axis: ClassVar[str] = "linear"
    # How much to raise a predictor that enters by its log, so that the change is worth a sentence.
    proportional_step: ClassVar[float] = 0.1
    # A weight on a predictor's log is then the percent change for each percent.
    gives_elasticity: ClassVar[bool] = False
    # What a weight is the log of, where the response counts events.
    ratio: ClassVar[str] = ""
    is_chance: ClassVar[bool] = False

    @property
    def of_rows(self) -> Link:
        """The link for what single rows show. Events are observed and forecast as they are, with none."""
        return Link() if self.ratio else self

    def forward(self, response: Any) -> Any:
        """Minus infinity for a value below any that the model allows."""
        return response

    def inverse(self, values: Any) -> Any:
        return values

    def mean_of(self, outcome: Distribution) -> Any:
        """In the response's units."""
        return outcome.mean

    def log_stretch(self, values: Any) -> Any:
        """The log of `inverse`'s slope, which a density loses on its way to the response's units."""
        return 0.0

    def change(self, difference: Any) -> Any:
        return difference

    def difference(self, change: Any) -> Any:
        """The inverse of `change`."""
        return change


@dataclass(frozen=True)
class Log(Link):
    middle = "median"
    change_unit = "%"
    axis = "log"
    proportional_step = 0.01
    gives_elasticity = True

    def forward(self, response: Any) -> Any:
        with np.errstate(divide="ignore"):
            return np.log(np.maximum(response, 0))

    def inverse(self, values: Any) -> Any:
        with np.errstate(over="ignore"):
            return np.exp(values)

    def mean_of(self, outcome: Distribution) -> Any:
        """That of a log-normal with the same spread. A Student-t's own tails would make it infinite."""
        return self.inverse(outcome.mean + outcome.spread**2 / 2)

    def log_stretch(self, values: Any) -> Any:
        return values

    def change(self, difference: Any) -> Any:
        return 100 * (Log().inverse(difference) - 1)

    def difference(self, change: Any) -> Any:
        return Log().forward(1 + change / 100)


@dataclass(frozen=True)
class ShiftedLog(Log):
    """The log of the response plus `shift`. A change is a percentage of that sum."""

    shift: float
    axis = "linear"
    gives_elasticity = False

    def forward(self, response: Any) -> Any:
        return super().forward(response + self.shift)

    def inverse(self, values: Any) -> Any:
        return super().inverse(values) - self.shift


@dataclass(frozen=True)
class LogRate(Log):
    """The log of a count's mean, where `Log` is the mean of a log."""

    middle = "mean"
    ratio = "rate ratio"


@dataclass(frozen=True)
class Logit(Link):
    """A change is in percent of the odds."""

    middle = "chance"
    change_unit = "%"
    ratio = "odds ratio"
    is_chance = True

    def forward(self, response: Any) -> Any:
        return special.logit(np.clip(response, 0, 1))

    def inverse(self, values: Any) -> Any:
        return special.expit(values)

    def log_stretch(self, values: Any) -> Any:
        return special.log_expit(values) + special.log_expit(-values)

    def change(self, difference: Any) -> Any:
        return Log().change(difference)

    def difference(self, change: Any) -> Any:
        return Log().difference(change)
