from functools import partial

import streamlit as st

from blr_core.comparison.bayes_factors import by_rows, by_width
from blr_core.comparison.rivals import Rivals, can_overlay
from blr_core.comparison.search import MODEL_PRIORS, Search
from blr_core.dashboard import display
from blr_core.dashboard.controls import choice_widget
from blr_core.dashboard.controls.cases import along_input
from blr_core.dashboard.controls.rivals import (
    odds_editor,
    pair_controls,
    removal_button,
    rival_controls,
    run_search,
    scoring_controls,
)
from blr_core.dashboard.navigation import start_page
from blr_core.design.formula import term_name
from blr_core.figures import evidence
from blr_core.figures.bands import rivals_figure
from blr_core.model.model import Model
from blr_core.narrative import about_cases, about_rivals, tables
from blr_core.notices import InputError
from blr_core.study.requests import adopting
from blr_core.study.study import comparison_of, kept_in, scoring_of

session = start_page("Compare")
scoring_controls(session)
model, level, comparing = session.model, session.level, session.comparing
scoring = scoring_of(model, comparing)
display.failure(session)


def adopt(formula: str) -> None:
    session.ask(adopting(session.choices, formula, model.formula))


def show_rivals() -> None:
    try:
        rivals, table = comparison_of(session.fit, comparing, session.run)
    except InputError:
        removal_button(session)
        raise
    names = tables.rival_names(rivals.models)
    a, b = pair_controls(session, table, names)
    factors = table["log_bayes_factor"]
    if a != b:
        verdict = about_rivals.evidence_sentence("A", "B", factors.iloc[a] - factors.iloc[b])
        st.markdown(f"{verdict} This is under the {scoring}.")
    odds_editor(session, table, tables.comparison_table(table, b).assign(Model=names))
    display.notices(table.attrs["notices"])
    with st.container(horizontal=True):
        rival_controls(session)
        for label, place in (("A", a), ("B", b)):
            if place and session.fit.table is not None:
                st.button(f"Make {label} the current model", on_click=partial(adopt, table.index[place]))
        display.download_table("models.csv", table)
    if a != b and factors.iloc[[a, b]].notna().all():
        show_robustness(rivals, rivals.models[a], rivals.models[b])
    show_both(rivals.models[a], rivals.models[b])


def show_robustness(rivals: Rivals, first: Model, second: Model) -> None:
    st.subheader("How robust is it?", anchor=False)
    left, right = st.columns(2)
    with left:
        display.chart(
            evidence.width_figure(session.run(by_width, first, second, scoring)), "Bayes factor by prior width"
        )
    with right:
        if not (first.is_conjugate and second.is_conjugate):
            st.caption("Group effects and smooth curves keep their own priors throughout.")
        elif rivals.table is None:
            st.caption("Following the Bayes factor row by row needs all the rows in one table.")
        else:
            path = session.run(by_rows, rivals, first, second, scoring)
            display.chart(evidence.rows_figure(*path), "Bayes factor by rows seen")


def show_both(first: Model, second: Model) -> None:
    lead = max(first, second, key=lambda each: len(each.names))
    if lead.design.formula.terms and can_overlay(first, second):
        st.subheader("Both fits", anchor=False)
        if view := along_input(session, lead):
            points = display.points_for(session, view, lead)
            figure = session.run(rivals_figure, lead, {"A": first, "B": second}, view, points, level)
            display.chart(figure, "Both models' bands")
            st.caption(about_cases.view_caption(lead, view, points))


def show_subsets() -> None:
    terms = [term_name(term) for term in model.design.formula.terms]
    left, right = st.columns([2, 1])
    choice_widget(
        left.multiselect,
        "Keep in every model",
        list(kept_in(model, comparing)),
        lambda names: session.compare(keep=tuple(names)),
        options=terms,
        placeholder="Control variables, say",
        wrap=True,
    )
    meanings = {"beta-binomial": "Each size (beta-binomial)", "uniform": "Each model (uniform)"}
    choice_widget(
        right.selectbox,
        "Equally likely at first",
        comparing.model_prior,
        lambda name: session.compare(model_prior=name),
        options=MODEL_PRIORS,
        format_func=meanings.get,
    )
    if (search := run_search(session)) is None:
        return
    st.markdown(about_rivals.search_sentence(search))
    choice_widget(
        st.checkbox,
        "Include this in the report",
        comparing.search,
        lambda is_wanted: session.compare(search=is_wanted),
        help="The methods paragraph and the script on the Share page then have it too.",
    )
    display.notices(notice for notice in search.notices if notice not in model.remarks)
    if search.n_models > 1:
        left, right = st.columns(2)
        with left:
            display.chart(evidence.inclusion_figure(search), "Each term's probability of inclusion")
        with right:
            display.chart(evidence.best_models_figure(search), "The terms in the best models")
    display.table(tables.inclusion_table(search.terms))
    st.subheader("Weights averaged over the models", anchor=False)
    averaged = session.run(Search.weights, search, level)
    display.table(tables.weights_table(averaged, level))
    st.caption(about_rivals.averaging_caption(averaged))
    with st.container(horizontal=True):
        display.download_table("inclusion.csv", search.terms, "Inclusion table")
        display.download_table("best-models.csv", search.models, "Best models")
        display.download_table("averaged-weights.csv", averaged, "Averaged weights")


tabs = {"Rival models": show_rivals}
if model.is_conjugate:
    tabs["All subsets"] = show_subsets
if not model.is_read_only:
    display.show_tabs(session, tabs)
display.cautions(model)
