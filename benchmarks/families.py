"""Drift and outliers against statsmodels, each from a DataFrame to its intervals."""

import warnings

import numpy as np
import statsmodels.api as sm
from scipy.signal import lfilter

import blr_core as blr
from benchmarks.timing import numbers, race, show


def drift(rows, rounds):
    frame = numbers(rows, 5)
    frame["y"] += lfilter([0.5], [1, -0.9], np.random.default_rng(1).standard_normal(rows))
    x, timed = sm.add_constant(frame.drop(columns="y")), frame.assign(day=np.arange(rows))
    formula = "y ~ " + " + ".join(frame.columns[:-1])
    contenders = {
        "blr": lambda: blr.fit(timed, formula, family="drifting").summary(),
        "blr, choosing it": lambda: blr.fit(timed, formula).summary(),
        "SARIMAX(1,0,1)": lambda: sm.tsa.SARIMAX(frame.y, x, order=(1, 0, 1)).fit(disp=False).conf_int(),
    }
    show(f"Drift, {rows:,} × 5", race(contenders, rounds))


def outliers(rows):
    frame = numbers(rows, 10)
    frame["y"] += 20 * (np.random.default_rng(1).random(rows) < 0.05)
    x = sm.add_constant(frame.drop(columns="y"))
    contenders = {
        "blr": lambda: blr.fit(frame, "y ~ .", family="robust").summary(),
        "RLM": lambda: sm.RLM(frame.y, x).fit().conf_int(),
    }
    show(f"Outliers, {rows:,} × 10", race(contenders, 5))


def main():
    warnings.simplefilter("ignore")
    drift(2_000, 7)
    drift(100_000, 1)
    outliers(100_000)
