import numpy as np
import pytest

import blr_core as blr
from tests.comparison.test_chains import numbers
from tests.comparison.test_penalised import stores
from tests.examples import rows
from tests.pages.app import App


def test_a_long_search_waits_to_be_asked_and_shows_its_error():
    frame = numbers(80, 27).assign(y=lambda frame: frame.v0 + numbers(80, 1, 1).v0)
    app = App().upload(frame).set("Formula", "y ~ .").go("compare")
    assert "Without v26" in app.widget("Model B, the reference").options
    assert not app.tab("All subsets").tables
    assert "drawn by seeded chains" in app.click("Weigh the subsets").text
    assert list(app.run().tables[0].iloc[0]) == ["v0", "50%", "over 99.9%", "± 0.1%", "over 1,000"]


def test_a_group_model_is_asked_about_and_searched():
    formula = "y ~ v0 + v2 + (1 | store)"
    app = App().upload(stores()).set("Formula", formula).go("compare")
    assert "Do the `store` groups differ at all? **Yes**" in app.text
    shown = app.tab("All subsets").tables[0]["Inclusion Bayes factor"].astype(float)
    assert list(shown) == pytest.approx(list(np.exp(blr.search(stores(), formula).terms.log_bayes_factor)), rel=0.01)
    assert len(app.charts) == 3


def test_jasp_is_claimed_only_without_categories():
    app = App().upload(rows()).set("Formula", "y ~ x + z").go("compare")
    assert "is that of JZS regression in JASP" in app.text
    assert "differ from those of ANOVA in JASP" in app.go("data").set("Formula", "y ~ x + group").go("compare").text


def test_kinds_of_noise_are_weighed(reference):
    app = App().upload((reference / "data/LakeHuron.csv").read_text()).go("compare")
    assert "**1.99 times** more likely under B" in app.text
    assert "under the current drifting noise than under" in app.tab("Kinds of noise").text


def test_a_rival_one_term_away_is_named_by_that_term_however_short_its_formula():
    app = App().upload(rows()).set("Formula", "y ~ x + group").go("compare")
    assert app.widget("Model A").options == ["Current model", "Without x", "Without group", "Intercept only"]
