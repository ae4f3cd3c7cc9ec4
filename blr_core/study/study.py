"""From a source and the user's choices to the fitted model, in steps that a cache can remember."""

import operator
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import pandas as pd

from blr_core import limits
from blr_core.checks.checked import Checks, checked
from blr_core.checks.line_names import LineNames
from blr_core.comparison.bayes_factors import Scoring, compare_rivals, with_odds
from blr_core.comparison.rivals import Rivals, rivals_on, rivals_within, submodel, usual_rivals
from blr_core.comparison.search import Search
from blr_core.data.file import File
from blr_core.data.row_notes import RowNotes
from blr_core.data.source import as_table
from blr_core.data.table import Table
from blr_core.design.formula import term_name
from blr_core.design.parser import parse_formula
from blr_core.model.choosing import family_under
from blr_core.model.fitting import fit_model
from blr_core.model.learning.absorbing import SAMPLE_ROWS
from blr_core.model.learning.updating import filtered
from blr_core.model.model import Model
from blr_core.model.specification import Specification
from blr_core.notices import InputError, Notice, count, quote
from blr_core.priors import Prior
from blr_core.study.choices import Batch, Choices, Comparing, chosen_rows
from blr_core.study.first_model.suggestion import suggestion_for
from blr_core.study.pooling import pooled

# `run(function, *arguments)` makes the call, or recalls its result.
Run = Callable[..., Any]
_NEEDS_ROWS = "A rival that must be fitted afresh needs all the rows, with none forgotten."


@dataclass(frozen=True)
class Study:
    """A file of rows, or a model that has outlived them, and what the user has chosen to do with it."""

    name: str
    source: File | Model
    choices: Choices = field(default_factory=Choices)


@dataclass(frozen=True, eq=False)
class Fit:
    """`history` holds the model before each added batch.

    `table` holds the rows of every file, and `checks` judges them. A saved model has neither.
    """

    model: Model
    table: Table | None = None
    checks: Checks | None = None
    history: tuple[Model, ...] = ()

    @cached_property
    def of_rows(self) -> Model:
        """The model of `table`'s rows, each counted in full."""
        model = self.model
        return replace(model, memory=model.memory.unfaded) if model.has_forgotten else model

    @property
    def lines(self) -> LineNames:
        return self.checks.lines if self.checks else LineNames()

    def left_out(self, choices: Choices) -> list[int]:
        """The lines left out by choice, as `table` numbers them."""
        added = zip(choices.batches, self.lines.added, strict=False)
        return [*choices.left_out, *(start + line for batch, (_, start) in added for line in batch.left_out)]

    def leaving_out(self, choices: Choices, lines: Iterable[int]) -> dict[str, Any]:
        """The changes to the choices that leave out just these lines of `table`."""
        places = sorted(set(map(self.lines.locate, lines)))
        first, *later = (
            tuple(line for file, line in places if file == each) for each in range(len(choices.batches) + 1)
        )
        batches = tuple(replace(batch, left_out=own) for batch, own in zip(choices.batches, later, strict=True))
        return {"left_out": first, "batches": batches}


def carry_out(study: Study, run: Run = operator.call) -> Fit:
    choices, tables = study.choices, []
    if isinstance(study.source, Model):
        model = study.source
    else:
        whole = run(as_table, study.source, choices.options)
        table = run(chosen_rows, whole, choices.filters, choices.left_out)
        formula = choices.formula or str(run(suggestion_for, whole, None).formula)
        family = family_under(choices.prior, choices.family)
        model, sample = run(fit_model, table, Specification(formula, choices.row_weights, family))
        tables, ends = [table], [int(whole.lines.max(initial=0))]
    models = [model]
    for batch in choices.batches:
        with _in_added_file(batch):
            whole = run(as_table, batch.file, batch.options, models[-1].habits)
            model, table = run(_with_batch, models[-1], whole, batch)
        models.append(model)
        if tables:
            tables.append(table)
            ends.append(ends[-1] + int(whole.lines.max(initial=0)))
    rows, checks = None, None
    if tables:
        added = tuple((batch.file.name, start) for batch, start in zip(choices.batches, ends, strict=False))
        rows = run(pooled, tuple(tables), (0, *ends[:-1]), model.design) if added else tables[0]
        sample = run(Table.sample, rows, SAMPLE_ROWS) if added else sample
        model = run(checked, model, sample, LineNames(rows.reading.origin.unit, added))
        checks = model.checks
    # Earlier models are only shown beside the last, so a prior that suits only the last must not fail the study.
    history = tuple(run(_under, each, choices.prior) for each in models[:-1])
    return run(_fit, run(_under, model, choices.prior), rows, checks, history)


