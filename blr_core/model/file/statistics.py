"""Moments, and the detail that goes with them, as a model file holds them. Arrays of several axes are flattened."""

import math
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from blr_core.design.design import Design
from blr_core.inference.links.held import Events, PseudoRows
from blr_core.inference.mixed.group_sums import GroupSums, LevelSums, PairSums
from blr_core.inference.mixed.nodes import Nodes
from blr_core.inference.mixed.posterior import Members
from blr_core.inference.mixed.snapshot import Snapshot
from blr_core.inference.moments import Detail, Moments
from blr_core.inference.noise.drift import Drift
from blr_core.inference.noise.ensemble import Ensemble
from blr_core.inference.noise.noise import Noise
from blr_core.inference.noise.scatter import LevelScatter, NumberScatter
from blr_core.inference.noise.tails import Tails
from blr_core.priors import Prior

Count = Annotated[int, Field(ge=0, lt=1 << 62)]
_Size = Annotated[float, Field(ge=0)]
_Positive = Annotated[float, Field(gt=0)]
_NOISES: dict[str, type[Noise]] = {each.kind: each for each in (Drift, NumberScatter, LevelScatter, Tails)}


class Part(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class _Groups(Part):
    """For each grouping its counts and sums, and for each pair of groupings its pairs of levels and their sums."""

    centre: list[float]
    groupings: list[tuple[list[Count], list[float]]]
    crossings: list[tuple[list[Count], list[float]]]


class _Noise(Part):
    """Each array as its shape and its values, with a gap as null."""

    kind: str
    arrays: dict[str, tuple[list[Count], list[float | None]]]


class _Ensemble(Part):
    noise: _Noise
    log_priors: list[float] = Field(min_length=1)
    members: list[StoredMoments]
    parts: list[StoredMoments]


class _Snapshot(Part):
    settings: list[list[float]]
    weights: list[_Positive] = Field(min_length=1)
    blur: list[_Size]
    means: list[list[float]]
    roots: list[list[float]]
    noises: list[_Positive]
    dof: _Positive | None
    prior_shares: list[_Size]
    noise: _Noise | None = None


class _Events(Part):
    """For each rung of the ladder, the pseudo-rows' moments and the log of their scale."""

    cases: _Size
    rungs: list[tuple[StoredMoments, float]] = Field(min_length=1, max_length=50)


class StoredMoments(Part):
    count: _Size
    weight: _Size
    log_weights: float
    means: list[float]
    factor: list[list[float]]
    groups: _Groups | None = None
    snapshot: _Snapshot | None = None
    events: _Events | None = None
    ensemble: _Ensemble | None = None


def moments_out(moments: Moments) -> dict[str, Any]:
    stored: dict[str, Any] = {
        "count": moments.count,
        "weight": moments.weight,
        "log_weights": moments.log_weights,
        "means": moments.means.tolist(),
        "factor": [row[j:] for j, row in enumerate(moments.factor.tolist())],
    }
    if isinstance(detail := moments.detail, Events):
        assert detail.held is None
        rungs = [(moments_out(each.moments), each.log_scale) for each in detail.settled]
        stored["events"], detail = {"cases": detail.cases, "rungs": rungs}, detail.groups
    if isinstance(detail, GroupSums):
        stored["groups"] = {
            "centre": detail.centre.tolist(),
            "groupings": [(each.counts.tolist(), each.sums.ravel().tolist()) for each in detail.groupings],
            "crossings": [(each.pairs.ravel().tolist(), each.sums.ravel().tolist()) for each in detail.crossings],
        }
    elif isinstance(detail, Snapshot):
        members, (rows, columns) = detail.members, np.tril_indices(detail.members.means.shape[1])
        stored["factor"] = [_short(np.array(row), 8) for row in stored["factor"]]
        stored["snapshot"] = {
            "settings": _short(members.nodes.settings, 4),
            "weights": _short(members.nodes.weights, 4),
            "blur": _short(members.nodes.blur, 3),
            "means": _short(members.means, 10),
            "roots": _short(members.roots[:, rows, columns], 5),
            "noises": _short(members.noises, 5),
            "dof": members.dof if np.isfinite(members.dof) else None,
            "prior_shares": _short(detail.prior_shares, 3),
        }
        if detail.noise:
            stored["snapshot"]["noise"] = _noise_out(detail.noise, 8)
    if isinstance(ensemble := moments.whitened, Ensemble):
        stored["ensemble"] = {
            "noise": _noise_out(ensemble.noise),
            "log_priors": ensemble.log_priors.tolist(),
            "members": [moments_out(each) for each in ensemble.members],
            "parts": [moments_out(each) for each in ensemble.parts],
        }
    return stored


def _noise_out(noise: Noise, digits: int | None = None) -> dict[str, Any]:
    arrays = {}
    for name, values in vars(noise).items():
        flat = _short(values.ravel(), digits) if digits and name != "times" else values.ravel().tolist()
        arrays[name] = values.shape, [None if math.isnan(value) else value for value in flat]
    return {"kind": noise.kind, "arrays": arrays}


def _noise_in(stored: _Noise, members: int) -> Noise:
    arrays = {name: np.array(values, float).reshape(shape) for name, (shape, values) in stored.arrays.items()}
    if len(arrays["settings"]) != members:
        raise ValueError
    return _NOISES[stored.kind](**arrays)


def _short(values: np.ndarray, digits: int) -> Any:
    """A snapshot is approximate, and must fit in a link."""
    return np.reshape([float(f"{value:.{digits}g}") for value in values.ravel()], values.shape).tolist()


def moments_in(stored: StoredMoments, design: Design, prior: Prior) -> Moments:
    """Raises `ValueError` if they do not fit the design."""
    size = design.n_columns + 1
    if len(stored.means) != size or [len(row) for row in stored.factor] != list(range(size, 0, -1)):
        raise ValueError
    factor = np.zeros((size, size))
    factor[np.triu_indices(size)] = np.concatenate(stored.factor)
    detail: Detail | None = None
    if stored.snapshot:
        detail = _snapshot_in(stored.snapshot, design, prior)
    elif stored.groups:
        detail = _groups_in(stored.groups, design)
    if stored.events:
        rungs = tuple(PseudoRows(moments_in(each, design, prior), scale) for each, scale in stored.events.rungs)
        detail = Events(stored.events.cases, None, rungs, detail if isinstance(detail, GroupSums) else None)
    ensemble = None
    if own := stored.ensemble:
        members, parts = (tuple(moments_in(each, design, prior) for each in some) for some in (own.members, own.parts))
        ensemble = Ensemble(
            _noise_in(own.noise, len(members)), np.reshape(own.log_priors, len(members)), members, parts
        )
    return Moments(stored.count, stored.weight, stored.log_weights, np.array(stored.means), factor, detail, ensemble)


def _groups_in(stored: _Groups, design: Design) -> GroupSums:
    size, groupings, crossings = design.n_columns + 1, [], []
    for grouping, (counts, sums) in zip(design.formula.groupings, stored.groupings, strict=True):
        slopes = tuple(place - design.formula.intercept for place in design.slope_places(grouping))
        shape = len(design.groups[grouping.name]), 1 + len(slopes), size + 1
        # A part of an ensemble knows only the groups that there were when it last had rows.
        lacking = shape[0] - len(counts)
        padded = np.pad(np.reshape(sums, (len(counts), *shape[1:])), ((0, lacking), (0, 0), (0, 0)))
        groupings.append(LevelSums(slopes, padded, np.pad(counts, (0, lacking))))
    result = GroupSums(np.reshape(stored.centre, size), tuple(groupings), ())
    for (a, b), (levels, sums) in zip(result.pairings, stored.crossings, strict=True):
        first, second, pairs = groupings[a].sums.shape, groupings[b].sums.shape, np.array(levels, int).reshape(-1, 2)
        if (pairs >= [first[0], second[0]]).any():
            raise ValueError
        crossings.append(PairSums(pairs, np.reshape(sums, (len(pairs), first[1], second[1]))))
    return GroupSums(result.centre, result.groupings, tuple(crossings))


def _snapshot_in(stored: _Snapshot, design: Design, prior: Prior) -> Snapshot:
    count, width = len(stored.weights), design.formula.intercept + design.n_columns
    roots, (rows, columns) = np.zeros((count, width, width)), np.tril_indices(width)
    roots[:, rows, columns] = np.reshape(stored.roots, (count, len(rows)))
    weights = np.array(stored.weights) / sum(stored.weights)
    nodes = Nodes(np.reshape(stored.settings, (count, len(stored.blur))), weights, 0.0, np.array(stored.blur))
    means, noises = np.reshape(stored.means, (count, width)), np.reshape(stored.noises, count)
    shares = np.reshape(stored.prior_shares, len(design.names))
    noise = _noise_in(stored.noise, count) if stored.noise else None
    return Snapshot(Members(nodes, means, roots, noises, stored.dof or np.inf), prior, shares, noise)
