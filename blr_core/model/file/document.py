"""The model file's content: versioned JSON, validated on the way in. docs/model-file.md describes it."""

import base64
import hashlib
import json
import math
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import asdict, replace
from typing import Annotated, Any, Literal

from pydantic import Field, ValidationError

from blr_core import limits, priors
from blr_core.data.filters import Filter
from blr_core.data.options import ReadingHabits
from blr_core.design.design import Clock, Design
from blr_core.design.formula import Factor, Formula, Precision
from blr_core.design.groups import GroupLevels
from blr_core.design.parser import parse_formula
from blr_core.design.profile import Profile, Range
from blr_core.families import FAMILIES, Family
from blr_core.families.noise.axis import Axis
from blr_core.inference.memory import Memory
from blr_core.model.file.migrations import MIGRATIONS
from blr_core.model.file.statistics import Count, Part, StoredMoments, moments_in, moments_out
from blr_core.model.learning.ledger import DIGEST_BITS, MOST_ENTRIES, SKETCH_BYTES, End, Entry, Ledger
from blr_core.model.state import State
from blr_core.notices import InputError, Notice, quote, requote

FORMAT = "blr-model"
VERSION = 2
_PERIOD_STEP = 30


class _Design(Part):
    response: str
    terms: list[list[str]] = Field(max_length=limits.WEIGHTS)
    intercept: bool
    row_weights: tuple[str, Literal[1, -1, -2]] | None
    levels: dict[str, Annotated[tuple[str, ...], Field(min_length=1, max_length=limits.LEVELS)]]
    clocks: dict[str, tuple[float, Literal["hour", "day", "year"]]]
    anchors: dict[str, tuple[float, ...]]
    groups: dict[str, Annotated[tuple[str, ...], Field(max_length=limits.GROUP_LEVELS)]]
    offset: str | None = None


class _Axis(Part):
    design: _Design
    weights: tuple[float, ...]
    constant: float
    is_log: bool
    middle: float
    spread: float = Field(gt=0)
    ends: tuple[float, float]


class _Profile(Part):
    rows: int = Field(gt=0)
    ranges: dict[str, Range]
    levels: dict[str, dict[str, int]]
    periods: dict[str, tuple[float, float]]


class _Memory(Part):
    learned: StoredMoments
    whole: StoredMoments | None
    recent: StoredMoments | None
    is_partial: bool


class _Filter(Part):
    column: str
    among: tuple[str, ...] | None
    low: float | None
    high: float | None


class _Ledger(Part):
    keys: tuple[str, ...]
    entries: list[tuple[Count, Annotated[int, Field(ge=0, lt=1 << DIGEST_BITS)], Count, str]] = Field(
        max_length=MOST_ENTRIES
    )
    fingerprints: tuple[str, ...]
    end: tuple[str, Count, Annotated[int, Field(ge=0, lt=1 << DIGEST_BITS)]] | None


class _Document(Part):
    format: Literal["blr-model"]
    version: Literal[2]
    n_rows: Count
    design: _Design
    family: dict[str, Any]
    memory: _Memory
    prior: dict[str, Any]
    profile: _Profile
    reading: ReadingHabits
    filters: list[_Filter]
    ledger: _Ledger
    notices: tuple[Notice, ...]


def to_json(state: State) -> str:
    design, profile, memory, ledger = state.design, state.profile, state.memory, state.ledger
    content = {
        "format": FORMAT,
        "version": VERSION,
        "n_rows": memory.n_rows,
        "design": _design_out(design),
        "family": _family_out(state.family),
        "memory": {
            "learned": moments_out(memory.learned),
            "whole": None if memory.whole is memory.learned else moments_out(memory.whole),
            "recent": moments_out(memory.recent) if memory.recent and memory.is_partial else None,
            "is_partial": memory.is_partial,
        },
        "prior": {"kind": state.prior.kind} | vars(state.prior),
        "profile": {
            "rows": profile.rows,
            "ranges": {name: asdict(span.rounded) for name, span in profile.ranges.items()},
            "levels": profile.levels,
            "periods": {name: inner for name, period in profile.periods.items() if (inner := _inward(*period))},
        },
        "reading": asdict(state.habits),
        "filters": [asdict(each) | {"low": _end(each.low), "high": _end(each.high)} for each in state.filters],
        "ledger": {
            "keys": ledger.keys,
            "entries": [
                (each.rows, each.digest, each.sketched, base64.b64encode(each.sketch).decode())
                for each in ledger.entries
            ],
            "fingerprints": ledger.fingerprints,
            "end": ledger.end,
        },
        "notices": [_notice_out(notice) for notice in state.remarks],
    }
    return json.dumps(content | {"checksum": _checksum(content)}, separators=(",", ":"), allow_nan=False)


