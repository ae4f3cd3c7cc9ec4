import base64

import numpy as np
import pytest

import blr_core as blr
from tests.examples import FORMULA, from_json, rows, stores, to_json


def test_a_check_names_the_fault():
    table = blr.check(blr.fit(rows(200).assign(y=lambda each: each.y + each.x**2), FORMULA, family="normal"))
    assert table.failed["Curvature"] and "`x`" in table.verdict["Curvature"]


@pytest.mark.parametrize("kind", ["fit", "weights", "means", "groups", "residuals"])
def test_each_figure_has_something_drawn(kind):
    assert blr.plot(blr.fit(stores(), "y ~ x + C(treated) + (1 | store)"), kind).data


def test_the_means_are_drawn_where_they_are():
    model = blr.fit(rows(), FORMULA)
    drawn = blr.plot(model, "means").data[1].x
    np.testing.assert_allclose(
        np.frombuffer(base64.b64decode(drawn["bdata"]), drawn["dtype"]), model.means("group").estimate, 1e-5
    )


def test_a_saved_model_has_a_report_and_a_curve_but_no_checks():
    saved = from_json(to_json(blr.fit(rows(), FORMULA)))
    assert "has the highest mean" in blr.report(saved) and blr.plot(saved, "fit", "z").layout.xaxis.title.text == "z"
    with pytest.raises(blr.InputError, match="needs the rows"):
        blr.check(saved)
