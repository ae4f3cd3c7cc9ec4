import numpy as np
import pytest
from scipy import stats
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, DotProduct
from sklearn.linear_model import Ridge

from blr_core.lessons import examples as lessons

AT = np.linspace(-0.4, 1.4, 25)


def bumps(x):
    return np.exp(-(((x[:, None] - np.linspace(0, 1, 9)) * 8) ** 2) / 2)


def test_the_kernel_lesson_equals_the_weights_and_scikit_learn():
    example, views = lessons.kernel_views(0.25, AT)
    for names, kernel, features in (
        (["weights", "kernel"], DotProduct(0, "fixed"), bumps),
        (["smooth"], RBF(0.25), np.vstack),
    ):
        process = GaussianProcessRegressor(kernel, alpha=0.04, optimizer=None).fit(features(example.x), example.y)
        mean, sd = process.predict(features(AT), return_std=True)
        for name in names:
            np.testing.assert_allclose(
                [views[name].centre, views[name].sd], [mean, np.hypot(sd, 0.2)], atol=1e-8, rtol=0
            )


def test_ridge_is_the_mode():
    for example, penalty in zip(lessons.shrinking(0.1), (0, 0.1), strict=True):
        expected = Ridge(penalty, fit_intercept=False, solver="svd").fit(bumps(example.x), example.y).coef_
        np.testing.assert_allclose(example.last.weights.centre, expected, rtol=1e-6)


def test_each_posterior_of_the_line_is_the_last_times_the_likelihood():
    example, grid = lessons.line(0.4), np.linspace(-1, 1, 9)
    (_, before), (likelihood, after) = (lessons.line_surfaces(example, count, grid) for count in (2, 3))
    ratio = before * likelihood / after
    np.testing.assert_allclose(ratio, ratio[0, 0])


def test_the_joint_density_is_normal_inverse_gamma():
    example, _ = lessons.unknown_noise(5)
    y = example.y[:5]
    expected = stats.normal_inverse_gamma(y.sum() / 5.5, 5.5, 4, 1.5 + (y @ y - y.sum() ** 2 / 5.5) / 2).pdf(0.7, 1.9)
    assert lessons.joint_density(example.last, np.array([0.7]), np.array([1.9]))[0, 0] == pytest.approx(expected)


def test_what_the_lessons_claim():
    assert [each.centre for each in lessons.two_priors(2000).values()] == pytest.approx([1, 1], abs=0.06)
    assert np.argmax([each.last.log_evidence for each in lessons.occam(12)]) == 3
