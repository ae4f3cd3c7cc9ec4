"""Priors that take their scale from the data, and so are resolved again on every update."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from scipy import special

from blr_core import limits
from blr_core.inference.moments import triangle
from blr_core.inference.posterior import PriorRows
from blr_core.inference.student import check_level
from blr_core.notices import InputError, Notice, quote, unknown
from blr_core.priors.prior import Prior, PriorContext, positive

_WIDTH = 2.5
_LARGEST_ALPHA = 1e10
_DRIFT = 100


def _centred_on_zero(root: np.ndarray) -> np.ndarray:
    return np.column_stack([root, np.zeros(len(root))])


def _automatic_root(setting: PriorContext) -> np.ndarray:
    """After forgetting it still spans all the rows, so that a category which goes quiet keeps a bounded interval.

    But a slope that drifts can be far steeper than the whole history suggests, so the other weights get a wider one.
    """
    spectrum = setting.spectrum
    root = np.sqrt(setting.noise_variance) / spectrum.response_scale / _WIDTH * spectrum.root * spectrum.scales
    if setting.remembered is None:
        return root
    is_level = np.array(setting.lone_levels)
    return triangle(root * is_level, root * ~is_level / _DRIFT)


def _on_slopes(root: np.ndarray, setting: PriorContext) -> np.ndarray:
    """The rows of a prior on the slopes that was scaled to the recent rows, with Automatic's to bound it."""
    if setting.remembered is not None:
        bound = _automatic_root(setting)
        bound[:, : int(setting.intercept)] = 0
        root = np.vstack([root, bound])
    return _centred_on_zero(root)


@dataclass(frozen=True)
class Automatic(Prior):
    """Lets the data speak, whatever the units, and still answers where Flat cannot."""

    title = "Automatic"

    def resolve(self, setting: PriorContext) -> PriorRows:
        """`P = (√v/2.5)·S·Vᵀ` on the standardised columns; with no row to spare, `P = √D·I`."""
        setting.require_variation()
        spectrum, variance = setting.spectrum, setting.noise_variance
        noise = float(np.sqrt(variance))
        if spectrum.dof >= 1:
            return PriorRows(_centred_on_zero(_automatic_root(setting)), a=-spectrum.rank / 2, stand_in_sd=noise)
        root = np.sqrt(len(spectrum.scales) * setting.moments.weight / spectrum.count) * np.diag(spectrum.scales)
        return PriorRows(_centred_on_zero(root), a=1, b=variance, stand_in_sd=noise)

    def drawable(self, setting: PriorContext) -> PriorRows:
        rows = self.resolve(setting)
        return rows.with_noise(rows.stand_in_sd)

    def notices(self, setting: PriorContext) -> tuple[Notice, ...]:
        if setting.spectrum.dof >= 1:
            return ()
        return (Notice(
            "There are no more rows than weights, so the prior drives the result. Add rows or remove terms.",
            "prior", warning=True,
        ),)  # fmt: skip


@dataclass(frozen=True)
class Beliefs(Prior):
    """`{weight's name: (mean, sd)}` in the user's units. The other weights stay automatic."""

    stated: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    title = "Beliefs"

    def __post_init__(self) -> None:
        try:
            pairs = {str(name): (float(mean), sd) for name, (mean, sd) in self.stated.items()}
        except (AttributeError, TypeError, ValueError):
            raise InputError('Give each belief as a mean and a spread, such as `{"price": (-1.5, 0.7)}`.') from None
        for name, (mean, _) in pairs.items():
            if not abs(mean) < limits.LARGEST_NUMBER:
                raise InputError(f"The mean of the belief about {quote(name)} must be a finite number.")
        checked = {
            name: (mean, positive(sd, f"The spread (sd) of {quote(name)}")) for name, (mean, sd) in pairs.items()
        }
        object.__setattr__(self, "stated", checked)

    @staticmethod
    def between(ranges: Mapping[str, tuple[float, float]], confidence: float = 0.9) -> "Beliefs":
        """Each weight lies in its range with probability `confidence`."""
        stated = {}
        for name, (low, high) in ranges.items():
            if not low < high:
                raise InputError(f"The range for {quote(name)} runs from {low:g} to {high:g}. Put the lower end first.")
            stated[name] = (low + high) / 2, (high - low) / 2 / float(special.ndtri(0.5 + check_level(confidence) / 2))
        return Beliefs(stated)

    def range_of(self, name: str, confidence: float) -> tuple[float, float]:
        """As `between` takes it."""
        mean, sd = self.stated[name]
        low, high = (float(f"{mean + side * sd * special.ndtri(0.5 + confidence / 2):.12g}") for side in (-1, 1))
        return low, high

    def for_weights(self, names: Sequence[str]) -> "Beliefs":
        return Beliefs({name: belief for name, belief in self.stated.items() if name in names})

    def _rows(self, setting: PriorContext) -> np.ndarray:
        for name in self.stated:
            if name not in setting.names:
                raise unknown("weight called", name, setting.names)
        means, spreads = np.array(list(self.stated.values())).reshape(-1, 2).T
        chosen = setting.to_raw[[setting.names.index(name) for name in self.stated]]
        return setting.coordinates.statement(chosen, means) * (np.sqrt(setting.noise_variance) / spreads)[:, None]

    def resolve(self, setting: PriorContext) -> PriorRows:
        automatic, stated = Automatic().resolve(setting), self._rows(setting)
        return replace(automatic, rows=np.vstack([stated, automatic.rows]), a=automatic.a + len(stated) / 2)

    def drawable(self, setting: PriorContext) -> PriorRows:
        """The beliefs exactly as stated: Automatic keeps only what it says of the other weights, given these."""
        automatic, stated = Automatic().drawable(setting), self._rows(setting)
        spoken, _ = np.linalg.qr(np.linalg.solve(automatic.rows[:, :-1].T, stated[:, :-1].T))
        return replace(automatic, rows=np.vstack([stated, automatic.rows - spoken @ (spoken.T @ automatic.rows)]))

    def notices(self, setting: PriorContext) -> tuple[Notice, ...]:
        return Automatic().notices(setting)


