"""Tables that count events: successes beside their trials, a count beside its exposure, or a cross-table."""

from typing import NamedTuple

from blr_core.data.table import Table
from blr_core.families.linked import columns
from blr_core.study.first_model.roles import words_of

_EXPOSURES = {"exposure", "holders", "policyholders", "policies", "population", "pyears", "person years", "at risk"}
_COUNTS = {"claims", "accidents", "incidents", "crimes", "complaints", "admissions", "injuries", "count"}


class Counted(NamedTuple):
    """`base` is the column that the response is counted against, and so is no predictor."""

    response: str
    base: str
    is_exposure: bool = False


def counted(sample: Table, response: str | None) -> Counted | None:
    """For the `response`, or else for the last column that is counted against another."""
    numbers = [name for name in sample.names("number")[-40:] if not columns.may_count_cases(name)]
    for name in reversed(numbers) if response is None else [response]:
        if len(columns.values_of(sample, name)) == 2 and len(sample) >= columns.FEWEST_WITH_TWO_NUMBERS:
            continue
        if trials := columns.evident_trials(sample, name, ()):
            return Counted(name, trials)
        if exposure := _exposure_of(sample, name):
            return Counted(name, exposure, is_exposure=True)
    if frequency := columns.frequency_column(sample, [response or ""]):
        pairs = [name for name in columns.two_valued_columns(sample) if response in (None, name)]
        verdicts = [
            name for name in pairs if response or columns.is_named_like_events(name) or _is_yes_or_no(sample, name)
        ]
        if verdicts:
            return Counted(verdicts[-1], frequency)
    return None


def _is_yes_or_no(sample: Table, name: str) -> bool:
    return columns.are_yes_and_no(columns.values_of(sample, name))


def _exposure_of(sample: Table, response: str) -> str | None:
    is_named = columns.is_named_like_events(response) or _COUNTS.intersection(words_of(response)[-1:])
    if not is_named or columns.whole_numbers(sample, response) is None:
        return None
    return next((name for name in sample.names("number") if " ".join(words_of(name)) in _EXPOSURES), None)
