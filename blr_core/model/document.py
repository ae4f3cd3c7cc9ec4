"""The model file's content: versioned JSON, validated on the way in. docs/model-file.md describes it."""

import hashlib
import json
from collections import Counter
from dataclasses import asdict
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from blr_core import limits, priors
from blr_core.data.options import ReadingHabits
from blr_core.design.design import Clock, Design
from blr_core.design.formula import Factor, Formula, Precision
from blr_core.design.parser import parse_formula
from blr_core.design.profile import Profile, Range
from blr_core.inference.moments import Moments
from blr_core.model.model import Model
from blr_core.notices import InputError, Notice, quote, requote

FORMAT = "blr-model"
VERSION = 1
_PRIORS: dict[str, type[priors.Prior]] = {
    "automatic": priors.Automatic, "flat": priors.Flat, "beliefs": priors.Beliefs, "zellner_g": priors.ZellnerG,
    "evidence_tuned": priors.EvidenceTuned, "normal_inverse_gamma": priors.NormalInverseGamma,
    "known_noise": priors.KnownNoise,
}  # fmt: skip
_Size = Annotated[float, Field(ge=0)]


class _Part(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class _Moments(_Part):
    count: _Size
    weight: _Size
    log_weights: float
    means: list[float]
    factor: list[list[float]]


class _Design(_Part):
    response: str
    terms: list[list[str]] = Field(max_length=limits.WEIGHTS)
    intercept: bool
    row_weights: tuple[str, Literal[1, -1, -2]] | None
    levels: dict[str, Annotated[tuple[str, ...], Field(min_length=1, max_length=limits.LEVELS)]]
    clocks: dict[str, tuple[float, Literal["hour", "day", "year"]]]
    anchors: dict[str, tuple[float, ...]]


class _Profile(_Part):
    rows: int = Field(gt=0)
    ranges: dict[str, Range]
    levels: dict[str, dict[str, int]]
    periods: dict[str, tuple[float, float]]


class _Document(_Part):
    format: Literal["blr-model"]
    version: Literal[1]
    n_rows: int = Field(ge=0)
    design: _Design
    moments: _Moments
    basis: _Moments | None
    recent: _Moments | None
    prior: dict[str, Any]
    profile: _Profile
    reading: ReadingHabits
    fingerprints: tuple[str, ...]
    notices: tuple[Notice, ...]


def to_json(model: Model) -> str:
    design, profile = model.design, model.profile
    content = {
        "format": FORMAT,
        "version": VERSION,
        "n_rows": model.n_rows,
        "design": {
            "response": design.formula.response.text(),
            "terms": [[factor.text() for factor in term] for term in design.formula.terms],
            "intercept": design.formula.intercept,
            "row_weights": design.precision and (design.precision.column, design.precision.power),
            "levels": design.levels,
            "clocks": {name: (clock.origin, clock.unit) for name, clock in design.clocks.items()},
            "anchors": design.anchors,
        },
        "moments": _moments_out(model.moments),
        "basis": model.basis and _moments_out(model.basis),
        "recent": model.recent and _moments_out(model.recent),
        "prior": {"kind": next(kind for kind, each in _PRIORS.items() if isinstance(model.prior, each))}
        | vars(model.prior),
        "profile": {
            "rows": profile.rows,
            "ranges": {name: asdict(span) for name, span in profile.ranges.items()},
            "levels": profile.levels,
            "periods": profile.periods,
        },
        "reading": asdict(model.habits),
        "fingerprints": model.fingerprints,
        "notices": [notice._asdict() for notice in model.kept_notices],
    }
    return json.dumps(content | {"checksum": _checksum(content)}, separators=(",", ":"), allow_nan=False)


def from_json(text: bytes | str, most_weights: int = limits.WEIGHTS) -> Model:
    remedy = "Use the file as it was saved, or fit the model again."
    if len(text) > (most := limits.MODEL_FILE_BYTES * (most_weights / limits.WEIGHTS) ** 2):
        raise InputError(f"A model file can be at most {most / 1e6:.0f} MB here, and this is larger.")
    try:
        content = json.loads(text)
    except (ValueError, RecursionError):
        raise InputError(f"This is not a whole model file: it is cut short, or is not JSON. {remedy}") from None
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        raise InputError("This is not a model file. Choose one saved by the dashboard or by `blr fit --save`.")
    if isinstance(version := content.get("version"), int) and version > VERSION:
        raise InputError(f"The model has format version {version}, newer than this release reads. Upgrade to open it.")
    if content.pop("checksum", None) != _checksum(content):
        raise InputError(f"The model file has been edited or damaged: its checksum does not match. {remedy}")
    try:
        document = _Document.model_validate(content)
        if (size := len(document.moments.means) - 1 + document.design.intercept) <= most_weights:
            return _model(document)
    except ValidationError as error:
        problem = quote(".".join(map(str, error.errors()[0]["loc"])))
    except (ValueError, TypeError, LookupError, ArithmeticError):
        problem = "the way its parts fit together"
    else:
        raise InputError(f"The model has {size:,} weights; the limit here is {most_weights:,}. Open it under `blr`.")
    raise InputError(f"The model file is not valid: there is a fault in {problem}. {remedy}")


def _checksum(content: dict[str, Any]) -> str:
    """Blind to spacing, key order, and whether a whole number is written as 1 or 1.0."""
    canonical = json.loads(json.dumps(content), parse_int=float)
    return hashlib.sha256(json.dumps(canonical, sort_keys=True).encode()).hexdigest()[:32]


def _moments_out(moments: Moments) -> dict[str, Any]:
    rows = [row[j:] for j, row in enumerate(moments.factor.tolist())]
    return vars(moments) | {"means": moments.means.tolist(), "factor": rows}


def _moments_in(stored: _Moments, size: int) -> Moments:
    if len(stored.means) != size or [len(row) for row in stored.factor] != list(range(size, 0, -1)):
        raise ValueError
    factor = np.zeros((size, size))
    factor[np.triu_indices(size)] = np.concatenate(stored.factor)
    return Moments(stored.count, stored.weight, stored.log_weights, np.array(stored.means), factor)


def _factor(text: str) -> Factor:
    ((factor,),) = parse_formula(f"y ~ {text}").terms
    return factor


def _model(document: _Document) -> Model:
    stored, seen = document.design, document.profile
    terms = tuple(tuple(map(_factor, term)) for term in stored.terms)
    design = Design(
        Formula(_factor(stored.response), terms, stored.intercept),
        stored.row_weights and Precision(*stored.row_weights),
        stored.levels,
        {name: Clock(*clock) for name, clock in stored.clocks.items()},
        stored.anchors,
        document.reading.keep_case,
    )
    size = len(design.within(len(document.moments.means)).names) - stored.intercept + 1
    settings = {name: tuple(value) if isinstance(value, list) else value for name, value in document.prior.items()}
    model = Model(
        design,
        _moments_in(document.moments, size),
        _PRIORS[str(settings.pop("kind"))](**settings),
        Profile(seen.rows, seen.ranges, {name: Counter(each) for name, each in seen.levels.items()}, seen.periods),
        document.reading,
        document.n_rows,
        _moments_in(document.basis, size) if document.basis else None,
        document.fingerprints,
        tuple(Notice(requote(each.text), each.topic, each.warning, each.column) for each in document.notices),
        recent=_moments_in(document.recent, size) if document.recent else None,
    )
    # Use every part once, so that a file whose parts disagree fails here and not on some page.
    with np.errstate(all="raise", under="ignore"):
        case = {
            name: np.array([design.levels[name].index(str(value)) if name in design.levels else float(value)])
            for name in design.formula.predictors
            for value in [model.profile.typical(name)]
        }
        model.posterior.combine(design.matrix(case))
        model.predictor.is_extrapolated(case)
        _ = model.notices
    return model
