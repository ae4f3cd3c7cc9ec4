"""Evenly spaced bumps, `exp(−(x − c)² / 2·width²)`. The anchors are the width, then the centres."""

from dataclasses import dataclass

import numpy as np

from blr_core.design.shapes.shape import Anchors, Curve, Extent


@dataclass(frozen=True)
class Bumps(Curve):
    function = "gaussian"
    usage = "gaussian(x, 9)"

    def learn(self, extent: Extent) -> Anchors:
        extent.require_variation()
        low, high = extent.low, extent.high
        if self.size == 1:
            return (high - low) / 2, (low + high) / 2
        return (high - low) / (self.size - 1), *np.linspace(low, high, self.size).tolist()

    def columns(self, x: np.ndarray, anchors: Anchors, unit: str | None) -> list[np.ndarray]:
        width, *centres = anchors
        return [np.exp(-(((x - centre) / width) ** 2) / 2) for centre in centres]

    def reach(self, anchors: Anchors) -> tuple[float, float]:
        return anchors[1], anchors[-1]
