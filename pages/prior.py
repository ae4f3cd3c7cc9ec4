import streamlit as st

from blr_core.dashboard import display
from blr_core.dashboard.controls.cases import along_input
from blr_core.dashboard.controls.priors import prior_controls
from blr_core.dashboard.navigation import start_page
from blr_core.figures.bands import prior_figure
from blr_core.figures.weights import MOST_PANELS, learning_figure, sensitivity_figure
from blr_core.narrative.about_cases import view_caption
from blr_core.narrative.about_prior import expectation_sentence, influence_sentence, prior_noise_sentence
from blr_core.narrative.tables import influence_table

session = start_page("Prior")
if not session.model.is_read_only:
    prior_controls(session)
display.failure(session)
model, level = session.model, session.level

st.markdown(f"{influence_sentence(model)} {expectation_sentence(model, level)} {prior_noise_sentence(model, level)}")
display.cautions(model)
display.table(session.run(influence_table, model, level))


def say_if_cut() -> None:
    if len(model.names) > MOST_PANELS + 1:
        st.caption(f"The {MOST_PANELS} clearest weights are drawn.")


def show_curves() -> None:
    if model.solution.prior_picture is None:
        st.caption("A flat prior has no curves to draw.")
    elif view := along_input(session, model):
        points = display.points_for(session, view)
        display.chart(
            session.run(prior_figure, model, view, points, level), "Curves drawn from the prior, over the data"
        )
        st.caption(f"Each thin line is a relation that the prior finds plausible. {view_caption(model, view, points)}")


def show_learning() -> None:
    display.chart(session.run(learning_figure, model), "Each weight's prior and posterior")
    say_if_cut()


def show_sensitivity() -> None:
    display.chart(session.run(sensitivity_figure, model, level), "Each interval as the prior's strength changes")
    st.caption("From 100 times weaker to 100 times stronger. Where a band is level, the prior does not matter.")
    say_if_cut()


tabs = {"Prior curves": show_curves, "Before and after": show_learning}
if not model.is_read_only:
    tabs["Weaker or stronger"] = show_sensitivity
display.show_tabs(session, tabs)
