import math
import re

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from hypothesis import given
from hypothesis import strategies as st

import blr_core as blr
from blr_core.answers.effects import effects_of
from blr_core.narrative.about_fit import effect_sentence, headline
from blr_core.narrative.about_rivals import evidence_sentence
from blr_core.notices import pieces, quote
from blr_core.rounding import chance, factor, outward, rounded, with_interval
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
    sentence = effect_sentence(model, effects_of(model)[0], 0.95)
    said = re.search(
        r"`b` rather than `a` is associated with \*\*\+(\S+)%\*\* \(95% interval \+(\S+)% to \+(\S+)%", sentence
    )
    classical = smf.ols("np.log(y) ~ group", frame).fit()
    expected = 100 * np.expm1([classical.params.iloc[1], *classical.conf_int().iloc[1]])
    assert list(map(float, said.groups())) == pytest.approx(expected, abs=0.01)
    assert expected[0] == pytest.approx(25, abs=1)


@given(st.floats(-1e50, 1e50), st.floats(1e-12, 1e3))
def test_a_range_rounded_outward_holds_the_old_one_keeps_its_signs_and_is_then_settled(low, share):
    high = low + share * (abs(low) + 1e-200)
    wider = outward(low, high)
    assert wider[0] <= low <= high <= wider[1] <= wider[0] + 1.3 * (high - low)
    assert (list(np.sign(wider)), outward(*wider)) == (list(np.sign([low, high])), wider)


@pytest.mark.parametrize("text", ["a", "`", "``a` ", "**b** `c`"])
def test_quoted_text_stays_in_one_code_span(text):
    assert pieces(f"x {quote(text)} y") == [("x ", False), (text, True), (" y", False)]


def test_a_small_rate_is_told_for_a_round_exposure_that_gives_a_few_events():
    frame = pd.DataFrame({"trained": ["no", "yes"] * 20, "hours": 200_000, "incidents": [60, 30] * 20})
    model = blr.fit(frame, "incidents ~ trained + offset(log(hours))")
    assert "per 10,000 `hours` going from 3.0 to 1.5" in headline(model, effects_of(model), 0.95)


def test_a_weekly_cycle_peaks_on_a_weekday_and_gives_way_to_a_treatment():
    frame = rows(70).assign(day=pd.date_range("2024-01-01", periods=70))
    model = blr.fit(
        frame.assign(y=frame.y + 50 * (frame.day.dt.day_name() == "Friday")), "y ~ group + fourier(day, week, 3)"
    )
    *_, cycle = effects = effects_of(model)
    assert "peak around Friday" in headline(model, [cycle], 0.95)
    assert headline(model, effects, 0.95).startswith("`group`")
