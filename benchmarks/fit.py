"""`blr.fit` from a DataFrame. The peers and the floor get a ready array with its column of ones."""

import tracemalloc

import numpy as np
from bayesianbandits import NormalInverseGammaRegressor
from sklearn.linear_model import BayesianRidge

import blr_core as blr
from benchmarks.timing import numbers, race, show


def against_peers(rows, predictors):
    frame = numbers(rows, predictors)
    x, y = np.asfortranarray(frame.drop(columns="y").assign(one=1.0)), frame.y.to_numpy()
    contenders = {
        "blr": lambda: blr.fit(frame, "y ~ ."),
        "bayesianbandits": lambda: NormalInverseGammaRegressor().fit(x, y),
        "XᵀX": lambda: x.T @ x,
        "BayesianRidge": lambda: BayesianRidge().fit(x[:, :-1], y),
    }
    rounds = 21 if rows * predictors < 1e7 else 7
    show(f"{rows:,} × {predictors}", race(contenders, rounds, rest=0.15, warm=0.1))
    show("  from idle", race(contenders, rounds, rest=0.15))


def change_of_prior(rows):
    model, prior = blr.fit(numbers(rows, 20), "y ~ ."), blr.priors.Beliefs({"x0": (0, 1)})
    return lambda: model.with_prior(prior).summary()


def main():
    for size in ((100_000, 20), (1_000_000, 20), (200_000, 200)):
        against_peers(*size)
    frame = numbers(1_000_000, 20)
    tracemalloc.start()
    blr.fit(frame, "y ~ .")
    share = tracemalloc.get_traced_memory()[1] / frame.memory_usage().sum()
    print(f"- Extra memory at 1,000,000 × 20: {share:.0%} of the table's")
    tracemalloc.stop()
    show("A change of prior", race({f"{rows:,} rows": change_of_prior(rows) for rows in (1_000, 1_000_000)}, 201))
