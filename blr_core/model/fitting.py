"""The first fit: it learns the design as well as the moments."""

from dataclasses import replace

from blr_core.data.cells import match_name
from blr_core.data.columns.reading import Reading
from blr_core.data.options import ReadingHabits, ReadOptions
from blr_core.data.source import Data, Source, open_source
from blr_core.data.table import Table
from blr_core.design.design import Design
from blr_core.design.formula import Formula, Precision
from blr_core.design.learning import learn_design, resolve_formula
from blr_core.design.parser import parse_formula
from blr_core.design.profile import Profile
from blr_core.design.rows import Rows, category_columns, gather
from blr_core.model.absorbing import absorb
from blr_core.model.model import Model
from blr_core.notices import Notice
from blr_core.priors import Automatic, Prior
from blr_core.priors.prior import bind


def interpret(
    text: str, row_weights: str | None, reading: Reading
) -> tuple[Formula, Precision | None, tuple[Notice, ...]]:
    precision = None if row_weights is None else Precision.parse(row_weights, reading.columns)
    only_weights = match_name(precision.column, reading.columns) if precision and precision.power == 1 else None
    formula, notices = resolve_formula(text, reading, only_weights)
    return formula, precision, notices


def fit_model(
    source: Data,
    text: str,
    prior: Prior | None = None,
    row_weights: str | None = None,
    options: ReadOptions | None = None,
) -> tuple[Model, Table]:
    """The model, and a bounded sample of its rows. Its posterior is not computed yet."""
    opened = open_for(source, text, row_weights, options)
    reading = opened.reading
    first = interpret(text, row_weights, reading) if isinstance(opened, Table) else None

    def select(table: Table) -> tuple[Formula, Rows]:
        formula, precision, _ = first or interpret(text, row_weights, table.reading)
        return formula, gather(table, formula, precision, category_columns(formula, table))

    def learn(formula: Formula, profile: Profile) -> Design:
        precision = None if row_weights is None else Precision.parse(row_weights, reading.columns)
        return learn_design(formula, precision, profile, reading.habits.keep_case)

    absorbed = absorb(opened, select, learn)
    design, habits = absorbed.design, opened.reading.habits
    kinds = {name: habits.kinds[match_name(name, habits.kinds) or name] for name in design.variables}
    units = {name: habits.units[found] for name in design.variables if (found := match_name(name, habits.units))}
    model = Model(
        design,
        absorbed.moments,
        bind(Automatic() if prior is None else prior, design.names),
        absorbed.profile,
        replace(habits, kinds=kinds, units=units, labelled=tuple(design.levels)),
        absorbed.profile.rows,
        fingerprints=(absorbed.fingerprint,) if absorbed.fingerprint else (),
        remarks=absorbed.notices + (first or interpret(text, row_weights, opened.reading))[2],
    )
    return model, absorbed.sample


def open_for(source: Data, text: str, row_weights: str | None, options: ReadOptions | None = None) -> Source:
    """With only the columns that the formula mentions, and those inside `C()` read as labels where that matters."""
    dots: list[str] = []

    def note_dot(response: str) -> list[str]:
        dots.append(response)
        return ["."]

    formula = parse_formula(text, note_dot)
    names = [formula.response.column, *formula.predictors]
    names += [] if row_weights is None else [Precision.parse(row_weights, ()).column]
    labelled = tuple(factor.column for factor in formula.factors if factor.basis == "C")
    return open_source(
        source, options, ReadingHabits(labelled=labelled) if labelled else None, None if dots or options else names
    )
