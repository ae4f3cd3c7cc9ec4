"""Whole processes on a CSV of 20 predictors with 6 decimals."""

import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.timing import BLR, numbers, process

PEER = """
import sys, pandas, statsmodels.api as sm
frame = pandas.read_csv(sys.argv[1])
print(sm.OLS(frame.pop("y"), sm.add_constant(frame)).fit().conf_int())
"""


def main():
    with tempfile.TemporaryDirectory() as folder:
        small, large, model = (Path(folder) / name for name in ("small.csv", "large.csv", "model.json"))
        numbers(1_000_000, 20).round(6).to_csv(small, index=False)
        runs = [
            [process(*BLR, "fit", small, "y ~ .", "--save", model), process(sys.executable, "-c", PEER, small)]
            for _ in range(5)
        ]
        (ours, memory), (theirs, their_memory) = np.median(runs, axis=0)
        print(
            f"- 1,000,000 rows: `blr fit` {ours:.2f} s, {memory:.0f} MB; "
            f"pandas and statsmodels {theirs:.2f} s ({theirs / ours:.2f}×), {their_memory:.0f} MB"
        )
        with large.open("wb") as out:
            for copy in range(10):
                with small.open("rb") as source:
                    if copy:
                        source.readline()
                    shutil.copyfileobj(source, out)
        seconds, more = process(*BLR, "fit", large, "y ~ .")
        print(f"- 10,000,000 rows: `blr fit` {seconds:.1f} s, {more:.0f} MB ({more / memory:.2f}×)")
        for command in ("predict", "update"):
            peaks = [
                process(*BLR, command, model, path, *["--force"] * (command == "update"))[1] for path in (small, large)
            ]
            print(f"- `blr {command}`: {peaks[0]:.0f} MB at 1,000,000 rows, {peaks[1]:.0f} MB at 10,000,000")
