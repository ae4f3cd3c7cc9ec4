"""What every prior does, and what it is told about the data."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from blr_core import limits
from blr_core.design.design import Design
from blr_core.inference.conjugate import PriorRows
from blr_core.inference.coordinates import Coordinates
from blr_core.inference.memory import Memory
from blr_core.inference.moments import Moments
from blr_core.inference.spectrum import Spectrum, spectrum_of
from blr_core.notices import InputError, Notice, quote, quote_all


@dataclass(frozen=True, eq=False)
class PriorContext:
    """What a prior is told of the model: the weights' names, the map from computed to raw weights, and the moments
    that set the scale.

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

    @staticmethod
    def of(design: Design, memory: Memory) -> PriorContext:
        """Of the unpenalised weights alone."""
        formula, size = design.formula, len(design.names)
        whole, to_raw = memory.whole.first(size - formula.intercept), design.to_raw[:, :size]
        context = PriorContext(design.names, to_raw, whole, formula.intercept, formula.response.column)
        if memory.recent is None:
            return context
        return replace(
            context, remembered=memory.recent.first(size - formula.intercept), lone_levels=design.lone_levels
        )

    @cached_property
    def recent(self) -> PriorContext:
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

    @property
    def response_varies(self) -> bool:
        return bool(self.moments.spreads[-1] > 1e-15 * abs(self.moments.means[-1]))

    def require_variation(self) -> None:
        if self.moments.count > 1 and not self.response_varies:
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
    """A small frozen value that resolves, given the moments, to prior rows. Its fields are what a model file stores."""

    kind: ClassVar[str]
    title: ClassVar[str]
    # Why someone would choose it, in their words.
    purpose: ClassVar[str]
    # It says nothing that the data could contradict.
    is_neutral: ClassVar[bool] = False
    # Its parameters are typed on the raw weights, so they keep no meaning if the weights change theirs.
    is_textbook: ClassVar[bool] = False
    # Its rows grow with the estimate of the noise, so each member of a mixture can take them at its own.
    follows_noise: ClassVar[bool] = False

    @property
    @abstractmethod
    def phrase(self) -> str:
        """What it is, for a methods paragraph."""

    @abstractmethod
    def resolve(self, context: PriorContext) -> PriorRows: ...

    def drawable(self, context: PriorContext) -> PriorRows | None:
        """A proper version to draw from, or None if the prior is flat in too many ways to picture."""
        return None

    def for_weights(self, names: Sequence[str]) -> Prior:
        """The same statement, carried over by name to a model with these weights."""
        return self

    def bound_to(self, names: Sequence[str]) -> Prior:
        """As a model keeps it: entries given by position are tied to these weights' names."""
        return self

    def claims(self, context: PriorContext, noise_sd: float) -> tuple[np.ndarray, np.ndarray]:
        """What it states of each raw weight, given the noise: a centre, and a spread that is infinite if nothing."""
        return np.zeros(len(context.names)), np.full(len(context.names), np.inf)

    @property
    def on_new_weights(self) -> str:
        """What the user should know of the prior that a new category gets."""
        return ""

    def notices(self, context: PriorContext) -> tuple[Notice, ...]:
        return ()


def positive(value: Any, field: str) -> float:
    try:
        number = float(value)
    except TypeError, ValueError:
        number = math.nan
    if not 1 / limits.LARGEST_NUMBER < number < limits.LARGEST_NUMBER:
        raise InputError(f"{field} must be a positive number, not {quote(value)}. Enter one above zero.")
    return number
