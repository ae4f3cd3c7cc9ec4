"""Yes/no responses and counts, against R, brute force and the laws that any fit must obey."""

import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import special, stats

import blr_core as blr
from benchmarks import events as simulated
from blr_core.families import Binary, Count
from blr_core.inference.links.likelihoods import Binomial, NegativeBinomial
from blr_core.inference.links.outcomes import Outcomes
from blr_core.inference.selection.jzs import GMixture
from blr_core.model.model import Model
from blr_core.priors import Beliefs, Flat
from tests.examples import events, file

AB = pd.DataFrame({"arm": ["A", "B"], "visitors": 10_000, "orders": [500, 600]})
FORMULAS = [
    "churn ~ x + plan",
    "orders ~ x + plan",
    "claims ~ x + plan + offset(log(years))",
    "churn ~ smooth(x) + (1 | store)",
    "claims ~ x + (x | store) + offset(log(years))",
]


def gap(first, second):
    """The largest distance between two models' means or ends, in the second's sds."""
    one, other = first.summary(), second.summary()
    return (one - other)[["mean", "lower", "upper"]].abs().div(other["sd"], axis=0).to_numpy().max()


def reopened(model):
    return Model.from_json(model.to_json())


def said(model):
    return " ".join(notice.text for notice in model.notices)


@pytest.mark.parametrize("name", ["Pima", "quine", "Insurance", "cbpp"])
def test_agrees_with_rstanarm_and_glm(reference, name):
    answer = json.loads((reference / "answers" / "r_families.json").read_text())[name]
    family = {"cbpp": Binary(trials="size", dispersion=0), "quine": "count"}.get(name, "auto")
    model = blr.fit(reference / "data" / f"{name}.csv", answer["formula"].split(",")[0], family=family)
    ours, theirs = model.summary(), pd.DataFrame(answer["weights"]).T.set_axis(model.names)
    assert ((ours["mean"] - theirs["estimate"]).abs() < 0.15 * theirs["se"]).all()
    for end in ("lower", "upper"):
        assert ((ours[end] - theirs[end]).abs() < 0.3 * theirs["se"]).all()
    if name == "Pima":
        assert model.solution.log_bayes_factor(GMixture()) == pytest.approx(26.0, abs=0.2)


def test_a_two_row_table_is_an_ab_test():
    model = blr.fit(AB, "orders ~ arm")
    assert model.family == Binary(trials="visitors")
    assert model.summary().loc["arm[B]", ["lower", "upper"]].tolist() == pytest.approx([0.07, 0.32], abs=0.006)
    assert model.means("arm")["estimate"].tolist() == pytest.approx([0.05, 0.06], abs=1e-4)
    assert "vary by chance alone" in said(model)
    assert (
        blr.fit(AB.rename(columns={"visitors": "k"}), "orders ~ arm", family=Binary(trials="k"))
        .summary()
        .equals(model.summary())
    )


