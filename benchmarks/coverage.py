"""How often the default fit's 95% intervals hold the truth, on simulated files. Each file scores one new row."""

import warnings
from collections import Counter

import numpy as np
import pandas as pd

import blr_core as blr

ROWS = 120


def _series(random, memory, scatter):
    """The slope scored is the trend, which drift harms most."""
    level = np.empty(ROWS + 1)
    level[0] = random.standard_normal() / np.sqrt(1 - memory**2)
    for place in range(ROWS):
        level[place + 1] = memory * level[place] + random.standard_normal()
    month, x = np.arange(ROWS + 1), random.standard_normal(ROWS + 1)
    y = 0.5 * month + x + level + scatter * random.standard_normal(ROWS + 1)
    return pd.DataFrame({"month": month, "x": x, "y": y}), "y ~ month + x", "month"


def _growing(random):
    x = random.lognormal(0, 0.8, ROWS + 1)
    return pd.DataFrame({"x": x, "y": 1 + 0.5 * x + 0.3 * x * random.standard_normal(ROWS + 1)}), "y ~ x", "x"


def _arms(random):
    """The new row is from the small, loud arm."""
    treated = np.arange(ROWS + 1) % 6 == 0
    y = 0.5 * treated + np.where(treated, 4, 1) * random.standard_normal(ROWS + 1)
    return pd.DataFrame({"arm": np.where(treated, "b", "a"), "y": y}), "y ~ arm", "arm[b]"


def _independent(random, noise):
    """With a time column and two predictors, so that every other family could be chosen by mistake."""
    x, w = random.uniform(1, 5, ROWS + 1), random.standard_normal(ROWS + 1)
    return pd.DataFrame({"month": np.arange(ROWS + 1), "x": x, "w": w, "y": 0.5 * x + w + noise}), "y ~ x + w", "x"


CASES = {
    "drift": lambda random: _series(random, 0.8, 0),
    "drift with scatter": lambda random: _series(random, 0.9, 1.5),
    "scatter that grows": _growing,
    "unequal arms": _arms,
    "clean": lambda random: _independent(random, random.standard_normal(ROWS + 1)),
    "heavy tails": lambda random: _independent(random, random.standard_t(3, ROWS + 1)),
}


def coverage(case, files, family="auto"):
    """The shares of files that cover the slope of 0.5 and the new row, and the families chosen."""
    hits, chosen = [], Counter()
    for seed in range(files):
        frame, formula, slope = CASES[case](np.random.default_rng([list(CASES).index(case), seed]))
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            model = blr.fit(frame[:-1], formula, family=family)
        weight, new = model.summary().loc[slope], model.predict(frame[-1:]).iloc[0]
        hits.append((weight.lower <= 0.5 <= weight.upper, new.lower <= frame.y.iloc[-1] <= new.upper))
        chosen[model.family.name] += 1
    return *np.mean(hits, axis=0), chosen


def main(files=500):
    for case in CASES:
        (slope, row, chosen), (plain_slope, plain_row, _) = coverage(case, files), coverage(case, files, "normal")
        plain = f"normal: {plain_slope:.1%}, {plain_row:.1%}"
        print(f"- {case}: slope {slope:.1%}, new row {row:.1%} ({plain}); {dict(chosen)}", flush=True)
