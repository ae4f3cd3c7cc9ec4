import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from blr_core.inference.blocks import spans
from blr_core.inference.moments import moments_of


def moments(data, weights=None):
    return moments_of(
        len(data), data.shape[1], lambda a, b: (list(data[a:b].T), None if weights is None else weights[a:b])
    )


@given(st.integers(0, 999), st.integers(1, 39), st.booleans())
def test_merged_moments_are_the_weighted_cross_products_of_all_rows(seed, cut, weighted):
    random = np.random.default_rng(seed)
    data, weights = random.normal(5, 2, (40, 4)), random.uniform(0.1, 9, 40) if weighted else np.ones(40)
    merged = moments(data[cut:], weights[cut:]) + moments(data[:cut], weights[:cut])
    centred = data - np.average(data, axis=0, weights=weights)
    np.testing.assert_allclose(merged.factor.T @ merged.factor, centred.T * weights @ centred, atol=1e-9)
    np.testing.assert_allclose(merged.means, np.average(data, axis=0, weights=weights))
    assert merged.log_weights == pytest.approx(np.log(weights).sum())


@pytest.mark.parametrize("rows", [50, 300_000])
@pytest.mark.parametrize("noise", [1, 1e-4, 1e-9])
def test_a_near_perfect_fit_keeps_its_residual(rows, noise):
    random = np.random.default_rng(0)
    x, errors = random.normal(size=rows), noise * random.normal(size=rows)
    expected = np.linalg.lstsq(np.column_stack([np.ones(rows), x]), errors)[1][0]
    assert moments(np.column_stack([x, 3 * x + errors])).factor[-1, -1] ** 2 == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("offset", [0, 1e9])
def test_many_blocks_of_sorted_rows_give_the_same_as_one_pass(offset):
    data = np.sort(np.random.default_rng(0).normal(size=(200_000, 3)), axis=0) * [1, 1e-3, 50]
    data[:, 1:] = np.random.default_rng(1).permuted(data[:, 1:], axis=0)
    shifted = data + np.array([offset, 0, 0])
    found = moments(shifted)
    np.testing.assert_allclose(
        found.factor.T @ found.factor, np.cov((shifted - [offset, 0, 0]).T, ddof=0) * len(data), rtol=1e-9
    )


@pytest.mark.parametrize(("rows", "size"), [(300_001, 21), (70_001, 22), (9_000, 63), (20_003, 70)])
def test_threads_and_stacked_pieces_miss_no_row(rows, size, monkeypatch):
    monkeypatch.setattr("blr_core.threads.WORKERS", 3)
    random = np.random.default_rng(0)
    data, weights = random.normal(size=(rows, size)), random.uniform(0.5, 2, rows)
    found = moments(data, weights)
    np.testing.assert_allclose(
        found.factor.T @ found.factor, np.cov(data.T, aweights=weights, ddof=0) * weights.sum(), atol=1e-7
    )
    assert found.log_weights == pytest.approx(np.log(weights).sum())


@given(st.integers(0, 3_000_000), st.integers(1, 2_000))
def test_runs_cover_every_row_once(rows, columns):
    edges = [0, *(edge for run in spans(rows, columns) for edge in run), rows]
    assert edges[::2] == edges[1::2]
    assert all(start < stop for start, stop in spans(rows, columns))
