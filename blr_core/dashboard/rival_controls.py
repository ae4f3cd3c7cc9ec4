"""Controls for comparing models: the prior in use, the rivals, their odds, and the search."""

from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd
import streamlit as st

from blr_core import limits
from blr_core.comparison.bayes_factors import Scoring
from blr_core.comparison.rivals import polynomial_rivals
from blr_core.comparison.search import Search, kept_terms
from blr_core.dashboard.controls import caught, choice_widget, view_widget
from blr_core.dashboard.session import Session
from blr_core.design.editing import with_predictors
from blr_core.notices import InputError, count
from blr_core.priors import Prior, ZellnerG
from blr_core.study.study import kept_in, scoring_of, search_of, with_rivals

_TERMS_AT_ONCE = 20


def scoring_controls(session: Session) -> None:
    model, scoring = session.model, scoring_of(session.model, session.comparing)
    priors: dict[str, Prior | None] = {"JZS, as in JASP": None, "Zellner's g": ZellnerG()}
    if model.log_evidence is not None:
        priors[f"My own: {model.prior.title}"] = model.prior
    shown = next(label for label, prior in priors.items() if type(prior) is type(scoring.prior))

    def rescore(**changes: Any) -> None:
        session.compare(scoring=replace(scoring, **changes))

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
            choice_widget(
                st.number_input,
                "Scale r",
                scoring.scale,
                lambda scale: rescore(scale=scale),
                min_value=0.001,
                max_value=1000.0,
                step=0.05,
                format="%.3f",
                width=150,
                help=f"How large effects are expected to be. JASP's default is {Scoring().scale:.3f}.",
            )
        elif isinstance(scoring.prior, ZellnerG):
            choice_widget(
                partial(st.number_input, value=None),
                "g",
                scoring.prior.g,
                lambda g: rescore(prior=ZellnerG(g)),
                step=1.0,
                format="%g",
                placeholder="The number of rows",
                width=200,
            )


def rival_controls(session: Session) -> None:
    formula, table = session.model.design.formula, session.fit.table

    def add(*texts: object) -> None:
        session.compare(added=with_rivals(session.fit, session.comparing, list(map(str, texts)), session.run))

    with st.popover("Add rivals", icon=":material/add:"):
        choice_widget(
            st.text_input,
            "By formula",
            "",
            lambda text: add(text) if text.strip() else None,
            placeholder=str(formula)[:60],
        )
        columns = formula.predictors if table is None else table.names("number", "category", "date")
        columns = [name for name in dict.fromkeys([*formula.predictors, *columns]) if name != formula.response.column]
        names = view_widget(st.multiselect, "By its predictors", columns, formula.predictors, scope=formula, wrap=True)
        st.button("Add this model", on_click=partial(caught, add, with_predictors(formula, names)))
        if table is not None and (numbers := [n for n in columns if n in table.names("number", "date")]):
            with st.container(horizontal=True, vertical_alignment="bottom"):
                name = view_widget(st.selectbox, "Polynomials in", numbers, width=200)
                degree = view_widget(st.number_input, "Up to degree", 2, limits.POLYNOMIAL_DEGREE, 2, width=120)
            st.button("Add these degrees", on_click=partial(caught, add, *polynomial_rivals(formula, name, degree)))
    removal_button(session)


def removal_button(session: Session) -> None:
    if added := session.comparing.added:
        st.button(f"Remove {count(len(added), 'added rival')}", on_click=partial(session.compare, added=()))


def adopt(session: Session, formula: str) -> None:
    """The model that was current stays on as a rival."""
    added = tuple(dict.fromkeys([*session.comparing.added, session.model.formula]))
    session.choose(formula=formula, comparing=replace(session.comparing, added=added))


def odds_editor(session: Session, comparison: pd.DataFrame, shown: pd.DataFrame) -> None:
    """The table of rivals, whose prior odds can be edited in place."""
    odds = {formula: session.comparing.odds.get(formula, 1.0) for formula in comparison.index}
    key = session.key("odds", *odds.items())

    def apply() -> None:
        edits = {
            comparison.index[int(row)]: cell["Prior odds"] for row, cell in st.session_state[key]["edited_rows"].items()
        }
        if not all(value is None or 0 < value < limits.LARGEST_NUMBER for value in edits.values()):
            raise InputError("Prior odds must be above zero.")
        session.compare(odds={name: value for name, value in (odds | edits).items() if value not in (None, 1)})

    table = shown.assign(**{"Prior odds": list(odds.values())})
    table = table[["Model", "Bayes factor", "Prior odds", "Prior", "Posterior", "R²", "Leave-one-out"]]
    about = {
        "Bayes factor": st.column_config.Column("Bayes factor vs B"),
        "Prior odds": st.column_config.NumberColumn(help="Double-click to edit.", min_value=1e-6, format="%g"),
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
        height="content",
    )


def run_search(session: Session) -> Search | None:
    """At once if it is quick; otherwise when asked, with progress."""
    model, comparing = session.model, session.comparing
    formula, keep = model.design.formula, kept_in(model, comparing)
    free = len(formula.terms) - len(kept_terms(formula, keep))
    arguments = (model, scoring_of(model, comparing), keep, comparing.model_prior)
    if free > _TERMS_AT_ONCE and not session.run.has(Search, *arguments):
        if not st.button(f"Weigh up to {2**free:,} models", type="primary"):
            return None
        bar = st.progress(0.0, "Weighing the models")
        session.run(Search, *arguments, progress=bar.progress)
        bar.empty()
    search = search_of(model, comparing, session.run)
    session.compare(search=True)
    return search
