import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from blr_core.inference.blocks import side_by_side, spans
from blr_core.inference.moments import moments_of


def moments(data, weights=None, is_stored=False):
    def read(start, stop):
        return list(data[start:stop].T), None if weights is None else weights[start:stop]

    return moments_of(len(data), data.shape[1], read, is_stored)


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


@pytest.mark.parametrize("in_strips", [False, True])
@pytest.mark.parametrize("is_stored", [False, True])
@pytest.mark.parametrize(
    ("rows", "size"), [(300_001, 11), (300_001, 21), (70_001, 22), (30_720, 23), (9_000, 62), (9_000, 63), (20_003, 70)]
)
def test_threads_and_stacked_pieces_miss_no_row(rows, size, is_stored, in_strips, monkeypatch):
    monkeypatch.setattr("blr_core.threads.WORKERS", 3)
    monkeypatch.setattr("blr_core.inference.products._HAS_SMALL_PRODUCTS", in_strips)
    random = np.random.default_rng(0)
    data, weights = random.normal(size=(rows, size)), random.uniform(0.5, 2, rows)
    found = moments(data, weights, is_stored)
    np.testing.assert_allclose(found.means, np.average(data, axis=0, weights=weights), atol=1e-12)
    np.testing.assert_allclose(
        found.factor.T @ found.factor, np.cov(data.T, aweights=weights, ddof=0) * weights.sum(), atol=1e-7
    )
    assert found.log_weights == pytest.approx(np.log(weights).sum())


@given(st.integers(0, 3_000_000), st.integers(1, 2_000))
def test_runs_cover_every_row_once(rows, columns):
    edges = [0, *(edge for run in spans(rows, columns) for edge in run), rows]
    assert edges[::2] == edges[1::2]
    assert all(start < stop for start, stop in spans(rows, columns))


def test_the_order_in_which_threads_come_free_changes_no_digit(monkeypatch):
    data = np.random.default_rng(0).normal(size=(10, 300_000)).T
    monkeypatch.setattr("blr_core.threads.WORKERS", 1)
    alone = moments(data, is_stored=True)
    monkeypatch.setattr("blr_core.threads.WORKERS", 3)
    assert all((moments(data, is_stored=True).factor == alone.factor).all() for _ in range(5))


@given(st.lists(st.integers(0, 21), min_size=1, max_size=12))
def test_columns_side_by_side_are_the_same_columns(picks):
    random = np.random.default_rng(0)
    square, other = random.normal(size=(6, 6)), random.normal(size=(4, 12))
    pool = [*square, *square.T, *other[:, :6], *other[:2, ::2], *square.view(int)[:2], np.ones(6), np.arange(6)]
    columns, found = [pool[pick] for pick in picks], np.full((len(picks), 6), np.nan)
    for place, values in side_by_side(columns):
        found[place] = values
    np.testing.assert_array_equal(found, np.array(columns, float))


def test_the_columns_of_one_array_are_one_matrix_whichever_is_the_response():
    first, *rest = np.zeros((8, 5))
    assert [values.shape for _, values in side_by_side([*rest, first])] == [(7, 5), (5,)]