def _fit(model: Model, table: Table | None, checks: Checks | None, history: tuple[Model, ...]) -> Fit:
    return Fit(model.solved(), table, checks, history)


def _under(model: Model, prior: Prior) -> Model:
    return replace(model, prior=prior.for_weights(model.names)).solved_like(model)


@contextmanager
def _in_added_file(batch: Batch) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"In the added file {quote(batch.file.name)}: {error.text}", error.flag) from None


def _with_batch(model: Model, whole: Table, batch: Batch) -> tuple[Model, Table]:
    """The later model, and the rows that went into it."""
    table = filtered(whole, model.filters)
    if batch.new_only:
        table = model.addition(table).new_part()
    table = table.without_lines(batch.left_out)
    return model.updated(table, batch.forget, batch.force), table


def unusable_rows(model: Model, table: Table) -> RowNotes:
    return model.rows_of(table).unusable()


def rivals_of(model: Model, table: Table | None, added: tuple[str, ...]) -> Rivals:
    """The usual rivals and those added. Without rows, only parts of the model can be weighed."""
    formulas = list(dict.fromkeys([*usual_rivals(model.design.formula), *map(parse_formula, added)]))
    if rivals := rivals_within(model, formulas, table):
        return rivals
    if table is None:
        parts = tuple(filter(None, (submodel(model, formula) for formula in formulas)))
        text = f"Set aside: {count(len(formulas) - len(parts), 'rival')}. {_NEEDS_ROWS}"
        return Rivals(parts, None, (Notice(text, "rows", warning=True),))
    return rivals_on(table, [str(each) for each in formulas], model.specification)


def _compared_rows(fit: Fit) -> Table | None:
    """After forgetting, a rival fitted to the rows in full would be weighed on other evidence."""
    return None if fit.model.has_forgotten else fit.table


def same_response(model: Model, formulas: tuple[str, ...]) -> tuple[str, ...]:
    response = model.design.formula.response.column
    return tuple(text for text in formulas if parse_formula(text).response.column == response)


def with_rivals(fit: Fit, comparing: Comparing, texts: list[str], run: Run = operator.call) -> tuple[str, ...]:
    """The added rivals with these too, once it is certain that they can all be weighed."""
    if fit.table is not None:
        like = fit.model.specification
        texts = [str(replace(like, formula=text).interpret(fit.table.reading)[0]) for text in texts]
    formulas = [each for each in map(parse_formula, texts) if each != fit.model.design.formula]
    if _compared_rows(fit) is None and not all(submodel(fit.model, each) for each in formulas):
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
    rivals = run(rivals_of, fit.model, _compared_rows(fit), comparing.added)
    table = run(compare_rivals, rivals, scoring_of(fit.model, comparing))
    return rivals, with_odds(table, [comparing.odds.get(formula, 1.0) for formula in table.index])


def kept_in(model: Model, comparing: Comparing) -> tuple[str, ...]:
    """The terms to keep in every model, of those that the formula still has."""
    return tuple(name for name in map(term_name, model.design.formula.terms) if name in comparing.keep)


def search_of(fit: Fit, comparing: Comparing, run: Run = operator.call) -> Search:
    model, keep = fit.model, kept_in(fit.model, comparing)
    return run(Search, model, scoring_of(model, comparing), keep, comparing.model_prior, _compared_rows(fit))
