"""Powers, computed on the centred and scaled column and shown raw. The anchors are that centre and scale."""

import math
from dataclasses import dataclass

import numpy as np

from blr_core import limits
from blr_core.design.shapes.shape import Anchors, Curve, Extent
from blr_core.rounding import outward


@dataclass(frozen=True)
class Polynomial(Curve):
    function = "poly"
    usage = "poly(x, 2)"
    parameters = (("degree", "deg", "size"),)
    largest = limits.POLYNOMIAL_DEGREE
    contains_line = True
    starts_straight = True
    has_one_unit = False

    def learn(self, extent: Extent) -> Anchors:
        low, high = outward(extent.low, extent.high)
        centre = (low + high) / 2 if extent.may_centre else 0.0
        return centre, max(abs(high - centre), abs(low - centre)) or 1.0

    def names(self, label: str, anchors: Anchors) -> list[str]:
        return [label, *(f"{label}^{power}" for power in range(2, self.size + 1))]

    def columns(self, x: np.ndarray, anchors: Anchors, unit: str | None) -> list[np.ndarray]:
        centre, scale = anchors
        columns = [(x - centre) / scale]
        for _ in range(self.size - 1):
            columns.append(columns[-1] * columns[0])
        return columns

    def is_centred(self, anchors: Anchors) -> bool:
        return bool(anchors[0])

    def as_raw(self, anchors: Anchors) -> np.ndarray:
        centre, scale = np.array(anchors)
        shares = np.zeros((self.size, self.size + 1))
        with np.errstate(all="ignore"):
            for power in range(1, self.size + 1):
                for raw in range(0 if centre else power, power + 1):
                    shares[power - 1, raw] = math.comb(power, raw) * (-centre / scale) ** (power - raw) / scale**raw
        return shares
