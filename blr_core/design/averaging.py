"""What the means of a design's columns say: its row with all but one predictor averaged, or a predictor's value."""

import numpy as np

from blr_core.design.design import Design
from blr_core.design.profile import Profile
from blr_core.notices import InputError, quote

_UNDOING: dict[str | None, np.ufunc] = {None: np.positive, "log": np.exp, "sqrt": np.square}


def averaged_rows(design: Design, column_means: np.ndarray, column: str, values: np.ndarray) -> np.ndarray:
    """A row for each value. `column_means` are those of the design's `columns`."""
    first = int(design.formula.intercept)
    means = np.append(np.ones(first), column_means)
    rows = np.tile(means, (len(values), 1))
    known = {frozenset[str](): 1.0} | {frozenset(key): mean for key, mean in zip(design.keys, means, strict=False)}
    for place, own, others in design.parts_with(column, values):
        rows[:, place] = own * _mean_of(design, known, others, column)
    return rows


def _mean_of(design: Design, known: dict[frozenset[str], float], parts: frozenset[str], column: str) -> float:
    """Of a product of other predictors' columns. A baseline has none of its own, but is 1 less the other levels'."""
    if parts in known:
        return known[parts]
    for factor in design.formula.factors:
        baseline, *levels = design.shape_of(factor).names(factor.label, design.anchors_of(factor))
        if factor.column in design.levels and baseline in parts:
            rest = parts - {baseline}
            others = sum(_mean_of(design, known, rest | {level}, column) for level in levels)
            return _mean_of(design, known, rest, column) - others
    raise InputError(
        f"To average over what {quote(column)} interacts with, the formula needs those as terms of their own. "
        "Write the interaction with `*`."
    )


def value_at(design: Design, profile: Profile, column_means: np.ndarray, name: str) -> float | str | None:
    """A category's commonest level, or a number's mean. None unless the predictor has a plain term of its own."""
    first = int(design.formula.intercept)
    for (factor, *rest), span in design.spans.items():
        values = column_means[span.start - first : span.stop - first]
        if rest or factor.column != name or np.isnan(values).any():
            continue
        if levels := design.levels.get(name):
            shares = values if len(values) == len(levels) else np.append(1 - values.sum(), values)
            return levels[int(shares.argmax())]
        if factor.is_straight and name not in design.clocks:
            value = float(_UNDOING[factor.transform](values[0]))
            return float(round(value)) if profile.ranges[name].is_binary else float(f"{value:.6g}")
    return None


def value_matching(design: Design, profile: Profile, column_values: np.ndarray, name: str) -> float | None:
    """The number at which its own columns, such as a curve's, have these values. None unless all of them are known."""
    span, first = profile.ranges[name].rounded, int(design.formula.intercept)
    low, high = span.low, span.high
    for _ in range(4):
        grid = np.linspace(low, high, 201)
        parts = [own - column_values[place - first] for place, own, rest in design.parts_with(name, grid) if not rest]
        if not parts or np.isnan(parts).any():
            return None
        best = int(np.square(parts).sum(axis=0).argmin())
        low, high = grid[max(best - 1, 0)], grid[min(best + 1, 200)]
    return float(f"{grid[best]:.6g}")