def _design_out(design: Design) -> dict[str, Any]:
    return {
        "response": design.formula.response.text(),
        "terms": [[factor.text() for factor in term] for term in design.formula.terms],
        "intercept": design.formula.intercept,
        "row_weights": design.precision and (design.precision.column, design.precision.power),
        "levels": design.levels,
        "clocks": {name: (clock.origin, clock.unit) for name, clock in design.clocks.items()},
        "anchors": design.anchors,
        "groups": {str(each): design.groups[each.name].labels for each in design.formula.groupings},
        "offset": design.formula.offset and design.formula.offset.text(),
    }


def _family_out(family: Family) -> dict[str, Any]:
    stored = {"name": family.name} | vars(family)
    if isinstance(axis := stored.get("axis"), Axis):
        stored["axis"] = vars(axis) | {"design": _design_out(axis.design)}
    return stored


def _inward(first: float, last: float) -> tuple[float, float] | None:
    """A span of dates, narrowed to noon on every thirtieth day. Widened, it would seem to overlap the next file's."""
    low = math.ceil((first - 0.5) / _PERIOD_STEP) * _PERIOD_STEP + 0.5
    high = math.floor((last - 0.5) / _PERIOD_STEP) * _PERIOD_STEP + 0.5
    return (low, high) if low <= high else None


def _end(value: float) -> float | None:
    return value if math.isfinite(value) else None


def _notice_out(notice: Notice) -> dict[str, Any]:
    stored = notice._replace(text=notice.without_cells or notice.text, without_cells=None)._asdict()
    return {field: value for field, value in stored.items() if value is not None}


def from_json[T](text: bytes | str, most_weights: int, build: Callable[[State], T]) -> T:
    """Whatever goes wrong in `build` counts as a fault of the file."""
    remedy = "Use the file as it was saved, or fit the model again."
    if len(text) > (most := limits.MODEL_FILE_BYTES * (most_weights / limits.WEIGHTS) ** 2):
        raise InputError(f"A model file can be at most {most / 1e6:.0f} MB here, and this is larger.")
    try:
        content = json.loads(text)
    except ValueError, RecursionError:
        raise InputError(f"This is not a whole model file: it is cut short, or is not JSON. {remedy}") from None
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        raise InputError("This is not a model file. Choose one saved by the dashboard or by `blr fit --save`.")
    if isinstance(version := content.get("version"), int) and version > VERSION:
        raise InputError(f"The model has format version {version}, newer than this release reads. Upgrade to open it.")
    if content.pop("checksum", None) != _checksum(content):
        raise InputError(f"The model file has been edited or damaged: its checksum does not match. {remedy}")
    try:
        while migrate := MIGRATIONS.get(content["version"]):
            content = migrate(content)
        document = _Document.model_validate(content)
        if (size := len(document.memory.learned.means) - 1 + document.design.intercept) <= most_weights:
            return build(_state(document, most_weights))
    except ValidationError as error:
        problem = quote(".".join(map(str, error.errors()[0]["loc"])))
    except ValueError, TypeError, LookupError, ArithmeticError, AttributeError, AssertionError:
        problem = "the way its parts fit together"
    else:
        raise InputError(f"The model has {size:,} weights; the limit here is {most_weights:,}. Open it under `blr`.")
    raise InputError(f"The model file is not valid: there is a fault in {problem}. {remedy}")


