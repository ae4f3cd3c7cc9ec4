"""The Student-t distribution. Infinite degrees of freedom give the normal."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from blr_core.inference.distribution import Distribution, check_level


@dataclass(frozen=True, eq=False)
class StudentT(Distribution):
    """`centre + scale·t`, elementwise. The scale is not the standard deviation."""

    centre: Any
    scale: Any
    dof: Any

    def __getitem__(self, index: Any) -> StudentT:
        return StudentT(self.centre[index], self.scale[index], self.dof[index] if np.ndim(self.dof) else self.dof)

    @classmethod
    def joined(cls, parts: list[StudentT]) -> StudentT:
        centres, scales = [part.centre for part in parts], [part.scale for part in parts]
        dof = np.concatenate([part.dof for part in parts]) if np.ndim(parts[0].dof) else parts[0].dof
        return cls(np.concatenate(centres), np.concatenate(scales), dof)

    @property
    def mean(self) -> Any:
        return self.centre

    @property
    def median(self) -> Any:
        return self.centre

    @property
    def spread(self) -> Any:
        return self.scale

    @property
    def standard(self) -> StudentT:
        return StudentT(0.0, 1.0, self.dof)

    def times(self, factor: Any) -> StudentT:
        return StudentT(self.centre * factor, self.scale * factor, self.dof)

    @property
    def sd(self) -> Any:
        """Infinite at two degrees of freedom or fewer."""
        return np.where(self.dof <= 2, np.inf, self.scale / np.sqrt(1 - 2 / np.where(self.dof > 2, self.dof, np.inf)))

    def quantile(self, probability: Any) -> Any:
        return self.centre + special.stdtrit(self.dof, probability) * self.scale

    def interval(self, level: float) -> tuple[Any, Any]:
        half = -special.stdtrit(self.dof, (1 - check_level(level)) / 2) * self.scale
        return self.centre - half, self.centre + half

    def residuals(self, value: Any) -> Any:
        with np.errstate(over="ignore"):
            return (value - self.centre) / np.maximum(self.scale, 1e-300)

    def above(self, value: Any) -> Any:
        return special.stdtr(self.dof, -self.residuals(value))

    def log_density(self, value: Any) -> Any:
        dof = np.minimum(self.dof, 1e18)
        constant = -special.betaln(dof / 2, 0.5) - np.log(dof) / 2
        with np.errstate(over="ignore"):
            return constant - np.log(self.scale) - (dof + 1) / 2 * np.log1p(self.residuals(value) ** 2 / dof)
