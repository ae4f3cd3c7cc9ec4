"""Bayes factors between rivals, and how they depend on the prior's width and on the rows seen."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from blr_core.batches.batching import Batches, Batching
from blr_core.checks.loo import leave_one_out, one_row_a_case
from blr_core.comparison.rivals import Rivals
from blr_core.data.table import Table
from blr_core.design.design import Design
from blr_core.design.formula import Formula
from blr_core.inference.memory import Memory
from blr_core.inference.selection.jzs import MEDIUM_SCALE, GMixture
from blr_core.inference.selection.weighing import Progress, unwatched
from blr_core.model.fitting import fit_model
from blr_core.model.model import Model
from blr_core.notices import InputError, Notice, count, quote, quote_all
from blr_core.priors import Prior, ZellnerG

WIDTHS = np.geomspace(0.1, 10, 21)
_SCORED_ROWS = 20_000


@dataclass(frozen=True)
class Scoring:
    """The prior that Bayes factors are computed under: JZS with a `scale` if `prior` is None."""

    prior: Prior | None = None
    scale: float = MEDIUM_SCALE

    def __post_init__(self) -> None:
        GMixture(self.scale)
        if not isinstance(self.prior, ZellnerG | None) and not getattr(self.prior, "is_textbook", False):
            raise InputError(
                "Bayes factors need a proper prior on the slopes: leave it unset for JZS, "
                "or use `ZellnerG`, `NormalInverseGamma` or `KnownNoise`."
            )

    @property
    def own(self) -> Prior | None:
        return None if isinstance(self.prior, ZellnerG) else self.prior

    def mixture(self, rows: float, width: float = 1) -> GMixture:
        if isinstance(self.prior, ZellnerG):
            return GMixture(g=(self.prior.g or rows) * width**2)
        return GMixture(float(np.clip(self.scale * width, 1e-3, 1e3)))

    def __str__(self) -> str:
        if isinstance(self.prior, ZellnerG):
            return f"g-prior, g = {'n' if self.prior.g is None else format(self.prior.g, 'g')}"
        return f"JZS prior, scale r = {self.scale:.3g}" if self.prior is None else f"stated {self.prior.title} prior"

    def for_rivals(self, models: Sequence[Model]) -> Scoring:
        """With entries that were given by position tied to the weights of the largest rival."""
        if self.own is None or getattr(self.own, "names", None):
            return self
        return replace(self, prior=self.own.bound_to(max((model.names for model in models), key=len)))

    def log_factor(self, model: Model, width: float = 1) -> float:
        """With the prior's spread multiplied by `width`. NaN if rows are too few.

        For an amount it is against the intercept alone with plain scatter, so that families can be weighed too.
        """
        if self.own is not None:
            model.conjugate("A Bayes factor under your own prior")
            memory = model.memory.mapped(lambda moments: moments.select([]))
            alone = Model.of(model, design=Design(Formula(model.design.formula.response, ())), memory=memory)
            return _evidence(self.own, model, width) - _evidence(self.own, alone, width)
        if not model.design.formula.intercept:
            raise InputError(f"{quote(model.formula)} has no intercept, which this prior needs. Remove `- 1` or `0 +`.")
        if model.memory.whole is not model.memory.learned:
            model = Model.of(model, memory=Memory.of(model.memory.learned))
        return model.solution.log_bayes_factor(self.mixture(model.rows_remembered, width))

    def log_baseline(self, model: Model, table: Table | None, known: Mapping[Formula, float]) -> float:
        """The `log_factor` of the intercept alone, under the model's kind of noise. It may be among those `known`."""
        if model.family.is_additive or model.link.ratio or table is None:
            return 0.0
        if (alone := Formula(model.design.formula.response, ())) in known:
            return known[alone]
        return self.log_factor(fit_model(table, replace(model.specification, formula=str(alone)))[0])


def _evidence(prior: Prior, model: Model, width: float) -> float:
    plain = model.conjugate("A Bayes factor under your own prior")
    evidence = plain.under(prior.bound_to(model.names).resolve(plain.context).scaled(width**-2)).log_evidence
    if evidence is None:
        raise InputError("This prior is flat in some direction, so it gives no Bayes factor. Use JZS instead.")
    return evidence


