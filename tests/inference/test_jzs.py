import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats

from blr_core.inference.selection.jzs import FactorTable, GMixture


def test_the_high_precision_grid(reference):
    for row in pd.read_csv(reference / "answers/jzs_grid.csv").itertuples():
        found = GMixture(row.rscale).log_factor(row.n, row.p, np.array([1 - row.r2]))[0]
        assert found == pytest.approx(row.log_bf, rel=1e-8, abs=1e-8)


@pytest.mark.parametrize(("n", "p", "r2"), [(10, 1, 0.0), (30, 3, 0.4), (60, 8, 0.8)])
def test_against_quadrature(n, p, r2):
    def integrand(t):
        g = np.exp(t)
        likelihood = (n - 1 - p) / 2 * np.log1p(g) - (n - 1) / 2 * np.log1p(g * (1 - r2))
        return np.exp(likelihood + stats.invgamma.logpdf(g, 0.5, scale=n / 16) + t)

    expected = np.log(integrate.quad(integrand, -10, 60, points=[0, 3, 6], limit=200)[0])
    assert GMixture().log_factor(n, p, np.array([1 - r2]))[0] == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize("n", [12, 500, 1e6])
@pytest.mark.parametrize("scale", [0.01, 0.35, 5])
def test_the_table_reproduces_the_integral(n, scale):
    unexplained, mixture = np.geomspace(1e-8, 1, 400), GMixture(scale)
    for rank in (1, 9):
        found = FactorTable(mixture, n, 1e-8)(rank, unexplained)
        np.testing.assert_allclose(found, mixture.log_factor(n, rank, unexplained), rtol=1e-9, atol=1e-6)
