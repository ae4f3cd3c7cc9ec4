from functools import partial

import streamlit as st

from blr_core.comparison.bayes_factors import by_rows, by_width
from blr_core.comparison.effort import families_are_quick, rivals_are_quick, search_is_quick, widths_are_quick
from blr_core.comparison.questions import answers_in, compare_families, other_families
from blr_core.comparison.rivals import Rivals, can_overlay, holds_its_parts
from blr_core.comparison.search import MODEL_PRIORS, Search
from blr_core.dashboard import display
from blr_core.dashboard.controls import choice_widget
from blr_core.dashboard.controls.cases import along_input
from blr_core.dashboard.controls.rivals import (
    odds_editor,
    pair_controls,
    removal_button,
    rival_controls,
    scoring_controls,
)
from blr_core.dashboard.controls.waiting import when_asked
from blr_core.dashboard.navigation import start_page
from blr_core.design.formula import term_name
from blr_core.export.spreadsheet import table_csv
from blr_core.figures import evidence
from blr_core.figures.bands import rivals_figure
from blr_core.model.model import Model
from blr_core.narrative import about_cases, about_rivals, tables
from blr_core.notices import InputError
from blr_core.study.requests import adopting
from blr_core.study.study import Run, comparison_of, kept_in, scoring_of, search_of

session = start_page("Compare")
scoring_controls(session)
model, level, comparing = session.model, session.level, session.comparing
scoring = scoring_of(model, comparing)
display.failure(session)


def adopt(formula: str) -> None:
    session.ask(adopting(session.choices, formula, model.formula))


def show_rivals() -> None:
    is_quick = session.run(rivals_are_quick, model, comparing.added)
    try:
        weighed = when_asked(session, is_quick, "Weigh the rivals", partial(comparison_of, session.fit, comparing))
    except InputError:
        removal_button(session)
        raise
    if weighed is None:
        st.caption("The model is weighed against itself without each term in turn, which takes a few seconds.")
        removal_button(session)
        return
    rivals, table = weighed
    names = session.run(tables.rival_names, rivals.models)
    a, b = pair_controls(session, table, names)
    factors = table["log_bayes_factor"]
    if a != b:
        verdict = about_rivals.evidence_sentence("A", "B", factors.iloc[a] - factors.iloc[b])
        st.markdown(f"{verdict} This is under the {scoring}.")
    if answers := answers_in(rivals, table):
        st.markdown(display.bullets(list(map(about_rivals.answer_sentence, answers))))
    odds_editor(session, table, tables.comparison_table(table, b).assign(Model=names))
    if caption := about_rivals.jasp_caption(rivals, scoring):
        st.caption(caption)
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
        is_quick = widths_are_quick(first, second)
        curve = when_asked(session, is_quick, "Try other widths", lambda run: run(by_width, first, second, scoring))
        if curve is not None:
            display.chart(evidence.width_figure(curve), "Bayes factor by prior width")
    with right:
        if not (first.is_conjugate and second.is_conjugate):
            st.caption("Only the prior on the slopes is varied. Those on groups, curves and noise stay as they are.")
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


def searched(run: Run) -> Search:
    search = search_of(session.fit, comparing, run)
    run(Search.weights, search, 0.95)  # The first averaging is slow too, at any level.
    return search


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
    is_quick = search_is_quick(model, kept_in(model, comparing))
    if (search := when_asked(session, is_quick, "Weigh the subsets", searched)) is None:
        st.caption("There are many models to weigh, which takes from a few seconds to a minute or so.")
        return
    st.markdown(about_rivals.search_sentence(search))
    choice_widget(
        st.checkbox,
        "Include this in the report",
        comparing.search,
        lambda is_wanted: session.compare(search=is_wanted),
        help="The methods paragraph and the script on the Share page then have it too.",
    )
    display.notices(search.own_notices)
    if search.n_models > 1:
        left, right = st.columns(2)
        with left:
            display.chart(evidence.inclusion_figure(search), "Each term's probability of inclusion")
        with right:
            display.chart(evidence.best_models_figure(search), "The terms in the best models")
    display.table(tables.inclusion_table(search.terms))
    if search.n_models > 1:
        show_inclusion_robustness(search)
    st.subheader("Weights averaged over the models", anchor=False)
    averaged = session.run(Search.weights, search, level)
    display.table(tables.weights_table(averaged, level))
    st.caption(about_rivals.averaging_caption(search, averaged))
    with st.container(horizontal=True):
        display.download_table("inclusion.csv", search.terms, "Inclusion table")
        display.download("Best models", "best-models.csv", lambda: table_csv(search.models))
        display.download_table("averaged-weights.csv", averaged, "Averaged weights")


def show_inclusion_robustness(search: Search) -> None:
    st.subheader("How robust is it?", anchor=False)
    is_quick = search_is_quick(model, kept_in(model, comparing), times=4)
    curves = when_asked(session, is_quick, "Try other widths", lambda run: run(Search.robustness, search))
    if curves is None:
        st.caption("This repeats the search under four narrower and wider priors.")
        return
    display.chart(evidence.robustness_figure(curves), "Each term's inclusion Bayes factor by prior width")
    st.caption(about_rivals.robustness_caption(search, curves, evidence.MOST_CURVES))


def show_noise() -> None:
    arguments = (model, session.fit.table, scoring)
    is_quick = families_are_quick(model)
    families = when_asked(session, is_quick, "Weigh the kinds of noise", lambda run: run(compare_families, *arguments))
    if families is None:
        st.caption("The same formula is fitted again under each kind of noise.")
        return
    st.markdown(about_rivals.families_sentence(families))
    display.table(about_rivals.families_table(families))
    st.caption(f"The same formula on the same {families.attrs['n_rows']:,} rows. To change the noise, go to Data.")


tabs, has_rows = {"Rival models": show_rivals}, session.fit.table is not None and not model.has_forgotten
if has_rows or holds_its_parts(model):
    tabs["All subsets"] = show_subsets
if has_rows and scoring.own is None and other_families(model):
    tabs["Kinds of noise"] = show_noise
if model.link.ratio and (session.fit.table is None or model.has_forgotten):
    st.info(
        "Weighing a yes/no or count model needs all of its rows, with none forgotten. Upload them on the Data page."
    )
elif not model.is_read_only:
    display.show_tabs(session, tabs)
display.cautions(model)
