"""Where to put the members: a few values of the settings, weighted so that sums over them stand for integrals."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special

from blr_core.inference.student import StudentT

# For rows of settings in unbounded coordinates, the log of the unnormalised posterior of each.
LogDensity = Callable[[np.ndarray], np.ndarray]

_DEPTH = 7
_SHARP = 0.1
_PROPOSAL_DOF = 5
_STEP = 0.01


@dataclass(frozen=True, eq=False)
class Nodes:
    """`blur` is, for each setting, about a third of the distance between neighbours."""

    settings: np.ndarray
    weights: np.ndarray
    log_integral: float
    blur: np.ndarray

    def draw(self, size: int, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Nodes, and settings near each that fill the gaps between them and keep their variance."""
        picks = np.searchsorted(np.cumsum(self.weights), (np.arange(size) + 0.5) / size * self.weights.sum())
        mean = self.weights @ self.settings
        variance = np.maximum(self.weights @ (self.settings - mean) ** 2, 1e-300)
        blur = np.minimum(self.blur, np.sqrt(variance))
        pulled = mean + (self.settings[picks] - mean) * np.sqrt(np.maximum(1 - blur**2 / variance, 0))
        return picks, pulled + blur * random.standard_normal(pulled.shape)


def place_nodes(log_density: LogDensity, starts: np.ndarray, bound: np.ndarray) -> Nodes:
    """`starts` are settings to search from, a row each. No setting goes beyond ±`bound`."""

    def bounded(settings: np.ndarray) -> np.ndarray:
        values = log_density(np.clip(settings, -bound, bound))
        return values - 10 * (np.maximum(np.abs(settings) - bound, 0) ** 2).sum(axis=1)

    mode, peak, curvature = _mode(bounded, starts)
    if len(mode) <= 2:
        nodes = _lattice(bounded, mode, np.minimum(1, 1.5 / np.sqrt(curvature.diagonal())))
    else:
        root = np.linalg.cholesky(np.linalg.inv(curvature))
        is_sharp = np.linalg.norm(root, axis=1).max() < _SHARP
        nodes = _around_mode(bounded, mode, peak, root) if is_sharp else _sampled(bounded, mode, root)
    return Nodes(np.clip(nodes.settings, -bound, bound), nodes.weights, nodes.log_integral, nodes.blur)


def _mode(log_density: LogDensity, starts: np.ndarray) -> tuple[np.ndarray, float, np.ndarray]:
    """Newton's method on finite differences. Returns the mode, the height there, and minus the Hessian."""
    here = starts[np.argmax(log_density(starts))] if len(starts) > 1 else starts[0]
    axes, (first, second) = np.eye(len(here)), np.triu_indices(len(here), 1)
    offsets = _STEP * np.vstack([axes, axes[first] + axes[second]])
    peak, step, curvature = -np.inf, np.zeros(len(here)), axes
    for _ in range(80):
        values = log_density(here + step + np.vstack([np.zeros(len(here)), offsets, -offsets]))
        if values[0] <= peak:
            if step @ curvature @ step < 1e-3:
                break
            step /= 3
            continue
        here, peak, (ahead, behind) = here + step, values[0], values[1:].reshape(2, -1)
        slope, bends = (ahead - behind)[: len(axes)] / (2 * _STEP), (2 * peak - ahead - behind) / _STEP**2
        curvature = np.diag(bends[: len(axes)])
        curvature[first, second] = curvature[second, first] = (bends[len(axes) :] - bends[first] - bends[second]) / 2
        sizes, directions = np.linalg.eigh(curvature)
        curvature = directions * np.maximum(np.abs(sizes), 0.1) @ directions.T
        step = np.linalg.solve(curvature, slope)
        # What one more step leaves is of the order of its square.
        if step @ slope < 1e-3 or (step @ slope < 1 and np.abs(step).max() < 0.03):
            return here + step, float(peak + step @ slope / 2), curvature
        step /= max(np.abs(step).max() / 2, 1)
    return here, float(peak), curvature


def _weighted(settings: np.ndarray, log_shares: np.ndarray, blur: np.ndarray) -> Nodes:
    total = np.logaddexp.reduce(log_shares)
    kept = log_shares > log_shares.max() - _DEPTH - 1
    weights = np.exp(log_shares[kept] - total)
    return Nodes(settings[kept], weights / weights.sum(), float(total), blur)


def _lattice(log_density: LogDensity, mode: np.ndarray, steps: np.ndarray) -> Nodes:
    """Through the mode, grown until the density has fallen by `_DEPTH`."""
    moves = list(itertools.product((-1, 0, 1), repeat=len(mode)))
    heights: dict[tuple[int, ...], float] = {}
    frontier = list(itertools.product(range(-3, 4), repeat=len(mode)))  # A normal one needs no more.
    while frontier:
        heights.update(zip(frontier, log_density(mode + np.array(frontier) * steps).tolist(), strict=True))
        floor = max(heights.values()) - _DEPTH
        high = [point for point in frontier if heights[point] > floor]
        near = {tuple(a + b for a, b in zip(point, move, strict=True)) for point in high for move in moves}
        frontier = sorted(near - heights.keys())
    log_shares = np.array(list(heights.values())) + np.log(steps).sum()
    return _weighted(mode + np.array(list(heights)) * steps, log_shares, 0.3 * steps)


def _around_mode(log_density: LogDensity, mode: np.ndarray, peak: float, root: np.ndarray) -> Nodes:
    """Two nodes a setting, which match the mean and covariance of a posterior that is all but normal."""
    size = len(mode)
    settings = mode + np.sqrt(size) * np.vstack([root.T, -root.T])
    log_integral = peak + size / 2 * np.log(2 * np.pi) + np.log(root.diagonal()).sum()
    return Nodes(settings, special.softmax(log_density(settings)), log_integral, np.linalg.norm(root, axis=1))


def _sampled(log_density: LogDensity, mode: np.ndarray, root: np.ndarray) -> Nodes:
    """Evenly spread points under a Student-t, weighted by posterior over proposal.

    A first round finds the posterior's mean and covariance, which lie away from the mode when a spread could be zero.
    """
    size = len(mode)
    t = special.stdtrit(_PROPOSAL_DOF, _even_points(61 if size <= 6 else 127, size))
    t = np.vstack([t, -t])
    log_proposal = StudentT(0, 1, _PROPOSAL_DOF).log_density(t).sum(axis=1) + np.log(len(t))
    for _ in range(2):
        settings = mode + t @ root.T
        log_shares = log_density(settings) - log_proposal + np.log(root.diagonal()).sum()
        weights = special.softmax(log_shares)
        mode, gaps = weights @ settings, settings - weights @ settings
        root = np.linalg.cholesky(0.7 * (gaps.T * weights) @ gaps + 0.2 * root @ root.T)
    return _weighted(settings, log_shares, 0.3 * np.linalg.norm(root, axis=1))


def _even_points(count: int, size: int) -> np.ndarray:
    """A rank-1 lattice in the unit cube: every coordinate takes each of `count` evenly spaced values once.

    `count` is prime. SciPy has Sobol points, but in a module that takes half a second to import.
    """
    generators = np.array([[pow(base, power, count) for power in range(size)] for base in range(2, count // 2)])
    points = np.arange(count)[:, None] * generators[:, None, :] % count / count
    # The generator with the least error on smooth periodic functions, by Korobov's criterion.
    errors = np.prod(1 + 3 * (points**2 - points + 1 / 6), axis=2).sum(axis=1)
    return (points[errors.argmin()] + 0.35 / count) % 1
