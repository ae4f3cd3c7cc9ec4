"""Four real jobs, from an untidy file to something to send on. statsmodels and SciPy give the expected numbers."""

import itertools
import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import integrate, optimize, stats

import blr_core as blr
from tests.browser.reading import number, table


def jzs(fit):
    n, p, unexplained = fit.nobs, fit.df_model, 1 - fit.rsquared

    def log_integrand(t):
        likelihood = (n - 1 - p) / 2 * np.log1p(np.exp(t)) - (n - 1) / 2 * np.log1p(np.exp(t) * unexplained)
        return likelihood + stats.invgamma.logpdf(np.exp(t), 0.5, scale=n / 16) + t

    grid = np.linspace(-10, 70, 8001)
    heights = log_integrand(grid)
    return heights.max() + np.log(integrate.simpson(np.exp(heights - heights.max()), x=grid))


def test_calibration(visit):
    random = np.random.default_rng(1)
    conc = np.repeat([0.5, 1, 2, 5, 10, 20, 50, 100], 3)
    standards = pd.DataFrame({"c": conc, "a": (2e-5 + 4e-5 * conc + 1e-6 * conc * random.normal(size=24)).round(8)})
    readings = {"River": [0.00101, 0.00098, 0.00104], "Well": [0.00021, 0.000205]}
    lines = ["Nitrate run 14;;", ";;", "Sample;Concentration;Absorbance", ";mg/L;AU"]
    lines += [f"Std {c:g};{c:g};{a:.8f}".replace(".", ",") for c, a in standards.to_numpy()]
    lines += [f"{name};;{a:.8f}".replace(".", ",") for name, values in readings.items() for a in values]

    visitor = visit().upload("\r\n".join(lines)).sees("Each +1 in Concentration")
    visitor.sees("The scatter grows with").press("Interactions and row weights")
    visitor.pick("Row weights", "1/Concentration^2").go("Check")
    visitor.sees("The scatter is everywhere about as wide as the intervals assume")
    visitor.go("Compare").page.get_by_role("button", name="Add rivals").click()
    visitor.click("Add these degrees").page.keyboard.press("Escape")
    line, bent = (smf.wls(formula, standards, weights=conc**-2.0).fit() for formula in ("a ~ c", "a ~ c + I(c**2)"))
    visitor.sees("more likely under A than under B")
    assert number("The data are # times", visitor.text) == pytest.approx(np.exp(jzs(line) - jzs(bent)), rel=0.01)

    visitor.go("Predict").tab("Inverse").pick("Replicates share the same", "Sample")
    found = table(visitor.download("Download CSV"), index_col=0)
    for name, values in readings.items():

        def miss(c, side, values=values):
            band = line.get_prediction(pd.DataFrame({"c": [c]}), weights=len(values) / c**2).summary_frame()
            return band[side][0] - np.mean(values)

        expected = [optimize.brentq(miss, 1, 99, (side,)) for side in ("mean", "obs_ci_upper", "obs_ci_lower")]
        np.testing.assert_allclose(found.loc[name, ["estimate", "lower", "upper"]].astype(float), expected, rtol=1e-4)


def test_price_elasticity(visit):
    random = np.random.default_rng(2)
    frame = pd.DataFrame({"store": np.tile(["North", "South", "Mall"], 20), "promo": random.random(60) < 0.3})
    frame["price"] = random.uniform(3.4, 4.6, 60).round(2)
    frame["units"] = np.exp(
        9 - 1.3 * np.log(frame.price) + 0.3 * frame.promo + 0.2 * (frame.store == "Mall") + random.normal(0, 0.2, 60)
    ).round()
    untidy = pd.DataFrame()
    untidy["Store"] = [each.lower() if i % 7 == 6 else each for i, each in enumerate(frame.store)]
    untidy["Price"] = frame.price.map("${:.2f}".format)
    untidy["Promotion"] = np.where(frame.promo, "Yes", "no")
    untidy["Units"] = frame.units.map("{:,.0f}".format)
    visitor = (
        visit().upload(untidy.to_csv(index=False) + f'Total,,,"{frame.units.sum():,.0f}"\n').sees("across 60 rows")
    )
    visitor.press("Model its log").press("Curves and baselines").pick("Shape of Price", "Log")
    visitor.go("Prior").pick("What is the prior for?", "I know roughly how large some effects are (Beliefs)")
    visitor.type("log(Price) is from", -3).type("to", -0.5).sees("matters most for log(Price)")

    # A belief is one more observation of the slope, with its own standard error.
    fit, spread = smf.ols("np.log(units) ~ np.log(price) + store + promo", frame).fit(), 1.25 / stats.norm.ppf(0.95)
    slope, error = fit.params["np.log(price)"], fit.bse["np.log(price)"]
    precision, dof = error**-2 + spread**-2, fit.df_resid + 1
    misfit = (fit.df_resid + (slope + 1.75) ** 2 / (error**2 + spread**2)) / dof
    elasticity = stats.t(dof, (slope / error**2 - 1.75 / spread**2) / precision, np.sqrt(misfit / precision))
    visitor.go("Weights").tab("Ask about one").type("Threshold", -1)
    assert number("that it is below, #%", visitor.text) == pytest.approx(100 * elasticity.cdf(-1), abs=0.7)
    text = visitor.go("Predict").tab("Two cases").sees("Going from case A to case B").text
    found = [number(pattern, text) for pattern in ("associated with #%", "interval #%", r"% to #%\)")]
    np.testing.assert_allclose(found, 100 * (1.05 ** elasticity.ppf([0.5, 0.025, 0.975]) - 1), atol=0.07)


