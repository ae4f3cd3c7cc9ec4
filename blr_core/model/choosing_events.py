"""When the automatic choice takes a response for yes or no, for successes out of trials, or for a count."""

from collections.abc import Callable, Collection
from contextlib import suppress

import numpy as np

from blr_core.data.source import Source
from blr_core.data.table import Table
from blr_core.design.formula import Formula
from blr_core.design.learning import rows_for
from blr_core.families import Binary, Count, Family
from blr_core.families.linked import columns
from blr_core.model.model import Model
from blr_core.notices import InputError, Notice, quote

_MANY_BELOW_ZERO = 0.1
_ROWS_COMPARED = 2_000


def evident(source: Source, formula: Formula, taken: Collection[str]) -> tuple[Family, str] | None:
    """The family that the response's values settle with no fit, and why."""
    if formula.response.transform:
        return None
    head, name = columns.first_rows(source, formula.response.column)
    if head.kind(name) == "date" or columns.starts_as_an_amount(head, name):
        return None
    values = columns.values_of(source, name)
    is_yes_or_no = columns.are_yes_and_no(values)
    is_coded = is_yes_or_no or head.kind(name) != "number"
    has_two = len(values) == 2 and (is_coded or len(head) >= columns.FEWEST_WITH_TWO_NUMBERS)
    if not (is_yes_or_no or has_two) and (trials := columns.evident_trials(head, name, taken)):
        return Binary(trials=trials), f"{quote(name)} is taken as successes out of {quote(trials)}."
    is_whole = (formula.offset or not has_two) and columns.whole_numbers(head, name) is not None
    if is_whole and formula.offset and formula.offset.transform == "log":
        return Count(), f"{quote(name)} is a whole number with an exposure, so it is modelled as a count."
    if has_two:
        family = Binary(event=values[0], other=values[1])
        return family, f"{quote(name)} has two values, so it is modelled as yes or no, and predictions are chances."
    if is_whole and formula.offset:
        return Count(), f"{quote(name)} is a whole number with an offset, so it is modelled as a count."
    if is_whole and np.nanmin(head.columns[name]) == 0 and columns.frequency_column(head, [name, *taken]):
        return Count(), f"{quote(name)} is a whole number that is sometimes zero, so it is modelled as a count."
    return None


def as_count(plain: Model, sample: Table, fit: Callable[[Family], Model]) -> Model | None:
    """If the `plain` fit would predict below zero, and a count predicts better."""
    response = plain.design.formula.response
    if response.transform or plain.profile.ranges[response.column].low != 0 or plain.columns.spare_rows < 3:
        return None
    few = sample.sample(_ROWS_COMPARED)
    if columns.whole_numbers(*columns.first_rows(few, response.column)) is None or plain.columns.fit_is_perfect:
        return None
    with suppress(InputError):
        rows = rows_for(plain.design, few)
        amounts, own_shares = plain.predictor.left_out(rows)
        if (below := float(np.mean(amounts.interval(0.95)[0] < 0))) < _MANY_BELOW_ZERO:
            return None
        model, observed = fit(Count()), plain.design.response(rows.block())
        counts, shares = model.predictor.left_out(rows_for(model.design, few))
        if model.n_rows != plain.n_rows:
            return None
        # A whole number stands for the amounts that round to it, and zero for all those below.
        as_amount = amounts.above(np.where(observed > 0, observed - 0.5, -np.inf)) - amounts.above(observed + 0.5)
        gains = counts.log_density(observed) - np.log(np.maximum(as_amount, 1e-15))
        if gains[np.maximum(shares, own_shares) < 0.999].sum() > 0:
            text = (
                f"{quote(response.column)} is a whole number that is sometimes zero, so it is modelled as a count. "
                f"As an amount, its intervals would go below zero for {below:.0%} of the rows."
            )
            return model.with_remark(Notice(text, "family"))
    return None