def _checksum(content: dict[str, Any]) -> str:
    """Blind to spacing, key order, and whether a whole number is written as 1 or 1.0."""
    canonical = json.loads(json.dumps(content), parse_int=float)
    return hashlib.sha256(json.dumps(canonical, sort_keys=True).encode()).hexdigest()[:32]


def _factor(text: str) -> Factor:
    ((factor,),) = parse_formula(f"y ~ {text}").terms
    return factor


def _design_in(stored: _Design, keep_case: bool) -> Design:
    terms = tuple(tuple(map(_factor, term)) for term in stored.terms)
    groupings = parse_formula(" + ".join(["y ~ 1", *stored.groups])).groupings
    labels = (GroupLevels(each, keep_case) for each in stored.groups.values())
    return Design(
        Formula(
            parse_formula(f"{stored.response} ~ 1").response,
            terms,
            stored.intercept,
            groupings,
            _factor(stored.offset) if stored.offset else None,
        ),
        stored.row_weights and Precision(*stored.row_weights),
        stored.levels,
        {name: Clock(*clock) for name, clock in stored.clocks.items()},
        stored.anchors,
        keep_case,
        dict(zip((each.name for each in groupings), labels, strict=True)),
    )


def _family_in(stored: dict[str, Any], keep_case: bool) -> Family:
    settings = {name: value for name, value in stored.items() if name != "name"}
    if settings.get("axis"):
        axis = _Axis.model_validate(settings["axis"])
        settings["axis"] = Axis(_design_in(axis.design, keep_case), **axis.model_dump(exclude={"design"}))
    return FAMILIES[stored["name"]](**settings)


def _state(document: _Document, most_weights: int) -> State:
    seen, ledger, keep_case = document.profile, document.ledger, document.reading.keep_case
    design = _design_in(document.design, keep_case)
    settings = {name: tuple(value) if isinstance(value, list) else value for name, value in document.prior.items()}
    prior = priors.KINDS[str(settings.pop("kind"))](**settings)
    family = _family_in(document.family, keep_case)
    design = replace(design, tally=family.tally)
    return State(
        design,
        family,
        _memory_in(document.memory, document.n_rows, design.within(most_weights), prior),
        prior,
        Profile(seen.rows, seen.ranges, {name: Counter(each) for name, each in seen.levels.items()}, seen.periods),
        document.reading,
        tuple(map(_filter_in, document.filters)),
        Ledger(
            ledger.keys,
            tuple(_entry_in(*each) for each in ledger.entries),
            ledger.fingerprints,
            End(*ledger.end) if ledger.end else None,
        ),
        tuple(map(_notice_in, document.notices)),
    )


def _memory_in(stored: _Memory, n_rows: int, design: Design, prior: priors.Prior) -> Memory:
    learned = moments_in(stored.learned, design, prior)
    whole = moments_in(stored.whole, design, prior) if stored.whole else learned
    if design.formula.groupings and learned.detail is None:
        raise ValueError
    if stored.is_partial:
        last = Memory.of(whole).faded_to(moments_in(stored.recent, design, prior) if stored.recent else whole)
        return last.at_step(learned, n_rows)
    return Memory(learned, n_rows, whole, learned if learned.count < n_rows else None)


def _filter_in(stored: _Filter) -> Filter:
    low = -math.inf if stored.low is None else stored.low
    return Filter(stored.column, stored.among, low, math.inf if stored.high is None else stored.high)


def _entry_in(rows: int, digest: int, sketched: int, sketch: str) -> Entry:
    bits = base64.b64decode(sketch)
    if bits and len(bits) not in SKETCH_BYTES:
        raise ValueError
    return Entry(rows, digest, sketched, bits)


def _notice_in(notice: Notice) -> Notice:
    flag = notice.flag if re.fullmatch(r"--[a-z-]{1,30}", notice.flag or "") else None
    without_cells = notice.without_cells and requote(notice.without_cells)
    return notice._replace(text=requote(notice.text), flag=flag, without_cells=without_cells)
