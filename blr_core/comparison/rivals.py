"""Rival models of one response, all fitted to the same rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from blr_core.checks.checked import checked
from blr_core.data.cells import match_name
from blr_core.data.table import Table
from blr_core.design.design import Design
from blr_core.design.editing import trend_of, with_slopes, with_trend
from blr_core.design.formula import Factor, Formula
from blr_core.design.learning import may_centre
from blr_core.design.rows import category_columns, gather
from blr_core.design.shapes import Polynomial, Smooth
from blr_core.families import Family
from blr_core.model.fitting import fit_model, tally_for
from blr_core.model.learning.absorbing import SAMPLE_ROWS
from blr_core.model.model import Model
from blr_core.model.specification import Specification
from blr_core.notices import InputError, Notice, count, quote, quote_all
from blr_core.priors import Automatic


@dataclass(frozen=True, eq=False)
class Rivals:
    """`table` holds the shared rows, or is None where the rivals come from a model's moments alone."""

    models: tuple[Model, ...]
    table: Table | None
    notices: tuple[Notice, ...] = ()

    @property
    def are_plain(self) -> bool:
        """Whether all are conjugate. One of each family and kind is asked, since asking prepares its solution."""
        kinds = {(model.family.name, model.design.is_penalised): model for model in self.models}
        return all(model.is_conjugate for model in kinds.values())


class Simplification(NamedTuple):
    """What a simpler formula does without: a `grouping`, its `slopes`, or the bend of a `curve`."""

    kind: Literal["grouping", "slopes", "curve"]
    name: str


def simplifications(formula: Formula) -> dict[Formula, Simplification]:
    simpler = {}
    for factor in formula.factors:
        if not (factor.is_straight or factor.shape.is_category or factor.shape.is_cycle):
            simpler[formula.swapped(factor, factor.line)] = Simplification("curve", factor.label)
    for grouping in formula.groupings:
        if grouping.slopes:
            simpler[with_slopes(formula, grouping, ())] = Simplification("slopes", grouping.name)
        others = tuple(each for each in formula.groupings if each != grouping)
        simpler[replace(formula, groupings=others)] = Simplification("grouping", grouping.name)
    return simpler


def usual_rivals(formula: Formula) -> list[Formula]:
    """The model itself, the model with each term dropped or made simpler, and the intercept alone.

    Of the curves, only a smooth one holds its straight line, so that no rows are needed to weigh that.
    """
    smooths = {factor.label for factor in formula.factors if isinstance(factor.shape, Smooth)}
    rivals = [formula.without(term) for term in formula.terms]
    for simpler, about in simplifications(formula).items():
        if about.kind != "curve" or about.name in smooths:
            rivals.append(simpler)
    kept = (each for each in rivals if each.terms or (each.groupings and each.intercept))
    return list(dict.fromkeys([formula, *kept, Formula(formula.response, (), offset=formula.offset)]))


def polynomial_rivals(formula: Formula, column: str, degree: int) -> list[Formula]:
    """The model with `column` as a polynomial of each degree from 1 up."""
    old = trend_of(formula, column)
    line = Factor(column, old.transform if old else None)
    straight = with_trend(formula, line)
    return [straight, *(straight.swapped(line, replace(line, shape=Polynomial(k))) for k in range(2, degree + 1))]


def smooth_rival(formula: Formula, column: str) -> Formula:
    old = trend_of(formula, column)
    return with_trend(formula, Factor(column, old.transform if old else None, Smooth()))


def holds_its_parts(model: Model) -> bool:
    """Whether a model of some of its columns can be had from its moments.

    A family that must see all the rows at once reduces them to suit the fitted model, which would be unfair to a rival.
    So would a link's pseudo-rows.
    """
    return model.family.is_additive and not model.link.ratio


def submodel(model: Model, formula: Formula) -> Model | None:
    """A model made of some of this one's columns, from its moments alone; None if it needs the rows."""
    whole = model.design
    if not holds_its_parts(model):
        return Model.of(model, prior=Automatic(), remarks=()) if formula == whole.formula else None
    same_base = (formula.response, formula.intercept) == (whole.formula.response, whole.formula.intercept)
    parts = {*whole.formula.terms, *((factor.line,) for factor in whole.smooths)}
    if not same_base or not set(formula.terms) <= parts or formula.groupings not in ((), whole.formula.groupings):
        return None
    used = formula.predictors
    levels = {name: each for name, each in whole.levels.items() if name in used}
    clocks = {name: each for name, each in whole.clocks.items() if name in used}
    groups = whole.groups if formula.groupings else {}
    design = Design(formula, whole.precision, levels, clocks, whole.anchors, whole.keep_case, groups)
    centred = [each for each in formula.factors if each.shape.is_centred(whole.anchors_of(each))]
    if not set(whole.names) >= set(design.names) or not all(may_centre(design, each) for each in centred):
        return None
    memory = model.memory if groups else model.memory.mapped(lambda each: replace(each, detail=None))
    memory = memory.mapped(lambda each: each.select(design.places_in(whole)))
    return Model.of(model, design=design, memory=memory, prior=Automatic(), remarks=())


