"""A natural cubic spline, straight beyond its ends. The anchors are its knots.

Column `j` is 1 at knot `j` and 0 at the others, so weight `j` is the curve's height there above that at the first knot.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from blr_core.design.shapes.shape import Anchors, Curve, Extent
from blr_core.notices import InputError, count, quote


@dataclass(frozen=True)
class Spline(Curve):
    function = "spline"
    usage = "spline(x, 4)"
    contains_line = True
    needs_values = True

    def learn(self, extent: Extent) -> Anchors:
        extent.require_variation()
        if (values := len(extent.distinct)) <= self.size:
            raise InputError(
                f"{quote(extent.column)} has only {count(values, 'different value')}, too few for a spline of size "
                f"{self.size}. Use a size of at most {values - 1}."
            )
        inner = np.quantile(extent.distinct, np.arange(1, self.size) / self.size)
        return extent.low, *inner.tolist(), extent.high

    def columns(self, x: np.ndarray, anchors: Anchors, unit: str | None) -> list[np.ndarray]:
        return list(_cardinal(anchors) @ local_basis(x, anchors))

    def reach(self, anchors: Anchors) -> tuple[float, float]:
        return anchors[0], anchors[-1]


def roughness(knots: Anchors) -> tuple[np.ndarray, np.ndarray]:
    """`B` and `D`: a spline with heights `h` has curvatures `γ = B⁻¹Dh` at its inner knots, and `∫f″² = γᵀBγ`."""
    gaps = np.diff(knots)
    inner = np.diag(gaps[1:-1], 1)[: len(knots) - 2, : len(knots) - 2]
    bands = (np.diag(2 * (gaps[:-1] + gaps[1:])) + inner + inner.T) / 6
    return bands, np.diff(np.diff(np.eye(len(knots)), axis=0) / gaps[:, None], axis=0)


def coefficients(knots: Anchors, heights: np.ndarray) -> np.ndarray:
    """For `local_basis`: each row of heights at the knots, followed by that spline's second derivatives there."""
    curvatures = np.zeros_like(heights)
    bands, differences = roughness(knots)
    curvatures[:, 1:-1] = np.linalg.solve(bands, differences @ heights.T).T
    return np.hstack([heights, curvatures])


@lru_cache(maxsize=64)
def _cardinal(knots: Anchors) -> np.ndarray:
    return coefficients(knots, np.eye(len(knots))[1:])


def local_basis(x: np.ndarray, knots: Anchors) -> np.ndarray:
    """The matrix, a column for each `x`, that takes a spline's `coefficients` to its values."""
    places, size = np.array(knots), len(x)
    piece = np.searchsorted(places[1:-1], x, side="right")
    gap = np.diff(places)[piece]
    right = (x - places[piece]) / gap
    left, sixth = 1 - right, gap * gap / 6
    basis = np.zeros((2 * len(knots), size))
    cells, at = basis.ravel(), piece * size + np.arange(size)
    cells[at], cells[at + size] = left, right
    at += len(knots) * size
    # Beyond the ends a cubic gives way to its tangent. The end knots themselves have no curvature.
    cells[at] = (np.maximum(left, 0) ** 2 - 1) * left * sixth
    cells[at + size] = (np.maximum(right, 0) ** 2 - 1) * right * sixth
    return basis