@pytest.mark.parametrize("kind", ["binary", "separated", "count"])
def test_means_and_evidence_match_a_grid(kind):
    random = np.random.default_rng(3)
    x = random.standard_normal(25)
    y = {"binary": random.logistic(x) > 0.5, "separated": x > 0.3, "count": random.poisson(np.exp(x - 0.5))}[kind] * 1
    family = Count(dispersion=0.7) if kind == "count" else Binary()
    model = blr.fit(pd.DataFrame({"x": x, "y": y}), "y ~ x", Beliefs({"x": (0.5, 3)}), family=family)
    a, b = (each.ravel() for each in np.meshgrid(np.linspace(-8, 5, 200), np.linspace(-4, 14, 250)))
    eta = a[:, None] + b[:, None] * (x - x.mean())
    if kind == "count":
        likelihood, centre = (
            stats.nbinom.logpmf(y, 1 / 0.49, 1 / (1 + 0.49 * np.exp(eta))),
            np.log((y.sum() + 0.5) / 25),
        )
    else:
        likelihood, centre = special.log_expit((2 * y - 1) * eta), 0
    heights = likelihood.sum(axis=1) + stats.norm.logpdf(a, centre, 10)
    weights = special.softmax(heights + stats.norm.logpdf(b, 0, 2.5 / x.std()) + stats.norm.logpdf(b, 0.5, 3))
    mean, ours = weights @ b, model.summary().loc["x"]
    sd = np.sqrt(weights @ (b - mean) ** 2)
    assert abs(ours["mean"] - mean) < 0.05 * sd
    assert ours["sd"] == pytest.approx(sd, rel=0.1)
    assert ("separate the two values" in said(model)) == (kind == "separated")

    unit, alone = (1 if kind == "count" else 2) / x.std(), b == b[np.abs(b).argmin()]
    flat = a[alone, None] + np.zeros(25)
    null = (
        stats.nbinom.logpmf(y, 1 / 0.49, 1 / (1 + 0.49 * np.exp(flat)))
        if kind == "count"
        else special.log_expit((2 * y - 1) * flat)
    )
    factor = special.logsumexp(heights + stats.norm.logpdf(b, 0, unit)) + np.log(18 / 249)
    factor -= special.logsumexp(null.sum(axis=1) + stats.norm.logpdf(a[alone], centre, 10))
    assert model.solution.log_bayes_factor(GMixture(g=25)) == pytest.approx(factor, abs=0.3)


def test_a_learned_dispersion_matches_a_grid():
    random = np.random.default_rng(1)
    y = random.poisson(4 * random.gamma(5, 0.2, 15))
    eta, log_kappa = np.linspace(-1, 4, 300), np.linspace(-9, 3, 200)
    extra = np.exp(2 * log_kappa)[:, None, None]
    heights = stats.nbinom.logpmf(y, 1 / extra, 1 / (1 + extra * np.exp(eta)[:, None])).sum(axis=2)
    heights += np.log(2 / np.pi / (np.exp(log_kappa) + np.exp(-log_kappa)) * 12 / 199)[:, None]
    heights = np.vstack([heights, stats.poisson.logpmf(y, np.exp(eta)[:, None]).sum(axis=1)])
    weights = special.softmax(heights + stats.norm.logpdf(eta, np.log(y.mean()), 10))
    ends = np.interp([0.025, 0.975], np.cumsum(weights.sum(axis=0)), eta + 2.5 / 299)
    model = blr.fit(pd.DataFrame({"y": y}), "y ~ 1", family="count")
    ours = model.summary().iloc[0]
    assert ours[["lower", "upper"]].tolist() == pytest.approx(ends, abs=0.15 * ours["sd"])
    at_zero = model.posterior.members.nodes.weights[model.posterior.dispersions == 0].sum()
    assert at_zero == pytest.approx(weights[-1].sum(), abs=0.02)


@pytest.mark.parametrize("family", ["binary", "count"])
def test_many_rows_give_the_maximum_likelihood_answer(family):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.standard_normal((40_000, 3)) + np.array([0, 0, 1e6]), columns=["a", "b", "c"])
    eta, x = 0.8 * frame.a - 0.3 * frame.b - 1, sm.add_constant(frame - [0, 0, 1e6])
    if family == "binary":
        frame["y"] = 1.0 * (random.logistic(eta) > 0)
        theirs = sm.Logit(frame.y, x).fit(disp=0)
    else:
        frame["y"] = random.poisson(np.exp(eta + 2) * random.gamma(3, 1 / 3, len(eta)))
        theirs = sm.NegativeBinomial(frame.y, x).fit(disp=0)
    model = blr.fit(frame, "y ~ a + b + c", family=family)
    ends, errors = theirs.conf_int(), theirs.bse[1:4].to_numpy()[:, None]
    assert (np.abs(model.summary()[["lower", "upper"]][1:].to_numpy() - ends[1:4].to_numpy()) < 0.08 * errors).all()
    if family == "count":
        assert (model.settings().iloc[0, 1:] ** 2).tolist() == pytest.approx(ends.loc["alpha"].tolist(), rel=0.01)


@pytest.mark.parametrize("scenario", simulated.SCENARIOS)
def test_intervals_cover(scenario):
    """With so few files, a true 95% falls below this once in 200 times. The benchmark uses more."""
    assert simulated.coverage(scenario, 30 if scenario is simulated.grouped else 60) > 0.83


