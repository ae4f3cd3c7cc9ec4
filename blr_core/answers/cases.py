"""Cases stated in the user's terms, and what the model says of one or of the difference between two."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from blr_core import limits
from blr_core.design.design import EncodedCases
from blr_core.inference.student import StudentT
from blr_core.model.model import Model
from blr_core.notices import InputError, quote, unknown
from blr_core.priors.prior import positive

# A predictor's value: a number, a date in days since 1970, or a category's label.
Case = Mapping[str, float | str]


def typical_case(model: Model) -> dict[str, float | str]:
    return {name: model.profile.typical(name) for name in model.design.formula.predictors}


def encode(model: Model, cases: Sequence[Case]) -> dict[str, np.ndarray]:
    """The cases as the design takes them. A predictor that a case does not state is at its typical value."""
    design, encoded = model.design, {}
    for name, typical in typical_case(model).items():
        values = [case.get(name, typical) for case in cases]
        if name in design.levels:
            encoded[name] = np.array(design.level_codes(name, map(str, values)))
            if encoded[name].min() < 0:
                raise unknown(
                    f"level of {quote(name)} called", str(values[encoded[name].argmin()]), design.levels[name]
                )
        else:
            encoded[name] = np.array(values, float)
            if not (np.abs(encoded[name]) < limits.LARGEST_NUMBER).all():
                raise InputError(f"{quote(name)} must be a finite number.")
    for factor in design.formula.factors:
        if factor.transform and not (encoded[factor.column] >= (1e-300 if factor.transform == "log" else 0)).all():
            raise InputError(
                f"{quote(factor.column)} must be above zero, since the model takes its {factor.transform}."
            )
    return encoded


def is_positive_only(model: Model, name: str) -> bool:
    return any(factor.transform for factor in model.design.formula.factors if factor.column == name)


def needs_row_weight(model: Model) -> bool:
    """Whether a new row's weight must be stated, since the predictors do not give it."""
    precision = model.design.precision
    return precision is not None and precision.column not in set(model.design.formula.predictors) - {
        *model.design.levels
    }


def average_row_weight(model: Model) -> float:
    return model.setting.moments.weight / model.setting.moments.count


def noise_variances(model: Model, cases: EncodedCases, row_weight: float | None = None) -> np.ndarray | float:
    """`1/ω` for each case: stated, or given by a predictor, or else that of the average row."""
    precision = model.design.precision
    if row_weight is not None:
        return 1 / positive(row_weight, "The row weight")
    if precision is None or needs_row_weight(model):
        return 1 / average_row_weight(model)
    return np.maximum(np.abs(cases[precision.column]), 1e-100) ** -precision.power


@dataclass(frozen=True)
class Forecast:
    """On the model's scale, which is the log for a `log(y)` model."""

    mean: StudentT
    new: StudentT
    extrapolated: bool


def forecast(model: Model, case: Case, row_weight: float | None = None) -> Forecast:
    cases = encode(model, [case])
    row = model.design.matrix(cases)
    new = model.posterior.combine(row, noise_variances(model, cases, row_weight))
    return Forecast(model.posterior.combine(row)[0], new[0], bool(model.predictor.is_extrapolated(cases)[0]))


def probability_above(model: Model, outcome: StudentT, threshold: float) -> float:
    """For a threshold in the response's own units."""
    if model.design.is_logged:
        return float(outcome.above(np.log(threshold))) if threshold > 0 else 1.0
    return float(outcome.above(threshold))


def difference(model: Model, first: Case, second: Case) -> StudentT:
    """The mean response at `second` less that at `first`, on the model's scale."""
    return model.posterior.combine(np.diff(model.design.matrix(encode(model, [first, second]), 2), axis=0))[0]


def suggested_threshold(model: Model) -> tuple[float, float]:
    """A round value of the response to start a question from, and the size of its range."""
    name = model.design.formula.response.column
    span = model.profile.ranges[name]
    return float(model.profile.typical(name)), span.high - span.low