def compare_rivals(
    rivals: Rivals, scoring: Scoring, prior_odds: Sequence[float] | None = None, progress: Progress = unwatched
) -> pd.DataFrame:
    """A row a rival. `attrs` holds `notices`, `n_rows`, the `prior` in use and the `log_baseline`."""
    models, notices = rivals.models, list(rivals.notices)
    scoring = scoring.for_rivals(models)
    same_scale = np.array([model.link == models[0].link for model in models])
    if not same_scale.all():
        if same_scale.sum() == 1:  # The first model has no rival on its own scale, so weigh the others.
            same_scale = ~same_scale
        same_scale &= same_scale.sum() > 1
        notices.append(
            Notice(
                "A response and its log are different data, so there is no Bayes factor between them. "
                "Compare them by the leave-one-out score, which is in the original units for both.",
                "prior",
            )
        )
    sample, measured = rivals.table and one_row_a_case(models[0], rivals.table.sample(_scored_rows(rivals))), []
    for model, has_factor in zip(models, same_scale, strict=True):
        measured.append(_measure(model, scoring, has_factor, sample))
        progress(len(measured) / len(models))
    known = {model.design.formula: each.log_factor for model, each in zip(models, measured, strict=True)}
    baseline = scoring.log_baseline(models[same_scale.argmax()], rivals.table, known) if same_scale.any() else 0.0
    factors = np.array([each.log_factor for each in measured]) - baseline
    if crowded := int((np.isnan(factors) & same_scale).sum()):
        notices.append(
            Notice(f"Too few rows to weigh {count(crowded, 'model')}: no row is left for the noise.", "rows", True)
        )
    if aliased := list(dict.fromkeys(name for each in measured for name in each.aliased if not crowded)):
        notices.append(Notice(f"{quote_all(aliased)} repeat one another or are constant, and count once.", "design"))
    if rivals.table and min(len(rivals.table), _scored_rows(rivals)) < models[0].n_rows:
        notices.append(Notice("The leave-one-out scores are averaged over one sample of the rows.", "rows"))
    table = pd.DataFrame(
        {
            "log_bayes_factor": factors,
            "r_squared": [each.r_squared for each in measured],
            "loo_score": _loo_scores(np.array([each.log_densities for each in measured])),
        },
        pd.Index([model.formula for model in models], name="formula"),
    )
    table.attrs = {
        "notices": tuple(notices),
        "n_rows": models[0].n_rows,
        "prior": str(scoring),
        "log_baseline": baseline,
    }
    return with_odds(table, prior_odds)


def with_odds(table: pd.DataFrame, prior_odds: Sequence[float] | None) -> pd.DataFrame:
    """Add `prior_probability` and the posterior `probability`, among the rivals that have a Bayes factor."""
    odds = np.ones(len(table)) if prior_odds is None else np.array(prior_odds, float)
    if odds.shape != (len(table),) or not ((odds > 0) & np.isfinite(odds)).all():
        raise InputError(f"Give {len(table)} prior odds, one for each model, all above zero.")
    scores = table["log_bayes_factor"] + np.log(odds)
    if scores.count() == 1 < len(scores):
        scores[:] = np.nan  # Alone, it would be certain only for want of a rival.
    prior, weights = pd.Series(odds, table.index).where(scores.notna()), np.exp(scores - scores.max())
    result = table.assign(probability=weights / weights.sum(), prior_probability=prior / prior.sum())
    return result[["log_bayes_factor", "probability", "prior_probability", "r_squared", "loo_score"]]


def closest_rival(table: pd.DataFrame) -> int:
    """The row of the best model after the first, or of the last if none has a Bayes factor."""
    others = table["log_bayes_factor"].to_numpy()[1:]
    return len(others) if np.isnan(others).all() else 1 + int(np.nanargmax(others))


def _scored_rows(rivals: Rivals) -> int:
    """Fewer where the rivals are many, or where each row's prediction is a mixture."""
    rows = _SCORED_ROWS * 15 // max(len(rivals.models), 15)
    return max(rows if rivals.are_plain else rows // 10, 1000)


class _Measures(NamedTuple):
    log_factor: float
    r_squared: float
    aliased: list[str]
    log_densities: np.ndarray


def _measure(rival: Model, scoring: Scoring, has_factor: bool, sample: Table | None) -> _Measures:
    # A copy, so that hundreds of wide rivals do not each keep what is worked out for them.
    model = Model.of(rival, design=replace(rival.design))
    log_factor = scoring.log_factor(model) if has_factor else np.nan
    densities = np.full(len(sample) if sample else 0, np.nan)
    if sample:
        with suppress(InputError):  # Too few rows for this rival; its score stays empty.
            loo = leave_one_out(model if scoring.own is None else model.with_prior(scoring.own), sample)
            densities[loo.rows.at()] = loo.log_densities
    r_squared = model.columns.least_squares_r2 if model.is_conjugate else model.r_squared
    return _Measures(log_factor, r_squared, model.columns.aliased, densities)


def _loo_scores(densities: np.ndarray) -> np.ndarray:
    """The mean log density over the rows that every rival can score."""
    able = ~np.isnan(densities).all(axis=1)
    shared = ~np.isnan(densities[able]).any(axis=0)
    return densities[:, shared].mean(axis=1) if shared.any() else np.full(len(densities), np.nan)


def by_width(first: Model, second: Model, scoring: Scoring, progress: Progress = unwatched) -> np.ndarray:
    """The log Bayes factor of `first` over `second`, with the prior's spread multiplied by each of `WIDTHS`."""
    scoring = scoring.for_rivals([first, second])
    factors = []
    for width in WIDTHS:
        factors.append(scoring.log_factor(first, width) - scoring.log_factor(second, width))
        progress(len(factors) / len(WIDTHS))
    return np.array(factors)


def by_rows(rivals: Rivals, first: Model, second: Model, scoring: Scoring) -> tuple[np.ndarray, np.ndarray]:
    """The same Bayes factor after ever more rows, in file order."""
    if (table := rivals.table) is None:
        raise InputError("Following the Bayes factor row by row needs the rows, which a model file does not hold.")
    scoring = scoring.for_rivals([first, second])
    start = min(max(len(first.names), len(second.names)) + 2, len(table))
    counts = np.unique(np.linspace(start, len(table), 40).astype(int))

    def path(model: Model) -> list[float]:
        factors = []
        for learned in Batches(model, table, Batching(1)).learned_at(counts.tolist()):
            try:
                factors.append(scoring.log_factor(Model.of(model, memory=Memory.of(learned))))
            except InputError:
                factors.append(np.nan)  # The response has not varied yet.
        return factors

    return counts, np.subtract(path(first), path(second))
