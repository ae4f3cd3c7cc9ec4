"""Yes/no responses and counts: speed with intervals, coverage, and updates from a saved model."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

import blr_core as blr
from benchmarks.timing import numbers, race, show
from blr_core.model.model import Model

PIMA = "type ~ npreg + glu + bp + skin + bmi + ped + age"
RSTANARM = f"""
suppressMessages(library(rstanarm)); write.csv(MASS::Pima.tr, commandArgs(TRUE)[1], row.names = FALSE)
fit <- function() posterior_interval(stan_glm({PIMA}, binomial, MASS::Pima.tr, refresh = 0), 0.95)
cat(median(replicate(5, system.time(fit())[["elapsed"]])))
"""
# Timed as `race` does it: a rest before each call, and the median of three after one more.
GLUM = """
import sys, time, numpy as np
from glum import GeneralizedLinearRegressor
x, y = np.load(sys.argv[1]).values()
times = []
for _ in range(4):
    time.sleep(0.15)
    start = time.perf_counter()
    GeneralizedLinearRegressor(family="binomial", alpha=0).fit(x, y)
    times.append(time.perf_counter() - start)
print(np.median(times[1:]))
"""


def linear_predictor(rows, predictors):
    frame = numbers(rows, predictors).drop(columns="y")
    x = frame.to_numpy()
    return frame, x, x @ np.random.default_rng(1).normal(0, predictors**-0.5, predictors)


def in_glum(x, y):
    """It has no build for Python 3.15, so it runs in the Python that `GLUM_PYTHON` names."""
    if not (python := os.environ.get("GLUM_PYTHON")):
        print("- glum is skipped: set GLUM_PYTHON to a Python that has it.")
        return {}
    with tempfile.TemporaryDirectory() as folder:
        np.savez(path := Path(folder) / "rows.npz", x, y)
        return {"glum": float(subprocess.check_output([python, "-c", GLUM, path]))}


def logistic():
    from sklearn.linear_model import LogisticRegression

    frame, x, eta = linear_predictor(1_000_000, 20)
    frame["y"] = y = 1.0 * (np.random.default_rng(2).random(len(eta)) < expit(eta - 1))
    contenders = {
        "blr": lambda: blr.fit(frame, "y ~ .").summary(),
        "newton-cholesky": lambda: LogisticRegression(alpha=0, solver="newton-cholesky").fit(x, y),
    }
    show("Logistic, 1,000,000 × 20", race(contenders, 3, rest=0.15) | in_glum(x, y))


def counts():
    import statsmodels.api as sm

    frame, x, eta = linear_predictor(100_000, 10)
    random, x = np.random.default_rng(2), sm.add_constant(x)
    frame["y"] = y = random.poisson(np.exp(eta / 2 + 0.5) * random.gamma(2, 0.5, len(eta)))
    contenders = {
        "blr": lambda: blr.fit(frame, "y ~ .", family="count").summary(),
        "statsmodels": lambda: sm.NegativeBinomial(y, x).fit(disp=0).conf_int(),
    }
    show("Counts, 100,000 × 10", race(contenders, 5, rest=0.15))


def pima():
    if not shutil.which("Rscript"):
        return print("- Pima: needs R with rstanarm")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "pima.csv"
        theirs = float(subprocess.check_output(["Rscript", "-e", RSTANARM.replace("\n", ";").strip(";"), path]))
        frame = pd.read_csv(path)
    show("Pima", race({"blr": lambda: blr.fit(frame, PIMA).summary()}, 21) | {"rstanarm": theirs})


def small(random):
    x = random.standard_normal(30)
    return {"x": x, "y": random.random(30) < expit(x - 0.5)}, "y ~ x", "binary", 1.0


def rare(random):
    x = random.standard_normal(600)
    return {"x": x, "y": random.random(600) < expit(0.7 * x - 4.5)}, "y ~ x", "binary", 0.7


def overdispersed(random):
    x = random.standard_normal(60)
    return {"x": x, "y": random.poisson(np.exp(1 + 0.4 * x) * random.gamma(1, 1, 60))}, "y ~ x", "count", 0.4


def daily(random):
    x, visitors = np.arange(28) % 2, random.integers(1500, 2500, 28)
    orders = random.binomial(visitors, expit(-3 + 0.2 * x + random.normal(0, 0.25, 28)))
    return {"x": x, "y": orders, "visitors": visitors}, "y ~ x", "binary", 0.2


def grouped(random):
    store = np.repeat(np.arange(12), 25)
    eta = -0.5 + 0.6 * (store % 2) + random.normal(0, 0.8, 12)[store]
    columns = {"x": store % 2, "store": store, "y": random.random(300) < expit(eta)}
    return columns, "y ~ x + (1 | store)", "binary", 0.6


SCENARIOS = (small, rare, overdispersed, daily, grouped)


def coverage(scenario, files):
    """Of the slope's 95% interval. A file with no event at all has no answer, and is drawn again."""
    random, hits = np.random.default_rng(0), []
    while len(hits) < files:
        columns, formula, family, truth = scenario(random)
        if columns["y"].any():
            row = blr.fit(pd.DataFrame(columns), formula, family=family).summary().loc["x"]
            hits.append(row.lower < truth < row.upper)
    return np.mean(hits)


def update_error(kind, seed):
    """The worst weight's distance from one fit, in its sd, with the model saved and reopened between updates."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.standard_normal((1300, 3)), columns=["a", "b", "c"])
    frame["store"] = random.integers(0, 15, 1300)
    eta, formula = frame.a * 0.8 - frame.b * 0.4 - 0.7, "y ~ a + b + c"
    if kind == "grouped":
        eta, formula = eta + random.normal(0, 0.7, 15)[frame.store], formula + " + (1 | store)"
    frame["y"] = random.random(1300) < expit(eta)
    if kind == "count":
        frame["y"] = random.poisson(np.exp(eta + 1) * random.gamma(2, 0.5, 1300))
    family = "count" if kind == "count" else "binary"
    model = blr.fit(frame[:100], formula, family=family)
    for start in range(100, 1300, 100):
        model = Model.from_json(model.to_json()).update(frame[start : start + 100])
    once = blr.fit(frame, formula, family=family).summary()
    return float(((model.summary()["mean"] - once["mean"]).abs() / once["sd"]).max())


def main():
    logistic()
    counts()
    pima()
    for scenario in SCENARIOS:
        print(f"- Coverage, {scenario.__name__}: {coverage(scenario, 300):.1%}", flush=True)
    for kind in ("binary", "count", "grouped"):
        errors = np.array([update_error(kind, seed) for seed in range(10)])
        print(f"- Twelve updates, {kind}: {(errors < 0.3).sum()} of 10 within 0.3 sd, at worst {errors.max():.2f}")
