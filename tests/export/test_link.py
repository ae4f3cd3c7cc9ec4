import base64
import zlib

import numpy as np
import pandas as pd
import pytest

import blr_core as blr
from blr_core.export.link import link_to, model_in
from blr_core.narrative.about_groups import exposure_sentence
from tests.examples import FORMULA, rows, stores, to_json

MODEL = blr.fit(rows(), FORMULA)
TOKEN = link_to(MODEL, "https://example.test/").removeprefix("https://example.test/weights?model=")


def packed(content):
    return base64.urlsafe_b64encode(zlib.compress(content)).decode()


def test_a_link_carries_the_whole_model():
    assert to_json(model_in(TOKEN)) == to_json(MODEL)


@pytest.mark.parametrize(
    ("token", "message"),
    [
        (TOKEN[:-30], "damaged or cut short"),
        (TOKEN[:200] + "é" + TOKEN[201:], "damaged"),
        (TOKEN[:200] + TOKEN[204:], "damaged"),
        ("A" * 9000, "larger than any"),
        (packed(b" " * 4_000_000), "larger than any"),
        (packed(to_json(MODEL).replace('"version":2', '"version":7').encode()), "newer"),
    ],
    ids=lambda value: value[:12],
)
def test_a_bad_link_says_so(token, message):
    with pytest.raises(blr.InputError, match=message):
        model_in(token)


def test_a_large_model_is_offered_as_a_file():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(99, 50))).add_prefix("v")
    with pytest.raises(blr.InputError, match="model file instead"):
        link_to(blr.fit(frame, "v0 ~ ."), "https://example.test")


@pytest.mark.parametrize("formula", ["y ~ x + treated + (1 | store)", "y ~ x + (x | store) + (1 | day)"])
def test_a_link_leaves_out_group_sums_that_would_give_a_row_away(formula):
    frame = stores(slope_spread=0.3)
    frame.loc[0, "store"] = "Alone"
    model = blr.fit(frame, formula)
    assert "1 group of `store`" in exposure_sentence(model)
    opened = model_in(link_to(model, "http://a.test").partition("=")[2].partition("&")[0])
    assert (opened.is_read_only, "Alone" in to_json(opened), '"groupings"' in to_json(opened)) == (True, False, False)
    gaps = (opened.summary() - model.summary())[["mean", "lower", "upper"]].abs().max(axis=1)
    assert (gaps < 0.1 * model.summary().sd).all()
    new = frame[:3].assign(store="new", day=9)
    np.testing.assert_allclose(opened.predict(new).upper, model.predict(new).upper, rtol=0.02)
    with pytest.raises(blr.InputError, match="Ask for the model file"):
        opened.update(stores(seed=1))


def test_a_link_with_a_few_large_groups_is_the_whole_model():
    model = blr.fit(stores(), "y ~ x + (1 | store)")
    opened = model_in(link_to(model, "http://a.test").partition("=")[2].partition("&")[0])
    pd.testing.assert_frame_equal(opened.groups("store"), model.groups("store"))
