from dataclasses import replace
from functools import partial

import streamlit as st

from blr_core.batches.batching import Batching
from blr_core.batches.forecast import forecast_batch
from blr_core.batches.replay import Replay, forgetting_gain
from blr_core.batches.settling import settled_effects
from blr_core.dashboard import display
from blr_core.dashboard.controls.batches import half_life_input, replay_controls
from blr_core.dashboard.controls.cases import along_input, weight_pair
from blr_core.dashboard.controls.waiting import with_progress
from blr_core.dashboard.navigation import start_page
from blr_core.dashboard.reading_controls import side_file
from blr_core.figures.checks import MOST_FORECASTS, batch_figure
from blr_core.figures.replay import MOST_POINTS, replay_figure, scores_figure
from blr_core.model.learning.updating import Addition, filtered
from blr_core.model.model import Model
from blr_core.narrative import about_batches, tables
from blr_core.notices import count, quote
from blr_core.study.study import carry_out

session = start_page("Replay")
fit, level = session.fit, session.level


def show_replay() -> None:
    if fit.table is None:
        return display.needs_rows("A replay")
    model = fit.of_rows.solved()
    with st.container(horizontal=True, vertical_alignment="bottom"):
        replay = replay_controls(session, model, fit.table)
        with st.popover("What to draw"):
            view, pair = along_input(session, model), weight_pair(model)
    if fit.model.has_forgotten:
        st.caption("This replays the rows of every file. The half-life that a file was added with does not apply here.")
    with_progress(session, "Fitting each step…", Replay.followed, replay)
    scores, faithful = session.run(Replay.scores, replay, level), None
    st.markdown(about_batches.score_sentence(scores, level, model.predictor.is_yes_or_no))
    if settled := session.run(settled_effects, replay, level):
        st.markdown(about_batches.settled_sentence(replay, settled, level))
    if replay.batching.half_life:
        remembering = session.run(Replay, model, fit.table, replace(replay.batching, half_life=None))
        with_progress(session, "Fitting each step without forgetting…", Replay.followed, remembering)
        faithful = session.run(Replay.scores, remembering, level)
        st.markdown(about_batches.forgetting_sentence(*forgetting_gain(scores, faithful)))
    if view:
        display.chart(session.run(replay_figure, replay, view, pair, level), "The fit after each batch, with a slider")
        st.caption(about_batches.replay_caption(replay, view, MOST_POINTS))
    display.notices(replay.notices)
    display.cautions(model)
    if len(scores.dropna()) > 1:
        display.chart(
            scores_figure(scores, level, faithful, not model.predictor.is_yes_or_no), "Coverage and error along the way"
        )


def show_pending() -> bool:
    """The uploaded rows against the forecast, and what they would move."""
    if not (found := side_file(session, "Upload more rows", "batch", fit.model.habits)):
        return False
    (batch, table), batches = found, session.choices.batches
    table = session.run(filtered, table, fit.model.filters)
    addition = session.run(Model.addition, fit.model, table)
    if addition.overlap:
        st.warning(addition.overlap_sentence)
        batch = replace(batch, new_only=bool(addition.new_rows), force=not addition.new_rows)
    if batch.new_only:
        table = session.run(Addition.new_part, addition)
    forecast = session.run(forecast_batch, fit.model, table)
    st.markdown(about_batches.batch_sentence(fit.model, forecast, level))
    is_drawn = len(forecast.lines) and not fit.model.predictor.is_yes_or_no
    if is_drawn:
        display.chart(batch_figure(fit.model, forecast, level), "The new rows against their forecasts")
    if is_drawn and len(forecast.lines) > MOST_FORECASTS:
        st.caption(f"A sample of {MOST_FORECASTS} rows is drawn.")
    display.notices(forecast.notices)
    # A form sends the half-life with the button, so a quick tap cannot arrive before what was typed.
    actions = st.form("batch", border=False).container(horizontal=True, vertical_alignment="bottom")
    with actions:
        try:
            half_life = half_life_input(session, "Half-life, in files")
        finally:
            st.form_submit_button("Preview")
    batch = replace(batch, forget=Batching(half_life=half_life).keep)
    study = replace(session.study, choices=replace(session.choices, batches=(*batches, batch)))
    after = carry_out(study, session.run).model
    label = f"Add {count(after.n_rows - fit.model.n_rows, 'new row' if batch.new_only else 'row')} to the model"
    if batch.force:
        label = "Add them again anyway"
    if actions.form_submit_button(label, key="add", type="secondary" if batch.force else "primary"):
        session.choose(batches=(*batches, batch))
        del session.files["batch"]
        st.rerun()
    display.notices(after.news_since(fit.model))
    display.table(tables.movement_table(fit.model, after, level))
    return True


def show_batch() -> None:
    display.failure(session)
    batches = session.study.choices.batches
    if show_pending():
        return
    if not fit.history:
        st.caption("You will see the new rows against the forecast, and what they move, before you add them.")
        return
    st.success(f"Added {quote(batches[-1].file.name)}. The model now has {count(fit.model.n_rows, 'row')}.")
    display.table(tables.movement_table(fit.history[-1], fit.model, level))
    display.cautions(fit.model)
    with st.container(horizontal=True):
        display.download_model(fit.model)
        st.button("Undo", icon=":material/undo:", on_click=partial(session.choose, batches=batches[:-1]))


display.show_tabs(
    session, {"Watch it learn": show_replay, "Add a batch": show_batch}, None if fit.table else "Add a batch"
)
