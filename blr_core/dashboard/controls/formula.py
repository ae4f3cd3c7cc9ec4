"""Building the formula by clicking."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import streamlit as st

from blr_core.dashboard.controls.derived import derived_controls
from blr_core.dashboard.controls.widgets import choice_widget, view_widget
from blr_core.dashboard.session import Session
from blr_core.data.cells import match_name
from blr_core.data.columns.labels import in_order
from blr_core.data.table import Table
from blr_core.design import editing
from blr_core.design.formula import Factor, Formula, Precision, term_name
from blr_core.design.shapes import Category
from blr_core.families.linked.columns import two_valued_columns
from blr_core.notices import InputError, quote
from blr_core.study.first_model.roles import possible_codes, repeating_columns
from blr_core.study.first_model.suggestion import Suggestion, suggestion_for
from blr_core.study.requests import with_categories, with_group, with_predictors, with_response

_MOST_SHAPES = 8
_CYCLES = {"year": "Yearly", "week": "Weekly", "day": "Daily"}


def _edits(session: Session, edit: Callable[[Any], Formula]) -> Callable[[Any], None]:
    return lambda value: session.choose(formula=str(edit(value)))


def model_controls(session: Session, table: Table, formula: Formula) -> None:
    response, logged = formula.response.column, formula.response.transform == "log"
    spelt = {match_name(name, table.columns): name for name in [response, *formula.predictors, *formula.group_columns]}

    def offered(*kinds: Any) -> list[str]:
        return list(dict.fromkeys(spelt.get(name, name) for name in table.names(*kinds)))

    first = _suggestion(session, table, formula)

    def respond(name: str) -> None:
        """A model that was only ever suggested is suggested afresh."""
        if first and name in table.columns:
            session.choose(formula=str(session.run(suggestion_for, table, name).formula))
        elif name in yes_or_no:
            session.ask(with_response(session.choices, editing.with_response(formula, response, logged=False), name))
        else:
            session.ask(with_response(session.choices, formula, name))

    yes_or_no = [spelt.get(name, name) for name in session.run(two_valued_columns, table)]
    choice_widget(
        st.selectbox,
        "Response",
        response,
        respond,
        options=list(dict.fromkeys([*offered("number"), *yes_or_no, response])),
        help="The column to explain.",
    )
    if not session.choices.formula:
        st.caption("This is a guess. Choose the column that you want to explain.")
    if not session.model.link.ratio:
        choice_widget(
            st.checkbox,
            "Model its log",
            logged,
            _edits(session, partial(editing.with_response, formula, response)),
            help="Effects become percentages. It suits amounts whose scatter grows with their size.",
        )
    columns = [
        name
        for name in dict.fromkeys([*offered("number", "category", "date"), *formula.predictors])
        if name != response and (name in formula.predictors or name not in formula.group_columns)
    ]
    choice_widget(
        st.multiselect,
        "Predictors",
        formula.predictors,
        lambda names: session.ask(with_predictors(session.choices, formula, names)),
        options=columns,
        wrap=True,
    )
    if first and first.left_out:
        st.caption(first.left_out_sentence)
    _category_control(session, table, formula)
    _group_controls(session, table, formula, spelt)

    shapes = st.expander("Curves and baselines", key="shapes", on_change="rerun")
    if shapes.open:
        with shapes:
            names = formula.predictors
            for name in names if len(names) <= _MOST_SHAPES else [view_widget(st.selectbox, "Predictor", names)]:
                _shape_controls(session, table, formula, name)
    more = st.expander(
        "Interactions" if session.model.link.ratio else "Interactions and row weights",
        key="interactions",
        on_change="rerun",
    )
    if more.open:
        with more:
            _interaction_control(session, formula)
            if not session.model.link.ratio:
                _precision_control(session, table)
    made = st.expander("Make a column", key="derived", on_change="rerun")
    if made.open:
        with made:
            derived_controls(session, table, formula)


def _suggestion(session: Session, table: Table, formula: Formula) -> Suggestion | None:
    """The first model for this response, if that is still the model."""
    response = formula.response.column if session.choices.formula else None
    with suppress(InputError):
        suggestion: Suggestion = session.run(suggestion_for, table, response)
        return suggestion if str(suggestion.formula) == str(formula) else None
    return None


def _category_control(session: Session, table: Table, formula: Formula) -> None:
    codes = session.run(possible_codes, table)
    trends = {name: editing.trend_of(formula, name) for name in formula.predictors if match_name(name, codes)}
    if trends:
        choice_widget(
            st.pills,
            "Treat as categories",
            [name for name, trend in trends.items() if trend and trend.shape.is_category],
            _edits(session, partial(with_categories, formula, list(trends))),
            options=list(trends),
            selection_mode="multi",
            format_func=quote,
            help="For numbers that are only codes. Each value then gets its own mean, and none lies on a line.",
        )


def _group_controls(session: Session, table: Table, formula: Formula, spelt: dict[str | None, str]) -> None:
    """They show the last group term. Any others come from the Check page or a typed formula, and stay."""
    current = formula.groupings[-1] if formula.groupings else None
    repeating = [spelt.get(name, name) for name in session.run(repeating_columns, table)]
    others = {formula.response.column, *(each.name for each in formula.groupings[:-1])}
    options = list(
        dict.fromkeys([*(name for name in repeating if name not in others), *([current.name] if current else [])])
    )
    if not options:
        return
    choice_widget(
        st.selectbox,
        "Rows belong together by",
        current.name if current else "",
        lambda name: session.ask(with_group(session.choices, formula, name or None)),
        options=["", *options],
        format_func=lambda name: name or "Nothing: each row stands alone",
        help="A store, person or machine that has several rows. Such rows are alike, so they count for less than "
        "as many independent ones.",
    )
    slopes = {slope.label: slope for slope in editing.possible_slopes(formula)}
    if current and slopes:
        choice_widget(
            st.multiselect,
            "Effects that may differ by it",
            [slope.label for slope in current.slopes],
            _edits(session, lambda labels: editing.with_slopes(formula, current, [slopes[each] for each in labels])),
            options=list(slopes),
            placeholder="None",
            select_all=False,
            wrap=True,
        )


def _shape_controls(session: Session, table: Table, formula: Formula, name: str) -> None:
    kind = table.kind(found) if (found := match_name(name, table.columns)) else "text"
    trend = editing.trend_of(formula, name)
    if kind in ("number", "date"):
        shapes: dict[str, Factor | None] = dict(editing.shapes_of(name, kind == "date"))
        plain = replace(trend, shape=Category()) if trend and trend.shape.is_category else trend
        shown = next(
            (label for label, shape in shapes.items() if shape == plain), trend.text(plain=True) if trend else "None"
        )
        shapes.setdefault(shown, trend)
        reshape = _edits(session, lambda label: editing.with_trend(formula, shapes[label] or Factor(name)))
        choice_widget(st.selectbox, f"Shape of {quote(name)}", shown, reshape, options=list(shapes))
    if kind == "date":
        cycles = list(editing.cycles_of(formula, name).values())
        recycle = _edits(session, partial(editing.with_cycles, formula, name))
        choice_widget(
            st.pills,
            f"Cycles in {quote(name)}",
            cycles,
            recycle,
            options=list(dict.fromkeys([*_CYCLES, *cycles])),
            selection_mode="multi",
            format_func=lambda period: _CYCLES.get(period, period),
        )
    first = (*session.fit.history, session.model)[0]
    if levels := first.design.levels.get(name):

        def rebased(level: str) -> Formula:
            """The first level is the baseline anyway, so going back to it gives the formula that was there."""
            if level != in_order(levels)[0]:
                return editing.with_trend(formula, Factor(name, shape=Category(level)))
            return editing.with_trend(formula, Factor(name) if kind == "category" else Factor(name, shape=Category()))

        choice_widget(
            st.selectbox,
            f"Baseline of {quote(name)}",
            levels[0],
            _edits(session, rebased),
            options=levels,
            help="The level that the others are compared with, such as the control.",
        )


def _interaction_control(session: Session, formula: Formula) -> None:
    terms = {term_name(term).replace(":", " × "): term for term in editing.possible_interactions(formula)}
    present = [label for label, term in terms.items() if term in formula.terms]
    interact = _edits(session, lambda labels: editing.with_interactions(formula, [terms[label] for label in labels]))
    choice_widget(
        st.multiselect,
        "Interactions",
        present,
        interact,
        options=list(terms),
        placeholder="None",
        wrap=True,
        select_all=False,
        help="Lets one predictor's effect depend on another.",
    )


def _precision_control(session: Session, table: Table) -> None:
    current = session.choices.row_weights
    offers = [str(Precision(name, power)) for name in table.names("number") for power in (1, -1, -2)]
    choice_widget(
        st.selectbox,
        "Row weights",
        current,
        lambda text: session.choose(row_weights=text),
        options=list(dict.fromkeys([None, *offers, current])),
        format_func=lambda text: text or "All equal",
        placeholder="All equal",
        help="Each row's precision. Where the scatter grows in proportion to x, choose 1/x^2.",
    )
