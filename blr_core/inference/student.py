"""The Student-t distribution, which every answer here follows. Infinite degrees of freedom give the normal."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from blr_core.notices import InputError


def check_level(level: float) -> float:
    if not 0 < level < 1:
        raise InputError(f"The credible level must lie between 0 and 1, such as 0.95, not {level:g}.")
    return level


def reach(dof: Any, level: float) -> Any:
    """How many scales either side of the centre hold `level` of the probability."""
    return -special.stdtrit(dof, (1 - check_level(level)) / 2)


@dataclass(frozen=True, eq=False)
class StudentT:
    """`centre + scale·t`, elementwise. The scale is not the standard deviation."""

    centre: Any
    scale: Any
    dof: Any

    def __getitem__(self, index: Any) -> "StudentT":
        return StudentT(self.centre[index], self.scale[index], self.dof[index] if np.ndim(self.dof) else self.dof)

    @property
    def sd(self) -> Any:
        """Infinite at two degrees of freedom or fewer."""
        return np.where(self.dof <= 2, np.inf, self.scale / np.sqrt(1 - 2 / np.where(self.dof > 2, self.dof, np.inf)))

    def interval(self, level: float) -> tuple[Any, Any]:
        half = reach(self.dof, level) * self.scale
        return self.centre - half, self.centre + half

    def _standard(self, value: Any) -> Any:
        with np.errstate(over="ignore"):
            return (value - self.centre) / np.maximum(self.scale, 1e-300)

    def above(self, value: Any) -> Any:
        return special.stdtr(self.dof, -self._standard(value))

    def between(self, low: Any, high: Any) -> Any:
        return self.above(low) - self.above(high)

    def log_density(self, value: Any) -> Any:
        dof = np.minimum(self.dof, 1e18)
        constant = -special.betaln(dof / 2, 0.5) - np.log(dof) / 2
        with np.errstate(over="ignore"):
            return constant - np.log(self.scale) - (dof + 1) / 2 * np.log1p(self._standard(value) ** 2 / dof)

    def density(self, value: Any) -> Any:
        return np.exp(self.log_density(value))
