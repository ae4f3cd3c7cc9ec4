"""The inverse question: which values of a predictor fit a measured response."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd
lazy from scipy.optimize.elementwise import find_root

from blr_core import limits
from blr_core.answers.cases import Case, encode, is_positive_only
from blr_core.data.cells import match_name
from blr_core.data.source import Data, as_table
from blr_core.design.design import EncodedCases
from blr_core.design.learning import rows_for
from blr_core.inference.posterior import DesignRows
from blr_core.model.model import Model
from blr_core.notices import InputError, quote, unknown

_CELLS = 1 << 21


@dataclass(frozen=True, eq=False)
class _Readings:
    """Each sample's readings come together, from `starts`, and each has its own values of the `others`.

    A sample's `target` is the mean of its readings, with `shares` that sum to 1. A reading stands for `repeats` of its
    kind. `precisions` is None where the predictors give them.
    """

    targets: np.ndarray
    starts: np.ndarray
    others: EncodedCases
    shares: np.ndarray
    precisions: np.ndarray | None
    repeats: float = 1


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
    if not abs(measured) < limits.LARGEST_NUMBER or not np.isfinite(target := model.link.forward(float(measured))):
        raise InputError("The measured response must be a finite number, and above zero for a `log` model.")
    precision, weights = model.design.precision, None
    if row_weight is not None:
        weights = np.atleast_1d(model.predictor.precisions({}, 1, row_weight))
    elif precision and model.predictor.weights_by_response:
        weights = np.array([max(abs(measured), 1e-100) ** precision.power])
    elif model.predictor.needs_row_weight:
        raise InputError(f"The model weights its rows by {quote(precision)}. Give the sample's row weight.")
    others = encode(model, [_held(model, held)])
    readings = _Readings(np.array([target]), np.arange(2), others, np.ones(1), weights, replicates)
    return _solve(model, along, readings, level).iloc[0]


def _held(model: Model, held: Case | None) -> dict[str, float | str]:
    predictors = model.design.formula.predictors
    stated = {match_name(name, predictors) or name: value for name, value in (held or {}).items()}
    if strangers := [name for name in stated if name not in predictors]:
        raise unknown("predictor called", strangers[0], predictors)
    return stated


class DetectionLimit(NamedTuple):
    """A blank reads beyond `critical` 5% of the time, which is `margin` from its centre. One at `limit` does 95%."""

    limit: float
    critical: float
    margin: float
    is_rising: bool


def detection_limit(
    model: Model, along: str, replicates: int = 1, held: Case | None = None, row_weight: float | None = None
) -> DetectionLimit:
    """Hubaux and Vos's, from the predictive band. Under weights such as `1/x`, which would make a blank exact,
    readings near zero are taken to scatter as the lowest standard's do."""
    _check(model, along)
    span, stated = model.profile.ranges[along], _held(model, held)
    if is_positive_only(model, along) or not 0 <= span.low <= span.high / 4:
        raise InputError(f"A detection limit needs standards near a {quote(along)} of zero, and no log or root of it.")
    cases = encode(model, [stated | {along: value} for value in (0.0, span.low, span.high)])
    weight = float(np.broadcast_to(model.predictor.precisions(cases, 3, row_weight), 3)[1])
    found = model.predictor.forecast(cases, weight * replicates)
    is_rising = bool(found.mean.median[2] > found.mean.median[0])
    blank = found.new[0]
    centre = model.link.inverse(blank.median)
    critical = float(model.link.inverse(blank.quantile(0.95 if is_rising else 0.05)))
    limit = calibrate(model, along, critical, replicates, 0.9, stated, weight)["upper"]
    if not 0 < limit < span.high:
        raise InputError("The readings scatter too much for any standard to be told from a blank.")
    return DetectionLimit(float(limit), critical, float(abs(critical - centre)), is_rising)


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
    order, counts = np.argsort(samples, kind="stable"), np.bincount(samples)
    weights = rows.precisions_at(order)
    follows_unknown = design.precision is not None and design.precision.column == along
    shares = np.ones(len(rows)) if weights is None or follows_unknown else weights
    shares = shares / np.bincount(samples[order], shares)[samples[order]]
    targets = np.bincount(samples[order], shares * design.response(cases)[order])
    others = {name: cases[name][order] for name in design.formula.predictors}
    readings = _Readings(targets, np.append(0, np.cumsum(counts)), others, shares, None if follows_unknown else weights)
    found = _solve(model, along, readings, level)
    result = result.assign(replicates=counts, measured=model.link.inverse(targets)).join(found)
    codes, reasons = rows.reasons()
    failed = {"line": unknowns.lines[codes > 0].astype(str), "note": [reasons[code] for code in codes[codes > 0]]}
    if by:
        failed[by] = names[codes > 0]
    return pd.concat([result, pd.DataFrame(failed)], ignore_index=True) if rows.problems else result


def _reads_back(model: Model) -> bool:
    return model.family.reads_back and not model.design.is_penalised


def invertible(model: Model) -> list[str]:
    """The predictors that can be solved for."""
    if not _reads_back(model):
        return []
    ranges = model.profile.ranges
    numbers = [name for name in model.design.formula.predictors if name not in model.design.levels]
    return [name for name in numbers if not ranges[name].is_date and ranges[name].low < ranges[name].high]


