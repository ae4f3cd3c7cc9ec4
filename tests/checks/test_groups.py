import numpy as np
import pytest

import blr_core as blr
from blr_core.checks.left_out_groups import left_out_groups
from tests.examples import file, stores


def cure(source, formula):
    checks = blr.fit(source, formula).checks
    return [each.specification.formula for each in checks.remedies("Groups")]


@pytest.mark.parametrize(
    "kept_as", [lambda frame: frame, file, lambda frame: frame.assign(store=frame.store.str[1:].astype(int))]
)
def test_likeness_is_found_in_a_column_that_the_model_does_not_use(kept_as):
    found = [cure(kept_as(stores(12, 30, 0.6, seed)), "y ~ x + treated") for seed in range(20)]
    assert found.count(["y ~ x + treated + (1 | store)"]) >= 19


def test_it_is_found_in_a_sample_of_a_long_shuffled_table():
    assert cure(stores(10_000, 10), "y ~ x + treated") == ["y ~ x + treated + (1 | store)"]


def test_independent_rows_pass():
    assert sum(bool(cure(stores(12, 20, 0, seed), "y ~ x + treated")) for seed in range(100)) <= 2


def test_a_slope_that_differs_is_found_and_one_that_does_not_is_not():
    assert cure(stores(12, 20, slope_spread=0.4), "y ~ x + (1 | store)") == ["y ~ x + (x | store)"]
    assert sum(bool(cure(stores(12, 20, seed=seed), "y ~ x + (1 | store)")) for seed in range(30)) <= 1


def test_a_category_that_swallows_a_treatment_is_offered_as_a_group():
    assert cure(stores(), "y ~ x + treated + store") == ["y ~ x + treated + (1 | store)"]


def test_groups_left_out_are_predicted_as_by_a_fit_without_them():
    frame, formula = stores(6, 10, 2), "y ~ x + (1 | store)"
    inside = []
    for _, own in frame.groupby("store"):
        found = blr.fit(frame.drop(own.index), formula, blr.priors.Flat()).predict(own, 0.5)
        inside.append(own.y.between(found.lower, found.upper))
    found = left_out_groups(blr.fit(frame, formula, blr.priors.Flat()), blr.read_table(frame), "store", 0.5)
    assert found.coverage == np.concatenate(inside).mean()


def test_a_missed_curve_is_not_also_called_a_grouping():
    random = np.random.default_rng(0)
    dose = np.tile(np.arange(10), 20)
    table = blr.check(
        blr.fit({"dose": dose, "y": 4 * np.exp(-dose) + random.normal(0, 0.1, 200)}, "y ~ dose", family="normal")
    )
    assert table.failed["Curvature"] and "Groups" not in table.index
