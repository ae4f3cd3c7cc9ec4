import warnings

import numpy as np
import pandas as pd
import pytest

import blr_core as blr
from blr_core.data.file import File
from tests.examples import FORMULA, file, from_json, rows, to_json

MODEL = blr.fit(rows(), FORMULA)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: MODEL.noise(95), "between 0 and 1"),
        (lambda: blr.calibrate(MODEL, "x", [2, 3]), "one measured response"),
        (lambda: blr.calibrate(MODEL, "x", 20, held={"grp": "b"}), "Did you mean `group`"),
        (lambda: blr.read_table(rows(), sep=";"), "no reading option `sep`"),
        (lambda: blr.read_table(rows(), sheet=0), "by its name"),
        (lambda: blr.fit(rows(), FORMULA, options={"decimal": ","}), "ReadOptions"),
        (lambda: blr.read_table(blr.read_table(rows()), missing=["-999"]), "already been read"),
        (lambda: blr.replay(rows(), FORMULA, period="year"), "needs `by`"),
        (lambda: blr.search(rows().assign(h=np.tile(["p", "q"], 30)), "y ~ x:group + x:h"), "needs `x` too"),
    ],
)
def test_a_mistaken_call_says_what_to_do(call, message):
    with pytest.raises(blr.InputError, match=message):
        call()


def test_rivals_on_a_log_are_compared_though_a_plain_one_comes_first():
    formulas = ["y ~ x", "log(y) ~ x", "log(y) ~ z"]
    np.testing.assert_allclose(
        blr.compare(rows(), formulas).probability[1:], blr.compare(rows(), formulas[1:]).probability
    )


def test_less_memory_allows_fewer_weights():
    frame = rows(700).assign(shop=[f"s{i % 350}" for i in range(700)])
    hosted = File("data.csv", file(frame).content, most_bytes=60 * 2**20)
    with pytest.raises(blr.InputError, match="350 weights; the limit is 300"):
        blr.fit(hosted, "y ~ shop")
    with pytest.raises(blr.InputError, match="350 weights; the limit here is 300"):
        from_json(to_json(blr.fit(frame, "y ~ shop")), hosted.most_weights)


@pytest.mark.parametrize("dress", [lambda frame: frame, file, lambda frame: file(frame.to_parquet())])
def test_a_category_of_plain_numbers_works_from_any_source(dress):
    frame = rows().assign(dose=np.tile([1, 2.5, 10, np.nan], 15))
    expected = ("Intercept", "dose[2.5]", "dose[10]")
    assert blr.replay(dress(frame), "y ~ C(dose)")[-1].names == expected
    assert blr.fit(dress(frame), "y ~ C(dose)").update(dress(frame[:8])).names == expected


def test_every_table_can_be_saved_as_parquet_with_its_notices(tmp_path):
    frame = rows()
    frame.loc[2, "z"] = None
    model, search = blr.fit(frame, FORMULA), blr.search(frame, FORMULA)
    noted = [model.predict(file("x,z,group\n1,4,a\n,,\n2,1,b\n")), blr.compare(frame, ["y ~ x", "y ~ z"])]
    for table in [*noted, model.summary(), search.terms, search.models, search.weights()]:
        table.to_parquet(tmp_path / "saved.parquet")
        assert len(pd.read_parquet(tmp_path / "saved.parquet").attrs) == len(table.attrs)
    assert all(table.attrs["notices"][0].text for table in noted)


def test_dropped_rows_are_a_warning_at_the_users_own_line():
    frame = rows()
    frame.loc[:4, "x"] = np.nan
    with pytest.warns(blr.DataWarning, match="5 rows") as caught:
        model = blr.fit(frame[:40], FORMULA)
    with pytest.warns(blr.DataWarning, match="1 row"):
        model.update(frame.iloc[[0, *range(40, 60)]])
    assert caught[0].filename == __file__
    with warnings.catch_warnings(action="error"):
        blr.fit(rows(), FORMULA)


def test_a_model_prints_its_table_and_keeps_text_as_text():
    model = blr.fit(rows().replace({"c": "c<i>"}), FORMULA)
    assert "group[b]" in str(model) and "c&lt;i&gt;" in model._repr_html_() and "<i>" not in model._repr_html_()


def test_a_categoricals_order_is_kept():
    frame = rows().astype({"group": pd.CategoricalDtype(["unused", "c", "a", "b"])})
    assert blr.fit(frame, "y ~ group").names == ("Intercept", "group[a]", "group[b]")
    assert list(blr.fit(frame, 'y ~ C(group, "b")').means("group").index) == ["b", "c", "a"]


def test_a_dict_is_one_case_or_a_table():
    model = blr.fit(rows().to_dict("list"), FORMULA, "flat")
    assert model.prior == blr.priors.Flat()
    pd.testing.assert_frame_equal(model.predict(rows().iloc[0].to_dict()), model.predict(rows()[:1]))
    with pytest.raises(blr.InputError, match="lists of one length"):
        model.predict({"x": [1, 2], "z": [1, 2, 3], "group": "a"})


def test_a_polars_frame_gives_the_same_fit():
    polars = pytest.importorskip("polars")
    np.testing.assert_allclose(
        blr.fit(polars.from_pandas(rows()), FORMULA).summary(), blr.fit(rows(), FORMULA).summary()
    )
