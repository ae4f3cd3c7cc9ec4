"""Tables to time on, and ways to time."""

import subprocess
import sys
import time

import numpy as np
import pandas as pd
from scipy import signal

BLR = [sys.executable, "-m", "blr_core"]
# Peak memory is read by a small parent, since a child's figure starts from its parent's size.
WATCH = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
"""


def numbers(rows, predictors, seed=0):
    random = np.random.default_rng(seed)
    x = random.standard_normal((predictors, rows))
    y = 1 + random.normal(0, predictors**-0.5, predictors) @ x + random.standard_normal(rows)
    return pd.DataFrame({f"x{j}": column for j, column in enumerate(x)} | {"y": y})


def mixed(rows, predictors, seed=0):
    """The same width, with two categories, two curves and an interaction. Returns the table and its formula."""
    random, frame = np.random.default_rng(seed + 1), numbers(rows, predictors - 2, seed)
    frame.insert(0, "region", random.choice([f"region {i}" for i in range(8)], rows))
    frame.insert(0, "arm", random.choice(["control", "treated"], rows))
    plain = " + ".join(f"x{j}" for j in range(2, predictors - 2))
    return frame, f"y ~ spline(x0, 4) + poly(x1, 2) + region + arm * x2 + {plain}"


def of_family(family, rows, extra=""):
    """Five predictors, a day and a store, with a response that suits the family."""
    random, frame = np.random.default_rng(1), numbers(rows, 5)
    frame["store"], frame["day"] = np.arange(rows) % 20, np.arange(rows) // 20
    frame["y"] += random.normal(0, 0.5, 20)[frame.store] * ("store" in extra) + np.sin(2 * frame.x0) * (
        "smooth" in extra
    )
    shocks = random.standard_normal(rows)
    frame["y"] = {
        "normal": frame.y,
        "drifting": frame.y + signal.lfilter([1], [1, -0.9], shocks.reshape(-1, 20), axis=0).ravel(),
        "uneven": frame.y + shocks * np.exp(frame.x1 / 2),
        "robust": frame.y + 10 * shocks * (random.random(rows) < 0.05),
        "binary": (frame.y > 1).astype(int),
        "count": random.poisson(np.exp(frame.y / 2)),
    }[family]
    return frame, f"y ~ {'smooth(x0)' if 'smooth' in extra else 'x0'} + x1 + x2 + x3 + x4" + " + (1 | store)" * (
        "store" in extra
    )


def race(contenders, rounds=7, rest=0.0, warm=0.0):
    """Each one's median time in seconds. They take turns, so that a noisy moment falls on all alike.

    NumPy and SciPy each have BLAS threads that spin for a while after a call. `rest` lets the last one's stop.
    A virtual machine then keeps all threads on one core until it has been busy for tens of milliseconds, so each
    contender first runs untimed for the same `warm` seconds. One call each would wake both cores only for the slow.
    """
    times = {name: [] for name in contenders}
    for _ in range(rounds + 1):
        for name, work in contenders.items():
            if rest:
                time.sleep(rest)
            awake = time.perf_counter() + warm
            while time.perf_counter() < awake:
                work()
            start = time.perf_counter()
            work()
            times[name].append(time.perf_counter() - start)
    return {name: float(np.median(each[1:])) for name, each in times.items()}


def process(*command):
    """Seconds and peak MB of a whole process, on Linux."""
    return tuple(map(float, subprocess.check_output([sys.executable, "-c", WATCH, *map(str, command)]).split()))


def show(job, times):
    """The first entry is ours."""
    ours = next(iter(times.values()))
    print(
        f"- {job}: " + "; ".join(f"{name} {1e3 * took:,.1f} ms ({took / ours:.2f}×)" for name, took in times.items()),
        flush=True,
    )
