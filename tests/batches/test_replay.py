import numpy as np
import pandas as pd
import pytest

import blr_core as blr
from blr_core.batches.replay import forgetting_gain, thinned
from blr_core.inference.posterior import DesignRows
from blr_core.priors import Flat
from tests.examples import FIXED, FORMULA, PRIORS, assert_same_fit, from_json, matrix, rows, said, title, to_json


@pytest.mark.parametrize("half_life", [None, 6])
@pytest.mark.parametrize("prior", PRIORS, ids=title)
def test_the_vectorised_steps_equal_the_models_built_one_by_one(prior, half_life):
    replay = blr.replay(rows(), FORMULA, 2, prior, "w", half_life=half_life)
    for step in range(replay.track.first_step, len(replay)):
        expected = from_json(to_json(replay[step])).weights
        np.testing.assert_allclose(replay.track.weights.centre[step], expected.centre, rtol=1e-7, atol=1e-7)
        np.testing.assert_allclose(replay.track.weights.scale[step], expected.scale, rtol=1e-7)
        assert replay.track.weights.dof[step, 0] == pytest.approx(expected.dof)
    if half_life is None:
        assert_same_fit(replay[-1], blr.fit(rows(), FORMULA, prior, "w"))


@pytest.mark.parametrize("prior", [Flat(), *FIXED], ids=title)
def test_a_step_is_the_fit_of_the_rows_so_far_and_scores_the_next(prior):
    frame = rows()
    replay, before = blr.replay(frame, FORMULA, 10, prior), blr.fit(frame[:30], FORMULA, prior)
    assert_same_fit(replay[3], before)
    new, score = before.posterior.forecast(DesignRows(matrix(frame[30:40]).T, 10)).new, replay.scores(0.5).loc[4]
    y = frame.y[30:40].to_numpy()
    lower, upper = new.interval(0.5)
    expected = (np.mean((lower < y) & (y < upper)), np.sqrt(np.mean((y - new.centre) ** 2)), new.log_density(y).mean())
    assert (score.coverage, score.rmse, score.log_score) == pytest.approx(expected)


@pytest.mark.parametrize("prior", FIXED, ids=title)
def test_row_by_row_scores_add_up_to_the_evidence(prior):
    replay = blr.replay(rows(), FORMULA, 1, prior, "w")
    assert replay.scores().log_score.sum() == pytest.approx(replay.model.log_evidence, rel=1e-9)
    np.testing.assert_allclose(replay[0].weights.centre, prior.mean)


def test_early_steps_are_marked_or_skipped_and_never_scored_on_borrowed_noise():
    automatic = blr.replay(rows(), FORMULA, 1)
    assert (automatic.track.first_step, automatic.track.noise_assumed.sum(), automatic.scores().dropna().index[0]) == (
        0,
        8,
        9,
    )
    assert blr.replay(rows(), FORMULA, 1, Flat()).track.first_step == 6


def test_a_long_replay_crosses_its_blocks_exactly():
    frame = rows(30_000)
    replay = blr.replay(frame, FORMULA, 1, Flat())
    np.testing.assert_allclose(
        replay.track.weights.scale[25_000], blr.fit(frame[:25_000], FORMULA, Flat()).weights.scale, rtol=1e-9
    )


def test_batches_by_period_and_by_value():
    frame = rows().assign(day=pd.date_range("2024-01-20", periods=60)[::-1])
    monthly = blr.replay(frame, FORMULA, by="day", period="month")
    assert [(monthly.batches.label(k), monthly[k].n_rows) for k in (1, 2, 3)] == [
        ("2024-01", 12),
        ("2024-02", 41),
        ("2024-03", 60),
    ]
    assert "sorted by `group`" in said(blr.replay(frame, FORMULA, by="group"))
    assert "sorted by `x`" in said(blr.replay(frame, FORMULA, sort_by="x"))
    assert not said(blr.replay(frame.sort_values("x"), FORMULA, shuffle=True))


def test_a_shift_surprises_the_model_and_favours_forgetting():
    steady = rows(1000)
    drifting = steady.assign(y=steady.y + 4 * (steady.index >= 500))
    assert not blr.replay(steady, FORMULA).scores().surprised.any()
    assert blr.replay(drifting, FORMULA).scores().surprised.idxmax() == 26
    gains = [
        forgetting_gain(*(blr.replay(frame, FORMULA, half_life=h).scores() for h in (2, None)))[0]
        for frame in (steady, drifting)
    ]
    assert gains[0] < 0 < gains[1]


@pytest.mark.parametrize("last", [5, 199, 200, 201, 10_000])
def test_thinning_keeps_the_early_steps_and_the_last(last):
    steps = thinned(0, last, 200)
    assert (list(steps[:6]), steps[-1], len(steps)) == ([0, 1, 2, 3, 4, 5], last, min(200, last + 1))
    assert (np.diff(steps) > 0).all()


def test_a_wide_replay_skips_improper_steps_and_matches_single_fits():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 61))).add_prefix("x")
    replay = blr.replay(frame, "x0 ~ .", 25, blr.priors.Flat())
    assert replay.track.first_step == 3
    expected = blr.fit(frame[:100], "x0 ~ .", blr.priors.Flat()).summary()
    np.testing.assert_allclose(replay.track.weights[4].interval(0.95), expected[["lower", "upper"]].T, atol=1e-9)
