"""Integrating over the settings. Pseudo-rows are fitted anew on each rung of a fixed ladder of the first setting.

That is `log κ` if the dispersion is learned, and otherwise the first penalty's `log τ`. Any other settings are
integrated over with a rung's pseudo-rows held. Rungs are fitted when asked for: an answer needs the few about the
peak, and only a model that lets its rows go needs them all.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import special

from blr_core.inference.links.gaussian import Frame, Gaussian, lone_node
from blr_core.inference.links.held import Events, Held
from blr_core.inference.links.likelihoods import Likelihood
from blr_core.inference.links.propagation import Propagation
from blr_core.inference.links.tilting import Belief, normal_points
from blr_core.inference.mixed.nodes import Nodes, place_nodes
from blr_core.inference.mixed.penalties import log_half_cauchy

STEP = 0.5
_LOG_DISPERSIONS, _LOG_SPREADS = np.arange(-7, 2.1, STEP), np.arange(-5, 3.1, STEP)
_DEPTH = 7
_BESIDE = 3
_WIDEST = 5.0


@dataclass(frozen=True, eq=False)
class Stop:
    """One value of the ladder's setting, with `nodes` for the penalties' settings there.

    Their `log_integral` is the evidence given that value.
    """

    dispersion: float
    gaussian: Gaussian
    nodes: Nodes
    is_rough: bool = False


class Ladder:
    """`dispersion` is None where it is learned. Unless it `can_be_told`, the answer takes it to be 0.

    A ladder of dispersions has one more rung at its foot, for `κ = 0`.
    """

    def __init__(
        self, events: Events, kind: type[Likelihood], frame: Frame, dispersion: float | None, can_be_told: bool = True
    ) -> None:
        self._events, self._kind, self.frame, self._dispersion = events, kind, frame, dispersion
        self._can_be_told, self._rungs, self._beliefs = can_be_told, dict[int, Stop](), dict[int, Belief | None]()
        self._places = np.zeros(1)
        if dispersion is None:
            self._places = np.append(-np.inf, _LOG_DISPERSIONS)
        elif frame.n_settings:
            self._places = _LOG_SPREADS
        if events.settled and len(events.settled) != len(self):
            raise ValueError("The pseudo-rows were fitted for another ladder.")

    def __len__(self) -> int:
        return len(self._places)

    @property
    def _fixes_spread(self) -> bool:
        return self._dispersion is not None and self.frame.n_settings > 0

    def _dispersion_at(self, place: float) -> float:
        return float(np.exp(place)) if self._dispersion is None else self._dispersion

    def _stop(self, place: float, gaussian: Gaussian) -> Stop:
        """It depends on the pseudo-rows alone, so that a saved model gives the same answers."""
        fixed = np.array([place] if self._fixes_spread else [])
        given = float(log_half_cauchy(fixed).sum())

        def whole(free: np.ndarray) -> np.ndarray:
            return np.hstack([np.tile(fixed, (len(free), 1)), free])

        def log_density(free: np.ndarray) -> np.ndarray:
            return gaussian.log_density(whole(free)) - given

        if self.frame.n_settings == len(fixed):
            nodes = replace(lone_node(fixed), log_integral=float(log_density(np.zeros((1, 0)))[0]))
        else:
            is_spread = self.frame.penalties.is_spread[len(fixed) :]
            starts = np.outer([-2.0, -1.0, 0.0, 1.0], is_spread)
            free = place_nodes(log_density, starts, np.full(len(is_spread), _WIDEST))
            nodes = replace(free, settings=whole(free.settings), blur=np.append(np.zeros(len(fixed)), free.blur))
        return Stop(self._dispersion_at(place), gaussian, nodes)

    def propagation(self, index: int, held: Held, settings: np.ndarray) -> Propagation:
        earlier = self._events.settled[index] if self._events.settled else None
        return Propagation(held, self._kind(self._dispersion_at(self._places[index])), self.frame, settings, earlier)

    def rung(self, index: int) -> Stop:
        if index not in self._rungs:
            self._rungs[index] = self._fitted(index)
        return self._rungs[index]

    def _fitted(self, index: int) -> Stop:
        """From the nearest rung so far. The other settings move to their mean until the pseudo-rows suit it."""
        place, held = self._places[index], self._events.held
        settings, belief = -0.5 * self.frame.penalties.is_spread, None
        if held is None:
            return self._stop(place, Gaussian(self._events.settled[index], self.frame))
        if self._rungs:
            near = min(list(self._rungs), key=lambda other: abs(other - index))
            settings, belief = middle_of(self._rungs[near].nodes), self._beliefs.get(near)
        if self._fixes_spread:
            settings[0] = place
        for _ in range(6):
            fitted = self.propagation(index, held, settings).fit(belief)
            stop, belief = replace(self._stop(place, fitted.gaussian), is_rough=fitted.is_rough), fitted.belief
            move = middle_of(stop.nodes) - settings
            if np.abs(move).max(initial=0) < 0.25:
                break
            settings = settings + np.clip(move, -1, 1)  # Pseudo-rows mislead far from where they were fitted.
        # Only the two ends of the stretch that has been fitted can be started from again.
        self._beliefs[index] = belief
        for inner in sorted(self._beliefs)[2:-1]:
            self._beliefs.pop(inner, None)
        return stop

    def all_rungs(self) -> list[Stop]:
        _ = self.stops
        first = next(iter(self._rungs))
        for index in sorted(range(len(self)), key=lambda index: abs(index - first)):
            self.rung(index)
        return [self.rung(index) for index in range(len(self))]

    @cached_property
    def stops(self) -> tuple[list[Stop], np.ndarray]:
        """Where the posterior lies, and the log of each stop's share of the evidence."""
        if len(self) == 1 or (self._dispersion is None and not self._can_be_told):
            return [self.rung(0)], np.array([self.rung(0).nodes.log_integral])
        lowest = int(self._dispersion is None)
        first, last = self._stretch(lowest)
        stops, shares = self._between(first, last, lowest)
        if not lowest:
            return stops, shares
        # Half the prior is on no dispersion. The evidence there is of use only if it has not fallen away already.
        if self._evidence(first) > special.logsumexp(shares) - 2 * _DEPTH:
            stops, shares = [self.rung(0), *stops], np.append(self._evidence(0), shares)
        return stops, shares - np.log(2)

    @property
    def log_evidence(self) -> float:
        return float(special.logsumexp(self.stops[1]))

    def _evidence(self, index: int) -> float:
        return self.rung(index).nodes.log_integral

    def _height(self, index: int) -> float:
        return self._evidence(index) + float(log_half_cauchy(self._places[index]))

    def _stretch(self, lowest: int) -> tuple[int, int]:
        """The rungs from where the posterior has risen to where it has fallen, with a few on each side of its peak."""
        first = last = peak = int(np.searchsorted(self._places, -1))
        while True:
            peak = max(range(first, last + 1), key=self._height)
            floor = self._height(peak) - _DEPTH
            if first > lowest and (self._height(first) > floor or first > peak - _BESIDE):
                first -= 1
            elif last < len(self) - 1 and (self._height(last) > floor or last < peak + _BESIDE):
                last += 1
            else:
                return first, last

    def _between(self, first: int, last: int, lowest: int) -> tuple[list[Stop], np.ndarray]:
        """The rungs themselves, or where the posterior is narrower than their step, places between them."""
        indices = np.arange(first, last + 1)
        heights = np.array([self._height(index) for index in indices.tolist()])
        peak = int(heights.argmax())
        is_inner = 0 < peak < len(heights) - 1
        if not is_inner or 2 * heights[peak] - heights[peak - 1] - heights[peak + 1] < 2.5:
            shares = heights + np.log(STEP)
            # The prior's tail below the ladder goes to its lowest rung.
            shares[0] += np.log(1 / -np.expm1(-STEP)) if first == lowest else 0
            kept = np.flatnonzero(heights > heights[peak] - _DEPTH - 1)
            return [self.rung(int(index)) for index in indices[kept]], shares[kept]
        near = slice(max(peak - _BESIDE, 0), peak + _BESIDE + 1)
        known, rungs = self._places[indices[near]], [self.rung(int(index)) for index in indices[near]]
        fine = np.linspace(known[0], known[-1], 4001)
        curve = _through(known, heights[near] - heights[peak], fine)
        curve[np.abs(fine - self._places[indices[peak]]) > 1.5 * STEP] = -np.inf
        weights = special.softmax(curve)
        mean = weights @ fine
        spread = np.sqrt(weights @ (fine - mean) ** 2)
        total = heights[peak] + special.logsumexp(curve) + np.log(fine[1] - fine[0])
        points, shares = normal_points(3 if spread < 0.05 else 5)
        places = np.clip(mean + spread * points, known[0], known[-1])
        stops = [self._interpolated(place, known, rungs) for place in places]
        return stops, total + np.log(shares)

    def _interpolated(self, place: float, known: np.ndarray, rungs: list[Stop]) -> Stop:
        """A blend of the two nearest rungs' pseudo-rows, whose total weight follows a curve through all of them."""
        right = int(np.clip(np.searchsorted(known, place), 1, len(known) - 1))
        share = float(np.clip((place - known[right - 1]) / STEP, 1e-9, 1 - 1e-9))
        weights = np.array([each.gaussian.rows.moments.weight for each in rungs])
        weight = np.exp(_through(known, np.log(weights), np.array([place]))[0])
        low, high = (rungs[side].gaussian.rows for side in (right - 1, right))
        rows = low.faded((1 - share) * weight / weights[right - 1]) + high.faded(share * weight / weights[right])
        return replace(
            self._stop(place, Gaussian(rows, self.frame)), is_rough=rungs[right - 1].is_rough or rungs[right].is_rough
        )


def middle_of(nodes: Nodes) -> np.ndarray:
    return nodes.weights @ nodes.settings


def _through(x: np.ndarray, y: np.ndarray, at: np.ndarray) -> np.ndarray:
    return np.polyval(np.polyfit(x - x.mean(), y, len(x) - 1), at - x.mean())