@pytest.mark.parametrize("kind", ["binary", "count"])
def test_updates_from_a_saved_model_come_close_to_one_fit(kind):
    assert simulated.update_error(kind, 0) < 0.3


@pytest.mark.parametrize("formula", FORMULAS)
def test_saving_shuffling_and_updating_change_little_or_nothing(formula):
    frame = events(160)
    model = blr.fit(frame, formula)
    saved = reopened(model)
    assert gap(saved, model) < 1e-6
    pd.testing.assert_frame_equal(saved.predict(frame[:5]), model.predict(frame[:5]))
    assert "held" not in model.to_json()
    assert gap(blr.fit(frame.sample(frac=1, random_state=0), formula), model) < 0.01
    if "smooth" not in formula:
        first = frame.plan.ne("c") & (frame.index < 120)
        assert gap(blr.fit(frame[first], formula).update(frame[~first]), model) < 0.01
        assert gap(reopened(blr.fit(frame[first], formula)).update(frame[~first]), model) < 0.3
    assert gap(reopened(model.snapshot(24)), model) < 0.25


def test_units_baselines_and_the_event_change_no_prediction():
    frame = events()
    chances = blr.fit(frame, "churn ~ x + plan * C(store)").predict(frame)["estimate"]
    other = blr.fit(
        frame.assign(x=frame.x * 1e4 + 1e9), 'churn ~ x + C(plan, "c") * C(store, "s3")', family=Binary(event="STAYED")
    )
    assert other.predict(frame.assign(x=frame.x * 1e4 + 1e9))["estimate"].to_numpy() == pytest.approx(
        1 - chances, abs=2e-3
    )


@pytest.mark.parametrize("spelling", [("yes", "no"), ("Y", "N"), (True, False), (1, 0), (2, 1), ("won", "lost")])
def test_any_spelling_gives_one_answer(spelling):
    frame = events()
    spelt = frame.assign(churn=np.where(frame.churn == "left", *spelling))
    assert gap(blr.fit(file(spelt), "churn ~ x"), blr.fit(frame, "churn ~ x")) < 1e-9


def test_a_later_file_may_spell_yes_another_way_but_not_bring_a_third_value():
    frame = events().assign(churn=lambda each: each.churn == "left")
    later = frame[120:].assign(churn=lambda each: each.churn.map({True: "Yes", False: "No"}))
    model = blr.fit(frame[:120].astype({"churn": int}), "churn ~ x")
    assert gap(model.update(later), blr.fit(frame, "churn ~ x")) < 1e-6
    later.iloc[0, later.columns.get_loc("churn")] = "maybe"
    with pytest.warns(UserWarning, match="neither of its two values"):
        assert model.update(later).n_rows == 239


def test_frequencies_and_trials_give_the_expanded_answer():
    frame = events(400).assign(high=lambda each: np.where(each.x > 5, "high", "low"))[
        ["churn", "plan", "high", "claims"]
    ]
    for response in ("churn", "claims"):
        formula, columns = f"{response} ~ plan + high", [response, "plan", "high"]
        table = frame.groupby(columns).size().rename("Freq").reset_index()
        short = blr.fit(table, f"{response} ~ .")
        assert short.family.frequency == "Freq"
        whole = blr.fit(frame, formula, family=short.family.name)
        assert gap(short, whole) < 0.02
        assert blr.leave_one_out(short, table).score == pytest.approx(blr.leave_one_out(whole, frame).score, abs=1e-3)
    totals = frame.groupby(["plan", "high"]).churn.agg(k=lambda each: (each == "left").sum(), m="size").reset_index()
    summed = blr.fit(totals, "k ~ plan + high", family=Binary(trials="m", dispersion=0))
    assert gap(summed, blr.fit(frame, "churn ~ plan + high")) < 0.02


