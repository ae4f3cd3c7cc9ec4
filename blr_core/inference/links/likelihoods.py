"""How likely a row's events are, given its linear predictor `η` and the dispersion `κ`."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from scipy import special

# Past this, a rate would overflow.
_HIGHEST = 200.0


def softplus(x: Any) -> Any:
    """`log(1 + eˣ)`, to within 1e-16. `log1p` and `logaddexp` are several times slower."""
    return np.maximum(x, 0) + np.log(1 + np.exp(-np.abs(x)))


def _rate(eta: Any) -> Any:
    return np.exp(np.minimum(eta, _HIGHEST))


@dataclass(frozen=True)
class Likelihood(ABC):
    """Its log is concave in `η`. Only a binomial has a use for `trials`."""

    dispersion: float = 0.0

    # The variance that makes a slope of 1 as large an effect as it is for an amount.
    unit_variance: ClassVar[float]
    has_ceiling: ClassVar[bool]
    # What `κ` is, to start a sentence of a methods paragraph.
    dispersion_words: ClassVar[str]

    @property
    def row_variance(self) -> float:
        """Of the normal effect that each row adds to its `η`. The methods below are given that sum."""
        return 0.0

    @abstractmethod
    def kernel(self, events: Any, trials: Any, eta: Any) -> Any:
        """The part of the log likelihood that depends on `η`."""

    @abstractmethod
    def constant(self, events: Any, trials: Any) -> Any:
        """The rest of it."""

    @abstractmethod
    def derivatives(self, events: Any, trials: Any, eta: Any) -> tuple[Any, Any]:
        """The log likelihood's slope, and minus its curvature."""

    @abstractmethod
    def guess(self, events: Any, trials: Any) -> Any:
        """A finite `η` that suits a row on its own."""

    @abstractmethod
    def moments(self, trials: Any, centre: np.ndarray, variance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mean and variance of the events, where `η` is normal."""

    @abstractmethod
    def draw(self, trials: Any, eta: np.ndarray, random: np.random.Generator) -> np.ndarray:
        """Events for each `η`, which here is without the row's own effect."""

    @abstractmethod
    def at_most(self, events: Any, trials: Any, eta: Any) -> Any:
        """The chance of no more than so many events."""

    @abstractmethod
    def threshold(self, events: Any, trials: Any) -> tuple[Any, Any]:
        """The mode and rough variance of the `η` at which one more event would come.

        Its density is minus the slope of `at_most`, and so proportional to the likelihood of one more event.
        """

    @abstractmethod
    def threshold_kernel(self, events: Any, trials: Any, eta: Any) -> Any:
        """The log of that density, but for a constant."""

    @abstractmethod
    def latent_variance(self, mean: float) -> float:
        """What chance alone adds on the link's scale, for rows with this mean (Nakagawa and Schielzeth, 2013)."""


@dataclass(frozen=True)
class Binomial(Likelihood):
    """Successes out of trials, with `η + N(0, κ²)` as the log odds."""

    unit_variance = 4.0
    has_ceiling = True
    dispersion_words = "The SD of a normal effect on each row's log odds, which allows for overdispersion,"

    @property
    def row_variance(self) -> float:
        return self.dispersion**2

    def kernel(self, events: Any, trials: Any, eta: Any) -> Any:
        return events * eta - trials * softplus(eta)

    def constant(self, events: Any, trials: Any) -> Any:
        if np.all(trials == 1):
            return np.zeros(np.shape(events))
        return -np.log1p(trials) - special.betaln(events + 1, trials - events + 1)

    def derivatives(self, events: Any, trials: Any, eta: Any) -> tuple[Any, Any]:
        odds_against = _rate(-eta)
        chance = 1 / (1 + odds_against)
        expected = trials * chance
        return events - expected, expected * chance * odds_against

    def guess(self, events: Any, trials: Any) -> Any:
        return np.log((events + 0.5) / (trials - events + 0.5))

    def moments(self, trials: Any, centre: np.ndarray, variance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        points, weights = np.polynomial.hermite_e.hermegauss(5 if variance.max(initial=0) < 0.3 else 31)
        chances = 1 / (1 + _rate(-centre - np.multiply.outer(points, np.sqrt(variance))))
        first, second = (np.tensordot(weights / weights.sum(), each, 1) for each in (chances, chances**2))
        return trials * first, trials * (first - second) + trials**2 * np.maximum(second - first**2, 0)

    def draw(self, trials: Any, eta: np.ndarray, random: np.random.Generator) -> np.ndarray:
        if self.dispersion:
            eta = eta + self.dispersion * random.standard_normal(eta.shape)
        chances = 1 / (1 + _rate(-eta))
        if np.all(trials == 1):
            return random.random(eta.shape) < chances
        return random.binomial(trials, chances)

    def at_most(self, events: Any, trials: Any, eta: Any) -> Any:
        return special.betainc(trials - events, events + 1, special.expit(-eta))

    def threshold(self, events: Any, trials: Any) -> tuple[Any, Any]:
        return np.log((events + 1) / (trials - events)), 1 / (events + 1) + 1 / (trials - events)

    def threshold_kernel(self, events: Any, trials: Any, eta: Any) -> Any:
        return self.kernel(events + 1, trials + 1, eta)

    def latent_variance(self, mean: float) -> float:
        return np.pi**2 / 3 + self.row_variance


@dataclass(frozen=True)
class NegativeBinomial(Likelihood):
    """A count with mean `μ = exp(η)` and variance `μ + κ²μ²`. At `κ = 0` it is Poisson."""

    unit_variance = 1.0
    has_ceiling = False
    dispersion_words = "The dispersion κ, in the variance μ + κ²μ²,"

    @property
    def _extra(self) -> float:
        return self.dispersion**2

    def kernel(self, events: Any, trials: Any, eta: Any) -> Any:
        if not self._extra:
            return events * eta - _rate(eta)
        return events * eta - (events + 1 / self._extra) * np.log1p(self._extra * _rate(eta))

    def constant(self, events: Any, trials: Any) -> Any:
        most = int(np.max(events, initial=0))
        if most + 1 < np.size(events):  # Counts repeat, and the gamma function is slow.
            return self.constant(np.arange(most + 1.0), trials)[events.astype(np.intp)]
        if not self._extra:
            return -special.gammaln(events + 1)
        shape = 1 / self._extra
        return -special.betaln(shape, events + 1) - np.log(events + shape) - events * np.log(shape)

    def derivatives(self, events: Any, trials: Any, eta: Any) -> tuple[Any, Any]:
        mean = _rate(eta)
        damping = 1 / (1 + self._extra * mean)
        return (events - mean) * damping, mean * damping * damping * (1 + self._extra * events)

    def guess(self, events: Any, trials: Any) -> Any:
        return np.log(events + 0.5)

    def moments(self, trials: Any, centre: np.ndarray, variance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        mean = _rate(centre + variance / 2)
        return mean, mean + mean**2 * ((1 + self._extra) * _rate(variance) - 1)

    def draw(self, trials: Any, eta: np.ndarray, random: np.random.Generator) -> np.ndarray:
        rates = _rate(eta) * (random.gamma(1 / self._extra, self._extra, eta.shape) if self._extra else 1)
        return random.poisson(np.minimum(rates, 1e15)).astype(float)

    def at_most(self, events: Any, trials: Any, eta: Any) -> Any:
        if not self._extra:
            return special.gammaincc(events + 1, _rate(eta))
        return special.betainc(1 / self._extra, events + 1, 1 / (1 + self._extra * _rate(eta)))

    def threshold(self, events: Any, trials: Any) -> tuple[Any, Any]:
        return np.log(events + 1), 1 / (events + 1) + self._extra

    def threshold_kernel(self, events: Any, trials: Any, eta: Any) -> Any:
        return self.kernel(events + 1, trials, eta)

    def latent_variance(self, mean: float) -> float:
        return float(np.log1p(1 / max(mean, 1e-12) + self._extra))
