from functools import partial

import streamlit as st

from blr_core.answers.bands import MOST_POINTS
from blr_core.checks.loo import LeaveOneOut, leave_one_out
from blr_core.checks.verdicts import Remedy
from blr_core.dashboard import display
from blr_core.dashboard.controls import choice_widget, view_widget
from blr_core.dashboard.navigation import start_page
from blr_core.figures import checks
from blr_core.narrative.about_fit import check_sentence
from blr_core.narrative.tables import unusual_rows
from blr_core.notices import InputError

session = start_page("Check")
model, level, table = session.model, session.level, session.fit.table
display.failure(session)


def apply(remedy: Remedy) -> None:
    if remedy.formula:
        session.choose(formula=str(remedy.formula))
    else:
        session.choose(row_weights=str(remedy.row_weights))


def show_verdicts() -> None:
    verdicts = session.fit.verdicts
    for verdict in (each for each in verdicts if each.failed):
        st.warning(verdict.text, title=verdict.check)
        with st.container(horizontal=True):
            for remedy in verdict.remedies:
                st.button(remedy.label, on_click=partial(apply, remedy))
    if passed := [f":green[✓] **{each.check}.** {each.text}" for each in verdicts if not each.failed]:
        st.markdown("  \n".join(passed))
    if len(verdicts) <= 1:
        st.caption("The residuals are too few, or too near zero, to judge their shape.")
    display.notices(notice for notice in model.notices if notice.warning and notice.topic in ("prior", "design"))


def show_coverage(loo: LeaveOneOut) -> None:
    left, right = st.columns(2)
    with left:
        display.chart(session.run(checks.coverage_figure, loo), "Stated against actual coverage")
    with right:
        display.chart(session.run(checks.predicted_figure, loo), "Predicted against observed")


def show_residuals(loo: LeaveOneOut) -> None:
    axes = {"The prediction": (None, False), "The order of the rows": (None, True)}
    against = {f"Column {name}": (name, False) for name in model.design.formula.predictors}
    picked = view_widget(st.selectbox, "Against", [*axes, *against], scope=tuple(against), width=300)
    left, right = st.columns(2)
    with left:
        display.chart(session.run(checks.residual_figure, loo, level, *(axes | against)[picked]), "Residuals")
    with right:
        display.chart(session.run(checks.quantile_figure, loo), "A Q–Q plot of the residuals")


def leave_out(lines: list[str]) -> None:
    if not all(line.strip().isdecimal() and len(line) < 15 for line in lines):
        raise InputError("Give each row by its line in the file, as a whole number.")
    session.choose(left_out=tuple(sorted(set(map(int, lines)))))


def show_unusual(loo: LeaveOneOut) -> None:
    left_out, listed = [str(line) for line in session.choices.left_out], list[str]()
    for column, title, by_influence in zip(
        st.columns(2), ("Most surprising", "Most influential"), (False, True), strict=True
    ):
        with column:
            st.markdown(f"**{title}**")
            display.table(rows := session.run(unusual_rows, loo, by_influence))
            listed += list(rows["Line"])
    choice_widget(
        st.multiselect,
        "Leave out these lines",
        left_out,
        leave_out,
        options=list(dict.fromkeys(left_out + listed)),
        accept_new_options=True,
        select_all=False,
        placeholder="Choose or type a line",
        help="Only for rows known to be wrong. Remove one here to bring it back. The report lists them.",
    )


if table is None:
    display.cautions(model)
    display.needs_rows("Checking the intervals")
else:
    loo = session.run(leave_one_out, model, table)
    st.markdown(session.run(check_sentence, loo, level))
    show_verdicts()
    views = {"Coverage": show_coverage, "Residuals": show_residuals, "Unusual rows": show_unusual}
    display.show_tabs(session, {title: partial(view, loo) for title, view in views.items()})
    if len(loo.observed) > MOST_POINTS:
        st.caption(f"Scatter plots show a sample of {MOST_POINTS:,} rows.")
    if session.fit.history:
        st.caption("Only the first file's rows are checked.")