def test_a_monthly_figure(visit, tmp_path):
    random = np.random.default_rng(4)
    months = pd.date_range("2025-01-01", periods=19, freq="MS")
    frame = pd.DataFrame(
        [(month, region) for month in months for region in ("East", "West")] + [(months[-1], "Süd")] * 2,
        columns=["month", "region"],
    )
    frame["spend"], frame["days"] = random.uniform(5, 20, 40).round(1), (frame.month - months[0]).dt.days
    frame["sales"] = (
        1000 + 0.5 * frame.days + 30 * frame.spend + 200 * (frame.region == "West") + random.normal(0, 40, 40)
    ).round(2)
    blr.fit(frame[:36], "sales ~ month + region + spend").save(tmp_path / "june.json")
    july = frame[36:][["sales", "spend", "region", "month"]].rename(columns=str.title).assign(Owner="team")
    visitor = visit().upload((tmp_path / "june.json").read_bytes(), "june.json").sees("across 36 rows")
    visitor.go("Check").sees("needs the rows").go("Replay").upload(
        july.to_csv(sep=";", decimal=",", index=False).encode("cp1252"), "july.csv"
    )
    visitor.sees("2 of 2 rows fell inside").sees("New in region: Süd").click("Add 4 rows").sees("now has 40 rows")
    saved = json.loads(visitor.download("Download the model"))
    assert (saved["n_rows"], saved["design"]["levels"]["region"]) == (40, ["East", "Süd", "West"])

    visitor.go("Predict").pick("Along", "month").pick("Extend beyond the data", "By 25%").sees("beyond the data")
    visitor.tab("Many rows").upload("month;region;spend\n2026-08-01;Süd;12,5\n2026-08-01;West;9\n", "plan.csv").sees(
        "2 rows predicted"
    )
    found = table(visitor.download("Download the rows with predictions"))
    plan = pd.DataFrame(
        {"days": (pd.Timestamp("2026-08-01") - months[0]).days, "region": ["Süd", "West"], "spend": [12.5, 9]}
    )
    expected = smf.ols("sales ~ days + region + spend", frame).fit().get_prediction(plan).summary_frame()
    np.testing.assert_allclose(
        found[["estimate", "lower", "upper"]], expected[["mean", "obs_ci_lower", "obs_ci_upper"]], rtol=5e-4
    )
    assert found.extrapolated.all()


def test_a_paper(visit):
    random = np.random.default_rng(5)
    frame = pd.DataFrame(random.normal(5, 1, (120, 4)).round(2), columns=["age", "sleep", "stress", "screen"])
    frame["sex"] = random.choice(["f", "m"], 120)
    frame["outcome"] = (0.2 * frame.age + 0.5 * frame.sleep - 0.2 * frame.stress + random.normal(size=120)).round(2)
    coded = frame.mask(random.random(frame.shape) < [0, 0.04, 0.04, 0, 0, 0.02], -999)
    visitor = visit().upload(coded.rename_axis("ID").to_csv()).sees("looks like a code for a gap")
    visitor.tab("Reading options").type("Missing codes", "-999")
    visitor.go("Compare").sees("How robust is it?").charts()
    assert "Bayes factor for A over B" in visitor.figure()

    visitor.tab("All subsets").pick("Keep in every model", "age").pick("Keep in every model", "sex").sees(
        "all 8 models"
    )
    complete, free = frame[(coded != -999).all(axis=1)], ["sleep", "stress", "screen"]
    subsets = [each for size in range(4) for each in itertools.combinations(free, size)]
    shares = {
        each: np.exp(jzs(smf.ols(" + ".join(["outcome ~ age + sex", *each]), complete).fit())) / [1, 3, 3, 1][len(each)]
        for each in subsets
    }
    expected = [
        np.log(sum(v for k, v in shares.items() if term in k) / sum(v for k, v in shares.items() if term not in k))
        for term in free
    ]
    np.testing.assert_allclose(
        table(visitor.download("Inclusion table"), index_col=0).log_bayes_factor[free], expected, atol=1e-6
    )
    visitor.press("Include this in the report").go("Share").sees(f"to {len(complete)} observations").sees(
        "coded -999"
    ).sees("with age and sex in every model")
