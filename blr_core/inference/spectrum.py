"""What the data alone determine: their scale, their rank and the least-squares residual."""

from dataclasses import dataclass

import numpy as np

from blr_core.inference.coordinates import Coordinates
from blr_core.inference.moments import EPSILON, Moments, triangle


@dataclass(frozen=True, eq=False)
class Spectrum:
    """`root` is `S·Vᵀ` of the standardised design over `√weight`, with vanishing singular values set to 1.

    `null` holds the directions that those belong to, one a row. `scales` and `response_scale`
    standardise the columns. `rss` is floored at rounding error.
    """

    scales: np.ndarray
    response_scale: float
    root: np.ndarray
    null: np.ndarray
    rss: float
    count: float

    @property
    def rank(self) -> int:
        return len(self.scales) - len(self.null)

    @property
    def dof(self) -> float:
        return self.count - self.rank

    @property
    def aliased(self) -> np.ndarray:
        """The columns whose weights the data cannot tell apart."""
        return np.flatnonzero(np.linalg.norm(self.null, axis=0) > 1e-4)


def spectrum_of(moments: Moments, coordinates: Coordinates) -> Spectrum:
    factor = coordinates.factor(moments)
    factor = (factor if coordinates.intercept else triangle(factor)) / np.sqrt(moments.weight)
    sizes = np.abs(np.append(coordinates.centre, coordinates.offset))
    spreads = np.linalg.norm(factor, axis=0)
    varies = spreads > 4 * EPSILON * sizes
    scales = np.where(varies, spreads, np.where(sizes > 0, sizes, 1))
    design, response = (factor * varies / scales)[:-1, :-1], factor[:-1, -1]
    # A column far from zero carries rounding error in proportion to that distance.
    noise = EPSILON * (50 * (1 + sizes / scales)[:-1] + len(design))
    rss, null = factor[-1, -1] ** 2, np.zeros((0, len(design)))
    if np.linalg.svd(design, compute_uv=False)[-1] <= np.linalg.norm(noise):
        left, values, right = np.linalg.svd(design)
        vanishing = values <= np.linalg.norm(right * noise, axis=1)
        design, null = np.where(vanishing, 1, values)[:, None] * right, right[vanishing]
        rss += np.sum((response @ left[:, vanishing]) ** 2)
    rss = max(rss * moments.weight, moments.rounding)
    return Spectrum(scales[:-1], float(scales[-1]), design, null, float(rss), moments.count)
