import numpy as np
import pytest
import statsmodels.api as sm

import blr_core as blr
from blr_core.inference.conjugate import posterior_of
from blr_core.inference.posterior import DesignRows
from blr_core.priors import Flat
from tests.examples import FORMULA, PRIORS, matrix, rows, title


@pytest.mark.parametrize("weights", [None, "w"])
@pytest.mark.parametrize("prior", PRIORS, ids=title)
def test_it_equals_n_refits_under_the_same_resolved_prior(prior, weights):
    frame = rows(16)
    model = blr.fit(frame, FORMULA, prior, weights)
    found = blr.leave_one_out(model, frame).predicted
    for i in range(16):
        others = blr.fit(frame.drop(i), FORMULA, None, weights).memory.learned
        refit = posterior_of(model.solution.prior_rows, others, model.posterior.coordinates)
        expected = refit.forecast(DesignRows(matrix(frame)[[i]].T, 1, frame.w[i] if weights else 1)).new[0]
        assert (found.centre[i], found.scale[i], found.dof) == pytest.approx(
            (expected.centre, expected.scale, expected.dof), rel=1e-9
        )


def test_residuals_and_influence_equal_the_classical_ones():
    frame = rows()
    found, expected = (
        blr.leave_one_out(blr.fit(frame, FORMULA, Flat()), frame),
        sm.OLS(frame.y, matrix(frame)).fit().get_influence(),
    )
    np.testing.assert_allclose(found.residuals, expected.resid_studentized_external)
    np.testing.assert_allclose(found.influence, np.abs(expected.dffits[0]))
    assert found.r_squared == pytest.approx(1 - expected.ess_press / (frame.y.var() * 59))


@pytest.mark.parametrize("prior", PRIORS[:2], ids=title)
def test_the_only_row_of_a_category_is_not_scored(prior):
    frame = rows()
    frame.loc[4, "group"] = "alone"
    found = blr.leave_one_out(blr.fit(frame, FORMULA, prior), frame)
    assert list(np.flatnonzero(~found.scored)) == [4]
    assert np.isfinite([found.score, found.r_squared]).all()
