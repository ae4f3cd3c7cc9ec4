"""From a source and the user's choices to the fitted model, in steps that a cache can remember."""

import operator
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd

from blr_core import limits
from blr_core.checks.verdicts import PendingChecks, Verdict
from blr_core.comparison.bayes_factors import Scoring, compare_rivals, with_odds
from blr_core.comparison.rivals import Rivals, rivals_on, rivals_within, submodel, usual_rivals
from blr_core.comparison.search import Search
from blr_core.data.file import File
from blr_core.data.filters import Filter
from blr_core.data.options import ReadOptions
from blr_core.data.source import Data, as_table
from blr_core.data.table import Table
from blr_core.design.formula import term_name
from blr_core.design.parser import parse_formula
from blr_core.model.fitting import fit_model, interpret
from blr_core.model.model import Model
from blr_core.notices import InputError, Notice, count, quote
from blr_core.priors import Prior
from blr_core.study.choices import Batch, Choices, Comparing, chosen_rows
from blr_core.study.first_model import first_formula

# `run(function, *arguments)` makes the call, or recalls its result.
Run = Callable[..., Any]
_NEEDS_ROWS = "A rival that is not part of the model needs all the rows in one uploaded file."


@dataclass(frozen=True)
class Study:
    """A file of rows, or a model that has outlived them, and what the user has chosen to do with it."""

    name: str
    source: File | Model
    choices: Choices = field(default_factory=Choices)


@dataclass(frozen=True, eq=False)
class Fit:
    """`history` holds the model before each added batch. `table` holds the first file's rows, or a sample of them."""

    model: Model
    table: Table | None = None
    history: tuple[Model, ...] = ()

    @property
    def first(self) -> Model:
        """The model of the first file alone."""
        return self.history[0] if self.history else self.model

    @property
    def verdicts(self) -> list[Verdict]:
        review = self.first.review
        return review.verdicts if isinstance(review, PendingChecks) else []


def fit_checked(
    source: Data,
    formula: str,
    prior: Prior | None = None,
    row_weights: str | None = None,
    options: ReadOptions | None = None,
) -> Fit:
    """A model whose notices include the checks that it fails."""
    model, sample = fit_model(source, formula, prior, row_weights, options)
    return Fit(replace(model, review=PendingChecks(model, sample)), sample)


def carry_out(study: Study, run: Run = operator.call) -> Fit:
    choices, table = study.choices, None
    if isinstance(study.source, Model):
        model = study.source
    else:
        whole = run(as_table, study.source, choices.options)
        table = run(chosen_rows, whole, choices.filters, choices.left_out)
        formula = choices.formula or str(run(first_formula, whole))
        model = run(fit_checked, table, formula, None, choices.row_weights).model
    models = [model]
    for batch in choices.batches:
        models.append(run(with_batch, models[-1], batch, choices.filters))
    # Earlier models are only shown beside the last, so a prior that suits only the last must not fail the study.
    history = tuple(run(_under, each, choices.prior, False) for each in models[:-1])
    return Fit(run(_under, models[-1], choices.prior, True), table, history)


def _under(model: Model, prior: Prior, solve: bool) -> Model:
    model = replace(model, prior=prior.for_weights(model.names))
    return model.solved() if solve else model


def with_batch(model: Model, batch: Batch, filters: tuple[Filter, ...]) -> Model:
    """The first file's filters hold for added files too."""
    try:
        table = chosen_rows(as_table(batch.file, batch.options, model.habits), filters, ())
        return model.update(table, batch.forget, force=batch.force)
    except InputError as error:
        raise InputError(f"In the added file {quote(batch.file.name)}: {error}") from None


def rivals_of(model: Model, table: Table | None, added: tuple[str, ...]) -> Rivals:
    """The usual rivals and those added. Without rows, only parts of the model can be weighed."""
    formulas = list(dict.fromkeys([*usual_rivals(model.design.formula), *map(parse_formula, added)]))
    if rivals := rivals_within(model, formulas, table):
        return rivals
    if table is None:
        parts = tuple(filter(None, (submodel(model, formula) for formula in formulas)))
        text = f"Set aside: {count(len(formulas) - len(parts), 'added rival')}. {_NEEDS_ROWS}"
        return Rivals(parts, None, (Notice(text, "rows", warning=True),))
    precision = model.design.precision
    return rivals_on(table, [str(each) for each in formulas], str(precision) if precision else None)


def same_response(model: Model, formulas: tuple[str, ...]) -> tuple[str, ...]:
    response = model.design.formula.response.column
    return tuple(text for text in formulas if parse_formula(text).response.column == response)


def with_rivals(fit: Fit, comparing: Comparing, texts: list[str], run: Run = operator.call) -> tuple[str, ...]:
    """The added rivals with these too, once it is certain that they can all be weighed."""
    if fit.table is not None:
        texts = [str(interpret(text, None, fit.table.reading)[0]) for text in texts]
    formulas = [each for each in map(parse_formula, texts) if each != fit.model.design.formula]
    if (fit.table is None or fit.history) and not all(submodel(fit.model, each) for each in formulas):
        raise InputError(_NEEDS_ROWS)
    added = tuple(dict.fromkeys([*comparing.added, *map(str, formulas)]))
    if len(added) > limits.RIVALS:
        raise InputError(f"At most {limits.RIVALS} rivals can be added. Remove some, or weigh all subsets instead.")
    comparison_of(fit, replace(comparing, added=added), run)
    return added


def scoring_of(model: Model, comparing: Comparing) -> Scoring:
    """The user's own prior stands for whichever one the model has now; JZS if that gives no evidence."""
    if comparing.scoring.own is None:
        return comparing.scoring
    return Scoring(None if model.log_evidence is None else model.prior, comparing.scoring.scale)


def comparison_of(fit: Fit, comparing: Comparing, run: Run = operator.call) -> tuple[Rivals, pd.DataFrame]:
    rivals = run(rivals_of, fit.model, None if fit.history else fit.table, comparing.added)
    table = run(compare_rivals, rivals, scoring_of(fit.model, comparing))
    return rivals, with_odds(table, [comparing.odds.get(formula, 1.0) for formula in table.index])


def kept_in(model: Model, comparing: Comparing) -> tuple[str, ...]:
    """The terms to keep in every model, of those that the formula still has."""
    return tuple(name for name in map(term_name, model.design.formula.terms) if name in comparing.keep)


def search_of(model: Model, comparing: Comparing, run: Run = operator.call) -> Search:
    return run(Search, model, scoring_of(model, comparing), kept_in(model, comparing), comparing.model_prior)