def test_forgetting_counts_old_rows_for_a_share():
    old, new = events(600), events(100, seed=1)
    twice = blr.fit(pd.concat([old, old]), "churn ~ x")
    for start in (twice, reopened(twice)):
        assert gap(start.update(new, forget=0.5), blr.fit(pd.concat([old, new]), "churn ~ x")) < 0.1


@pytest.mark.parametrize("formula", ["churn ~ x + plan", "claims ~ x + offset(log(years))", "churn ~ x + (1 | store)"])
def test_a_file_too_large_to_hold_is_read_in_passes(formula, small_chunks, monkeypatch):
    frame = events(5000).sort_values(["churn", "claims"])
    whole = blr.fit(frame, formula)
    monkeypatch.setattr("blr_core.families.linked.family.MOST_HELD", 12_000)
    monkeypatch.setattr("blr_core.data.formats.delimited.CHUNK_BYTES", 80_000)
    streamed = blr.fit(file(frame), formula)
    assert streamed.memory.learned.detail.held is None
    assert gap(streamed, whole) < 0.05


def test_a_dask_frame(monkeypatch):
    frame, dask = events(1500), pytest.importorskip("dask.dataframe")
    whole, parts = blr.fit(frame, "churn ~ x + plan"), dask.from_pandas(frame, 4)
    assert gap(blr.fit(parts, "churn ~ x + plan"), whole) < 1e-6
    monkeypatch.setattr("blr_core.families.linked.family.MOST_HELD", 6000)
    assert gap(blr.fit(parts, "churn ~ x + plan"), whole) < 0.05


@pytest.mark.parametrize("rows", [2_000, 60_000])
def test_a_level_with_no_events_is_finite_and_noted(rows):
    y = np.append(np.random.default_rng(0).random(rows) < 0.3, np.zeros(20, bool))
    model = blr.fit(pd.DataFrame({"y": y, "g": ["a"] * rows + ["b"] * 20}), "y ~ g")
    lower, upper = model.summary().loc["g[b]", ["lower", "upper"]]
    assert -11 < lower < upper < 0
    assert "Where `g` is `b`, `y` has no event" in said(reopened(model))


def test_predictions_stay_in_range():
    frame = events()
    far = frame[:6].assign(x=[-40, -5, 3, 8, 20, 40])
    chances = blr.fit(frame, "churn ~ x").predict(far).iloc[:, :5]
    assert ((chances >= 0) & (chances <= 1)).all(axis=None)
    assert chances["lower"].equals(chances["mean_lower"]) or np.allclose(chances["lower"], chances["mean_lower"])
    model = blr.fit(frame, "claims ~ x + offset(log(years))")
    counts = model.predict(far)
    assert (counts[["lower", "upper"]] % 1 == 0).all(axis=None) and (counts["lower"] >= 0).all()
    assert model.predict(far.assign(years=far.years * 2))["estimate"].to_numpy() == pytest.approx(
        2 * counts["estimate"]
    )


@pytest.mark.parametrize(
    ("likelihood", "trials", "centre", "sd"),
    [
        (NegativeBinomial(0), 1, 0.5, 0.1),
        (NegativeBinomial(0), 1, 8, 0.3),
        (NegativeBinomial(0), 1, -1, 2),
        (NegativeBinomial(0.8), 1, 3, 0.5),
        (Binomial(), 12, -1, 0.6),
        (Binomial(), 5000, -3, 0.4),
    ],
)
def test_outcomes_match_simulation(likelihood, trials, centre, sd):
    random = np.random.default_rng(0)
    eta = random.normal(centre, sd, 100_000)
    if likelihood.has_ceiling:
        draws = random.binomial(trials, special.expit(eta)) / trials
    else:
        extra = likelihood.dispersion**2
        draws = random.poisson(np.exp(eta) * (random.gamma(1 / extra, extra, len(eta)) if extra else 1))
    outcome = Outcomes((likelihood,), np.ones(1), np.array([centre]), np.array([sd**2]), np.array(float(trials)))
    for share in (0.025, 0.5, 0.975):
        value = outcome.quantile(share)
        assert np.mean(draws < value) - 0.006 < share < np.mean(draws <= value) + 0.006
        assert outcome.above(value) == pytest.approx(np.mean(draws > value), abs=0.006)
        assert outcome.density(value) == pytest.approx(np.mean(draws == value), abs=0.004)


