import numpy as np
import pandas as pd
import pytest

import blr_core as blr
from tests.examples import FORMULA, file, rows


def test_rows_that_cannot_be_predicted_keep_their_place():
    model = blr.fit(rows(), FORMULA)
    new = pd.DataFrame({"x": [1, np.nan, 2, 3], "z": 2, "group": ["A ", "b", "new", "c"]}, index=list("pqrs"))
    found = model.predict(new)
    assert list(found.index) == list("pqrs")
    assert list(found.reason) == ["", "x is blank", "group is a category that the model has not seen", ""]
    assert list(found.estimate.isna()) == [False, True, True, False]
    assert found.estimate["p"] == pytest.approx(model.weights.centre @ [1, 1, 2, 0, 0])
    with pytest.raises(blr.InputError, match="no column `z`"):
        model.predict(new.drop(columns="z"))


def test_an_unusual_combination_of_usual_values_is_flagged():
    frame = rows(300).assign(z=lambda frame: frame.x + np.random.default_rng(3).normal(0, 0.2, 300))
    model = blr.fit(frame, "y ~ x + z")
    assert list(model.predict(pd.DataFrame({"x": [3, 5, 5, 30], "z": [3, 5, 1, 30]})).extrapolated) == [
        False,
        False,
        True,
        True,
    ]
    assert not model.predict(frame).extrapolated.any()


def test_a_log_model_answers_in_the_original_units():
    frame = rows()
    logged = blr.fit(frame.assign(y=np.log(frame.y)), "y ~ x").predict(frame).iloc[:, :5]
    np.testing.assert_allclose(blr.fit(frame, "log(y) ~ x").predict(frame).iloc[:, :5], np.exp(logged))


def test_a_weighted_model_never_assumes_a_weight():
    model, new = blr.fit(rows(), "y ~ x", row_weights="w"), rows(3, 1)
    with pytest.raises(blr.InputError, match="needs the column `w`"):
        model.predict(new[["x"]])
    pd.testing.assert_frame_equal(model.predict(new[["x"]], row_weight=4), model.predict(new.assign(w=4)))


def test_many_blocks_give_what_single_rows_do():
    model, new = blr.fit(rows(), FORMULA), rows(100_000, 1)
    new.loc[::7, "x"] = np.nan
    pd.testing.assert_frame_equal(model.predict(new).iloc[::9001, :6], model.predict(new[::9001]).iloc[:, :6])
    assert model.predict(new[:0]).empty


def test_rows_that_look_like_totals_keep_their_place_and_skipped_lines_are_named():
    found = blr.fit(rows(), "y ~ x + z").predict(file("x,z\n1,4\n2,1\n,\n3,3\n4,2\n10,10\n"))
    assert len(found) == 5
    assert "line 4" in found.attrs["notices"][0].text


def test_a_long_table_on_several_threads_gives_what_its_rows_give_alone(monkeypatch):
    monkeypatch.setattr("blr_core.threads.WORKERS", 3)
    model, new = blr.fit(rows(), FORMULA), rows(600_011, 1)
    new.loc[::1000, "x"] = np.nan
    pd.testing.assert_frame_equal(model.predict(new)[::1999], model.predict(new[::1999]), rtol=1e-12)