def _check(model: Model, along: str) -> None:
    if not _reads_back(model):
        raise InputError(
            "Reading a predictor back from a response needs the normal or the uneven family, with no group or "
            "`smooth` term. Change the model first."
        )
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


def _misses(
    model: Model, along: str, readings: _Readings, level: float, samples: np.ndarray, x: np.ndarray
) -> np.ndarray:
    """By how much the band's lower edge, centre and upper edge exceed each sample's measurement, at its `x`."""
    counts = np.diff(readings.starts)[samples]
    firsts = np.cumsum(counts) - counts
    own = np.arange(counts.sum()) + np.repeat(readings.starts[samples] - firsts, counts)
    cases = {name: values[own] for name, values in readings.others.items()} | {along: np.repeat(x, counts)}
    shares = readings.shares[own]
    with np.errstate(over="ignore", invalid="ignore"):
        weights = (
            model.predictor.precisions(cases, len(own)) if readings.precisions is None else readings.precisions[own]
        )
        columns = [np.add.reduceat(column * shares, firsts) for column in model.design.all_columns(cases)]
        precisions = readings.repeats / np.add.reduceat(shares**2 / weights, firsts)
        # A sample's readings are taken to scatter alike.
        situation = model.family.situation(model.design, {name: values[firsts] for name, values in cases.items()})
        mean = model.posterior.forecast(DesignRows(columns, len(samples), precisions, situation=situation)).new
        lower, upper = mean.interval(level)
        return np.array([lower, mean.median, upper]) - readings.targets[samples]


def _solve(model: Model, along: str, readings: _Readings, level: float) -> pd.DataFrame:
    def miss(x: np.ndarray, samples: np.ndarray, edges: np.ndarray) -> np.ndarray:
        return _misses(model, along, readings, level, samples.astype(int), x)[edges.astype(int), np.arange(len(x))]

    places, total, records = _search_grid(model, along), len(readings.targets), []
    step = max(
        1,
        _CELLS
        // (len(places) * (len(model.names) + model.posterior.cells_a_row) * np.diff(readings.starts).max(initial=1)),
    )
    for start in range(0, total, step):
        samples = np.arange(start, min(start + step, total))
        on_grid = _misses(model, along, readings, level, np.repeat(samples, len(places)), np.tile(places, len(samples)))
        above = on_grid.reshape(3, len(samples), -1) > 0
        which, edge, cell = np.nonzero(np.diff(above).transpose(1, 0, 2))
        crossings = places[cell]
        if len(cell):
            with np.errstate(all="ignore"):
                found = find_root(miss, (places[cell], places[cell + 1]), args=(samples[which], edge)).x
            crossings = np.where(np.isnan(found), crossings, found)  # The curve overflows within that cell.
        bounds = np.searchsorted(which, np.arange(len(samples) + 1))
        for i, starts_inside in enumerate(above[2, :, 0] & ~above[0, :, 0]):
            own, is_root = crossings[bounds[i] : bounds[i + 1]], edge[bounds[i] : bounds[i + 1]] == 1
            ends = sorted(own[~is_root])
            if starts_inside:
                ends.insert(0, 0.0 if is_positive_only(model, along) else -np.inf)
            pieces = list(zip(ends[::2], [*ends[1::2], np.inf], strict=False))
            records.append(_describe(model, along, own[is_root].tolist(), pieces))
    return pd.DataFrame(records, columns=["estimate", "lower", "upper", "note"])


def _describe(
    model: Model, along: str, roots: list[float], pieces: list[tuple[float, float]]
) -> tuple[float, float, float, str]:
    """The pieces that the calibration covers, or failing that the nearest.

    Others are not mentioned: that a curve turns back somewhere beyond the standards says nothing of the sample.
    """
    span = model.profile.ranges[along]

    def distance(low: float, high: float) -> float:
        return max(low - span.high, span.low - high, 0)

    nearest = min((distance(*piece) for piece in pieces), default=np.inf)
    main = [piece for piece in pieces if distance(*piece) == nearest]
    inside = [root for root in roots if any(low <= root <= high for low, high in main)]
    if nearest and not inside:
        return np.nan, np.nan, np.nan, "No value fits: the curve never reaches this response."
    low, high = main[0][0], main[-1][1]
    inside = [root for root in inside if not distance(root, root)] or inside
    estimate = inside[0] if len(inside) == 1 else np.nan
    notes = []
    if np.isinf([low, high]).any():
        notes.append("Unbounded: the slope is too uncertain, or the scatter grows too fast, to limit the answer.")
    if len(main) > 1:
        listed = " or ".join(f"{a:.4g} to {b:.4g}" for a, b in main[:4])
        notes.append(f"The set is in {'two' if len(main) == 2 else len(main)} pieces ({listed}).")
    elif len(inside) > 1:
        notes.append("The curve turns within this interval, so there is no single estimate.")
    elif not inside:
        notes.append("The curve never reaches this response, but comes within the noise of it here.")
    if all(distance(root, root) for root in inside) and inside:
        notes.append("Outside the calibrated range.")
    return estimate, low, high, " ".join(notes)
