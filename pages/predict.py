from contextlib import suppress
from functools import partial

import streamlit as st

from blr_core import limits
from blr_core.answers.bands import View, default_view
from blr_core.answers.calibration import calibrate, calibrate_rows, detection_limit, invertible
from blr_core.answers.cases import CaseForecast, difference, forecast, probability_above, suggested_threshold
from blr_core.answers.fan import USUAL_STEPS, fan_of, forecasts
from blr_core.dashboard import display
from blr_core.dashboard.controls import view_widget
from blr_core.dashboard.controls.cases import (
    along_input,
    case_inputs,
    changed_case,
    group_inputs,
    row_weight_input,
    split_input,
    value_input,
)
from blr_core.dashboard.controls.numbers import number, whole_number
from blr_core.dashboard.navigation import start_page
from blr_core.dashboard.reading_controls import preview, side_file
from blr_core.data.cells import match_name
from blr_core.data.columns.labels import in_order
from blr_core.data.file import File
from blr_core.export.spreadsheet import for_excel, predictions_csv, table_csv
from blr_core.figures.bands import calibration_figure
from blr_core.figures.events import case_figure
from blr_core.figures.series import fan_figure
from blr_core.figures.weights import outcome_figure
from blr_core.narrative import about_cases, about_fit, about_series, tables
from blr_core.notices import InputError, count, quote
from blr_core.rounding import percent

session = start_page("Predict")
model, level, rows = session.model, session.level, session.fit.table
predictors, response = model.design.formula.predictors, model.design.formula.response.column
BEYOND = (
    "This lies outside what the rows cover, alone or in combination. The interval assumes that the model still holds."
)


def show_forecast() -> None:
    horizon, series, given = model.horizon, 0, dict[str, float | str]()
    with st.container(horizontal=True, vertical_alignment="bottom"):
        steps = whole_number(f"{horizon.period.title()}s ahead", USUAL_STEPS, 1, limits.FORECAST_STEPS, width=150)
        if labels := horizon.series:
            label = view_widget(st.selectbox, quote(horizon.family.by_name), in_order(labels), scope=labels, width=220)
            series = labels.index(label)
        if others := horizon.others:
            with st.popover("Set the other predictors"):
                for name in view_widget(st.multiselect, "Set these", others, scope=tuple(others), width=300):
                    own = horizon.held(name, series)
                    if (value := value_input(model, name, "forecast", start=own)) != own:
                        given[name] = value
                if labels:
                    st.caption(f"A value that you change applies to every {quote(horizon.family.by_name)}.")
    fan = session.run(fan_of, model, rows, steps, series, given, level)
    said = about_series.fan_sentence(model, fan, level)
    if fan.total:
        said += " " + about_cases.total_sentence(model, fan.total, level, f"all {count(steps, horizon.period)}")
    st.markdown(said)
    display.chart(fan_figure(model, fan, level), "The series so far, and its forecast")
    display.notices(fan.notices)
    display.table(about_series.fan_table(model, fan, level))
    label = "Download every series' forecast" if horizon.series else "Download the forecast"
    display.download(label, "forecast.csv", lambda: table_csv(forecasts(model, steps, given, level)))


def show_curve() -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        along = getattr(along_input(session, model), "along", "")
        by, beyond, held = split_input(session, model, along), 0.0, {}
        if along not in model.design.levels:
            beyond = view_widget(
                st.selectbox,
                "Extend beyond the data",
                [0.0, 0.1, 0.25, 0.5, 1.0],
                0,
                lambda share: f"By {percent(share)}" if share else "No",
                width=170,
            )
        row_weight = row_weight_input(model)
        if others := [name for name in predictors if name not in (along, by)]:
            with st.popover("Hold the rest at"):
                held = dict(case_inputs(model, others, "held", across=2))
        draws = 12 if view_widget(st.toggle, "Sampled curves") else 0
    st.markdown(about_cases.bands_sentence(model, level))
    display.fitted_curve(session, View(along, by, held, beyond, row_weight), draws)


def ask_threshold(answer: CaseForecast) -> float:
    """A chance is typed in percent."""
    scale, unit, subject = (100, "%", "chance") if model.link.is_chance else (1, "", quote(response))
    start, size = (scale * each for each in suggested_threshold(model))
    typed = number(f"Threshold, in {unit}" if unit else "Threshold", start, size, scope=response)
    above = probability_above(model, answer.new, typed / scale)
    st.markdown(about_fit.threshold_sentence(f"this case's {subject}", above, typed, unit, answer.new.is_discrete))
    return typed / scale


