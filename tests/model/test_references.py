import json

import numpy as np
import pandas as pd
import pytest

import blr_core as blr
from blr_core.priors import Flat

FORMULAS = {
    "mtcars": "mpg ~ wt + hp",
    "penguins": "body_mass_g ~ flipper_length_mm + species + sex",
    "ToothGrowth": "len ~ supp * dose",
}
NIST = ["Norris", "Pontius", "NoInt1", "NoInt2", "Filip", "Longley", *(f"Wampler{i}" for i in range(1, 6))]


@pytest.mark.parametrize("name", FORMULAS)
def test_flat_equals_lm(reference, name):
    case = json.loads((reference / "answers/r_lm.json").read_text())["cases"][name]
    model = blr.fit(reference / f"data/{name}.csv", FORMULAS[name], Flat())
    expected = [case[key] for key in ("coefficients", "confint_lower", "confint_upper")]
    np.testing.assert_allclose(model.summary()[["mean", "lower", "upper"]].T, expected, rtol=1e-9)
    np.testing.assert_allclose(
        [*model.weights.scale, model.posterior.noise], [*case["std_errors"], case["sigma"]], rtol=1e-9
    )
    assert (model.n_rows, model.r_squared) == (case["n_used"], pytest.approx(case["r_squared"], rel=1e-9))
    found = model.predict(pd.DataFrame(case["new_rows"]))
    np.testing.assert_allclose(
        found[["estimate", "mean_lower", "mean_upper"]], pd.DataFrame(case["confidence"]), rtol=1e-9
    )
    np.testing.assert_allclose(found[["estimate", "lower", "upper"]], pd.DataFrame(case["prediction"]), rtol=1e-9)


@pytest.mark.parametrize("name", NIST)
def test_flat_has_the_certified_digits(reference, name):
    case = json.loads((reference / "nist/certified.json").read_text())[name]
    terms = "." if name == "Longley" else f"poly(x, {case['degree']})"
    model = blr.fit(reference / f"nist/{name}.csv", f"y ~ {terms}{'' if case['intercept'] else ' - 1'}", Flat())
    tolerance = 1e-12 if name == "Filip" else 1e-7
    np.testing.assert_allclose(model.weights.centre, np.array(case["estimates"], float), rtol=tolerance)
    if float(case["residual_sd"]):
        np.testing.assert_allclose(model.weights.scale, np.array(case["std_errors"], float), rtol=tolerance)
        assert model.posterior.noise == pytest.approx(float(case["residual_sd"]), rel=tolerance)
