"""A sine and a cosine at a period, at half of it, at a third, and so on."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from blr_core.design.shapes.shape import Anchors, Curve, Extent
from blr_core.notices import InputError, quote, quote_all

PERIOD_DAYS = {
    "hour": 1 / 24,
    "day": 1.0,
    "week": 7.0,
    "month": 365.2425 / 12,
    "quarter": 365.2425 / 4,
    "year": 365.2425,
}


@dataclass(frozen=True)
class Cycle(Curve):
    """`size` counts the harmonics. `period` is a number, or for dates one of `PERIOD_DAYS`."""

    period: float | str

    function = "fourier"
    usage = "fourier(x, 12, 2)"
    parameters = (("period",), ("k", "harmonics", "order", "size"))
    is_cycle = True

    @classmethod
    def parse(cls, arguments: Sequence[str]) -> Self:
        period, size = arguments
        if period in PERIOD_DAYS:
            return cls(int(size), period)
        if not 1e-100 < float(period) < 1e100:
            raise InputError("The period of `fourier` must be a positive number, or for dates a word such as `year`.")
        return cls(int(size), float(period))

    @property
    def arguments(self) -> list[str]:
        period = self.period if isinstance(self.period, str) else repr(self.period).removesuffix(".0")
        return [period, str(self.size)]

    def learn(self, extent: Extent) -> Anchors:
        name = quote(extent.column)
        if isinstance(self.period, str):
            if extent.unit is None:
                raise InputError(f"{name} does not hold dates, so give the period of `fourier` as a number.")
        elif extent.unit and self.period > extent.high - extent.low:
            raise InputError(
                f"{name} counts in {extent.unit}s, so a period of {self.period:g} is longer than the data. "
                f"Name the period instead: {quote_all(PERIOD_DAYS)}."
            )
        return ()

    def names(self, label: str, anchors: Anchors) -> list[str]:
        period = self.period if isinstance(self.period, str) else f"{self.period:g}"
        shares = ["", *(f"/{harmonic}" for harmonic in range(2, self.size + 1))]
        return [f"{wave}({label}, {period}{share})" for share in shares for wave in ("sin", "cos")]

    def cycle_length(self, unit: str | None) -> float:
        if isinstance(self.period, str):
            return PERIOD_DAYS[self.period] / PERIOD_DAYS[str(unit)]
        return self.period

    def columns(self, x: np.ndarray, anchors: Anchors, unit: str | None) -> list[np.ndarray]:
        angle = 2 * np.pi * (x / self.cycle_length(unit) % 1)
        first = wave = np.cos(angle) + 1j * np.sin(angle)
        columns = []
        for _ in range(self.size):
            # Exact zeros, so that a harmonic which vanishes on every row is seen to be constant.
            columns += [np.where(np.abs(part) < 1e-11, 0, part) for part in (wave.imag, wave.real)]
            wave = wave * first
        return columns
