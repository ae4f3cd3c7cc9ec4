"""Ours gives every step's weight intervals and scores, from a DataFrame. The peers only learn, from ready inputs."""

import numpy as np
from bayesianbandits import NormalInverseGammaRegressor
from river.linear_model import BayesianLinearRegression

import blr_core as blr
from benchmarks.timing import numbers, race, show


def one_update(rows):
    model, batch = blr.fit(numbers(rows, 10), "y ~ ."), numbers(20, 10, seed=1)
    model.update(batch)
    return lambda: model.update(batch)


def main():
    frame = numbers(20_000, 10)
    x, y = np.ascontiguousarray(frame.drop(columns="y").assign(one=1.0)), frame.y.to_numpy()
    records = frame.drop(columns="y").assign(one=1.0).to_dict("records")

    def ours(size):
        replay = blr.replay(frame, "y ~ .", batch_size=size)
        return replay.track.weights.interval(0.95), replay.scores()

    def bandits():
        model = NormalInverseGammaRegressor()
        for start in range(0, len(y), 20):
            model.partial_fit(x[start : start + 20], y[start : start + 20])

    def river():
        model = BayesianLinearRegression()
        for record, target in zip(records, y.tolist(), strict=True):
            model.learn_one(record, target)

    show("20,000 × 10 in 1,000 batches", race({"blr": lambda: ours(20), "bayesianbandits": bandits}, 21))
    show("Row by row", race({"blr": lambda: ours(1), "river": river}))
    show("One update of 20 rows, after", race({f"{rows:,} rows": one_update(rows) for rows in (1_000, 1_000_000)}, 201))
