"""Priors that pull every slope toward zero, on a scale that they take from the data."""

from dataclasses import dataclass

import numpy as np

from blr_core.inference.conjugate import PriorRows
from blr_core.inference.moments import triangle
from blr_core.notices import InputError, Notice
from blr_core.priors.automatic import automatic_root, centred_on_zero
from blr_core.priors.prior import Prior, PriorContext, positive
from blr_core.rounding import stated

_LARGEST_ALPHA = 1e10


def _on_slopes(root: np.ndarray, context: PriorContext) -> np.ndarray:
    """The rows of a prior on the slopes that was scaled to the recent rows, with Automatic's to bound it."""
    if context.remembered is not None:
        bound = automatic_root(context)
        bound[:, : int(context.intercept)] = 0
        root = np.vstack([root, bound])
    return centred_on_zero(root)


def _pinned(rows: PriorRows, context: PriorContext) -> PriorRows:
    """For drawing: a flat intercept held near the response's mean, and an unknown noise at its estimate."""
    pin = np.sqrt(context.moments.weight) * np.eye(int(context.intercept), rows.rows.shape[1])
    noise = rows.noise_sd or float(np.sqrt(context.noise_variance))
    return PriorRows(np.vstack([pin, rows.rows]), noise_sd=noise)


@dataclass(frozen=True)
class ZellnerG(Prior):
    """Slopes `~ N(0, g·σ²·(XᵀX)⁻¹)` and a flat intercept. `g` defaults to the number of rows."""

    g: float | None = None

    kind = "zellner_g"
    title = "Zellner's g"
    purpose = "Shrink every slope alike"

    @property
    def phrase(self) -> str:
        return f"Zellner's g-prior on the slopes, with g = {stated(self.g) if self.g else 'n'} and a flat intercept"

    def __post_init__(self) -> None:
        if self.g is not None:
            object.__setattr__(self, "g", positive(self.g, "`g`"))

    def resolve(self, context: PriorContext) -> PriorRows:
        context.require_variation()
        context.require_full_rank(self.title, spare=0)
        moments = context.recent.moments
        slopes = triangle(context.recent.coordinates.factor(moments))[int(context.intercept) : -1, :-1]
        return PriorRows(_on_slopes(slopes / np.sqrt(self.g or moments.count), context), a=-context.intercept / 2)

    def drawable(self, context: PriorContext) -> PriorRows:
        return _pinned(self.resolve(context), context)


@dataclass(frozen=True)
class EvidenceTuned(Prior):
    """Ridge on standardised columns, with the penalty and the noise that maximise the evidence."""

    kind = "evidence_tuned"
    title = "Evidence-tuned"
    purpose = "Shrink many weak predictors"

    @property
    def phrase(self) -> str:
        return "a normal prior on the standardised slopes, its width and the noise set by maximising the evidence"

    def resolve(self, context: PriorContext) -> PriorRows:
        """Alternates `α = γ/‖w‖²` and `σ² = ‖residual‖²/(n−1−γ)`, where `γ = Σ λ/(λ + ασ²)`."""
        context.require_variation()
        moments, spectrum, first = context.recent.moments, context.recent.spectrum, int(context.intercept)
        if moments.count < first + 2:
            raise InputError("The Evidence-tuned prior needs at least three rows. Use the Automatic prior.")
        factor = triangle(context.recent.coordinates.factor(moments))[first:, first:]
        left, values, _ = np.linalg.svd(factor[:-1, :-1] / spectrum.scales[first:])
        along, eigenvalues = factor[:-1, -1] @ left, values**2
        alpha, variance = spectrum.response_scale**-2, spectrum.response_scale**2 * moments.weight / moments.count
        floor = max(moments.rounding / moments.count, 1e-20 * variance if spectrum.dof < 1 else 0)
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
        return PriorRows(_on_slopes(root, context), noise_sd=float(np.sqrt(variance)))

    def drawable(self, context: PriorContext) -> PriorRows:
        return _pinned(self.resolve(context), context)

    def notices(self, context: PriorContext) -> tuple[Notice, ...]:
        return (
            Notice(
                "The prior's width and the noise level were tuned to these data. The intervals ignore the "
                "uncertainty in both, so they are somewhat too narrow.",
                "prior",
            ),
        )
