"""Rows are never counted twice, and honest repeats are never refused."""

import numpy as np
import pandas as pd
import pytest

import blr_core as blr
from tests.examples import FORMULA, assert_same_fit, file, from_json, rows, said, to_json


def saved(model):
    return from_json(to_json(model))


def is_refused(model, frame):
    try:
        model.update(file(frame))
    except blr.InputError as error:
        assert "already learned" in str(error)
        return True
    return False


def test_a_year_to_date_file_is_refused_and_its_new_rows_are_on_offer():
    frame = pd.DataFrame({"id": range(1, 8), "x": range(1, 8), "y": [2, 4, 7, 8, 11, 12, 15]})
    model = saved(blr.fit(file(frame[:5]), "y ~ x"))
    with pytest.raises(blr.InputError, match="just the 2 new rows"):
        model.update(file(frame))
    for order in (frame, frame[::-1], frame.sample(frac=1, random_state=0)):
        assert_same_fit(model.update(file(order), new_only=True), blr.fit(frame, "y ~ x"))
    assert model.update(file(frame[:5]), new_only=True).n_rows == 5
    assert model.update(file(frame), force=True).n_rows == 12


@pytest.mark.parametrize("streamed", [False, True])
def test_thirty_monthly_exports_each_add_only_their_month(streamed, request):
    if streamed:
        request.getfixturevalue("small_chunks")
    frame = rows(1200).round(3).assign(day=pd.date_range("2020-01-01", periods=1200))
    model = blr.fit(file(frame[:40]), FORMULA)
    for stop in range(80, 1201, 40):
        model = saved(model).update(file(frame[:stop].sort_values(["group", "day"])), new_only=True)
    assert_same_fit(model, blr.fit(frame, FORMULA))


def test_rows_added_a_day_at_a_time_are_known_in_a_later_export():
    frame = rows(30).round(3)
    model = blr.fit(file(frame[:20]), FORMULA)
    for row in range(20, 25):
        model = model.update(file(frame[row : row + 1]))
    assert_same_fit(saved(model).update(file(frame), new_only=True), blr.fit(frame, FORMULA))


def corrected(frame, learned):
    frame = frame[:learned].copy()
    frame.loc[2, "y"] += 1
    return frame


