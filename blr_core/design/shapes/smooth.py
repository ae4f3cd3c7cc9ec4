"""A curve that learns how much to bend: a straight line, plus bends that are penalised by `∫f″²`.

It is a natural cubic spline, and the anchors are its knots. Over the knots, the bends are orthogonal to the line and
have a mean variance of 1, so their amplitude is in the response's units.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Self

import numpy as np

from blr_core.design.shapes.shape import Anchors, Curve, Extent
from blr_core.design.shapes.spline import coefficients, local_basis, roughness
from blr_core.notices import InputError, quote
from blr_core.rounding import outward

_USUAL_KNOTS = 20


@dataclass(frozen=True)
class Smooth(Curve):
    """`size` is the most knots that it may have."""

    size: int = _USUAL_KNOTS

    function = "smooth"
    usage = "smooth(x)"
    contains_line = True
    starts_straight = True
    needs_values = True
    can_interact = False

    @classmethod
    def parse(cls, arguments: Sequence[str]) -> Self:
        return super().parse(arguments) if arguments else cls()

    @property
    def arguments(self) -> list[str]:
        return [] if self.size == _USUAL_KNOTS else super().arguments

    def learn(self, extent: Extent) -> Anchors:
        """At quantiles of the distinct values, rounded so that they are no row's."""
        if (size := min(self.size, len(extent.distinct))) < 3:
            raise InputError(
                f"A smooth curve needs at least 3 knots, and as many different values of {quote(extent.column)}. "
                "Use it as a straight line."
            )
        knots = np.quantile(extent.distinct, np.linspace(0, 1, size))
        knots[0], knots[-1] = extent.low, extent.high
        places = np.floor(np.log10(np.minimum(np.diff(knots)[:-1], np.diff(knots)[1:]))).astype(int)
        inner = [round(knot, 1 - place) for knot, place in zip(knots[1:-1].tolist(), places.tolist(), strict=True)]
        return outward(extent.low, inner[0])[0], *inner, outward(inner[-1], extent.high)[1]

    def names(self, label: str, anchors: Anchors) -> list[str]:
        return [label]

    def n_bends(self, anchors: Anchors) -> int:
        return len(anchors) - 2

    def bends(self, x: np.ndarray, anchors: Anchors) -> list[np.ndarray]:
        return list(_bends(anchors) @ local_basis(x, anchors))

    def reach(self, anchors: Anchors) -> tuple[float, float]:
        return anchors[0], anchors[-1]


@lru_cache(maxsize=64)
def _bends(knots: Anchors) -> np.ndarray:
    """With `B = LLᵀ`, the least heights that solve `Dh = Lξ` have `∫f″² = ‖ξ‖²`."""
    bands, differences = roughness(knots)
    basis, upper = np.linalg.qr(differences.T)
    heights = (basis @ np.linalg.solve(upper.T, np.linalg.cholesky(bands))).T
    return coefficients(knots, heights / np.sqrt((heights**2).sum() / len(knots)))
