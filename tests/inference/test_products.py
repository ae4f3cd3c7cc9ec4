import numpy as np
import pytest

from blr_core.inference.mixed.levels import Levels
from blr_core.inference.products import product


@pytest.mark.parametrize(("height", "inner", "rows"), [(0, 3, 10), (3, 3, 0), (1, 1, 1), (4, 21, 100_003)])
def test_a_product_in_pieces_is_the_whole_product(height, inner, rows):
    random = np.random.default_rng(0)
    matrix, block = random.normal(size=(height, inner)), random.normal(size=(inner, rows))
    np.testing.assert_allclose(product(matrix, block), matrix @ block, atol=1e-12)


def test_levels_with_one_row_or_a_constant_slope_still_project_as_least_squares_does():
    random = np.random.default_rng(0)
    slopes = [random.normal(size=6), np.full(5, 3.7), np.array([0.2]), np.zeros(4)]
    own = [np.column_stack([np.ones(len(x)), x]) for x in slopes]
    other = [random.normal(size=(len(z), 3)) for z in own]
    pairs = list(zip(own, other, strict=True))
    against = np.stack([z.T @ x for z, x in pairs], axis=1).reshape(-1, 3)
    levels = Levels.of(np.array([z.T @ z for z in own]), against)
    np.testing.assert_allclose(levels.gram(), sum(x.T @ z @ np.linalg.pinv(z) @ x for z, x in pairs), atol=1e-10)
