import tracemalloc

import numpy as np
import pandas as pd
import pytest

import blr_core as blr
from blr_core.priors import Flat
from tests.examples import FORMULA, HOSTILE, PRIORS, assert_same_fit, rows, said, title


@pytest.mark.parametrize(
    ("frame", "formula", "message"),
    [
        (rows().assign(y=3), "y ~ x", "`y` has the same value"),
        (rows(), "y ~ gruop", "Did you mean `group`"),
        (rows(), "group ~ x", "`group` must hold numbers"),
        (rows(), "y ~ y + x", "cannot also be a predictor"),
        (rows(3000).assign(who=[f"p{i}" for i in range(3000)]), "y ~ who", "looks like an identifier"),
        (rows().assign(x=np.nan), "y ~ x", "No row can be used.*`x` is blank"),
        (rows().iloc[:0], "y ~ x", "No row"),
        (rows(3000).assign(a=np.arange(3000) % 70, b=np.arange(3000) % 71), "y ~ C(a) * C(b)", "the limit is 2,000"),
        ([1, 2], "y ~ x", "a path, a Table"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_fitted_says_why(frame, formula, message):
    with pytest.raises(blr.InputError, match=message):
        blr.fit(frame, formula)


@pytest.mark.parametrize("extra", [lambda frame: 7.1, lambda frame: 2 * frame.x + 1], ids=["constant", "duplicate"])
def test_a_redundant_predictor_is_named_and_harms_no_prediction(extra):
    frame = rows().assign(again=extra)
    model = blr.fit(frame, "y ~ x + again")
    assert "`again`" in said(model)
    np.testing.assert_allclose(
        model.predict(frame).iloc[:, :5], blr.fit(frame, "y ~ x").predict(frame).iloc[:, :5], rtol=1e-7
    )
    with pytest.raises(blr.InputError, match="`again`"):
        blr.fit(frame, "y ~ x + again", Flat())


def test_more_weights_than_rows():
    model = blr.fit(rows(4), FORMULA)
    assert np.isfinite(model.summary()).all(axis=None)
    assert "prior drives the result" in said(model)
    with pytest.raises(blr.InputError, match="at least 6 rows"):
        blr.fit(rows(4), FORMULA, Flat())


def test_a_perfect_fit():
    summary = blr.fit(rows().assign(y=lambda frame: 2 + 3 * frame.x), "y ~ x").summary()
    np.testing.assert_allclose(summary[["lower", "upper"]], [[2, 2], [3, 3]], rtol=1e-12)


def test_unusable_rows_are_counted_by_reason():
    frame = rows()
    frame.loc[[1, 2], "z"], frame.loc[5, "x"], frame.loc[7, "y"], frame.loc[8, "w"] = 0, np.inf, np.nan, -1
    model = blr.fit(frame, "y ~ x + log(z)", row_weights="w")
    assert_same_fit(model, blr.fit(frame.drop([1, 2, 5, 7, 8]), "y ~ x + log(z)", row_weights="w"))
    for part in (
        "no log: 2 rows (rows 2, 3)",
        "infinite: 1 row (row 6)",
        "blank: 1 row (row 8)",
        "positive number: 1 row",
    ):
        assert part in said(model)


def test_values_far_from_zero_lose_nothing():
    frame = rows().round(3).assign(x=lambda frame: (frame.x * 512).round() / 1024)
    near, far = blr.fit(frame, "y ~ x"), blr.fit(frame.assign(x=frame.x + 1e9, y=frame.y + 1e8), "y ~ x")
    np.testing.assert_allclose(far.summary().loc["x"], near.summary().loc["x"], rtol=1e-6)


@pytest.mark.parametrize("values", [(0, 1), ("no", "yes"), (False, True)])
def test_a_two_valued_response_is_explained(values):
    frame = rows().assign(y=lambda frame: [values[int(each > 23)] for each in frame.y])
    model = blr.fit(frame, "y ~ x", family="normal")
    assert "linear probability model" in said(model)
    assert model.summary()["mean"]["x"] == pytest.approx(np.polyfit(frame.x, rows().y > 23, 1)[0], rel=0.01)


@pytest.mark.parametrize("name", HOSTILE)
def test_odd_names_come_back_as_typed(name):
    assert blr.fit(rows()[["y", "x"]].rename(columns={"x": name}), "y ~ .").names == ("Intercept", name)


@pytest.mark.parametrize("prior", PRIORS, ids=title)
def test_a_change_of_prior_equals_a_fresh_fit(prior):
    assert_same_fit(blr.fit(rows(), FORMULA).with_prior(prior), blr.fit(rows(), FORMULA, prior))


@pytest.mark.parametrize(("text", "power"), [("1/z", -1), ("1/z^2", -2)])
def test_row_weights_from_a_column_s_reciprocal(text, power):
    frame = rows().assign(w=lambda frame: frame.z**power)
    assert_same_fit(blr.fit(frame, FORMULA, row_weights=text), blr.fit(frame, FORMULA, row_weights="w"))


def test_fitting_does_not_copy_the_table():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(500_000, 21))).add_prefix("v")
    tracemalloc.start()
    blr.fit(frame, "v0 ~ .")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < frame.memory_usage().sum() / 4


def test_a_model_does_not_change_with_the_frame_it_came_from():
    frame = rows()
    model, before = blr.fit(frame, FORMULA), blr.fit(rows(), FORMULA)
    frame.loc[:, "y"] = frame.x**4
    assert_same_fit(model, before)
    assert model.notices == before.notices


@pytest.mark.parametrize("row_weights", [None, "w"])
@pytest.mark.parametrize("formula", ["y ~ x + z", "log(y) ~ group + poly(x, 2) + z", "y ~ x:group + log(z) - 1"])
def test_a_model_remembers_the_plain_means_of_the_rows_it_used(formula, row_weights):
    frame = rows()
    frame.loc[3, "z"] = np.nan
    ranges = blr.fit(frame, formula, row_weights=row_weights).profile.ranges
    assert {name: span.mean for name, span in ranges.items()} == pytest.approx(dict(frame.dropna()[list("yxz")].mean()))


@pytest.mark.parametrize("order", "CF")
def test_a_frame_that_is_one_array_fits_as_its_separate_columns_do(order):
    values = np.array(rows(6_000)[["y", "x", "z", "w"]], order=order)
    values[5, 1] = np.nan
    whole = pd.DataFrame(values, columns=["y", "x", "z", "w"], copy=False)
    apart = pd.concat([whole[name].copy() for name in whole], axis=1)
    for formula in ("y ~ .", "y ~ x"):
        pd.testing.assert_frame_equal(blr.fit(whole, formula).summary(), blr.fit(apart, formula).summary())


@pytest.mark.parametrize("formula", ["y ~ . - 1", "y ~ 0 + .", "y ~ .:x - 1"])
@pytest.mark.parametrize("response", [rows().y, rows().y > 23], ids=["amount", "yes or no"])
def test_the_dot_needs_no_intercept_beside_it(formula, response):
    frame = rows()[["x", "z"]].assign(y=response)
    assert_same_fit(blr.fit(frame, formula), blr.fit(frame, formula.replace(".", "(x + z)")))


@pytest.mark.parametrize("layout", ["one array", "row by row", "apart", "single precision", "whole numbers"])
def test_a_long_frame_gives_least_squares_however_it_lies_in_memory(layout):
    random = np.random.default_rng(0)
    data = random.integers(-500, 500, (10, 160_001)) + np.arange(10)[:, None] * 10_000
    data[0] = random.integers(1, 9, data.shape[1])
    data[4] += data[1] - 2 * data[7]
    names = ["w", *"abcydefgh"]
    frame = {
        "one array": pd.DataFrame(data.T.astype(float), columns=names),
        "row by row": pd.DataFrame(data.T.astype(float, order="C"), columns=names, copy=False),
        "apart": pd.DataFrame({name: each.astype(float) for name, each in zip(names, data, strict=True)}, copy=False),
        "single precision": pd.DataFrame(data.T.astype(np.float32), columns=names),
        "whole numbers": pd.DataFrame(data.T, columns=names),
    }[layout]
    x = np.vstack([np.ones(data.shape[1]), np.delete(data, [0, 4], axis=0)])
    expected = np.linalg.lstsq((x * np.sqrt(data[0])).T, data[4] * np.sqrt(data[0]))[0]
    model = blr.fit(frame, "y ~ .", Flat(), row_weights="w")
    np.testing.assert_allclose(model.weights.mean, expected, rtol=1e-6, atol=1e-9)
    with pytest.raises(blr.InputError, match="already"):
        model.update(frame)