OVERLAPS = {
    "re-sorted": lambda frame, learned: frame[:learned].sort_values("y"),
    "one cell corrected": corrected,
    "shuffled among as many new": lambda frame, learned: frame.sample(frac=1, random_state=0),
    "half old": lambda frame, learned: frame[learned // 2 : 3 * learned // 2],
    "half of the old alone": lambda frame, learned: frame[:learned:2],
}


@pytest.mark.parametrize("learned", [60, 3000])
@pytest.mark.parametrize("kind", OVERLAPS)
def test_a_good_part_is_refused_in_any_order(kind, learned):
    for seed in range(5):
        frame = rows(2 * learned, seed).round(2)
        assert is_refused(saved(blr.fit(file(frame[:learned]), FORMULA)), OVERLAPS[kind](frame, learned))


def test_a_file_is_known_though_rows_were_filtered_or_left_out_or_only_a_step_was_kept():
    frame = rows(90).round(3)
    table = blr.read_table(file(frame))
    for model in (
        blr.fit(table.without_lines([5, 9]), FORMULA),
        blr.fit(table.where("z", high=4), FORMULA),
        blr.fit(table.where("z", high=4), FORMULA).without_filters(),
        blr.replay(table, FORMULA, 30)[2],
    ):
        assert is_refused(saved(model), frame)
    assert_same_fit(blr.replay(table, FORMULA, 30)[2].update(table, new_only=True), blr.fit(frame, FORMULA))


def test_where_the_new_rows_cannot_be_told_they_are_not_guessed():
    frame = rows(120).round(3)
    model = blr.fit(file(frame[:60]), FORMULA)
    frame.loc[7, "y"] = 0
    with pytest.raises(blr.InputError, match="cannot tell which"):
        model.update(file(frame), new_only=True)


HONEST = {
    "yes or no": lambda random, n: {"x": np.arange(n) % 2, "y": random.random(n) < 0.3},
    "yes or no, with a counter": lambda random, n: {"id": range(n), "x": np.arange(n) % 2, "y": random.random(n) < 0.5},
    "ratings": lambda random, n: {"x": random.integers(1, 6, n), "y": random.integers(1, 6, n)},
    "whole numbers": lambda random, n: {"x": random.integers(0, 10, n), "y": random.integers(0, 30, n)},
    "the same standards": lambda random, n: {"x": range(n), "y": (np.arange(n) + random.normal(size=n)).round(1)},
}


@pytest.mark.parametrize("size", [10, 40, 400])
@pytest.mark.parametrize("kind", HONEST)
def test_honest_batches_pass(kind, size):
    random = np.random.default_rng(0)
    model = blr.fit(pd.DataFrame(HONEST[kind](random, size)), "y ~ x")
    for _ in range(25):
        model = model.update(pd.DataFrame(HONEST[kind](random, size)))
    assert model.n_rows == 26 * size


def test_equal_one_row_files_pass():
    model = blr.fit(rows(), "y ~ x")
    for _ in range(3):
        model = saved(model.update(file("x,y\n3,20\n")))
    assert model.n_rows == 63


def test_filters_and_missing_codes_outlast_the_file():
    first, later, last = (rows(60, seed).round(3) for seed in range(3))
    later.loc[0, "x"] = last.loc[0, "x"] = 7.777
    table = blr.read_table(file(first)).where("z", high=4).where("group", among=["a", "b"])
    model = saved(blr.fit(table, "y ~ x")).update(file(later), options=blr.ReadOptions(missing=["7.777"]))
    model = saved(model).update(last.replace({"a": "A"}))
    everything = pd.concat([first, later[1:], last[1:]])
    assert_same_fit(model, blr.fit(everything.query("z <= 4 and group != 'c'"), "y ~ x"))
    with pytest.raises(blr.InputError, match="keeps rows by `z`"):
        model.update(rows(20, 5).drop(columns="z"))


def test_a_date_filter_that_ends_with_the_file_lets_next_month_in():
    frame = rows(90).assign(day=pd.date_range("2024-01-01", periods=90))
    table = blr.read_table(frame[:60])
    days = table.columns["day"]
    assert saved(blr.fit(table.where("day", low=days[10], high=days[-1]), "y ~ x")).update(frame[60:]).n_rows == 80
    stopped = blr.fit(table.where("day", high=days[29]), "y ~ x")
    with pytest.raises(blr.InputError, match="filter on `day`"):
        stopped.update(frame[60:])
    assert stopped.update(blr.read_table(frame).where("day", low=days[30])).n_rows == 90


def test_added_rows_are_checked_against_their_forecast():
    model, later = blr.fit(rows(), FORMULA), rows(30, 1)
    assert not said(model.update(later))
    assert "units and codes" in said(model.update(later.assign(y=later.y * 1000)))
    later.loc[4, "y"] *= 10
    assert "pulling the fit: line 6." in said(saved(model.update(file(later))).update(rows(20, 2)))


@pytest.mark.parametrize("a_day", [1, 5])
def test_an_export_that_starts_within_the_learned_dates_adds_only_its_later_rows(a_day):
    frame = rows(60 * a_day).round(3).assign(day=np.repeat(pd.date_range("2020-01-01", periods=60, freq="MS"), a_day))
    model = saved(blr.fit(file(frame[: 48 * a_day]), FORMULA))
    for start, stop in ((44, 49), (44, 54), (49, 60)):
        export = frame[start * a_day : stop * a_day].sample(frac=1, random_state=0)
        assert is_refused(model, export)
        model = saved(model.update(file(export), new_only=True))
        assert_same_fit(model, blr.fit(frame[: stop * a_day], FORMULA))
    assert not is_refused(model, rows(12, seed=5).assign(day=frame.day[-12:].to_numpy()))


def test_another_store_s_rows_of_the_same_dates_are_new():
    first, second, third = (rows(30, seed).assign(day=pd.date_range("2020-01-01", periods=30)) for seed in range(3))
    model = blr.fit(file(first), FORMULA).update(file(second))
    assert model.update(file(pd.concat([second, third])), new_only=True).n_rows == 90
