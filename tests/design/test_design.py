import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy.interpolate import CubicSpline

import blr_core as blr
from blr_core.design import editing
from blr_core.design.formula import Factor
from blr_core.design.parser import parse_formula
from blr_core.design.shapes import Spline
from blr_core.priors import Flat
from tests.examples import rows, said


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("y ~ group * x", "y ~ group * x"),
        ("y ~ group:x", "y ~ group:x"),
        ("y ~ group + x - 1", "y ~ group + x - 1"),
        ("y ~ log(z) + sqrt(w) + x:z", "y ~ np.log(z) + np.sqrt(w) + x:z"),
        ("y ~ poly(x, 3) * group", "y ~ (x + I(x**2) + I(x**3)) * group"),
        ("y ~ poly(x, 2):z", "y ~ x:z + I(x**2):z"),
        ("y ~ poly(x, 2) - 1", "y ~ x + I(x**2) - 1"),
        ("y ~ fourier(x, 5, 1)", "y ~ np.sin(2*np.pi*x/5) + np.cos(2*np.pi*x/5)"),
        ('y ~ C(group, "b")', "y ~ C(group, Treatment('b'))"),
    ],
)
def test_weights_equal_those_of_the_same_design_in_statsmodels(ours, theirs):
    found = blr.fit(rows(), ours, Flat()).summary()["mean"]
    np.testing.assert_allclose(sorted(found), sorted(smf.ols(theirs, rows()).fit().params), rtol=1e-8)


def test_names_come_in_the_order_of_r():
    names = blr.fit(rows(), "y ~ group:x + poly(z, 2) + x + group").names
    assert names == ("Intercept", "z", "z^2", "x", "group[b]", "group[c]", "group[b]:x", "group[c]:x")


def test_splines_are_natural_and_straight_beyond_the_knots():
    knots, x = (0.0, 1.0, 2.5, 4.0), np.linspace(0, 4, 30)
    expected = CubicSpline(knots, np.eye(4)[:, 1:], bc_type="natural")
    np.testing.assert_allclose(np.transpose(Spline(len(knots) - 1).columns(x, knots, None)), expected(x), atol=1e-12)
    np.testing.assert_allclose(
        np.ravel(Spline(len(knots) - 1).columns(np.array([6.0]), knots, None)), expected(4) + 2 * expected(4, 1)
    )


@pytest.mark.parametrize(
    ("step", "unit", "per_step"), [("30D", "year", 30 / 365.2425), ("D", "day", 1), ("10min", "hour", 1 / 6)]
)
def test_a_date_counts_in_a_stated_unit(step, unit, per_step):
    frame = pd.DataFrame({"when": pd.date_range("2020-03-01", periods=60, freq=step), "y": np.arange(60.0)})
    model = blr.fit(frame, "y ~ when")
    assert model.summary()["mean"]["when"] == pytest.approx(1 / per_step)
    assert f"counts as {unit}s" in said(model)


def test_dot_leaves_out_identifiers_and_free_text():
    frame = rows().assign(id=range(60), comment=[f"note {i}" for i in range(60)])
    model = blr.fit(frame, "y ~ .", row_weights="w")
    assert model.formula == "y ~ x + z + group"
    assert "`id` and `comment`" in said(model)


def test_a_likely_code_for_a_gap_is_pointed_out():
    frame = rows()
    frame.loc[3, "x"] = -999
    assert "looks like a code for a gap" in said(blr.fit(frame, "y ~ x"))
    assert "missing codes" not in said(blr.fit(blr.read_table(frame, missing=[-999]), "y ~ x"))


def test_edits_keep_what_they_do_not_touch():
    formula = parse_formula("y ~ poly(x, 2) * g + d + fourier(d, year, 2)")
    assert str(editing.with_predictors(formula, ["x", "g", "z"])) == "y ~ poly(x, 2) + g + z + poly(x, 2):g"
    assert str(editing.with_response(formula, "x", True)) == "log(x) ~ g + d + fourier(d, year, 2)"
    assert "log(x):g" in str(editing.with_trend(formula, Factor("x", "log")))
    assert list(editing.cycles_of(editing.with_cycles(formula, "d", ["week"]), "d").values()) == ["week"]
    assert len(editing.possible_interactions(formula)) == 5
    assert str(editing.with_predictors(parse_formula("y ~ x - 1"), [])) == "y ~ 1"
