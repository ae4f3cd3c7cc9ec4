"""Every tab of every page, on ordinary and awkward models."""

import re

import numpy as np
import pandas as pd
import plotly.graph_objects as go
import pytest

import blr_core as blr
from blr_core.dashboard.navigation import PAGES
from blr_core.families import Robust
from blr_core.notices import pieces
from blr_core.priors import Beliefs, Flat, KnownNoise, NormalInverseGamma
from tests.examples import FORMULA, HOSTILE, events, fan, panel, rows, series, stores, to_json
from tests.pages.app import App

ALL = [title.lower() for title in PAGES]
DATED = rows().assign(day=pd.date_range("2024-01-01", periods=60, freq="15min"))
CENTRED = rows().drop(columns="group").pipe(lambda frame: frame - frame.mean())
# Each case: the upload, the choices, and the errors that some view is right to show.
CASES = {
    "log and weights": (rows(), {"formula": "log(y) ~ log(z) + poly(x, 2) * group", "row_weights": "w"}, ""),
    "intercept only": (rows(), {"formula": "y ~ 1"}, ""),
    "no intercept": (rows(), {"formula": "y ~ x - 1", "prior": KnownNoise(1.0)}, "intercept"),
    "categories only": (rows(), {"formula": "y ~ group", "prior": Flat()}, ""),
    "times": (DATED, {"formula": "y ~ day + fourier(day, day, 1)", "row_weights": "1/y^2"}, ""),
    "more weights than rows": (rows(4), {"formula": FORMULA}, "too few rows"),
    "two rows": (rows(2), {"formula": "y ~ x", "prior": NormalInverseGamma(0, 1e-6, 0.01, 0.01)}, "too few rows"),
    "perfect fit": (rows().assign(y=lambda frame: 2 * frame.x), {"formula": "y ~ x + z"}, ""),
    "centred": (CENTRED, {"formula": "y ~ x * z + smooth(w)"}, ""),
    "aliased": (rows().assign(z=5, w=lambda frame: frame.x, group="a"), {"formula": "y ~ ."}, ""),
    "far and tiny": (rows().assign(x=lambda frame: frame.x + 1e9, y=lambda frame: frame.y * 1e-12), {}, ""),
    "two values": (rows().assign(y=lambda frame: np.where(frame.y > 23, "yes", "no")), {"formula": "y ~ x"}, ""),
    "yes or no by group": (events(96), {"formula": "churn ~ x + plan + (1 | store)"}, ""),
    "successes and beliefs": (events(60), {"formula": "orders ~ x", "prior": Beliefs({"x": (0.5, 1)})}, ""),
    "counts from a file": (to_json(blr.fit(events(), "claims ~ x + plan + offset(log(years))")), {}, ""),
    "groups and a smooth": (stores(), {"formula": "log(y) ~ smooth(x) + treated + (1 | store/day)"}, ""),
    "slopes and beliefs": (stores(), {"formula": "y ~ x + (x | store)", "prior": Beliefs({"x": (1, 1)})}, ""),
    "groups alone": (stores(), {"formula": "y ~ (1 | store)", "row_weights": "w"}, ""),
    "groups from a file": (to_json(blr.fit(stores(), "y ~ x + (1 | store) + (1 | day)")), {}, ""),
    "groups from a link": (to_json(blr.fit(stores(), "y ~ x + (1 | store)").snapshot(6)), {}, ""),
    "drift by store": (panel(), {"formula": "y ~ x + kind + (1 | store)"}, ""),
    "drift from a link": (to_json(blr.fit(series(), "y ~ x + date").snapshot(6)), {}, ""),
    "uneven and beliefs": (fan(), {"formula": "y ~ x + arm", "prior": Beliefs({"x": (1, 1)})}, ""),
    "robust and a log": (rows(), {"formula": "log(y) ~ smooth(x) + group", "family": Robust()}, ""),
    "model file": (to_json(blr.fit(rows(), "log(y) ~ x + group").update(rows(20, 1), forget=0.5)), {}, ""),
}


def assert_sound(app, where, allowed=""):
    assert not app.errors or (allowed and allowed in app.errors), where
    shown = app.text + "".join(table.to_string(na_rep="") for table in app.tables)
    assert not re.search(r"\b(nan|NaN|inf|undefined)\b", shown), where
    assert not re.findall(
        r".{0,30}(?:[−-]0(?:\.0+)?(?![.\d\w])|(?<![\d,.])1 (?:batches|rows|steps|models)).{0,9}", shown
    ), where


def test_the_first_screen_of_every_page_is_a_result_with_valid_charts():
    app, drawn = App(), set()
    for where in app.everywhere(ALL):
        assert_sound(app, where)
        drawn |= {where.split(":")[0] for chart in app.charts if go.Figure(chart).data}
    assert drawn == set(ALL) - {"share"}


@pytest.mark.parametrize("page", ALL[1:])
def test_any_page_works_if_opened_first(page):
    app = App(page)
    assert [each.value for each in app.test.title] == [page.title()]
    assert "333 rows · Automatic prior" in app.text


@pytest.mark.parametrize("sample", list(blr.SAMPLES)[1:])
def test_samples(sample):
    app = App().set("Or try a sample", sample)
    assert app.model.formula == blr.SAMPLES[sample].formula
    for where in app.everywhere(ALL[:-1]):
        assert_sound(app, where)


@pytest.mark.parametrize("case", CASES)
def test_awkward_models(case):
    content, choices, allowed = CASES[case]
    app = App().upload(content)
    session = app.test.session_state["session"]
    session.choose(**choices)
    assert (session.error, session.study.name) == (None, "data.csv")
    for where in app.everywhere(ALL[:-1]):
        assert_sound(app, where, allowed)
        assert case in ("far and tiny", "aliased") or not re.findall(r".{0,60}\de[−-](?:1\d|[6-9])", app.text), where


def test_names_are_always_code_spans_on_pages_and_escaped_in_charts():
    names = dict(zip(["y", "x", "z", "group"], HOSTILE, strict=False))
    app = App().upload(
        rows().drop(columns="w").replace({"b": HOSTILE[4], "c": HOSTILE[0]}).rename(columns=names), "**<b>.csv"
    )
    app.set("Formula", f"`{HOSTILE[0]}` ~ .").expand("shapes")
    for where in app.everywhere(ALL[:-1]):
        kinds = ("markdown", "caption", "warning", "error", "info", "subheader")
        labelled = ("selectbox", "number_input", "button", "multiselect")
        markdown = [each.value for kind in kinds for each in app.test.get(kind)]
        markdown += [each.label for kind in labelled for each in app.test.get(kind)]
        outside = " ".join(text for each in markdown for text, is_span in pieces(each) if not is_span)
        assert not re.search(r"<b>|<img|star|script|:red|quoted", outside.replace("Python script", "")), where
        assert not re.search(r"<b>|<img|</?script", str(app.charts)), where
