"""What every prior does, and what it is told about the data."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from blr_core import limits
from blr_core.inference.coordinates import Coordinates
from blr_core.inference.moments import Moments
from blr_core.inference.posterior import PriorRows
from blr_core.inference.spectrum import Spectrum, spectrum_of
from blr_core.notices import InputError, Notice, quote, quote_all


@dataclass(frozen=True, eq=False)
class PriorContext:
    """The weights' names, the map from computed to raw weights, and the moments that set the scale.

    After forgetting, `remembered` holds the faded moments. `lone_levels` marks the weights of categories
    that interact with no number.
    """

    names: tuple[str, ...]
    to_raw: np.ndarray
    moments: Moments
    intercept: bool
    response: str
    remembered: Moments | None = None
    lone_levels: tuple[bool, ...] = ()

    @cached_property
    def recent(self) -> "PriorContext":
        """Of the rows as far as they are remembered, where those can tell the noise."""
        recent = self.remembered and replace(self, moments=self.remembered, remembered=None)
        return recent if recent and recent.spectrum.dof >= 1 else self

    @cached_property
    def coordinates(self) -> Coordinates:
        return Coordinates.of(self.moments, self.intercept)

    @cached_property
    def spectrum(self) -> Spectrum:
        return spectrum_of(self.moments, self.coordinates)

    @property
    def aliased(self) -> list[str]:
        return [self.names[column] for column in self.spectrum.aliased]

    @property
    def noise_variance(self) -> float:
        """`v = RSS/ν`; with no degree of freedom to spare, half the response's variance."""
        spectrum = self.recent.spectrum
        if spectrum.dof >= 1:
            return spectrum.rss / spectrum.dof
        return spectrum.response_scale**2 / 2 * self.moments.weight / self.moments.count

    def require_variation(self) -> None:
        moments = self.moments
        if moments.count > 1 and moments.spreads[-1] <= 1e-15 * abs(moments.means[-1]):
            raise InputError(
                f"The response {quote(self.response)} has the same value in every row used, so there is nothing "
                "to explain. Choose another response."
            )

    def require_full_rank(self, prior: str, spare: int) -> None:
        """`spare` is how many more rows than weights the prior needs."""
        rows, size = self.moments.count, len(self.names)
        if rows < size + spare:
            raise InputError(
                f"The {prior} prior needs at least {size + spare:,} rows for {size:,} weights, but has {rows:,.0f}. "
                "Use the Automatic prior, or fewer terms."
            )
        if self.aliased:
            raise InputError(
                f"The data cannot determine {quote_all(self.aliased)}: constant, or a combination of other columns. "
                f"The {prior} prior has no answer then. Remove the repeated column, or use the Automatic prior."
            )


class Prior(ABC):
    """A small frozen value that resolves, given the moments, to prior rows."""

    title: ClassVar[str]

    @abstractmethod
    def resolve(self, setting: PriorContext) -> PriorRows: ...

    def drawable(self, setting: PriorContext) -> PriorRows | None:
        """A proper version to draw from, or None if the prior is flat in too many ways to picture."""
        return None

    def for_weights(self, names: Sequence[str]) -> "Prior":
        """The same statement, carried over by name to a model with these weights."""
        return self

    def notices(self, setting: PriorContext) -> tuple[Notice, ...]:
        return ()


def bind(prior: object, names: Sequence[str]) -> Prior:
    """A prior as a model keeps it: entries given by position are tied to these weights' names."""
    if not isinstance(prior, Prior):
        raise InputError(f"The prior must come from `blr.priors`, such as `blr.priors.Flat()`, not {quote(prior)}.")
    return prior.for_weights(names) if hasattr(prior, "names") else prior


def positive(value: Any, field: str) -> float:
    try:
        number = float(value)
    except (TypeError, ValueError):
        number = math.nan
    if not 1 / limits.LARGEST_NUMBER < number < limits.LARGEST_NUMBER:
        raise InputError(f"{field} must be a positive number, not {quote(value)}. Enter one above zero.")
    return number
