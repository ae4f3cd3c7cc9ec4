"""Questions about a model's make-up that one Bayes factor answers: its groups, its curves and its kind of noise."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from blr_core.comparison.bayes_factors import Scoring
from blr_core.comparison.rivals import Rivals, Simplification, simplifications
from blr_core.data.table import Table
from blr_core.families import FAMILIES, Auto, Family
from blr_core.inference.selection.weighing import Progress, unwatched
from blr_core.model.fitting import fit_model
from blr_core.model.model import Model
from blr_core.notices import InputError


class Answer(NamedTuple):
    """The log Bayes factor is for the model with the part, over that without it."""

    about: Simplification
    log_factor: float


def answers_in(rivals: Rivals, comparison: pd.DataFrame) -> list[Answer]:
    """From each rival that differs from the first model in one group term or one curve."""
    formulas = [model.design.formula for model in rivals.models]
    factors, simpler = comparison["log_bayes_factor"].to_numpy(), simplifications(formulas[0])
    answers = []
    for formula, log_factor in zip(formulas[1:], factors[0] - factors[1:], strict=True):
        if formula in simpler:
            answers.append(Answer(simpler[formula], log_factor))
        elif len(formula.terms) >= len(formulas[0].terms) and (about := simplifications(formula).get(formulas[0])):
            answers.append(Answer(about, -log_factor))
    return [answer for answer in answers if not np.isnan(answer.log_factor)]


def other_families(model: Model) -> list[Family]:
    """Those that explain the response on the same scale."""
    families = (kind() for name, kind in FAMILIES.items() if name not in (Auto.name, model.family.name))
    return [family for family in families if family.link(model.design) == model.link]


def compare_families(model: Model, table: Table, scoring: Scoring, progress: Progress = unwatched) -> pd.DataFrame:
    """The model's formula under its own family, first, and under each other that these rows allow.

    Bayes factors are against the model as it is. `attrs["n_rows"]` counts the rows, which all of them share.
    """
    families = other_families(model)

    def fits(rows: Table) -> Iterator[Model]:
        yield fit_model(rows, model.specification)[0]
        for done, family in enumerate(families, 1):
            progress(done / (len(families) + 1))
            with suppress(InputError):  # Drift needs a time column, for one.
                yield fit_model(rows, replace(model.specification, family=family))[0]

    models = list(fits(table))
    if len({each.n_rows for each in models}) > 1:
        models = list(fits(_usable_rows(table, models)))
    factors = np.array([scoring.log_factor(each) for each in models])
    index = pd.Index([each.family.name for each in models], name="family")
    result = pd.DataFrame(
        {"title": [each.family.title for each in models], "log_bayes_factor": factors - factors[0]}, index
    )
    result.attrs["n_rows"] = models[0].n_rows
    return result


def _usable_rows(table: Table, models: Sequence[Model]) -> Table:
    """Those that every one of the models can use. A family may need columns that the formula does not."""
    for model in models:
        if (kept := model.rows_of(table).kept) is not None:
            table = table.take(kept)
    return table
