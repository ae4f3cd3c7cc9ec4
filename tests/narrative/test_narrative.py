import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import blr_core as blr
from blr_core.answers.effects import effects_of
from blr_core.narrative.about_fit import effect_sentence
from blr_core.narrative.about_rivals import evidence_sentence
from blr_core.narrative.numbers import chance, factor, rounded, with_interval
from blr_core.notices import pieces, quote
from tests.examples import rows


@given(st.floats(-1e30, 1e30), st.floats(1e-30, 1e30))
def test_rounding_loses_under_a_twentieth_of_the_margin(value, margin):
    back = float(rounded(value, margin).replace(",", "").replace("−", "-"))
    assert abs(back - value) <= 0.0501 * margin + 1e-11 * abs(value)


def test_examples():
    assert with_interval(20.0249, 14.4267, 25.6232) == ("20.0", "14.4", "25.6")
    assert with_interval(1.23456e-7, 1.1e-7, 1.4e-7) == ("1.23e−7", "1.10e−7", "1.40e−7")
    assert [chance(each) for each in (0, 0.03, 0.5, 1)] == ["under 0.1%", "3.0%", "50%", "over 99.9%"]
    assert (factor(math.log(14.04)), factor(2000 * math.log(10))) == ("14", "1.0 × 10²⁰⁰⁰")
    assert "**14 times** more likely under B than under A" in evidence_sentence("A", "B", -math.log(14))


def test_a_log_model_speaks_in_percent():
    frame = rows(500).assign(y=lambda frame: 1.25 ** (frame.group == "b") * np.exp(frame.x / 100))
    model = blr.fit(frame, "log(y) ~ group")
    assert "`group` being `b` rather than `a` is associated with **+2" in effect_sentence(
        model, effects_of(model)[0], 0.95
    )
    assert "%** (95% interval +2" in effect_sentence(model, effects_of(model)[0], 0.95)


@pytest.mark.parametrize("text", ["a", "`", "``a` ", "**b** `c`"])
def test_quoted_text_stays_in_one_code_span(text):
    assert pieces(f"x {quote(text)} y") == [("x ", False), (text, True), (" y", False)]