def rivals_within(model: Model, formulas: Sequence[Formula], table: Table | None) -> Rivals | None:
    """If every formula is part of the model, the rivals, without another pass over the rows."""
    models = [submodel(model, formula) for formula in formulas]
    if not all(models):
        return None
    if table is not None and (kept := model.rows_of(table).kept) is not None:
        shared = _same_rows(len(kept), len(table) - len(kept)) if len(kept) == model.n_rows else ()
        return Rivals(tuple(filter(None, models)), table.take(kept), shared)
    return Rivals(tuple(filter(None, models)), table)


def rivals_on(table: Table, texts: Sequence[str], like: Specification) -> Rivals:
    """Fit each formula, in place of the one in `like`, to the rows that all of them can use.

    They share the family as the fullest of them chose and settled it.
    """
    if isinstance(texts, str) or not len(texts):
        raise InputError("Give the formulas to compare as a list, such as `['y ~ a', 'y ~ a + b']`.")
    parsed = [replace(like, formula=text).interpret(table.reading) for text in texts]
    formulas, precision = [formula for formula, _, _ in parsed], parsed[0][1]
    responses = list(
        dict.fromkeys(
            match_name(formula.response.column, table.columns) or formula.response.column for formula in formulas
        )
    )
    if len(responses) > 1:
        raise InputError(
            f"These models explain different responses, {quote_all(responses)}. A Bayes factor weighs two accounts "
            "of the same data, so give every formula the same response."
        )
    if len({formula.offset for formula in formulas}) > 1:
        raise InputError(
            "Each model is weighed against its intercept and offset, so give every formula the same offset."
        )
    unusable, tally = np.zeros(len(table), bool), tally_for(table, replace(like, formula=max(texts, key=len)))
    parts = [Formula(formula.response, (), offset=formula.offset) for formula in formulas]
    parts += [Formula(formulas[0].response, ((factor,),)) for formula in formulas for factor in formula.factors]
    parts += [Formula(each.response, (), True, each.groupings) for each in formulas]
    for part in dict.fromkeys(parts):
        rows = gather(
            table, part, None if part.terms else precision, category_columns(part, table), not part.terms, tally
        )
        for problem in rows.problems:
            unusable |= problem.rows
    shared = table.without(unusable, Notice("Left out because some model cannot use them", "rows"))
    fitted: dict[Formula, Model] = {}
    families: dict[Factor, Family] = {}
    for formula in sorted(set(formulas), key=lambda each: (-len(each.terms), -len(each.groupings), str(each))):
        known = next(filter(None, (submodel(model, formula) for model in fitted.values())), None)
        wanted = replace(like, formula=str(formula), family=families.get(formula.response, like.family))
        fitted[formula] = known or fit_model(shared, wanted)[0]
        families.setdefault(formula.response, fitted[formula].family)
    notices = [notice for model in fitted.values() for notice in model.remarks]
    notices += [notice for _, _, said in parsed for notice in said]
    return Rivals(
        tuple(fitted[formula] for formula in formulas),
        shared,
        (*_same_rows(len(shared), int(unusable.sum())), *dict.fromkeys(notices)),
    )


def _same_rows(shared: int, left_out: int) -> tuple[Notice, ...]:
    text = f"All models are scored on the same {count(shared, 'row')}; {left_out:,} left out for their gaps."
    return (Notice(text, "rows"),) if left_out else ()


def can_overlay(first: Model, second: Model) -> bool:
    """Whether they agree on which of their shared columns are categories, and on the order of the levels."""
    shared = set(first.design.formula.predictors) & set(second.design.formula.predictors)
    return all(first.design.levels.get(name) == second.design.levels.get(name) for name in shared)


def failed_checks(rivals: Rivals, best: Model) -> tuple[Notice, ...]:
    """Those of the rival that the data favour. A worse one would fail checks merely for being worse."""
    if rivals.table is None:
        return ()
    notices = checked(best, rivals.table.sample(SAMPLE_ROWS)).checks.notices
    return tuple(notice._replace(text=f"Under {quote(best.formula)}: {notice.text}") for notice in notices)
