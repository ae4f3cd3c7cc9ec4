"""What a yes/no response or a count needs besides: its event, its trials or exposure, and any frequencies."""

from dataclasses import replace

import streamlit as st

from blr_core.dashboard.controls.widgets import choice_widget
from blr_core.dashboard.session import Session
from blr_core.data.table import Table
from blr_core.design.formula import Factor, Formula
from blr_core.families import Binary, Count
from blr_core.families.linked import columns
from blr_core.study.choices import Choices
from blr_core.study.requests import with_predictors

# In a longer table, a column of frequencies is offered only if it is named like one.
_LARGEST_CROSS_TABLE = 100


def _response(session: Session) -> str:
    return session.model.design.formula.response.column


def _wholes(table: Table, response: str) -> list[str]:
    return [
        name for name in table.names("number") if name != response and columns.whole_numbers(table, name) is not None
    ]


def _totals(table: Table, response: str) -> list[str]:
    """The columns that the response could be out of."""
    found = [
        name
        for name in _wholes(table, response)
        if response in table.columns and columns.could_be_trials(table, name, response)
    ]
    return sorted(found, key=lambda name: not columns.may_count_cases(name))


def starting_binary(session: Session, table: Table) -> Binary:
    """A response of many values must be successes, out of some column that is not a predictor."""
    formula = session.model.design.formula
    if session.model.profile.ranges[formula.response.column].is_binary:
        return Binary()
    totals = [name for name in session.run(_totals, table, _response(session)) if name not in formula.predictors]
    return Binary(trials=totals[0] if totals else None)


def _without(session: Session, formula: Formula, name: str | None) -> Choices:
    """A column that counts the cases is no predictor."""
    return with_predictors(session.choices, formula, [each for each in formula.predictors if each != name])


def binary_controls(session: Session, table: Table, family: Binary) -> None:
    formula = session.model.design.formula

    def choose_trials(name: str) -> None:
        session.ask(replace(_without(session, formula, name), family=Binary(trials=name)))

    if family.event is not None and family.other is not None:
        choice_widget(
            st.selectbox,
            "Give the chance of",
            family.event,
            lambda label: session.choose(family=replace(family.request, event=label)),
            options=sorted([family.event, family.other]),
        )
        _frequency_control(session, table, family.request)
    elif totals := list(
        dict.fromkeys([*session.run(_totals, table, _response(session)), *filter(None, [family.trials])])
    ):
        about = "The column of trials, such as visitors, that each row's successes are out of."
        choice_widget(st.selectbox, "Out of", family.trials, choose_trials, options=totals, index=None, help=about)


def _frequency_control(session: Session, table: Table, family: Binary | Count) -> None:
    formula = session.model.design.formula
    names = session.run(_wholes, table, _response(session))
    names = [name for name in names if name not in formula.columns or columns.may_count_cases(name)]
    if not (
        family.frequency or (names and len(table) <= _LARGEST_CROSS_TABLE) or any(map(columns.may_count_cases, names))
    ):
        return

    def choose(name: str) -> None:
        session.ask(replace(_without(session, formula, name), family=replace(family, frequency=name)))

    choice_widget(
        st.selectbox,
        "Each row stands for",
        family.frequency or "",
        choose,
        options=list(dict.fromkeys(["", *names, family.frequency or ""])),
        format_func=lambda name: f"As many cases as {name}" if name else "One case",
    )


def count_controls(session: Session, table: Table, family: Count) -> None:
    formula = session.model.design.formula
    current = formula.offset.column if formula.offset else ""
    sizes = [name for name in table.names("number") if name != _response(session) and not table.extremes(name)[0] < 0]

    def choose(name: str) -> None:
        exposed = replace(formula, offset=Factor(name, "log") if name else None)
        session.ask(replace(_without(session, exposed, name), family=family))

    if sizes or current:
        choice_widget(
            st.selectbox,
            "Per unit of",
            current,
            choose,
            options=list(dict.fromkeys(["", *sizes, current])),
            format_func=lambda name: name or "Nothing: each row has the same exposure",
            help="The exposure, such as policyholders or days open. Twice as much of it means twice the count.",
        )
    _frequency_control(session, table, family)
