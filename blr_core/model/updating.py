"""Adding rows to a model."""

from collections import Counter
from dataclasses import replace

import numpy as np

from blr_core.data.columns.dates import date_text
from blr_core.data.columns.numbers import as_numbers
from blr_core.data.options import ReadOptions
from blr_core.data.source import Data, open_source
from blr_core.data.table import Table
from blr_core.design.design import Design
from blr_core.design.formula import Formula
from blr_core.design.learning import check_types
from blr_core.design.profile import Profile
from blr_core.design.rows import Rows, gather
from blr_core.inference.moments import Moments
from blr_core.model.absorbing import absorb
from blr_core.model.model import Model
from blr_core.notices import InputError, Notice, quote, quote_all
from blr_core.priors.prior import bind

_REMARKS_KEPT = 40


def update_model(model: Model, source: Data, forget: float, force: bool, options: ReadOptions | None) -> Model:
    if not 0 < forget <= 1:
        raise InputError(f"`forget` is the share of the past to keep: above 0 and at most 1, not {forget:g}.")
    old = model.design
    needed = None if options or model.profile.periods else old.variables
    opened = open_source(source, options, model.habits, needed)

    def select(table: Table) -> tuple[Formula, Rows]:
        rows = gather(table, old.formula, old.precision, set(old.levels))
        check_types(old, rows)
        return old.formula, rows

    batch = absorb(opened, select, lambda _, profile: old.extended(profile.levels))
    origin, design = opened.reading.origin, batch.design
    if batch.fingerprint in model.fingerprints and not force:
        raise InputError(
            f"The model has already learned the rows of {quote(origin.name) if origin.is_file else 'this table'}. "
            "Adding them again would count them twice; if that is intended, insist (`--force`, or `force=True`)."
        )
    _check_categories(old, batch.profile)

    def widened(moments: Moments) -> Moments:
        if design is old:
            return moments
        first, place = int(design.formula.intercept), {name: j for j, name in enumerate(design.names)}
        return moments.widened([place[name] - first for name in old.names[first:]], len(place) - first)

    is_plain = not model.has_forgotten and forget == 1
    fresh = (*batch.notices, *_batch_notices(model, design, batch.profile))
    if origin.is_file:
        fresh = tuple(notice._replace(text=f"{quote(origin.name)}: {notice.text}") for notice in fresh)
    earlier = tuple(notice for notice in model.kept_notices if notice.topic != "update")
    remarks = tuple(dict.fromkeys(earlier + fresh))
    checks = tuple(notice for notice in remarks[:-_REMARKS_KEPT] if notice.topic == "check")
    updated = Model(
        design,
        widened(model.moments).faded(forget) + batch.moments,
        model.prior if design is old else bind(model.prior, design.names),
        model.profile + _respelt(design, batch.profile),
        model.habits,
        model.n_rows + batch.profile.rows,
        None if is_plain else widened(model.setting.moments) + batch.moments,
        model.fingerprints + ((batch.fingerprint,) if batch.fingerprint else ()),
        checks + remarks[-_REMARKS_KEPT:],
    )
    if forget < 1:
        check_memory(updated.moments.count, updated.setting.spectrum.rank)
    return updated.solved()


def check_memory(rows: float, rank: int) -> None:
    if rows - rank <= 2:
        raise InputError(
            f"Forgetting this fast leaves the worth of {rows:.1f} rows, too few for {rank} weights and the noise. "
            "Use a longer half-life."
        )


def _respelt(design: Design, profile: Profile) -> Profile:
    levels: dict[str, Counter[str]] = {name: Counter() for name in profile.levels}
    for name, counts in profile.levels.items():
        for code, times in zip(design.level_codes(name, counts), counts.values(), strict=True):
            levels[name][design.levels[name][code]] += times
    return replace(profile, levels=levels)


def _check_categories(design: Design, profile: Profile) -> None:
    for name, counts in profile.levels.items():
        if max(design.level_codes(name, counts)) < 0:
            known, new = (np.isnan(as_numbers(list(labels))) for labels in (design.levels[name], counts))
            if (known.all() and not new.any()) or (new.all() and not known.any()):
                raise InputError(
                    f"{quote(name)} holds {quote_all(design.levels[name], 3)} in the model, but "
                    f"{quote_all(counts, 3)} here. Code that column as before."
                )


def _batch_notices(model: Model, design: Design, batch: Profile) -> list[Notice]:
    notices = []
    for name, levels in design.levels.items():
        if new := [level for level in levels if level not in model.design.levels[name]]:
            by_position = any(np.ndim(getattr(model.prior, field, 0)) for field in ("mean", "precision", "covariance"))
            prior = " Its prior is as vague as the vaguest one stated for a slope." if by_position else ""
            notices.append(
                Notice(f"New in {quote(name)}: {quote_all(new)}, with a weight of its own.{prior}", "update")
            )
    for name, (low, high) in batch.periods.items():
        first, last = model.profile.periods.get(name, (np.inf, -np.inf))
        if low <= last and high >= first:
            notices.append(Notice(
                f"The dates in {quote(name)} overlap the model's, from {date_text(max(low, first))} to "
                f"{date_text(min(high, last))}. Check that no row is counted twice.", "update", warning=True,
            ))  # fmt: skip
    for factor in design.formula.factors:
        if factor.basis in ("spline", "gaussian"):
            knots, span = design.anchors[factor.text()][factor.basis == "gaussian" :], batch.ranges[factor.column]
            low, high = design.measure(factor, np.array([span.low, span.high]))
            if low < knots[0] or high > knots[-1]:
                notices.append(Notice(
                    f"Some rows lie beyond the knots of {quote(factor.text())}, which the first fit fixed. "
                    "The curve cannot bend out there; fit all the rows afresh to move the knots.", "design", True,
                ))  # fmt: skip
    return notices
