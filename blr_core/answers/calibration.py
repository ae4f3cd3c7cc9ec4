"""The inverse question: which values of a predictor fit a measured response."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from blr_core import limits
from blr_core.answers.cases import Case, encode, is_positive_only, needs_row_weight, noise_variances
from blr_core.data.cells import match_name
from blr_core.data.source import Data, as_table
from blr_core.design.design import EncodedCases
from blr_core.design.learning import rows_for
from blr_core.inference.student import reach
from blr_core.model.model import Model
from blr_core.notices import InputError, quote, unknown

_CELLS = 1 << 21


def calibrate(
    model: Model,
    along: str,
    measured: float,
    replicates: int = 1,
    level: float = 0.95,
    held: Case | None = None,
    row_weight: float | None = None,
) -> pd.Series:
    """For one sample whose `replicates` readings average `measured`: `estimate`, `lower`, `upper` and `note`.

    The set is `{x: |y − f(x)| ≤ t·s·√(1/(m·ω(x)) + h(x))}`, which for a line under Flat is Fieller's.
    """
    _check(model, along)
    if not replicates >= 1:
        raise InputError("The number of replicates must be 1 or more.")
    if np.ndim(measured):
        raise InputError("Give one measured response: the mean of the readings, with their number as `replicates`.")
    if not (0 if model.design.is_logged else -limits.LARGEST_NUMBER) < measured < limits.LARGEST_NUMBER:
        raise InputError("The measured response must be a finite number, and above zero for a `log` model.")
    weights = None if row_weight is None else 1 / np.atleast_1d(noise_variances(model, {}, row_weight))
    if weights is None and (precision := model.design.precision) and needs_row_weight(model):
        if precision.column != model.design.formula.response.column:
            raise InputError(f"The model weights its rows by {quote(precision)}. Give the sample's row weight.")
        weights = np.array([max(abs(measured), 1e-100) ** precision.power])
    predictors = model.design.formula.predictors
    stated = {match_name(name, predictors) or name: value for name, value in (held or {}).items()}
    if strangers := [name for name in stated if name not in predictors]:
        raise unknown("predictor called", strangers[0], predictors)
    target = model.design.response({model.design.formula.response.column: np.array([float(measured)])})
    return _solve(model, along, target, np.array([replicates]), encode(model, [stated]), weights, level).iloc[0]


def calibrate_rows(model: Model, source: Data, along: str, level: float = 0.95, by: str | None = None) -> pd.DataFrame:
    """For each row whose predictor is blank. Rows that share a label in `by` are replicates of one sample."""
    _check(model, along)
    table = as_table(source, None, model.habits)
    column, design = table.find(along), model.design
    unknowns = table.blank_in(column)
    if len(unknowns) > limits.CALIBRATION_ROWS:
        raise InputError(f"Over {limits.CALIBRATION_ROWS:,} rows have a blank {quote(along)}. Filter the table first.")
    filled = replace(
        unknowns, columns=unknowns.columns | {column: np.full(len(unknowns), model.profile.ranges[along].high)}
    )
    rows = rows_for(design, filled)
    cases = rows.block()
    samples = np.arange(len(rows))
    result = pd.DataFrame({"line": rows.lines.astype(str)})
    if by:
        places, labels = unknowns.labelled(unknowns.find(by))
        names, codes = np.array([*labels, ""], object)[places], places[rows.at()]
        samples = pd.factorize(np.where(codes < 0, len(labels) + samples, codes))[0]
        result = pd.DataFrame({by: names[rows.at()], "line": result["line"]})
        result = result.groupby(samples).agg({by: "first", "line": ", ".join})
    firsts, counts = np.unique(samples, return_index=True, return_counts=True)[1:]
    stated = rows.precisions_at() if needs_row_weight(model) else None
    shares = np.ones(len(rows)) if stated is None else stated
    totals = np.bincount(samples, shares)
    targets = np.bincount(samples, shares * design.response(cases)) / totals
    others = {name: cases[name][firsts] for name in design.formula.predictors}
    found = _solve(model, along, targets, counts, others, None if stated is None else totals / counts, level)
    result = result.assign(replicates=counts, measured=design.to_response_units(targets)).join(found)
    codes, reasons = rows.reasons()
    failed = {"line": unknowns.lines[codes > 0].astype(str), "note": [reasons[code] for code in codes[codes > 0]]}
    if by:
        failed[by] = names[codes > 0]
    return pd.concat([result, pd.DataFrame(failed)], ignore_index=True) if rows.problems else result


def invertible(model: Model) -> list[str]:
    """The predictors that can be solved for."""
    ranges = model.profile.ranges
    numbers = [name for name in model.design.formula.predictors if name not in model.design.levels]
    return [name for name in numbers if not ranges[name].is_date and ranges[name].low < ranges[name].high]


def _check(model: Model, along: str) -> None:
    if along not in invertible(model):
        raise unknown("number predictor called", along, invertible(model))


def _search_grid(model: Model, along: str) -> np.ndarray:
    """Fine over the data and near them, then out to where a set that still goes on counts as unbounded."""
    span = model.profile.ranges[along]
    width, far = span.high - span.low, np.geomspace(0.55, 1e7, 60)
    near = np.linspace(span.low - width / 2, span.high + width / 2, 241)
    places = np.concatenate([span.low - width * far, near, span.high + width * far])
    if is_positive_only(model, along):
        places = np.append(places[places > 0], (span.low or width * 1e-3) * np.geomspace(1e-12, 1e3, 91))
    return np.unique(places)


def _solve(
    model: Model,
    along: str,
    targets: np.ndarray,
    counts: np.ndarray,
    others: EncodedCases,
    weights: np.ndarray | None,
    level: float,
) -> pd.DataFrame:
    posterior, places = model.posterior, _search_grid(model, along)
    half = reach(posterior.dof, level)

    def misses(samples: np.ndarray, x: np.ndarray) -> np.ndarray:
        """By how much the band's lower edge, centre and upper edge exceed each sample's measurement."""
        cases = {name: values[samples] for name, values in others.items()} | {along: x}
        variances = noise_variances(model, cases) if weights is None else 1 / weights[samples]
        with np.errstate(over="ignore", invalid="ignore"):
            fit = posterior.combine(model.design.matrix(cases), variances / counts[samples])
            return fit.centre - targets[samples] + np.multiply.outer([-half, 0, half], fit.scale)

    records = []
    step = max(1, _CELLS // (len(places) * len(model.names)))
    for start in range(0, len(targets), step):
        samples = np.arange(start, min(start + step, len(targets)))
        above = misses(np.repeat(samples, len(places)), np.tile(places, len(samples))).reshape(3, len(samples), -1) > 0
        which, edge, cell = np.nonzero(np.diff(above).transpose(1, 0, 2))
        crossings = _bisect(misses, samples[which], edge, places[cell], places[cell + 1], above[edge, which, cell])
        bounds = np.searchsorted(which, np.arange(len(samples) + 1))
        for i, is_inside in enumerate(above[2, :, 0] & ~above[0, :, 0]):
            own, is_root = crossings[bounds[i] : bounds[i + 1]], edge[bounds[i] : bounds[i + 1]] == 1
            floor = 0.0 if is_positive_only(model, along) else -np.inf
            ends = [floor] * bool(is_inside) + sorted(own[~is_root])
            pieces = list(zip(ends[::2], [*ends[1::2], np.inf], strict=False))
            records.append(_describe(model, along, own[is_root].tolist(), pieces))
    return pd.DataFrame(records, columns=["estimate", "lower", "upper", "note"])


def _bisect(
    misses: Callable[[np.ndarray, np.ndarray], np.ndarray],
    samples: np.ndarray, edge: np.ndarray, low: np.ndarray, high: np.ndarray, starts_above: np.ndarray,
) -> np.ndarray:  # fmt: skip
    for _ in range(50 if len(samples) else 0):
        middle = (low + high) / 2
        same = (misses(samples, middle)[edge, np.arange(len(edge))] > 0) == starts_above
        low, high = np.where(same, middle, low), np.where(same, high, middle)
    return (low + high) / 2


def _describe(
    model: Model, along: str, roots: list[float], pieces: list[tuple[float, float]]
) -> tuple[float, float, float, str]:
    """The piece that the calibration covers, or failing that the nearest, and a note on the rest."""
    span = model.profile.ranges[along]
    if not pieces:
        return np.nan, np.nan, np.nan, "No value fits: the curve never reaches this response."

    def distance(low: float, high: float) -> float:
        return max(low - span.high, span.low - high, 0)

    nearest = min(distance(*piece) for piece in pieces)
    main = [piece for piece in pieces if distance(*piece) == nearest]
    low, high = main[0][0], main[-1][1]
    inside = [root for root in roots if low <= root <= high]
    inside = [root for root in inside if not distance(root, root)] or inside
    estimate = inside[0] if len(inside) == 1 else np.nan
    notes = []
    if np.isinf([low, high]).any():
        notes.append("Unbounded: the slope is too uncertain to limit the answer.")
    if len(pieces) > 1:
        listed = " or ".join(f"{a:.4g} to {b:.4g}" for a, b in pieces[:4])
        where = "" if len(main) > 1 else "; the interval shown is the one nearest the calibrated range"
        notes.append(f"The set is in {'two' if len(pieces) == 2 else len(pieces)} pieces ({listed}){where}.")
    if distance(estimate, estimate) > 0:
        notes.append("Outside the calibrated range.")
    return estimate, low, high, " ".join(notes)
