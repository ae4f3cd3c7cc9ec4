"""Steering a view of the model: the cases to ask about, and the predictors and weights to draw."""

from collections.abc import Sequence
from typing import Any

import streamlit as st

from blr_core import limits
from blr_core.answers.bands import MOST_GROUPS, View, default_view
from blr_core.answers.cases import Case, implied_by
from blr_core.answers.effects import Step, clearest, effects_of, partners, steps_of
from blr_core.answers.weights import clearest_weights
from blr_core.dashboard.controls.numbers import date_input, number
from blr_core.dashboard.controls.widgets import view_widget
from blr_core.dashboard.session import Session
from blr_core.data.columns.labels import in_order
from blr_core.design.groups import GroupLevels
from blr_core.model.model import Model
from blr_core.narrative.about_fit import step_phrase
from blr_core.notices import as_plain_text, quote

_MOST_INPUTS = 12


def value_input(model: Model, name: str, scope: object, label: str | None = None, start: Any = None) -> float | str:
    """A value of one predictor, starting from its typical one."""
    design, label = model.design, label or quote(name)
    start = model.profile.typical(name) if start is None else start
    if levels := design.levels.get(name):
        return view_widget(st.selectbox, label, levels, levels.index(start), scope=(scope, *sorted(levels)))
    if clock := design.clocks.get(name):
        return date_input(label, start, clock.unit == "hour", scope=(scope, "date"))
    span = model.profile.ranges[name]
    return number(label, start, span.high - span.low, scope=scope)


def case_inputs(model: Model, names: Sequence[str], scope: str, across: int = 4, implied: Case | None = None) -> Case:
    """Each starts from its `implied` value, and does so afresh when that changes."""
    case = dict(implied or {})
    if len(names) > _MOST_INPUTS:
        names = view_widget(
            st.multiselect, "Set these; the rest stay typical", names, names[:across], scope=(scope, *names)
        )
    for start in range(0, len(names), across):
        for column, name in zip(st.columns(across), names[start : start + across], strict=False):
            with column:
                case[name] = value_input(model, name, (scope, case.get(name)), start=case.get(name))
    return case


def group_inputs(session: Session, model: Model) -> Case:
    """For each grouping, a group that the model knows or a new one, with what goes with it. Inner ones come first."""
    case, groups = dict[str, float | str](), model.design.groups
    with st.container(horizontal=True):
        for grouping in sorted(model.design.formula.groupings, key=lambda each: -len(groups[each.name])):
            if grouping.key not in case:
                case[grouping.key] = picked = _group_input(grouping.name, groups[grouping.name])
                case = session.run(implied_by, model, grouping, picked) | case
    return case


def _group_input(name: str, known: GroupLevels) -> str:
    if len(known) > limits.LEVELS:
        picked = view_widget(st.text_input, quote(name), placeholder="A new one", width=260).strip()
    else:
        picked = view_widget(
            st.selectbox,
            quote(name),
            [None, *in_order(known.labels)],
            0,
            lambda each: each or "A new one",
            scope=known.labels,
            placeholder="A new one",
            width=260,
        )
    if picked and known.codes([picked])[0] < 0:
        st.caption(f"The model has not seen {quote(picked)}, so it is predicted as a new one.")
    return picked or ""


def row_weight_input(model: Model) -> float | None:
    if not model.predictor.needs_row_weight:
        return None
    typical = float(f"{model.columns.average_row_weight:.3g}")
    about = f"The new row's precision, on the scale of {quote(model.design.precision)}. It starts at the average."
    return number("Row weight", typical, typical, scope=model.design.precision, help=about, width=220)


def along_input(session: Session, model: Model) -> View | None:
    """The predictor to draw along, with the clearest one first on show."""
    if (start := session.run(default_view, model)) is None:
        return None
    names = model.design.formula.predictors
    first = names.index(start.along)
    return View(
        view_widget(st.selectbox, "Along", names, first, scope=tuple(names), width=240) if len(names) > 1 else names[0]
    )


def split_input(session: Session, model: Model, along: str) -> str | None:
    groups = [name for name, levels in model.design.levels.items() if name != along and len(levels) <= MOST_GROUPS]
    if not groups:
        return None
    usual, options = getattr(session.run(default_view, model), "by", None), [None, *groups]
    first = options.index(usual) if usual in groups else 0
    return view_widget(
        st.selectbox, "Split by", options, first, lambda each: each or "(nothing)", scope=tuple(groups), width=200
    )


def weight_pair(model: Model) -> tuple[str, str]:
    """Two weights to draw against each other, starting from the clearest."""
    names = model.names
    start = [*clearest_weights(model, 2), 0]
    with st.container(horizontal=True):
        first = view_widget(st.selectbox, "One weight", names, start[0], scope=names, width=240)
        others = [name for name in names if name != first] or [first]
        usual = others.index(names[start[1]]) if names[start[1]] in others else 0
        return first, view_widget(st.selectbox, "Against", others, usual, scope=names, width=240)


def step_input(session: Session, model: Model) -> Step:
    """One change in one predictor, starting from the clearest. Those that it interacts with start typical."""
    effects = session.run(effects_of, model)
    usual, names = (clearest(effects) or effects[0]).step, list(dict.fromkeys(each.step.column for each in effects))
    with st.container(horizontal=True):
        name = view_widget(st.selectbox, "Effect of", names, names.index(usual.column), scope=tuple(names), width=240)
        own = st.container(horizontal=True)
    given = case_inputs(model, partners(model, name), "question")
    with own:
        if levels := model.design.levels.get(name):
            first = levels.index(str(usual.stop)) if name == usual.column else 1
            level = view_widget(st.selectbox, "Level", levels, first, scope=levels, width=200)
            against = view_widget(
                st.selectbox, "Against", [each for each in levels if each != level], scope=levels, width=200
            )
            return Step(name, "level", against, level, given)
        steps = {as_plain_text(step_phrase(model, step)).rstrip(","): step for step in steps_of(model, name, given)}
        if len(steps) == 1:
            return next(iter(steps.values()))
        return steps[view_widget(st.selectbox, "Change", list(steps), scope=tuple(steps), width=380)]


def changed_case(model: Model, first: Case, usual: str) -> Case:
    """A second case, stated by how it differs from the first."""
    names, second = model.design.formula.predictors, dict(first)
    for name in view_widget(
        st.multiselect, "**Case B** differs in", names, [usual], scope=tuple(names), wrap=True, width=520
    ):
        start = first.get(name, model.profile.typical(name))
        with st.container(horizontal=True):
            if levels := model.design.levels.get(name):
                start = levels[(levels.index(str(start)) + 1) % len(levels)]
            elif name in model.design.clocks:
                start = model.profile.ranges[name].high
            else:
                ways = ["By a percentage", "To a value"]
                first_way = 0 if model.profile.ranges[name].low > 0 else 1
                if view_widget(st.selectbox, f"{quote(name)} changes", ways, first_way, width=260) == ways[0]:
                    second[name] = float(start) * (1 + number("Percent", 5, 10, scope=name, width=160) / 100)
                    continue
                start = model.profile.ranges[name].high
            with st.container(width=260):
                second[name] = value_input(model, name, "second", f"{quote(name)} in B", start)
    return second
