"""The functions that a Python user starts from."""

import math
from collections.abc import Sequence

import pandas as pd

from blr_core.batches.batching import Batching
from blr_core.batches.replay import Replay
from blr_core.checks import loo
from blr_core.checks.checked import fit_checked
from blr_core.comparison.bayes_factors import Scoring, compare_rivals
from blr_core.comparison.rivals import failed_checks, holds_its_parts, rivals_on
from blr_core.comparison.search import Search
from blr_core.comparison.terms import kept_terms
from blr_core.data.options import ReadOptions
from blr_core.data.source import Data, as_table
from blr_core.families import DEFAULT, Family, as_family
from blr_core.inference.selection.jzs import MEDIUM_SCALE
from blr_core.model.choosing import family_under
from blr_core.model.fitting import open_for
from blr_core.model.learning.updating import filtered
from blr_core.model.model import Model
from blr_core.model.specification import Specification
from blr_core.notices import warn_of
from blr_core.priors import Prior, as_prior
from blr_core.study.first_model.suggestion import suggestion_for


def fit(
    source: Data,
    formula: str,
    prior: Prior | str | None = None,
    row_weights: str | None = None,
    *,
    family: str | Family = DEFAULT,
    options: ReadOptions | None = None,
) -> Model:
    """Fit a formula to a path, a Table, a dict, or a pandas, Polars or Dask DataFrame.

    `row_weights` gives each row's precision: a column's name, or `1/x` or `1/x^2` of one.
    """
    model = fit_checked(source, Specification(formula, row_weights, as_family(family)), _stated(prior), options)
    warn_of(model.solved().unchecked_notices, depth=1)
    return model


def _stated(prior: Prior | str | None) -> Prior | None:
    return None if prior is None else as_prior(prior)


def suggest(source: Data, response: str | None = None, *, options: ReadOptions | None = None) -> str:
    """The formula that the dashboard starts from. Without a `response`, that too is a guess."""
    return str(suggestion_for(as_table(source, options), response).formula)


def replay(
    source: Data,
    formula: str,
    batch_size: int = 20,
    prior: Prior | str | None = None,
    row_weights: str | None = None,
    *,
    family: str | Family = DEFAULT,
    by: str | None = None,
    period: str | None = None,
    sort_by: str | None = None,
    shuffle: bool = False,
    half_life: float | None = None,
) -> Replay:
    """The fit, batch by batch: `replay(...)[k]` is the Model after `k` batches.

    Batches are `batch_size` rows, or the values of the column `by`, or each calendar `period` of it.
    `half_life`, in batches, makes old rows fade.
    """
    batching, table = Batching(batch_size, by, period, sort_by, shuffle, half_life), as_table(source)
    return Replay(fit(table, formula, prior, row_weights, family=family), table, batching)


def leave_one_out(model: Model, source: Data) -> loo.LeaveOneOut:
    """Each of the model's own rows, as predicted from all the others."""
    needed = [*model.design.variables, *model.family.columns, *(each.column for each in model.filters)]
    table = as_table(source, None, model.habits, needed)
    return loo.leave_one_out(model, filtered(table, tuple(f for f in model.filters if f.column in table.columns)))


def compare(
    source: Data,
    formulas: Sequence[str],
    prior: Prior | str | None = None,
    row_weights: str | None = None,
    *,
    family: str | Family = DEFAULT,
    scale: float = MEDIUM_SCALE,
    prior_odds: Sequence[float] | None = None,
) -> pd.DataFrame:
    """A row a formula, all on the same rows. Bayes factors are against the intercept alone.

    They are JZS with this `scale`, unless `prior` is ZellnerG, NormalInverseGamma or KnownNoise.
    """
    scoring = Scoring(_stated(prior), scale)
    rivals = rivals_on(
        as_table(source), formulas, Specification("", row_weights, family_under(scoring.prior, as_family(family)))
    )
    table = compare_rivals(rivals, scoring, prior_odds)
    best = rivals.models[int(table["log_bayes_factor"].fillna(-math.inf).argmax())]
    table.attrs["notices"] += failed_checks(rivals, best)
    return table.set_axis(pd.Index(formulas, name="formula"))


def search(
    source: Data,
    formula: str,
    prior: Prior | str | None = None,
    row_weights: str | None = None,
    *,
    family: str | Family = DEFAULT,
    scale: float = MEDIUM_SCALE,
    keep: Sequence[str] = (),
    model_prior: str = "beta-binomial",
) -> Search:
    """Weigh every subset of the formula's terms, under JZS or ZellnerG. Those in `keep` are in every model."""
    scoring = Scoring(_stated(prior), scale)
    specification = Specification(formula, row_weights, family_under(scoring.prior, as_family(family)))
    opened = open_for(source, specification)
    kept_terms(specification.interpret(opened.reading)[0], keep)
    model = fit_checked(opened, specification)
    rows = None if holds_its_parts(model) else as_table(source, None, model.habits)
    return Search(model, scoring, keep, model_prior, rows)