def show_case() -> None:
    offset = model.design.formula.offset
    names = list(dict.fromkeys([*predictors, *([offset.column] if offset else [])]))
    case = case_inputs(model, names, "case", implied=group_inputs(session, model) if model.design.groups else None)
    answer = forecast(model, case, row_weight_input(model))
    st.markdown(about_cases.forecast_sentence(model, answer, level))
    if answer.extrapolated:
        st.warning(BEYOND)
    picture, question = st.columns([2, 1], gap="medium")
    with question:
        threshold = ask_threshold(answer)
    with picture:
        if model.link.ratio:
            figure = case_figure(model, answer, threshold)
        else:
            outcomes = {"One new case": answer.new, f"{model.link.middle.title()} of many": answer.mean}
            figure = outcome_figure(model, outcomes, threshold)
        display.chart(figure, "The predictive distribution")


def show_difference() -> None:
    st.markdown("**Case A**")
    first = case_inputs(model, predictors, "first")
    second = changed_case(model, first, getattr(session.run(default_view, model), "along", predictors[0]))
    answers, change = [forecast(model, case) for case in (first, second)], difference(model, first, second)
    if not change.spread:
        st.info("The two cases are the same to the model. Change something in case B.")
        return
    st.markdown(about_cases.difference_sentence(model, first, second, level))
    if any(answer.extrapolated for answer in answers):
        st.warning(BEYOND)
    display.chart(outcome_figure(model, {"B against A": change}, 0, change=True), "The distribution of the difference")


def show_rows() -> None:
    source, lines, answered = session.study.source, None, model.design.formula.response_sources[0]
    if found := side_file(session, "Upload rows to predict", "predict", model.habits.for_new_cases):
        file, options, table = found[0].file, found[0].options, found[1]
    elif rows is not None and isinstance(source, File) and len(blank := session.run(rows.blank_in, answered)):
        file, options, table, lines = source, session.study.choices.options, blank, blank.lines
        st.caption(f"Until then: the {count(len(table), 'row')} of your table with a blank {quote(answered)}.")
    else:
        st.caption(
            f"The file needs the model's predictors. Rows of your table with a blank {quote(answered)} also show here."
        )
        return
    precision = model.design.precision
    row_weight = row_weight_input(model) if precision and not match_name(precision.column, table.columns) else None
    answers = session.run(model.predictor.table, table, level, row_weight, True)
    st.markdown(
        f"{about_cases.predictions_sentence(answers)} {session.run(about_cases.new_groups_sentence, model, table)}"
    )
    if answers["estimate"].count() > 1:
        try:
            total = session.run(model.predictor.total, table, level, row_weight)
            st.markdown(about_cases.total_sentence(model, total, level, f"the {count(total.rows, 'row')}"))
        except InputError as error:
            st.caption(error.text)
    display.notices(notice for notice in table.notices if notice.warning and lines is None)
    shown = preview(table)
    display.table(tables.predictions_table(answers[: len(shown)], shown, model, level))
    content = partial(predictions_csv, model, file, options, level, row_weight, lines)
    display.download("Download the rows with predictions", "predictions.csv", lambda: for_excel(content()))


def show_inverse() -> None:
    numbers = invertible(model)
    with st.container(horizontal=True):
        along = view_widget(st.selectbox, "Solve for", numbers, scope=tuple(numbers), width=240)
        measured = number(f"Measured {quote(response)}", *suggested_threshold(model), width=220)
        replicates = whole_number(
            "Replicates", 1, 1, 1_000_000, width=140, help="How many readings the measurement averages."
        )
        row_weight = row_weight_input(model)
    held = case_inputs(model, [name for name in predictors if name != along], "inverse")
    found = session.run(calibrate, model, along, measured, replicates, level, held, row_weight)
    st.markdown(about_cases.calibration_sentence(along, found, level))
    view = View(along, held=held, row_weight=row_weight)
    figure = calibration_figure(model, view, display.points_for(session, view), level, measured, found)
    display.chart(figure, "The measurement read back through the fitted curve")
    with suppress(InputError):
        limit = session.run(detection_limit, model, along, replicates, held, row_weight)
        st.markdown(about_cases.detection_sentence(along, limit))
    if rows is not None and match_name(along, rows.columns) and len(session.run(rows.blank_in, along)):
        st.subheader(f"Rows with a blank {quote(along)}", anchor=False)
        labels = [None, *(name for name in rows.columns if name not in model.design.variables)]
        by = view_widget(
            st.selectbox,
            "Replicates share the same",
            labels,
            0,
            lambda each: each or "(each row stands alone)",
            width=280,
        )
        unknowns = session.run(calibrate_rows, model, rows, along, level, by)
        display.table(tables.readable(unknowns[:500]))
        display.download_table("unknowns.csv", unknowns)


tabs = {"Curve": show_curve, "One case": show_case, "Two cases": show_difference, "Many rows": show_rows}
if not predictors:
    del tabs["Curve"], tabs["Two cases"]
if model.family.time_column:
    tabs = {"Forecast": show_forecast} | tabs
if invertible(model):
    tabs["Inverse"] = show_inverse
display.show_tabs(session, tabs)
display.cautions(model)
