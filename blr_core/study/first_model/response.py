"""Guessing which column the user wants to explain."""

import numpy as np

from blr_core.data.table import Table
from blr_core.families.linked.columns import frequency_column, is_named_like_events
from blr_core.notices import InputError
from blr_core.study.first_model.roles import Column, is_time, words_of
from blr_core.study.first_model.sizes import is_named_like_a_count, size_column

# From the surest sign of a response to the weakest.
_SIGNS = (
    "y response outcome target",
    """sales units revenue demand yield score rating reading signal absorbance mpg reaction rt uptake strength
    survived died death churn churned default converted conversion clicked admit admitted purchased attrition""",
    "price salary wage wages count claims deaths cases incidence rate profit",
    "mass weight cost income amount value total",
)
# What is set or given, more often than it is explained.
_CAUSES = "dose conc concentration temp temperature humidity lat lon long latitude longitude exposure population x n"


def guessed_response(sample: Table, columns: dict[str, Column]) -> str:
    """One that is named like an outcome; failing that, the last that looks measured, or is a last yes or no.

    One that is the same in all of a unit's rows describes the unit, and is not what was measured in each row.
    """
    last = list(sample.columns)[-1]
    candidates = [each for each in columns.values() if each.role == "amount" or each.is_yes_or_no]
    candidates = candidates or [
        each for each in columns.values() if sample.kind(each.name) == "number" and each.role == "code"
    ]
    if frequency := frequency_column(sample, ()):
        events = [each for each in candidates if each.is_yes_or_no and is_named_like_events(each.name)]
        candidates = events or [columns[frequency]]
    if not candidates:
        questions = [how.question for how in sample.reading.columns.values() if how.question]
        raise InputError(
            questions[0]
            if questions
            else (
                "No column holds numbers that vary, so there is nothing to explain. "
                "Check the separator and the header row in the reading options, or change a column's type."
            )
        )

    tallies = [each.name for each in candidates if is_named_like_a_count(each.name) and size_column(sample, each.name)]

    def merit(column: Column) -> tuple[bool, bool, int, bool, bool, bool]:
        words, counts = set(words_of(column.name)), np.bincount(column.codes[column.codes >= 0])
        sign = next((-rank for rank, signs in enumerate(_SIGNS) if words & set(signs.split())), -len(_SIGNS))
        if column.name in tallies:
            sign = 0
        is_balanced = counts.min() == counts.max() > 1
        is_verdict = column.is_yes_or_no and column.name == last and not is_balanced
        return (
            not any(column.is_constant_within(each) for each in columns.values() if each.role == "unit"),
            counts.sum() > 0.4 * len(sample),
            sign if not is_balanced else -len(_SIGNS),
            not (is_balanced or is_time(column.name)),
            is_verdict or column.levels > min(8, len(sample) / 3),
            not words & set(_CAUSES.split()),
        )

    return max(reversed(candidates), key=merit).name
