"""What only the plain model has: point estimates to set beside it, and textbook priors that suit it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from blr_core.inference.conjugate import PriorRows
from blr_core.inference.moments import triangle
from blr_core.model.model import Model
from blr_core.notices import InputError
from blr_core.priors import KnownNoise, NormalInverseGamma


@dataclass(frozen=True, eq=False)
class PointEstimates:
    """`noise` holds the maximum-likelihood `√(RSS/n)` and the `σ` of the joint mode, by column name."""

    table: pd.DataFrame
    noise: dict[str, float]


def point_estimates(model: Model, penalty: float) -> PointEstimates:
    """Least squares; ridge, `P = √λ·I` on the raw slopes; and the posterior's mode, which is also its mean."""
    if not 0 <= penalty < 1e100:
        raise InputError("The ridge penalty must be zero or more.")
    plain = model.conjugate("Comparing with least squares and ridge")
    context, to_raw, posterior = plain.context, model.design.to_raw, plain.posterior
    slopes = to_raw[int(context.intercept) :]

    def solve(strength: float) -> np.ndarray:
        if not strength and (context.aliased or plain.moments.count < len(to_raw)):
            return np.full(len(to_raw), np.nan)
        rows = context.coordinates.statement(slopes, np.zeros(len(slopes))) * np.sqrt(strength)
        return plain.under(PriorRows(rows, noise_sd=1)).combine(to_raw).centre

    table = pd.DataFrame(
        {"least squares": solve(0), "ridge": solve(penalty), "MAP": model.weights.mean},
        pd.Index(model.names, name="weight"),
    )
    joint = 1 if np.isinf(posterior.dof) else posterior.dof / (posterior.dof + 2 + len(to_raw))
    noise = {"MAP": float(posterior.noise * np.sqrt(joint))}
    if not context.aliased:
        residual = triangle(context.coordinates.factor(plain.moments))[-1, -1]
        noise["least squares"] = float(residual / np.sqrt(plain.moments.count))
    return PointEstimates(table, noise)


def starting_priors(model: Model) -> tuple[NormalInverseGamma, KnownNoise]:
    """Textbook priors that suit the data's scale: wide enough for any plausible slope, around the noise seen."""
    context, first = model.conjugate("A textbook prior").context, int(model.design.formula.intercept)
    spreads = 2.5 * context.spectrum.response_scale / model.columns.spreads
    fitted = np.abs(model.weights.mean) + 2 * model.weights.spread
    spreads = np.maximum(spreads, 2 * fitted)
    if first:
        centres = np.append(1, context.moments.means[:-1]) @ np.linalg.inv(model.design.to_raw)
        spreads[0] = np.linalg.norm(np.append(centres * spreads, context.moments.means[-1]))
    variance = context.noise_variance

    def neat(values: np.ndarray | float) -> list[float]:
        return [float(f"{value:.2g}") for value in np.atleast_1d(values)]

    means = np.zeros(len(spreads))
    return (
        NormalInverseGamma(means, neat(variance / spreads**2), 2, neat(variance)[0], model.names),
        KnownNoise(neat(np.sqrt(variance))[0], means, np.square(neat(spreads)), model.names),
    )
