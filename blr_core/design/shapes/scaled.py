"""A straight line in standard deviations from the mean. The anchors are the first rows' mean and sd."""

from dataclasses import dataclass

import numpy as np

from blr_core.design.shapes.shape import Anchors, Extent, Shape


@dataclass(frozen=True)
class Scaled(Shape):
    function = "scale"
    usage = "scale(x)"
    contains_line = True
    starts_straight = True
    needs_spread = True

    def learn(self, extent: Extent) -> Anchors:
        extent.require_variation()
        return extent.spread

    def names(self, label: str, anchors: Anchors) -> list[str]:
        return [f"scale({label})"]

    def columns(self, x: np.ndarray, anchors: Anchors, unit: str | None) -> list[np.ndarray]:
        mean, sd = anchors
        return [(x - mean) / sd]
