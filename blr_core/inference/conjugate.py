"""The conjugate update: the prior as extra rows under the data's factor, and one QR."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import special

from blr_core.inference.coordinates import Coordinates
from blr_core.inference.distribution import Estimate, check_level
from blr_core.inference.moments import Moments, triangle
from blr_core.inference.posterior import DesignRows, Forecast, Posterior, batches
from blr_core.inference.products import product
from blr_core.inference.student import StudentT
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

    def scaled(self, strength: float) -> PriorRows:
        """With the weights' precision multiplied by `strength`."""
        size = self.rows.shape[1] - 1
        log_det = None if self.log_det is None else self.log_det + size / 2 * np.log(strength)
        return replace(self, rows=self.rows * np.sqrt(strength), log_det=log_det)

    def with_noise(self, noise_sd: float | None) -> PriorRows:
        return replace(self, noise_sd=noise_sd, log_det=None)

    def lacks_noise(self, rows: np.ndarray | float) -> np.ndarray:
        """Whether so few rows of a replay leave `aₙ ≤ 1`, so that the stand-in is used."""
        return np.logical_and(self.stand_in_sd is not None, self.a + rows / 2 <= 1)

    def after(self, rows: float) -> PriorRows:
        """As a replay uses it after that many rows."""
        return self.with_noise(self.stand_in_sd) if self.lacks_noise(rows) else self


def predictive(centre: Any, leverage: Any, precision: Any, noise: Any, dof: Any) -> StudentT:
    """A row of precision `ω`, with `h = ‖U⁻ᵀx‖²`: Student-t with scale² `noise²·(h + 1/ω)`.

    The mean response is a row of infinite precision.
    """
    return StudentT(centre, noise * np.sqrt(leverage + 1 / precision), dof)


def noise_draws(noise: np.ndarray | float, dof: float, size: int, random: np.random.Generator) -> np.ndarray:
    """A column of draws of `σ`."""
    shrink = np.sqrt(np.maximum(random.chisquare(dof, size), 1e-100) / dof) if np.isfinite(dof) else np.ones(size)
    return (noise / shrink)[:, None]


def left_out(
    observed: Any, fitted: Any, leverage: Any, precision: Any, noise: Any, dof: float
) -> tuple[StudentT, np.ndarray]:
    """Each learned row's `predictive` under the posterior of the other rows, and its share `s = ω·h` in its own fit.

    Taking a row out divides its residual and its `h` by `1 − s`, and takes `ω·e²/(1−s)` off `2bₙ` and 1 off `2aₙ`.
    """
    if dof <= 1:
        raise InputError("There are too few rows to predict one from the others. Add rows or remove terms.")
    share = np.minimum(leverage * precision, 1 - 1e-12)
    rest, error = 1 - share, observed - fitted
    variance = np.maximum(noise**2 - precision * error**2 / rest / dof, 1e-16 * noise**2) / (1 - 1 / dof)
    return predictive(observed - error / rest, share / rest / precision, precision, np.sqrt(variance), dof - 1), share


def ellipse_of(centres: np.ndarray, root: np.ndarray, radius: float, points: int) -> np.ndarray:
    """The points at that Mahalanobis `radius` under the scale matrix `root·rootᵀ`."""
    angles = np.linspace(0, 2 * np.pi, points)
    return centres[:, None] + radius * triangle(root.T).T @ [np.cos(angles), np.sin(angles)]


@dataclass(frozen=True, eq=False)
class ConjugatePosterior(Posterior):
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

    @property
    def mean_weights(self) -> np.ndarray:
        return self.mean

    def whiten(self, combinations: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For rows `c`: the centres `cᵀmₙ`, and the rows `U⁻ᵀc`."""
        rows, constants = self.coordinates.translate(combinations)
        return rows @ self.mean + constants, rows @ self.inverse

    def combine(self, combinations: np.ndarray) -> StudentT:
        centres, white = self.whiten(combinations)
        return predictive(centres, np.einsum("ij,ij->i", white, white), np.inf, self.noise, self.dof)

    @cached_property
    def _map(self) -> np.ndarray:
        return np.vstack([self.inverse.T, self.mean])

    def _locate(self, rows: DesignRows) -> tuple[np.ndarray, np.ndarray]:
        """`xᵀmₙ` and `‖U⁻ᵀx‖²`."""
        with np.errstate(over="ignore", invalid="ignore"):
            mapped = product(self._map, self.coordinates.centred(rows.columns, rows.size))
            return mapped[-1] + self.coordinates.offset, np.einsum("ij,ij->j", mapped[:-1], mapped[:-1])

    def forecast(self, rows: DesignRows) -> Forecast:
        centres, leverage = self._locate(rows)
        mean, new = (predictive(centres, leverage, each, self.noise, self.dof) for each in (np.inf, rows.precisions))
        return Forecast(mean, new, leverage)

    def leave_one_out(self, rows: DesignRows, observed: np.ndarray) -> tuple[StudentT, np.ndarray]:
        return left_out(observed, *self._locate(rows), rows.precisions, self.noise, self.dof)

    def draw(self, combinations: np.ndarray, draws: int, seed: int = 0) -> np.ndarray:
        random = np.random.default_rng(seed)
        normal = random.standard_normal((draws, len(self.mean)))
        centres, white = self.whiten(combinations)
        return centres + noise_draws(self.noise, self.dof, draws, random) * normal @ white.T

    def simulate(self, rows: DesignRows, draws: int, random: np.random.Generator) -> Iterator[np.ndarray]:
        mapped = self._map @ self.coordinates.centred(rows.columns, rows.size)
        for size in batches(draws, rows.size):
            misses = random.standard_normal((size, rows.size)) / np.sqrt(rows.precisions)
            misses += random.standard_normal((size, len(self.mean))) @ mapped[:-1]
            yield mapped[-1] + self.coordinates.offset + noise_draws(self.noise, self.dof, size, random) * misses

    def ellipse(self, pair: np.ndarray, level: float, points: int = 81) -> np.ndarray:
        tail = -np.log1p(-check_level(level))
        radius = np.sqrt(2 * tail if np.isinf(self.dof) else self.dof * np.expm1(min(2 * tail / self.dof, 400)))
        centres, white = self.whiten(pair)
        return ellipse_of(centres, white, self.noise * radius, points)

    @property
    def knows_noise(self) -> bool:
        return bool(np.isinf(self.dof))

    def noise_sd(self, level: float) -> Estimate:
        tail = (1 - check_level(level)) / 2
        if self.knows_noise:
            return Estimate(self.noise, self.noise, self.noise)
        gammas = np.maximum(special.gammainccinv(self.dof / 2, [0.5, tail, 1 - tail]), 1e-200)
        return Estimate(*(self.noise * np.sqrt(self.dof / 2 / gammas)).tolist())


def posterior_of(prior: PriorRows, moments: Moments, coordinates: Coordinates) -> ConjugatePosterior:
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
    mean = np.linalg.solve(factor, full[:-1, -1])
    return ConjugatePosterior(coordinates, factor, mean, float(noise), float(dof), evidence)
