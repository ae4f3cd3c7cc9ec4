from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import blr_core as blr
from blr_core.priors import Flat, NormalInverseGamma
from tests.examples import FIXED, FORMULA, PRIORS, assert_same_fit, file, from_json, matrix, rows, said, title, to_json

CUTS = st.one_of(st.sets(st.integers(10, 29)), st.just(set(range(10, 30))))


def batches(frame, cuts, seed):
    """The first holds every level, and so fixes the design. The others come in any order."""
    edges = [9, *sorted(cuts), len(frame)]
    later = [frame[a:b] for a, b in pairwise(edges)]
    return frame[:9], [later[i] for i in np.random.default_rng(seed).permutation(len(later))]


@pytest.mark.parametrize("prior", PRIORS, ids=title)
@settings(max_examples=12)
@given(cuts=CUTS, seed=st.integers(0, 99), weights=st.sampled_from([None, "w"]))
def test_any_split_and_order_through_the_model_file_gives_the_one_shot_fit(prior, cuts, seed, weights):
    frame = rows(30, seed)
    first, later = batches(frame, cuts, seed)
    model = blr.fit(first, FORMULA, prior, weights)
    for batch in later:
        model = from_json(to_json(model)).update(batch)
    assert_same_fit(model, blr.fit(frame, FORMULA, prior, weights))


@pytest.mark.parametrize("prior", FIXED, ids=title)
@settings(max_examples=12)
@given(cuts=CUTS, seed=st.integers(0, 99))
def test_the_evidence_is_the_sum_of_the_batches_predictive_densities(prior, cuts, seed):
    frame = rows(30, seed)
    first, later = batches(frame, cuts, seed)
    model = blr.fit(first, FORMULA, prior)
    total = model.log_evidence
    for batch in later:
        posterior = model.posterior
        centres, white = posterior.whiten(matrix(batch))
        shape = posterior.noise**2 * (np.eye(len(batch)) + white @ white.T)
        total += stats.multivariate_t(centres, shape, posterior.dof).logpdf(batch.y)
        model = from_json(to_json(model)).update(batch)
    assert total == pytest.approx(blr.fit(frame, FORMULA, prior).log_evidence, rel=1e-9)
    assert total == pytest.approx(model.log_evidence, rel=1e-9)


def test_thousands_of_updates_do_not_drift():
    frame = rows(3010)[["y", "x", "z"]]
    table = blr.read_table(frame)
    model = blr.fit(frame[:10], "y ~ x + z")
    for row in range(10, len(frame)):
        model = model.update(table.take(np.array([row])))
    assert_same_fit(model, blr.fit(frame, "y ~ x + z"))


@pytest.mark.parametrize("formula", [FORMULA, "y ~ group * poly(x, 2)", "y ~ group + x - 1"])
def test_a_new_category_extends_the_model(formula):
    frame = rows(90)
    old, new = frame[frame.group != "b"], frame[frame.group == "b"]
    model = blr.fit(old, formula).update(new[new.columns[::-1]].assign(extra="x"))
    assert_same_fit(model, blr.fit(frame, formula))
    assert "New in `group`: `b`" in said(model)


def test_forgetting_is_least_squares_with_fading_weights():
    frame = rows(90)
    model = blr.fit(frame[:30], FORMULA, Flat()).update(frame[30:60], forget=0.5).update(frame[60:], forget=0.5)
    expected = sm.WLS(frame.y, matrix(frame), np.repeat([0.25, 0.5, 1], 30)).fit()
    np.testing.assert_allclose(model.weights.centre, expected.params)
    assert (model.n_rows, model.posterior.dof) == (90, 52.5 - 5)


def test_a_quiet_category_fades_to_the_prior_and_no_further():
    model = blr.fit(rows(), FORMULA, NormalInverseGamma(0, 0.01, 2, 2))
    for seed in range(1, 80):
        model = model.update(rows(30, seed).query("group != 'c'"), forget=0.5)
    assert model.weights[4].scale == pytest.approx(model.posterior.noise / 0.1)
    automatic = model.with_prior(blr.priors.Automatic())
    assert automatic.weights[4].scale < 2 * automatic.solution.prior_picture.combine(model.design.to_raw)[4].scale


def test_the_same_rows_are_refused_in_any_order_or_dialect():
    frame = rows().round(4)
    model = blr.fit(file(frame), FORMULA)
    again = file(frame[::-1].to_csv(sep=";", decimal=",", index=False))
    with pytest.raises(blr.InputError, match="already learned"):
        model.update(again)
    assert model.update(again, force=True).n_rows == 120


