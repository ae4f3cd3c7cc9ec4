"""Controls for comparing models: the prior in use, the rivals, their odds, and the search."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd
import streamlit as st

from blr_core import limits
from blr_core.comparison.bayes_factors import Scoring
from blr_core.comparison.rivals import polynomial_rivals, smooth_rival
from blr_core.dashboard.controls.numbers import number_choice, typed_number
from blr_core.dashboard.controls.widgets import caught, choice_widget, view_widget
from blr_core.dashboard.session import Session
from blr_core.design.editing import with_predictors
from blr_core.design.formula import Formula
from blr_core.notices import InputError, count
from blr_core.priors import Prior, ZellnerG
from blr_core.study.requests import picking, side_by_side
from blr_core.study.study import scoring_of, with_rivals
from blr_core.study.typed_numbers import number_text

_ROWS_IN_VIEW = 16


def scoring_controls(session: Session) -> None:
    model, scoring = session.model, scoring_of(session.model, session.comparing)
    priors: dict[str, Prior | None] = {"JZS (default)": None, "Zellner's g": ZellnerG(session.comparing.g)}
    if model.log_evidence is not None:
        priors[f"My own: {model.prior.title}"] = model.prior
    shown = next(label for label, prior in priors.items() if type(prior) is type(scoring.prior))

    def rescore(**changes: Any) -> None:
        session.compare(scoring=replace(session.comparing.scoring, **changes))

    def set_scale(scale: float | None) -> None:
        if scale is not None and not 0.001 <= scale <= 1000:
            raise InputError("The scale r must be from 0.001 to 1,000. Leave it blank for the default.")
        rescore(scale=scale or Scoring().scale)

    def set_g(g: float | None) -> None:
        session.compare(scoring=replace(scoring, prior=ZellnerG(g)), g=g)

    with st.container(horizontal=True):
        choice_widget(
            st.selectbox,
            "Prior for Bayes factors",
            shown,
            lambda label: rescore(prior=priors[label]),
            options=list(priors),
            width=260,
            help="A Bayes factor needs a proper prior, so it does not use the Automatic one.",
        )
        if scoring.prior is None:
            usual = Scoring().scale
            number_choice(
                "Scale r",
                None if scoring.scale == usual else scoring.scale,
                set_scale,
                placeholder=f"{usual:.3f}",
                width=150,
                help=f"How large effects are expected to be. Blank is {usual:.3f}, as in JASP's regression.",
            )
        elif isinstance(scoring.prior, ZellnerG):
            number_choice("g", scoring.prior.g, set_g, placeholder="The number of rows", width=200)


def pair_controls(session: Session, comparison: pd.DataFrame, names: list[str]) -> tuple[int, int]:
    """The rows of models A and B in the comparison."""
    a, b = side_by_side(session.comparing, comparison)
    formulas = dict(zip(names, ["", *comparison.index[1:]], strict=True))

    def pick(side: str, name: str) -> None:
        session.compare(**{side: picking(formulas[name], getattr(session.comparing, side))})

    left, right = st.columns(2)
    choice_widget(left.selectbox, "Model A", names[a], partial(pick, "as_a"), options=names)
    others = [name for name in names if name != names[a]] or names
    choice_widget(right.selectbox, "Model B, the reference", names[b], partial(pick, "as_b"), options=others)
    return a, b


def _add(session: Session, *formulas: object) -> None:
    """The last of them becomes B."""
    comparing, texts = session.comparing, list(map(str, formulas))
    added = with_rivals(session.fit, comparing, texts, session.run)
    as_b = comparing.as_b
    for newest in with_rivals(session.fit, replace(comparing, added=()), texts[-1:], session.run):
        as_b = picking(newest, as_b)
    session.compare(added=added, as_b=as_b)


def _add_button(session: Session, label: str, formulas: Callable[[], list[Formula]]) -> None:
    """Not a callback, which would hold the boxes as they were when the button was drawn."""
    if st.button(label):
        caught(lambda: _add(session, *formulas()))
        st.rerun()


def rival_controls(session: Session) -> None:
    formula, table = session.model.design.formula, session.fit.table
    with st.popover("Add rivals", icon=":material/add:"):
        choice_widget(
            st.text_input,
            "By formula",
            "",
            lambda text: _add(session, text) if text.strip() else None,
            placeholder=str(formula)[:60],
        )
        columns = formula.predictors if table is None else table.names("number", "category", "date")
        columns = [name for name in dict.fromkeys([*formula.predictors, *columns]) if name != formula.response.column]
        names = view_widget(st.multiselect, "By its predictors", columns, formula.predictors, scope=formula, wrap=True)
        _add_button(session, "Add this model", lambda: [with_predictors(formula, names)])
        if table is not None and (numbers := [n for n in columns if n in table.names("number", "date")]):
            with st.container(horizontal=True, vertical_alignment="bottom"):
                name = view_widget(st.selectbox, "Polynomials in", numbers, width=200)
                degree = view_widget(st.selectbox, "Up to degree", range(2, limits.POLYNOMIAL_DEGREE + 1), width=120)
            with st.container(horizontal=True):
                _add_button(session, "Add these degrees", partial(polynomial_rivals, formula, name, degree))
                _add_button(session, "Add a smooth curve instead", lambda: [smooth_rival(formula, name)])
    removal_button(session)


def removal_button(session: Session) -> None:
    if added := session.comparing.added:
        st.button(f"Remove {count(len(added), 'added rival')}", on_click=partial(session.compare, added=()))


def odds_editor(session: Session, comparison: pd.DataFrame, shown: pd.DataFrame) -> None:
    """The table of rivals, whose prior odds can be edited in place."""
    odds = {formula: session.comparing.odds.get(formula, 1.0) for formula in comparison.index}
    key = session.key("odds", session.renewals["odds"], *odds.items())

    def apply() -> None:
        session.renewals["odds"] += 1
        cells = st.session_state[key]["edited_rows"]
        edits = {comparison.index[int(row)]: typed_number(cell["Prior odds"] or "") for row, cell in cells.items()}
        if any(value is not None and value < 1 / limits.LARGEST_NUMBER for value in edits.values()):
            raise InputError("Prior odds must be above zero.")
        stated = session.comparing.odds | edits
        session.compare(odds={name: value for name, value in stated.items() if value not in (None, 1)})

    table = shown.assign(**{"Prior odds": list(map(number_text, odds.values()))})
    table = table[["Model", "Bayes factor", "Prior odds", "Prior", "Posterior", "R²", "Leave-one-out"]]
    about = {
        "Bayes factor": st.column_config.Column("Bayes factor vs B"),
        "Prior odds": st.column_config.TextColumn(help="Double-click to edit."),
        "Leave-one-out": st.column_config.Column(
            help="The mean log density of a row, given the others. Higher is better."
        ),
    }
    fixed = [name for name in table.columns if name != "Prior odds"]
    st.data_editor(
        table,
        hide_index=True,
        disabled=fixed,
        column_config=about,
        key=key,
        on_change=partial(caught, apply),
        height="content" if len(table) <= _ROWS_IN_VIEW else "auto",
    )
