import base64
import json

import numpy as np
import pandas as pd
import plotly.graph_objects as go
import pytest

import blr_core as blr
from blr_core.answers.bands import View
from blr_core.figures import theme
from blr_core.figures.replay import replay_figure
from blr_core.figures.weights import forest_figure
from tests.examples import FORMULA, rows


def values(packed):
    return np.frombuffer(base64.b64decode(packed["bdata"]), packed["dtype"])


def test_packing_keeps_what_the_eye_could_see():
    fine = 1e9 + np.arange(5) / 10
    np.testing.assert_array_equal(values(theme.packed(fine)), fine)
    np.testing.assert_allclose(values(theme.packed(np.array([1e-60, 2e-60]))), [1e-60, 2e-60])


def test_the_forest_stays_readable_when_scales_differ_by_a_million():
    model = blr.fit(rows().assign(x=lambda frame: frame.x * 1e6), "y ~ x + z")
    for common_scale in (False, True):
        centres = np.abs(values(forest_figure(model, 0.95, common_scale)["data"][2]["x"]))
        assert centres.min() > centres.max() / 10


@pytest.mark.parametrize(
    ("n", "batch", "formula"),
    [(60, 1, FORMULA), (200_000, 50, FORMULA), (20_000, 10, "y ~ day + fourier(day, year, 3) + spline(x, 12)")],
)
def test_the_replay_is_valid_small_and_ends_at_the_fit(n, batch, formula):
    frame = rows(n).assign(
        y=lambda frame: frame.y + 1e9, day=pd.Timestamp("1970-01-01") + pd.to_timedelta(np.arange(n), "D")
    )
    replay = blr.replay(frame, formula, batch)
    view = View(replay.model.design.formula.predictors[0])
    figure = replay_figure(replay, view, replay.model.names[1:3], 0.95)
    assert len(json.dumps(figure)) < 3e6
    assert len(go.Figure(figure).frames) == len(figure["layout"]["sliders"][0]["steps"]) <= 200
    assert figure["frames"][-1]["data"][0]["y"] == figure["data"][0]["y"] != figure["frames"][0]["data"][0]["y"]


def test_the_levels_of_a_category_share_a_scale_in_the_forest():
    model = blr.fit(rows(), "y ~ group")
    drawn = values(forest_figure(model, 0.95, False)["data"][2]["x"])
    assert drawn[0] / drawn[1] == pytest.approx(model.weights.centre[1] / model.weights.centre[2], rel=1e-5)