@pytest.mark.parametrize("formula", ["churn ~ x + plan", "claims ~ x + offset(log(years))"])
def test_leaving_one_out_is_close_to_refitting(formula):
    frame = events(50)
    model = blr.fit(frame, formula)
    loo = blr.leave_one_out(model, frame)
    for row in np.argsort(loo.leverage)[[0, 25, -1]]:
        others = blr.fit(frame.drop(index=row), formula)
        forecast = others.predictor.as_new(others.rows_of(blr.read_table(frame[row : row + 1])))
        assert loo.log_densities[row] == pytest.approx(forecast.log_density(loo.observed[row])[0], abs=0.08)


def test_automatic_leaves_amounts_alone():
    random = np.random.default_rng(0)
    frame = events().assign(
        age=random.integers(18, 45, 240), stars=random.binomial(10, 0.5, 240) * (np.arange(240) > 0)
    )
    assert {blr.fit(frame, f"{name} ~ x").family.name for name in ("age", "stars", "years")} == {"normal"}
    assert blr.fit(frame, "claims ~ x").family.name == "count"
    assert blr.fit(frame, "I(x > 5) ~ plan").family.name == "binary"
    for prior in (Flat(), Beliefs({"x": (0, 1)})):
        assert blr.fit(frame.assign(y=frame.churn == "left"), "y ~ x", prior).link.ratio == ""


def test_means_are_chances_at_the_average_of_the_other_predictors():
    frame = events(2000).assign(y=lambda each: 1 * (each.churn == "left"))
    theirs = sm.formula.logit("y ~ x + plan", frame).fit(disp=0)
    found = theirs.get_prediction(pd.DataFrame({"x": frame.x.mean(), "plan": ["a", "b", "c"]})).summary_frame()
    model = blr.fit(frame, "y ~ x + plan")
    assert np.allclose(model.means("plan").iloc[:, :3], found[["predicted", "ci_lower", "ci_upper"]], atol=0.002)
    gap, reach = found["predicted"].diff()[1], 1.96 * np.hypot(*found["se"][:2])
    assert model.contrasts("plan").iloc[0, :3].tolist() == pytest.approx([gap, gap - reach, gap + reach], abs=0.004)


def test_a_belief_is_a_ratio():
    model = blr.fit(events(), "churn ~ x + plan", Beliefs.ratios({"plan[b]": (0.199, 0.201)}), family="binary")
    assert np.exp(model.summary().loc["plan[b]", "mean"]) == pytest.approx(0.2, abs=0.001)
    assert "conflicts with the data" in said(model)


@pytest.mark.parametrize(
    ("formula", "arguments", "message"),
    [
        ("plan ~ x", {"family": "binary"}, "more than two values"),
        ("years ~ x", {"family": "count"}, "whole numbers"),
        ("log(visitors) ~ x", {"family": "count"}, "log scale already"),
        ("churn ~ x", {"family": Binary(event="gone")}, "no value of `churn`"),
        ("orders ~ x", {"family": Binary(trials="seen")}, "no column `seen`"),
        ("churn ~ x", {"family": "binary", "prior": Flat()}, "is for an amount"),
        ("churn ~ x", {"family": "binary", "row_weights": "years"}, "frequency"),
        ("I(claims * 0) ~ x", {"family": "count"}, "no event"),
        ("years ~ x + offset(log(visitors))", {}, "offset is for a count"),
    ],
)
def test_refusals(formula, arguments, message):
    with pytest.raises(blr.InputError, match=message):
        blr.fit(events(), formula, **arguments)


def test_rivals_share_the_family_and_the_offset():
    table = blr.compare(events(), ["churn ~ x", "churn ~ x + plan", "churn ~ years"])
    assert table["log_bayes_factor"].iloc[0] > 5 > 0 > table["log_bayes_factor"].iloc[2]
    with pytest.raises(blr.InputError, match="same offset"):
        blr.compare(events(), ["claims ~ x", "claims ~ x + offset(log(years))"])
