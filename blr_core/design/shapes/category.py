"""A weight for each level. Its anchors are the levels, baseline first, and its values are positions among them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from blr_core.design.shapes.shape import Anchors, Shape


@dataclass(frozen=True)
class Category(Shape):
    baseline: str | None = None

    function = "C"
    usage = 'C(x, "baseline")'
    parameters = (("baseline", "base", "ref", "reference"),)
    is_category = True

    @classmethod
    def parse(cls, arguments: Sequence[str]) -> Self:
        if len(arguments) > 1:
            raise ValueError
        return cls(*arguments)

    @property
    def arguments(self) -> list[str]:
        if self.baseline is None:
            return []
        return ['"' + self.baseline.replace('"', '""') + '"']

    def text(self, inner: str, plain: bool = False) -> str:
        return inner if plain else super().text(inner)

    def names(self, label: str, anchors: Anchors) -> list[str]:
        return [f"{label}[{level}]" for level in anchors]

    def columns(self, x: np.ndarray, anchors: Anchors, unit: str | None) -> list[np.ndarray]:
        return list(x == np.arange(len(anchors), dtype=x.dtype)[:, None])
