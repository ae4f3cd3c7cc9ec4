"""The first fit: it learns the design as well as the moments."""

from dataclasses import replace
from functools import cache, partial

import pandas as pd

from blr_core.data.columns.reading import Reading
from blr_core.data.options import ReadingHabits, ReadOptions
from blr_core.data.source import Data, Source, open_source
from blr_core.data.table import Table
from blr_core.design.derived.expressions import sources_of
from blr_core.design.design import Design
from blr_core.design.formula import Formula, Precision
from blr_core.design.learning import learn_design
from blr_core.design.profile import Profile
from blr_core.design.rows import Rows, category_columns, gather
from blr_core.design.tally import Tally
from blr_core.families import Auto, Drifting, Family, Normal
from blr_core.families.linked.columns import may_count_cases
from blr_core.families.noise.calendar import series_columns
from blr_core.inference.memory import Memory
from blr_core.inference.moments import Moments
from blr_core.model import choosing_events
from blr_core.model.choosing import chosen, family_under
from blr_core.model.learning.absorbing import Plan, absorb, held_whole
from blr_core.model.learning.ledger import Ledger
from blr_core.model.model import Model
from blr_core.model.specification import Specification
from blr_core.notices import Notice
from blr_core.priors import Automatic, Beliefs, Prior


class _FirstFit(Plan):
    def __init__(self, specification: Specification) -> None:
        self._specification, self.family, self.ledger = specification, specification.family, Ledger()
        self._last: tuple[Reading, tuple[Formula, Precision | None, tuple[Notice, ...]]] | None = None

    def meaning(self, reading: Reading) -> tuple[Formula, Precision | None, tuple[Notice, ...]]:
        """What `.` stands for can change once a streamed file has been read to its end."""
        if (last := self._last) is None or last[0] is not reading:
            last = self._last = reading, self._specification.interpret(reading)
        return last[1]

    def rows(self, table: Table) -> Rows:
        formula, precision, _ = self.meaning(table.reading)
        rows = gather(table, formula, precision, category_columns(formula, table), tally=self.family.tally)
        self.family = self.family.located(rows)
        return self.family.screened(rows)

    def reduce(self, family: Family, design: Design, rows: Rows) -> Moments:
        return family.reduce(design, rows)

    def design(self, rows: Rows, profile: Profile) -> Design:
        reading = rows.table.reading
        return learn_design(rows.formula, self.meaning(reading)[1], profile, reading, self.family.tally)


def fit_model(
    source: Data, specification: Specification, prior: Prior | None = None, options: ReadOptions | None = None
) -> tuple[Model, Table]:
    """The model, and a bounded sample of its rows. Its prior has not been put to work yet."""
    specification = replace(specification, family=family_under(prior, specification.family))
    opened = open_for(source, specification, options)
    if isinstance(specification.family, Auto):
        # Beliefs are numbers on some scale, and a link would change what they mean.
        is_open = specification.row_weights is None and not isinstance(prior, Beliefs)
        model, sample = _chosen(opened, specification, may_link=is_open)
    else:
        model, sample = _fit(opened, specification)
    return model if prior is None else replace(model, prior=prior.bound_to(model.names)), sample


def _evident(opened: Source, specification: Specification, may_link: bool) -> tuple[Family, str] | None:
    """An amount can have no offset, so a formula with one leaves no choice."""
    formula, named = specification.named_in(opened.reading)
    return choosing_events.evident(opened, formula, named) if may_link or formula.offset else None


def tally_for(table: Table, specification: Specification) -> Tally | None:
    """How a first fit would read the response, as far as that bears on which rows it can use."""
    if isinstance(specification.family, Auto) and (
        found := _evident(table, specification, not specification.row_weights)
    ):
        specification = replace(specification, family=found[0])
    return specification.suited_to(table).family.tally


def _chosen(opened: Source, specification: Specification, may_link: bool) -> tuple[Model, Table]:
    def fit(source: Source, family: Family) -> tuple[Model, Table]:
        return _fit(source, replace(specification, family=family))

    if found := _evident(opened, specification, may_link):
        model, sample = fit(opened, found[0])
        return model.with_remark(Notice(found[1], "family")), sample
    plain, sample = fit(opened, Normal())
    if may_link and (counted := choosing_events.as_count(plain, sample, lambda own: fit(opened, own)[0])):
        return counted, sample
    return chosen(plain, sample, cache(partial(held_whole, opened)), lambda table, own: fit(table, own)[0]), sample


def _fit(opened: Source, specification: Specification) -> tuple[Model, Table]:
    specification = specification.suited_to(opened)
    plan = _FirstFit(specification)
    absorbed = absorb(opened, plan)
    design, habits = absorbed.design, opened.reading.habits
    filters = opened.filters if isinstance(opened, Table) else ()
    used = [*design.variables, *absorbed.family.columns, *(each.column for each in filters)]
    model = Model(
        design,
        absorbed.family,
        Memory.of(absorbed.moments),
        Automatic(),
        absorbed.profile,
        replace(habits.only(used), labelled=design.labelled),
        filters,
        absorbed.ledger,
        absorbed.notices + plan.meaning(opened.reading)[2],
    )
    return model, absorbed.sample


def open_for(source: Data, specification: Specification, options: ReadOptions | None = None) -> Source:
    """With only the columns that the formula mentions, and those inside `C()` read as labels where that matters."""
    formula, needs_all = specification.unread
    labelled = tuple(factor.column for factor in formula.factors if factor.shape.is_category)
    labelled += tuple(name for name in formula.group_columns if name not in formula.predictors)
    habits = ReadingHabits(labelled=labelled) if labelled else None
    return open_source(
        source, options, habits, None if needs_all or options else _needed(source, formula, specification)
    )


def _needed(source: Data, formula: Formula, specification: Specification) -> list[str]:
    names = sources_of(formula.columns)
    if specification.row_weights is not None:
        names.append(Precision.parse(specification.row_weights, ()).column)
    names += tally.columns if (tally := specification.family.tally) else []
    if isinstance(source, pd.DataFrame):
        names += [str(name) for name in source.columns.tolist() if may_count_cases(str(name))]
    names += specification.family.columns
    if isinstance(source, pd.DataFrame) and isinstance(specification.family, Auto | Drifting):
        names += series_columns(source)
    return names
