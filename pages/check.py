from functools import partial

import streamlit as st

from blr_core.answers.bands import MOST_POINTS
from blr_core.checks.backtest import backtest
from blr_core.checks.checked import Checks
from blr_core.checks.left_out_groups import left_out_groups
from blr_core.checks.loo import LeaveOneOut, leave_one_out, rows_to_score
from blr_core.checks.remedies import Remedy
from blr_core.dashboard import display
from blr_core.dashboard.controls import choice_widget, view_widget
from blr_core.dashboard.controls.waiting import with_progress
from blr_core.dashboard.navigation import start_page
from blr_core.figures import checks, events
from blr_core.figures.series import backtest_figure
from blr_core.narrative import about_series
from blr_core.narrative.about_fit import check_sentence, untold_sentence
from blr_core.narrative.about_groups import left_out_sentence
from blr_core.narrative.tables import unusual_rows
from blr_core.notices import InputError

session = start_page("Check")
fit, level = session.fit, session.level
model = fit.of_rows
display.failure(session)


def apply(remedy: Remedy) -> None:
    if remedy.left_out:
        session.choose(**fit.leaving_out(session.choices, [*fit.left_out(session.choices), *remedy.left_out]))
    else:
        wanted = remedy.specification
        family = session.choices.family if wanted.family == model.family else wanted.family
        session.choose(formula=wanted.formula, row_weights=wanted.row_weights, family=family)


def show_verdicts(found: Checks) -> None:
    verdicts = found.verdicts
    for verdict in (each for each in verdicts if each.failed):
        st.warning(verdict.text, title=verdict.check)
        with st.container(horizontal=True):
            with st.spinner("Trying remedies…", show_time=True):
                remedies = session.run(Checks.remedies, found, verdict.check)
            for remedy in remedies:
                st.button(remedy.label, f"{verdict.check} {remedy.label}", on_click=partial(apply, remedy))
    if passed := [f":green[✓] **{each.check}.** {each.text}" for each in verdicts if not each.failed]:
        st.markdown("  \n".join(passed))
    if untold := untold_sentence(found.examination):
        st.info(untold)
    display.notices(notice for notice in model.notices if notice.warning and notice.topic in ("prior", "design"))


def show_bands(loo: LeaveOneOut) -> None:
    display.chart(session.run(events.banded_figure, loo, level), "Predicted against observed, in bands of rows")
    st.caption("Rows with like predictions are pooled. Most points should lie on their bars.")


def show_coverage(loo: LeaveOneOut) -> None:
    left, right = st.columns(2)
    with left:
        display.chart(session.run(checks.coverage_figure, loo), "Stated against actual coverage")
    with right:
        if model.link.ratio:
            show_bands(loo)
        else:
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
    if model.link.ratio:
        st.caption("Each residual is spread at random over the range that its whole number stands for.")


def leave_out(lines: list[str]) -> None:
    if not all(line.strip().isdecimal() and len(line) < 15 for line in lines):
        raise InputError("Give each row by its line in the file, as a whole number.")
    session.choose(**fit.leaving_out(session.choices, map(int, lines)))


def show_unusual(loo: LeaveOneOut) -> None:
    left_out, listed = [str(line) for line in fit.left_out(session.choices)], list[str]()
    for column, title, by_influence in zip(
        st.columns(2), ("Most surprising", "Most influential"), (False, True), strict=True
    ):
        with column:
            st.markdown(f"**{title}**")
            display.table(rows := session.run(unusual_rows, loo, by_influence, fit.lines))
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


def show_backtest(loo: LeaveOneOut) -> None:
    scores = with_progress(session, "Refitting at earlier points…", backtest, model, fit.table, level)
    st.markdown(about_series.backtest_sentence(model, scores, level))
    left, right = st.columns([3, 2])
    with left:
        display.chart(backtest_figure(model, scores, level), "Misses and intervals by how far ahead")
    with right:
        display.table(about_series.backtest_table(model, scores))


def show_discounted(loo: LeaveOneOut) -> None:
    st.markdown(about_series.discounted_sentence(loo))
    if len(loo.discounted):
        display.table(session.run(about_series.discounted_table, loo, fit.lines))


if fit.table is None or fit.checks is None:
    display.cautions(model)
    display.needs_rows("Checking the intervals")
else:
    loo = session.run(leave_one_out, model, session.run(rows_to_score, model, fit.table))
    st.markdown(session.run(check_sentence, loo, level))
    by_group = st.container()
    show_verdicts(fit.checks)
    first = {"Chances": show_bands} if model.predictor.is_yes_or_no else {"Coverage": show_coverage}
    views = {**first, "Residuals": show_residuals, "Unusual rows": show_unusual}
    if model.family.time_column:
        views["Backtest"] = show_backtest
    if model.family.discounts:
        views = {"Discounted rows": show_discounted} | views
    display.show_tabs(session, {title: partial(view, loo) for title, view in views.items()})
    if len(loo.observed) > MOST_POINTS:
        st.caption(f"Scatter plots show a sample of {MOST_POINTS:,} rows.")
    if fit.history:
        st.caption("The rows of every file are checked, each in full. Their lines are numbered on from file to file.")
    for name in () if model.link.ratio else model.design.groups:
        with by_group, display.guarded(), st.spinner("Leaving out whole groups…", show_time=True):
            st.markdown(left_out_sentence(session.run(left_out_groups, model, fit.table, name, level), level))
