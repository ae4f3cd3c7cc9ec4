import math

import streamlit as st

from blr_core.answers.effects import by_clarity, effects_of, is_background
from blr_core.answers.groups import ranking_of
from blr_core.answers.questions import question_of
from blr_core.answers.slopes import average_effects
from blr_core.answers.textbook import point_estimates
from blr_core.dashboard import display
from blr_core.dashboard.controls import view_widget
from blr_core.dashboard.controls.cases import step_input, weight_pair
from blr_core.dashboard.controls.numbers import number
from blr_core.dashboard.navigation import start_page
from blr_core.export.spreadsheet import table_csv
from blr_core.figures.groups import MOST_RANKED, means_figure, ranking_figure
from blr_core.figures.weights import MOST_ROWS, forest_figure, pair_figure, question_figure
from blr_core.model.answering.means import MOST_PAIRED, comparable
from blr_core.narrative import about_fit, about_groups, about_means, tables
from blr_core.notices import InputError, count, quote_all

IN_VIEW, MOST_SENTENCES = 5, 50

session = start_page("Weights")
model, level = session.model, session.level
names = model.names

effects = session.run(effects_of, model)
ranked = by_clarity(effects) if len(effects) > IN_VIEW else effects
ranked = sorted(ranked, key=lambda effect: is_background(model, effect))
said = [about_means.average_sentence(model, each, level) for each in session.run(average_effects, model)[:2]]
said += [about_fit.effect_sentence(model, effect, level) for effect in ranked[:MOST_SENTENCES]]
st.markdown(display.bullets(said[:IN_VIEW]) if said else about_fit.headline(model, effects, level))
if rest := said[IN_VIEW:]:
    with st.expander(f"{'The next' if len(effects) > MOST_SENTENCES else 'The other'} {count(len(rest), 'effect')}"):
        st.markdown(display.bullets(rest, len(rest)))
st.markdown(f"{about_fit.fit_sentence(model)} {about_fit.noise_sentence(model, level)}")
if model.design.groups:
    st.markdown(" ".join(session.run(about_groups.share_sentences, model, level)))
display.cautions(model)


def show_all() -> None:
    scale = view_widget(
        st.segmented_control,
        "Scale",
        ["Your units", "Standardised"],
        default="Your units",
        required=True,
        label_visibility="collapsed",
    )
    display.chart(session.run(forest_figure, model, level, scale == "Standardised"), "Each weight with its interval")
    if len(names) > MOST_ROWS + 1:
        st.caption(f"The {MOST_ROWS} clearest weights are drawn. The table has them all.")
    summary = model.summary(level)
    display.table(tables.weights_table(summary, level, model.link.ratio))
    if model.link.ratio:
        st.caption(f"Each weight is the log of {'an' if model.link.is_chance else 'a'} {model.link.ratio}.")
    if smooths := [factor.label for factor in model.design.smooths]:
        st.caption(f"For {quote_all(smooths)} the weight is only the straight part of a curve. Predict draws it whole.")
    display.download_table("weights.csv", summary)


def show_means() -> None:
    known = comparable(model.design, model.profile)
    name = view_widget(st.selectbox, "Levels of", known, scope=tuple(known), width=260) if len(known) > 1 else known[0]
    means = session.run(model.level_means, name)
    st.markdown(about_means.highest_sentence(model, means))
    display.chart(session.run(means_figure, model, means, level), "The mean at each level, with its interval")
    if caption := about_means.means_caption(model, means):
        st.caption(caption)
    display.table(session.run(about_means.means_table, model, means, level))
    display.download("Download the means", "means.csv", lambda: table_csv(means.table(level)))
    if 1 < len(means.labels) <= MOST_PAIRED:
        st.subheader("Every pair", anchor=False)
        display.table(session.run(about_means.differences_table, model, means, level))
        display.download("Download the pairs", "pairs.csv", lambda: table_csv(means.differences(level)))


def show_groups() -> None:
    known = list(model.design.groups)
    name = view_widget(st.selectbox, "Groups of", known, scope=tuple(known), width=260) if len(known) > 1 else known[0]
    ranking = session.run(ranking_of, model, name)
    st.markdown(session.run(about_groups.ranking_sentence, ranking, level))
    display.chart(session.run(ranking_figure, model, ranking, level), "The groups, from highest to lowest")
    st.caption(about_groups.ranking_caption(model, ranking, MOST_RANKED))
    shown = session.run(about_groups.ranking_table, model, ranking, level)
    display.table(shown)
    if len(shown) < len(ranking.labels):
        st.caption(f"These are the highest {len(shown):,}. The download has them all.")
    display.download("Download CSV", "groups.csv", lambda: table_csv(model.groups(name, level)))


def show_question() -> None:
    question = question_of(model, step_input(session, model))
    size, unit = float(f"{question.precision:.1g}"), question.link.change_unit
    scope, in_unit = (question.step.column, unit), f", in {unit}" if unit else ""
    with st.container(horizontal=True, vertical_alignment="bottom"):
        asked = view_widget(
            st.segmented_control,
            "Is it",
            ["Above a threshold", "Too small to matter"],
            default="Above a threshold",
            required=True,
        )
        if asked == "Above a threshold":
            low, high = number(f"Threshold{in_unit}", 0, 10 * size, scope=scope, width=160), math.inf
        else:
            low = number(f"From{in_unit}", -size, 10 * size, scope=scope, width=160)
            high = number(f"To{in_unit}", size, 10 * size, scope=scope, width=160)
    st.markdown(about_fit.question_sentence(model, question, low, high, level))
    display.chart(question_figure(model, question, low, high), "The effect's prior and posterior density")


def show_pair() -> None:
    first, second = weight_pair(model)
    display.chart(pair_figure(model, first, second, level), "The joint credible region of two weights")
    st.caption("A tilted region means that the data can trade one weight for the other.")


def show_estimates() -> None:
    penalty = number("Ridge penalty λ", 1, 10, width=200, help="On the raw slopes, not the intercept.")
    if penalty < 0:
        raise InputError("The ridge penalty cannot be negative. Type zero or more.")
    display.table(tables.estimates_table(model, session.run(point_estimates, model, penalty), level))
    st.caption("MAP is the most probable value under your prior. Least squares estimates the noise as √(RSS/n).")


tabs = {"All weights": show_all}
if comparable(model.design, model.profile):
    tabs["Group means"] = show_means
if model.design.groups and not model.is_read_only:
    tabs["Groups"] = show_groups
if effects:
    tabs["Ask about one"] = show_question
if len(names) > 1:
    tabs["Two together"] = show_pair
if model.is_conjugate:
    tabs["Least squares and ridge"] = show_estimates
display.show_tabs(session, tabs)