@dataclass(frozen=True)
class Flat(Prior):
    """No prior information. The intervals equal the classical ones."""

    title = "Flat"

    def resolve(self, setting: PriorContext) -> PriorRows:
        setting.require_variation()
        setting.require_full_rank(self.title, spare=1)
        size = len(setting.names)
        return PriorRows(np.zeros((0, size + 1)), a=-size / 2)


def _pinned(rows: PriorRows, setting: PriorContext) -> PriorRows:
    """For drawing: a flat intercept held near the response's mean, and an unknown noise at its estimate."""
    pin = np.sqrt(setting.moments.weight) * np.eye(int(setting.intercept), rows.rows.shape[1])
    noise = rows.noise_sd or float(np.sqrt(setting.noise_variance))
    return PriorRows(np.vstack([pin, rows.rows]), noise_sd=noise)


@dataclass(frozen=True)
class ZellnerG(Prior):
    """Slopes `~ N(0, g·σ²·(XᵀX)⁻¹)` and a flat intercept. `g` defaults to the number of rows."""

    g: float | None = None
    title = "Zellner's g"

    def __post_init__(self) -> None:
        if self.g is not None:
            object.__setattr__(self, "g", positive(self.g, "`g`"))

    def resolve(self, setting: PriorContext) -> PriorRows:
        setting.require_variation()
        setting.require_full_rank(self.title, spare=0)
        moments = setting.recent.moments
        slopes = triangle(setting.recent.coordinates.factor(moments))[int(setting.intercept) : -1, :-1]
        return PriorRows(_on_slopes(slopes / np.sqrt(self.g or moments.count), setting), a=-setting.intercept / 2)

    def drawable(self, setting: PriorContext) -> PriorRows:
        return _pinned(self.resolve(setting), setting)


@dataclass(frozen=True)
class EvidenceTuned(Prior):
    """Ridge on standardised columns, with the penalty and the noise that maximise the evidence."""

    title = "Evidence-tuned"

    def resolve(self, setting: PriorContext) -> PriorRows:
        """Alternates `α = γ/‖w‖²` and `σ² = ‖residual‖²/(n−1−γ)`, where `γ = Σ λ/(λ + ασ²)`."""
        setting.require_variation()
        moments, spectrum, first = setting.recent.moments, setting.recent.spectrum, int(setting.intercept)
        if moments.count < first + 2:
            raise InputError("The Evidence-tuned prior needs at least three rows. Use the Automatic prior.")
        factor = triangle(setting.recent.coordinates.factor(moments))[first:, first:]
        left, values, _ = np.linalg.svd(factor[:-1, :-1] / spectrum.scales[first:])
        along, eigenvalues = factor[:-1, -1] @ left, values**2
        alpha, variance = spectrum.response_scale**-2, spectrum.response_scale**2 * moments.weight / moments.count
        floor = max(moments.rounding / moments.count, 1e-20 * variance * (spectrum.dof < 1))
        for _ in range(10_000):
            damped = eigenvalues + alpha * variance
            effective = np.sum(eigenvalues / damped)
            residual = factor[-1, -1] ** 2 + np.sum((along * alpha * variance / damped) ** 2)
            before = alpha, variance
            alpha = effective / max(np.sum((along * values / damped) ** 2), 1e-290)
            alpha = min(alpha or np.inf, _LARGEST_ALPHA / spectrum.response_scale**2)
            variance = max(residual / max(moments.count - first - effective, 1e-9), floor)
            if abs(alpha / before[0] - 1) + abs(variance / before[1] - 1) < 1e-13:
                break
        root = np.sqrt(alpha * variance) * np.diag(spectrum.scales)[first:]
        return PriorRows(_on_slopes(root, setting), noise_sd=float(np.sqrt(variance)))

    def drawable(self, setting: PriorContext) -> PriorRows:
        return _pinned(self.resolve(setting), setting)

    def notices(self, setting: PriorContext) -> tuple[Notice, ...]:
        return (Notice(
            "The prior's width and the noise level were tuned to these data. The intervals ignore the "
            "uncertainty in both, so they are somewhat too narrow.", "prior",
        ),)  # fmt: skip
