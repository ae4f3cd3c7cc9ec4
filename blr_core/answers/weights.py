"""Questions about the weights themselves: on a common scale, and under a weaker or stronger prior."""

import numpy as np

from blr_core.inference.distribution import Distribution
from blr_core.model.model import Model
from blr_core.notices import unknown

STRENGTHS = np.geomspace(0.01, 100, 17)


def combination(model: Model, name: str) -> np.ndarray:
    """The row `c` with `cᵀw` equal to a raw weight."""
    if name not in model.names:
        raise unknown("weight called", name, model.names)
    return model.design.to_raw[[model.names.index(name)]]


def standardised(model: Model) -> Distribution:
    """Each weight in standard deviations of the response for one of its column. Under a link, on its own scale."""
    return model.weights.times(model.columns.spreads / (1 if model.link.ratio else model.columns.response_spread))


def sensitivity(model: Model) -> list[Distribution]:
    """The weights, with the prior's precision multiplied by each of `STRENGTHS`."""
    return [model.solution.with_strength(strength).combine(model.design.to_raw) for strength in STRENGTHS]


def clearest_weights(model: Model, most: int) -> list[int]:
    """The slopes, or as many of the clearest as fit, in the model's order."""
    first = int(model.design.formula.intercept and len(model.names) > 1)
    clarity = np.abs(model.weights.mean / model.weights.spread)[first:]
    return sorted((first + np.argsort(-clarity, kind="stable")[:most]).tolist())
