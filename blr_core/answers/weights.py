"""Questions about the weights themselves: on a common scale, against point estimates, and under other priors."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from blr_core.inference.moments import triangle
from blr_core.inference.posterior import PriorRows, posterior_of
from blr_core.inference.student import StudentT
from blr_core.model.model import Model
from blr_core.model.prior_warnings import prior_shares
from blr_core.notices import InputError, unknown
from blr_core.priors import KnownNoise, NormalInverseGamma

STRENGTHS = np.geomspace(0.01, 100, 17)


def combination(model: Model, name: str, minus: str | None = None) -> np.ndarray:
    """The row `c` with `cᵀw` equal to a weight, or to the difference of two."""
    for each in (name, minus):
        if each is not None and each not in model.names:
            raise unknown("weight called", each, model.names)
    to_raw = model.design.to_raw
    return (to_raw[model.names.index(name)] - (0 if minus is None else to_raw[model.names.index(minus)]))[None]


def contrast(model: Model, name: str, minus: str | None = None) -> StudentT:
    return model.posterior.combine(combination(model, name, minus))[0]


def column_spreads(model: Model) -> np.ndarray:
    """The standard deviation of each raw column; 1 for the intercept and for a constant one."""
    first, moments = int(model.design.formula.intercept), model.setting.moments
    raw = moments.factor[:, :-1] @ np.linalg.inv(model.design.to_raw[first:, first:])
    spreads = np.append(np.ones(first), np.linalg.norm(raw, axis=0) / np.sqrt(moments.weight))
    return np.where(spreads > 0, spreads, 1)


def standardised(model: Model) -> StudentT:
    """Each weight in standard deviations of the response for one of its column."""
    scale = column_spreads(model) / model.setting.spectrum.response_scale
    return StudentT(model.weights.centre * scale, model.weights.scale * scale, model.weights.dof)


@dataclass(frozen=True, eq=False)
class PointEstimates:
    """`noise` holds the maximum-likelihood `√(RSS/n)` and the `σ` of the joint mode, by column name."""

    table: pd.DataFrame
    noise: dict[str, float]


def point_estimates(model: Model, penalty: float) -> PointEstimates:
    """Least squares; ridge, `P = √λ·I` on the raw slopes; and the posterior's mode, which is also its mean."""
    if not 0 <= penalty < 1e100:
        raise InputError("The ridge penalty must be zero or more.")
    setting, to_raw, posterior = model.setting, model.design.to_raw, model.posterior
    slopes = to_raw[int(setting.intercept) :]

    def solve(strength: float) -> np.ndarray:
        if not strength and (setting.aliased or model.moments.count < len(to_raw)):
            return np.full(len(to_raw), np.nan)
        rows = setting.coordinates.statement(slopes, np.zeros(len(slopes))) * np.sqrt(strength)
        return posterior_of(PriorRows(rows, noise_sd=1), model.moments, setting.coordinates).combine(to_raw).centre

    table = pd.DataFrame(
        {"least squares": solve(0), "ridge": solve(penalty), "MAP": model.weights.centre},
        pd.Index(model.names, name="weight"),
    )
    joint = 1 if np.isinf(posterior.dof) else posterior.dof / (posterior.dof + 2 + len(to_raw))
    noise = {"MAP": float(posterior.noise * np.sqrt(joint))}
    if not setting.aliased:
        residual = triangle(setting.coordinates.factor(model.moments))[-1, -1]
        noise["least squares"] = float(residual / np.sqrt(model.moments.count))
    return PointEstimates(table, noise)


def shares_from_prior(model: Model) -> np.ndarray:
    return prior_shares(model.prior_rows, model.posterior, model.design.to_raw)


def sensitivity(model: Model) -> StudentT:
    """The weights, shape (strength, weight), with the prior's precision multiplied by each of `STRENGTHS`."""
    coordinates, to_raw = model.setting.coordinates, model.design.to_raw
    fits = [posterior_of(model.prior_rows.scaled(k), model.moments, coordinates).combine(to_raw) for k in STRENGTHS]
    return StudentT(np.array([fit.centre for fit in fits]), np.array([fit.scale for fit in fits]), fits[0].dof)


def starting_priors(model: Model) -> tuple[NormalInverseGamma, KnownNoise]:
    """Textbook priors that suit the data's scale: wide enough for any plausible slope, around the noise seen."""
    setting, first = model.setting, int(model.design.formula.intercept)
    spreads = 2.5 * setting.spectrum.response_scale / column_spreads(model)
    fitted = np.abs(model.weights.centre) + 2 * model.weights.scale
    spreads = np.maximum(spreads, 2 * fitted)
    if first:
        centres = np.append(1, setting.moments.means[:-1]) @ np.linalg.inv(model.design.to_raw)
        spreads[0] = np.linalg.norm(np.append(centres * spreads, setting.moments.means[-1]))
    variance = setting.noise_variance

    def neat(values: np.ndarray | float) -> list[float]:
        return [float(f"{value:.2g}") for value in np.atleast_1d(values)]

    means = np.zeros(len(spreads))
    return (
        NormalInverseGamma(means, neat(variance / spreads**2), 2, neat(variance)[0], model.names),
        KnownNoise(neat(np.sqrt(variance))[0], means, np.square(neat(spreads)), model.names),
    )


def clearest_weights(model: Model, most: int) -> list[int]:
    """The slopes, or as many of the clearest as fit, in the model's order."""
    first = int(model.design.formula.intercept and len(model.names) > 1)
    clarity = np.abs(model.weights.centre / model.weights.scale)[first:]
    return sorted((first + np.argsort(-clarity, kind="stable")[:most]).tolist())