@pytest.mark.parametrize("kind", ["datetime64[s]", str])
def test_overlapping_dates_get_a_notice(kind):
    frame = rows().assign(day=pd.date_range("2024-01-01", periods=60).astype(kind))
    model = blr.fit(frame[:40], "y ~ x")
    assert "overlap" in said(model.update(frame[35:].assign(y=frame.y + 0.1)))
    assert "overlap" not in said(model.update(frame[40:]))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda frame: frame.drop(columns="z"), "no column `z`"),
        (lambda frame: frame.assign(x="high"), "`x`"),
        (lambda frame: frame.assign(x=pd.Timestamp("2024-01-01")), "`x` holds numbers in the model but dates"),
        (lambda frame: frame.assign(group=[1, 2, 3] * 4), "`group` holds"),
    ],
)
def test_a_missing_or_retyped_column_is_named(change, message):
    with pytest.raises(blr.InputError, match=message):
        blr.fit(rows(), FORMULA).update(change(rows(12, 1)))


@pytest.mark.parametrize(("forget", "message"), [(0, "above 0"), (1.5, "at most 1"), (0.01, "longer half-life")])
def test_forgetting_too_fast_is_refused(forget, message):
    with pytest.raises(blr.InputError, match=message):
        blr.fit(rows(), FORMULA).update(rows(3, 1), forget=forget)


def test_a_small_batch_is_read_as_the_first_file_was():
    first = "day;x;y\n13/01/2024;0,5;1\n20/01/2024;1,25;2\n25/01/2024;2;2\n28/01/2024;3;5\n"
    model = blr.fit(file(first), "y ~ x + day").update(file("day;x;y\n03/02/2024;1,250;4\n"))
    expected = pd.DataFrame(
        {"day": pd.to_datetime([f"2024-{day}" for day in ("01-13", "01-20", "01-25", "01-28", "02-03")])}
    )
    assert_same_fit(model, blr.fit(expected.assign(x=[0.5, 1.25, 2, 3, 1.25], y=[1, 2, 2, 5, 4]), "y ~ x + day"))


@pytest.mark.parametrize("prior", PRIORS[:5], ids=title)
def test_forgetting_follows_a_trend_that_turns(prior):
    random, x = np.random.default_rng(0), np.arange(1000.0)
    frame = pd.DataFrame({"x": x, "y": abs(x - 500) + random.normal(size=1000), "group": np.tile(["a", "b"], 500)})
    model = blr.fit(frame[:20], "y ~ x * group", prior)
    for start in range(20, 1000, 20):
        model = model.update(frame[start : start + 20], forget=0.5)
    assert (model.weights.centre[1], model.noise()[0] < 5) == (pytest.approx(1, abs=0.05), True)
    assert prior.title == "Zellner's g" or model.noise()[0] < 1.3
    replay = blr.replay(frame, "y ~ x * group", 20, prior, half_life=1)
    np.testing.assert_allclose(replay.track.weights[-1].interval(0.95), model.weights.interval(0.95), rtol=1e-5)
    assert replay.track.weights.centre[20, 1] == pytest.approx(-1, abs=0.05)


@pytest.mark.parametrize("quiet", ["a", "c"])
@pytest.mark.parametrize("prior", [PRIORS[0], *PRIORS[2:5]], ids=title)
def test_a_quiet_level_never_blows_up_under_a_prior_scaled_to_the_data(prior, quiet):
    model = blr.fit(rows(), FORMULA, prior)
    for seed in range(1, 120):
        model = model.update(rows(30, seed).query(f"group != '{quiet}'"), forget=0.5)
    assert model.weights.scale[4] < 200


def test_a_later_file_keeps_the_first_one_s_encoding_totals_and_units():
    def content(unit, start):
        lines = [f"{town},{x + start} {unit},{x % 3}" for x, town in enumerate(["Plzeň", "Brno"] * 3 + ["Total"])]
        return file("\n".join(["town,x,y", *lines]).encode("cp1250"))

    model = blr.fit(content("kg", 0), "y ~ x + town", options=blr.ReadOptions(encoding="cp1250", keep_totals=True))
    later = from_json(to_json(model)).update(content("kg", 5))
    assert (later.names, later.n_rows) == (model.names, 14)
    with pytest.raises(blr.InputError, match="in `g` here, but in `kg`"):
        model.update(content("g", 5000))


@pytest.mark.parametrize("word", ["control", "None"])
def test_words_among_the_numbers_of_a_category_are_levels(word):
    frame = rows().assign(dose=np.tile([word, "1", "2", "5", "10", "20"], 10))
    assert blr.fit(file(frame), "y ~ C(dose)").n_rows == 60
    assert (
        f"dose[{word}]"
        in blr.fit(file(frame[frame.dose != word]), "y ~ C(dose)").update(file(frame[:6].assign(y=frame.y + 1))).names
    )
    with pytest.raises(blr.InputError, match="change the column's type"):
        blr.fit(blr.read_table(file(frame)), "y ~ C(dose)")
