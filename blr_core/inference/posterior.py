"""The conjugate update: the prior as extra rows under the data's factor, and one QR."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import special

from blr_core.inference.coordinates import Coordinates
from blr_core.inference.moments import Moments, triangle
from blr_core.inference.student import StudentT, check_level
from blr_core.notices import InputError


@dataclass(frozen=True, eq=False)
class PriorRows:
    """`w | σ² ~ N(m₀, σ²(PᵀP)⁻¹)` as `rows = [P, P·m₀]` in working coordinates, and `σ² ~ InvGamma(a, b)`.

    `noise_sd` replaces `a` and `b` where the noise is known. `log_det` is `log|det P|`, and is
    given only by a fixed, proper prior. `stand_in_sd` is the noise to assume while there are too
    few rows to estimate it.
    """

    rows: np.ndarray
    a: float = 0.0
    b: float = 0.0
    noise_sd: float | None = None
    log_det: float | None = None
    stand_in_sd: float | None = None

    def scaled(self, strength: float) -> "PriorRows":
        """With the weights' precision multiplied by `strength`."""
        size = self.rows.shape[1] - 1
        log_det = None if self.log_det is None else self.log_det + size / 2 * np.log(strength)
        return replace(self, rows=self.rows * np.sqrt(strength), log_det=log_det)

    def with_noise(self, noise_sd: float | None) -> "PriorRows":
        return replace(self, noise_sd=noise_sd, log_det=None)

    def lacks_noise(self, rows: np.ndarray | float) -> np.ndarray:
        """Whether so few rows of a replay leave `aₙ ≤ 1`, so that the stand-in is used."""
        return np.logical_and(self.stand_in_sd is not None, self.a + rows / 2 <= 1)

    def after(self, rows: float) -> "PriorRows":
        """As a replay uses it after that many rows."""
        return self.with_noise(self.stand_in_sd) if self.lacks_noise(rows) else self


@dataclass(frozen=True, eq=False)
class Posterior:
    """The working weights are Student-t with centre `mean` and scale matrix `noise²·(UᵀU)⁻¹`.

    `factor` is `U`. `dof` is `2aₙ` and `noise²` is `bₙ/aₙ`; with known noise, ∞ and `σ²`.
    """

    coordinates: Coordinates
    factor: np.ndarray
    mean: np.ndarray
    noise: float
    dof: float
    log_evidence: float | None

    @cached_property
    def inverse(self) -> np.ndarray:
        """`U⁻¹`. Elimination on a triangular matrix never pivots, so this is plain back-substitution."""
        return np.linalg.inv(self.factor)

    def whiten(self, combinations: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For rows `c`: the centres `cᵀmₙ`, and the rows `U⁻ᵀc`."""
        rows, constants = self.coordinates.translate(combinations)
        return rows @ self.mean + constants, rows @ self.inverse

    def combine(self, combinations: np.ndarray, extra: np.ndarray | float = 0.0) -> StudentT:
        """The distribution of `cᵀw` for each row `c`, plus noise of `extra` times the variance `σ²`."""
        centres, white = self.whiten(combinations)
        return StudentT(centres, self.noise * np.sqrt(np.einsum("ij,ij->i", white, white) + extra), self.dof)

    def draw(self, combinations: np.ndarray, draws: int, seed: int = 0) -> np.ndarray:
        """Joint draws of `cᵀw`, one a row. One seed gives the same curves at any set of points."""
        random = np.random.default_rng(seed)
        normal = random.standard_normal((draws, len(self.mean)))
        if np.isfinite(self.dof):
            normal /= np.sqrt(np.maximum(random.chisquare(self.dof, (draws, 1)), 1e-100) / self.dof)
        centres, white = self.whiten(combinations)
        return centres + self.noise * normal @ white.T

    def ellipse(self, pair: np.ndarray, level: float, points: int = 81) -> np.ndarray:
        """The outline, shape (2, points), of the joint credible region of two combinations."""
        tail = -np.log1p(-check_level(level))
        radius = np.sqrt(2 * tail if np.isinf(self.dof) else self.dof * np.expm1(min(2 * tail / self.dof, 400)))
        centres, white = self.whiten(pair)
        angles = np.linspace(0, 2 * np.pi, points)
        return centres[:, None] + self.noise * radius * triangle(white.T).T @ [np.cos(angles), np.sin(angles)]

    def noise_quantile(self, probability: float) -> float:
        """A quantile of the noise's standard deviation `σ`."""
        if np.isinf(self.dof):
            return self.noise
        return self.noise * float(np.sqrt(self.dof / 2 / max(special.gammainccinv(self.dof / 2, probability), 1e-200)))


def posterior_of(prior: PriorRows, moments: Moments, coordinates: Coordinates) -> Posterior:
    """`Λₙ = UᵀU`, `mₙ = U⁻¹u`, `aₙ = a₀ + n/2` and `bₙ = b₀ + ρ²/2`, from the factor `[[U, u], [0, ρ]]`."""
    full = triangle(coordinates.factor(moments), prior.rows)
    factor, squares = full[:-1, :-1], max(full[-1, -1] ** 2, moments.rounding)
    a_n, b_n = prior.a + moments.count / 2, prior.b + squares / 2
    is_singular = not (factor.diagonal() > 0).all() or (len(prior.rows) + moments.count < len(factor))
    if is_singular or (prior.noise_sd is None and a_n <= 0) or not np.isfinite(full).all():
        raise InputError(
            "These rows and this prior leave some weights or the noise undetermined. "
            "Add rows, remove terms, or use the Automatic prior."
        )
    noise, dof = (np.sqrt(b_n / a_n), 2 * a_n) if prior.noise_sd is None else (prior.noise_sd, np.inf)
    evidence = None
    if prior.log_det is not None:
        evidence = prior.log_det - np.log(factor.diagonal()).sum()
        evidence += (moments.log_weights - moments.count * np.log(2 * np.pi)) / 2
        if prior.noise_sd is None:
            evidence += prior.a * np.log(prior.b) - a_n * np.log(b_n) + special.gammaln(a_n) - special.gammaln(prior.a)
        else:
            evidence -= moments.count * np.log(noise) + squares / (2 * noise**2)
        evidence = float(evidence)
    return Posterior(coordinates, factor, np.linalg.solve(factor, full[:-1, -1]), float(noise), float(dof), evidence)
