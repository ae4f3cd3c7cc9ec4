"""Cases stated in the user's terms, and what the model says of one or of the difference between two."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from blr_core import limits
from blr_core.design.averaging import value_at, value_matching
from blr_core.design.formula import Grouping
from blr_core.inference.distribution import Distribution
from blr_core.model.model import Model
from blr_core.notices import InputError, quote, unknown

# A predictor's value: a number, a date in days since 1970, or a category's label. Under a grouping's key, its label.
Case = Mapping[str, float | str]


def typical_case(model: Model) -> dict[str, float | str]:
    return {name: model.profile.typical(name) for name in model.design.formula.predictors}


def implied_by(model: Model, grouping: Grouping, label: str) -> dict[str, float | str]:
    """What goes with a known group: the groups that hold it, and the predictors that never vary within one."""
    design = model.design
    if (level := int(design.groups[grouping.name].codes([label])[0])) < 0:
        return {}
    effects = model.grouping(grouping.name)
    traits = effects.traits(level)
    values = {name: value_at(design, model.profile, traits, name) for name in design.formula.predictors}
    for name in values.keys() - design.levels.keys():
        if values[name] is None:
            values[name] = value_matching(design, model.profile, traits, name)
    outer = {each.key: design.groups[each.name].labels[own] for each, own in effects.outer_levels(level).items()}
    return {name: value for name, value in values.items() if value is not None} | outer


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
    offset = design.formula.offset
    if offset and offset.column not in encoded and all(offset.column in case for case in cases):
        encoded[offset.column] = np.array([case[offset.column] for case in cases], float)
    for grouping in design.formula.groupings:
        if any(grouping.key in case for case in cases):
            encoded[grouping.key] = design.groups[grouping.name].codes(
                [str(case.get(grouping.key, "")) for case in cases]
            )
    for factor in [*design.formula.factors, *([offset] if offset and offset.column in encoded else [])]:
        if factor.transform and not (encoded[factor.column] >= (1e-300 if factor.transform == "log" else 0)).all():
            raise InputError(
                f"{quote(factor.column)} must be above zero, since the model takes its {factor.transform}."
            )
    return encoded


def is_positive_only(model: Model, name: str) -> bool:
    return any(factor.transform for factor in model.design.formula.factors if factor.column == name)


@dataclass(frozen=True)
class CaseForecast:
    """On the model's scale, which is the log for a `log(y)` model."""

    mean: Distribution
    new: Distribution
    extrapolated: bool


def forecast(model: Model, case: Case, row_weight: float | None = None) -> CaseForecast:
    cases = encode(model, [case])
    found = model.predictor.forecast(cases, row_weight)
    return CaseForecast(found.mean[0], found.new[0], bool(model.predictor.is_extrapolated(cases)[0]))


def probability_above(model: Model, outcome: Distribution, threshold: float) -> float:
    """That a new row is above a threshold in the response's own units."""
    return float(outcome.above(model.link.of_rows.forward(threshold)))


def difference(model: Model, first: Case, second: Case) -> Distribution:
    """The mean response at `second` less that at `first`, on the model's scale."""
    return model.posterior.combine(np.diff(model.design.matrix(encode(model, [first, second]), 2), axis=0))[0]


def suggested_threshold(model: Model) -> tuple[float, float]:
    """A round value of the response to start a question from, and the size of its range."""
    name = model.design.formula.response.column
    span = model.profile.ranges[name]
    if model.link.is_chance:
        return float(f"{np.clip(model.link.inverse(forecast(model, {}).mean.median), 1e-6, 0.9):.1g}"), 1.0
    if model.link.ratio:
        return float(round(span.mean)), span.high - span.low
    return float(model.profile.typical(name)), span.high - span.low
