import numpy as np
import pytest
from scipy import stats
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import DotProduct

import blr_core as blr
from blr_core.priors import Automatic, KnownNoise, NormalInverseGamma
from tests.examples import FIXED, FORMULA, MATRIX, MEAN, dense, matrix, rows, title


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("precision", [0.3, np.diag(MATRIX), MATRIX], ids=["number", "diagonal", "full"])
def test_normal_inverse_gamma_equals_the_dense_formulas(precision, weighted):
    frame = rows(25)
    x, y, w = matrix(frame), frame.y.to_numpy(), frame.w.to_numpy() if weighted else np.ones(25)
    model = blr.fit(frame, FORMULA, NormalInverseGamma(MEAN, precision, 2.5, 1.7), "w" if weighted else None)
    before = precision if np.ndim(precision) == 2 else np.diag(precision * np.ones(5))
    after = before + x.T * w @ x
    mean = np.linalg.solve(after, before @ MEAN + x.T * w @ y)
    a, b = 2.5 + 25 / 2, 1.7 + (w @ y**2 + MEAN @ before @ MEAN - mean @ after @ mean) / 2
    marginals = stats.t(2 * a, mean, np.sqrt(b / a * np.linalg.inv(after).diagonal()))
    expected = np.column_stack([mean, marginals.std(), *marginals.interval(0.95), marginals.sf(0)])
    np.testing.assert_allclose(model.summary(), expected, rtol=1e-9)
    np.testing.assert_allclose(model.noise(), np.sqrt(stats.invgamma(a, scale=b).ppf([0.5, 0.025, 0.975])), rtol=1e-9)
    shape = 1.7 / 2.5 * (np.diag(1 / w) + x @ np.linalg.inv(before) @ x.T)
    assert model.log_evidence == pytest.approx(stats.multivariate_t(x @ MEAN, shape, 5).logpdf(y), rel=1e-9)


def test_known_noise_equals_the_dense_formulas():
    frame = rows(25)
    x, y, model = matrix(frame), frame.y.to_numpy(), blr.fit(frame, FORMULA, KnownNoise(1.3, MEAN, MATRIX))
    covariance = np.linalg.inv(np.linalg.inv(MATRIX) + x.T @ x / 1.3**2)
    mean = covariance @ (np.linalg.solve(MATRIX, MEAN) + x.T @ y / 1.3**2)
    np.testing.assert_allclose(model.summary()[["mean", "sd"]].T, [mean, np.sqrt(covariance.diagonal())], rtol=1e-9)
    expected = stats.multivariate_normal(x @ MEAN, 1.3**2 * np.eye(25) + x @ MATRIX @ x.T).logpdf(y)
    assert model.log_evidence == pytest.approx(expected, rel=1e-9)


def test_a_prior_on_a_polynomial_is_on_its_raw_powers():
    frame, prior = rows(), NormalInverseGamma(*dense(3), 2, 3)
    curved, by_hand = blr.fit(frame, "y ~ poly(x, 2)", prior), blr.fit(frame.assign(z=frame.x**2), "y ~ x + z", prior)
    np.testing.assert_allclose(curved.summary(), by_hand.summary(), rtol=1e-9)
    assert curved.log_evidence == pytest.approx(by_hand.log_evidence, rel=1e-9)


def test_known_noise_equals_a_gaussian_process():
    frame, new = rows(), rows(7, 1)
    process = GaussianProcessRegressor(DotProduct(1), alpha=1 / 4, optimizer=None).fit(frame[["x", "z"]], frame.y)
    mean, sd = process.predict(new[["x", "z"]], return_std=True)
    found = blr.fit(frame, "y ~ x + z", KnownNoise(alpha=1, beta=4)).predict(new)
    np.testing.assert_allclose([found.estimate, found.mean_upper], [mean, mean + stats.norm.ppf(0.975) * sd], rtol=1e-8)


def test_intervals_cover_as_stated_when_the_truth_is_drawn_from_the_prior():
    random, frame, draws, hits = np.random.default_rng(0), rows(6), 600, []
    for _ in range(draws):
        variance = 1.7 / random.gamma(2.5)
        weights = random.multivariate_normal(MEAN, variance * np.linalg.inv(MATRIX))
        y = matrix(frame) @ weights + np.sqrt(variance) * random.normal(size=6)
        model = blr.fit(frame.assign(y=y), FORMULA, FIXED[0])
        (lower, upper), (_, low, high) = model.weights.interval(0.8), model.noise(0.8)
        hits.append([*((lower < weights) & (weights < upper)), low < np.sqrt(variance) < high])
    assert np.abs(np.mean(hits, axis=0) - 0.8).max() < 3.5 * np.sqrt(0.16 / draws)


def test_two_priors_converge():
    def gap(n):
        first, second = (blr.fit(rows(n), FORMULA, prior).weights for prior in (Automatic(), FIXED[0]))
        return max(
            np.abs((first.centre - second.centre) / first.scale).max(), np.abs(first.scale / second.scale - 1).max()
        )

    assert gap(100) > 3 * gap(10_000) > 9 * gap(1_000_000)
    assert gap(1_000_000) < 0.5


def test_a_flat_direction_costs_a_degree_of_freedom_and_the_evidence():
    model = blr.fit(rows(), FORMULA, NormalInverseGamma(0, [0, 1, 1, 1, 1], 2, 1))
    assert (model.posterior.dof, model.log_evidence) == (63, None)


def test_a_moment_that_does_not_exist_is_infinite():
    summary = blr.fit(rows(1), "y ~ x", NormalInverseGamma(0, 1, 0.25, 1)).summary()
    assert np.isinf(summary["sd"]).all()
    assert summary.notna().all(axis=None)


@pytest.mark.parametrize("prior", FIXED, ids=title)
def test_entries_follow_their_weights_by_name(prior):
    carried = blr.fit(rows(), FORMULA, prior).prior.for_weights(["Intercept", "z", "new"])
    assert carried.mean == (MEAN[0], MEAN[2], 0)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: NormalInverseGamma(precision=[[1, 2], [0, 1]]), "`precision` must be symmetric"),
        (lambda: NormalInverseGamma(precision=[[1, 2], [2, 1]]), "`precision` must be positive semidefinite"),
        (lambda: NormalInverseGamma(precision=-1), "`precision` must be positive semidefinite"),
        (lambda: NormalInverseGamma(mean=[1, 2]), "`mean` has length 2, but the model has 5"),
        (lambda: NormalInverseGamma(mean=np.nan), "`mean`"),
        (lambda: NormalInverseGamma(a=0), "`a` must be a positive"),
        (lambda: NormalInverseGamma(b=-1), "`b` must be a positive"),
        (lambda: KnownNoise(0), "`noise_sd`"),
        (lambda: KnownNoise(1, covariance=0), "`covariance` must be positive definite"),
        (lambda: KnownNoise(1, beta=1), "noise once"),
    ],
)
def test_bad_parameters_name_the_field(make, message):
    with pytest.raises(blr.InputError, match=message):
        blr.fit(rows(), FORMULA, make())
