"""What every family does: it reduces rows to a statistic, and solves that for an answer."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from blr_core.data.source import Source
from blr_core.design.design import Design, EncodedCases
from blr_core.design.formula import Factor
from blr_core.design.profile import Profile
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
    """Its fields are what a model file stores of it. `checks` names those of the Check page that apply.

    A first fit takes it through `located`, `screened`, `settled` and `reduce`, and an update through `screened`,
    `settled`, `added` and `continued`.
    """

    name: ClassVar[str]
    # What the response is, in an analyst's words.
    title: ClassVar[str]
    checks: ClassVar[tuple[str, ...]]
    # What `Posterior.noise_sd` measures.
    noise_words: ClassVar[str] = "a standard deviation"
    # The statistics of two sets of rows add up to that of both. Otherwise `reduce` must be given all rows at once.
    is_additive: ClassVar[bool] = True
    # A predictor can be read back from the mean of a few responses, if there is no group or smooth.
    reads_back: ClassVar[bool] = False
    # It gives outlying rows less weight.
    discounts: ClassVar[bool] = False

    @property
    def columns(self) -> tuple[str, ...]:
        """Those that it reads for itself, whether or not the formula has them."""
        return ()

    @property
    def time_column(self) -> str | None:
        """If it follows the rows through time."""
        return None

    @property
    def request(self) -> Family:
        """As a user would ask for it: without what a fit has learned."""
        return self

    @property
    def anonymous(self) -> Self:
        """Without the labels of any groups."""
        return self

    def located(self, rows: Rows) -> Self:
        """With any column that it needs, and was not given, found in the table."""
        return self

    def screened(self, rows: Rows) -> Rows:
        """Without the rows that lack one of its `columns`."""
        return rows

    def settled(self, design: Design, rows: Rows) -> Self:
        """With what the first rows fix, or what later ones add to that."""
        return self

    def with_inputs(self, design: Design, rows: Rows) -> Rows:
        """With whatever `situation` needs of the table among their values."""
        return rows

    def situation(self, design: Design, cases: EncodedCases) -> tuple[np.ndarray, ...]:
        """What the noise depends on, as the posterior takes it."""
        return ()

    def notices(self, design: Design, profile: Profile, solution: Solution) -> tuple[Notice, ...]:
        return ()

    def added(self, design: Design, rows: Rows) -> Moments:
        """Of later rows, as `continued` takes them."""
        return self.reduce(design, rows)

    def continued(self, design: Design, rows: Rows | None, earlier: Moments, batch: Moments, keep: float) -> Moments:
        """After a `batch`, with `keep` of each earlier row. Its `rows` are given unless the family `is_additive`."""
        return earlier.faded(keep) + batch

    @property
    def tally(self) -> Tally | None:
        """How the response is read, if it counts events."""
        return None

    def suited_to(self, source: Source, response: Factor, taken: Collection[str]) -> Family:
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
