"""What every family does: it reduces rows to a statistic, and solves that for an answer."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from blr_core.data.source import Source
from blr_core.design.design import Design
from blr_core.design.formula import Factor
from blr_core.design.rows import Rows
from blr_core.design.tally import Tally
from blr_core.families.links import Link
from blr_core.inference.distribution import Estimate
from blr_core.inference.memory import Memory
from blr_core.inference.moments import Moments
from blr_core.inference.posterior import Posterior
from blr_core.inference.selection.jzs import GMixture
from blr_core.notices import Notice
from blr_core.priors.prior import Prior, PriorContext

# Does some work on the rows of every chunk of a source, and merges the results.
RowPass = Callable[[Callable[[Rows], Any], Callable[[Any, Any], Any]], Any]


class Solution(ABC):
    """A posterior, with what can be said of how it came about. Each part is computed on first use."""

    memory: Memory
    prior: Prior
    context: PriorContext

    @property
    def without_rows(self) -> Memory:
        """What a model file stores."""
        return self.memory

    @property
    def to_build_on(self) -> Memory:
        """What an update starts from."""
        return self.memory

    def accepts(self, kind: type[Prior]) -> bool:
        return kind.follows_noise

    @property
    def prior_phrase(self) -> str:
        return self.prior.phrase

    def notices(self) -> Iterable[Notice]:
        return self.prior.notices(self.context)

    @property
    @abstractmethod
    def posterior(self) -> Posterior: ...

    @property
    @abstractmethod
    def prior_picture(self) -> Posterior | None:
        """The prior in the posterior's form, for drawing; None if it is flat."""

    @property
    @abstractmethod
    def r_squared(self) -> float:
        """The share of the response's variance about its mean that the posterior mean explains."""

    @property
    @abstractmethod
    def prior_shares(self) -> np.ndarray:
        """The part of each raw weight's posterior variance that the prior accounts for."""

    @abstractmethod
    def with_strength(self, strength: float) -> Posterior:
        """With the prior's precision on the weights multiplied by `strength`."""

    @abstractmethod
    def log_bayes_factor(self, mixture: GMixture) -> float:
        """With this g-prior on the slopes in place of its own, against the plain intercept alone.

        NaN if the rows are too few. The model must have an intercept.
        """

    @abstractmethod
    def settings(self, level: float) -> dict[str, Estimate]:
        """The noise, and whatever else was learned beside the weights, by name."""

    @abstractmethod
    def method(self, interval: str) -> str:
        """How it was computed, as a sentence of a methods paragraph that reports this kind of `interval`."""


@dataclass(frozen=True)
class Family(ABC):
    """Its fields are what a model file stores of it. `checks` names those of the Check page that apply."""

    name: ClassVar[str]
    checks: ClassVar[tuple[str, ...]]

    @property
    def tally(self) -> Tally | None:
        """How the response is read, if it counts events."""
        return None

    def suited_to(self, source: Source, response: Factor, taken: Collection[str]) -> "Family":
        """With whatever was left open about the response settled. The formula names the columns `taken`."""
        return self

    def merged_chunks(self, first: Moments, second: Moments) -> Moments:
        """In memory that does not grow with the source."""
        return first + second

    def completed(self, design: Design, moments: Moments, read: RowPass) -> Moments:
        """The merged chunks, after any further passes over the rows that they need."""
        return moments

    @abstractmethod
    def link(self, design: Design) -> Link: ...

    @abstractmethod
    def description(self, design: Design) -> str:
        """What it assumes, as a sentence of a methods paragraph."""

    @abstractmethod
    def reduce(
        self, design: Design, rows: Rows, places: np.ndarray | None = None, shares: np.ndarray | None = None
    ) -> Moments:
        """Of rows already coded for the design: all the usable ones, or those at `places`.

        `shares` lets each of those count for part of a row, as forgetting does.
        """

    @abstractmethod
    def solve(self, design: Design, memory: Memory, prior: Prior, context: PriorContext) -> Solution: ...
