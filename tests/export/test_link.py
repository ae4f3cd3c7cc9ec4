import base64
import zlib

import numpy as np
import pandas as pd
import pytest

import blr_core as blr
from blr_core.export.link import link_to, model_in
from tests.examples import FORMULA, rows, to_json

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
