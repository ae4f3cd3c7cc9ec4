"""Groups and smooths, each fit with its intervals. R's start-up is not counted, and R's figure is a median of three.

The peers are PyPI's mixedlm-rs, and Debian's r-cran-lme4, r-cran-mgcv and r-cran-rstanarm. Absent ones are skipped.
"""

import shutil
import subprocess
import tempfile
import tracemalloc
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd

import blr_core as blr
from benchmarks.timing import race, show

RUNS = 500


def grouped(rows, groups, seed=0, spread=1.0):
    random = np.random.default_rng(seed)
    g, (x, z), effects = np.arange(rows) % groups, random.normal(size=(2, rows)), random.normal(size=(2, groups))
    y = x + 0.5 * z + g % 2 + spread * effects[0, g] + random.normal(size=rows)
    columns = {"g": g, "x": x, "z": z, "treated": g % 2, "y": y, "sloped": y + 0.5 * effects[1, g] * x}
    return pd.DataFrame(columns | {"bent": np.sin(2 * x) + z**2 + random.normal(size=rows)}).sample(
        frac=1, random_state=0
    )


def in_r(package, call, frame=None, rounds=3):
    if not shutil.which("Rscript"):
        return {}
    with tempfile.TemporaryDirectory() as folder:
        read = "data(sleepstudy, package='lme4'); d <- sleepstudy"
        if frame is not None:
            frame.to_csv(path := Path(folder) / "rows.csv", index=False)
            read = f"d <- read.csv('{path}')"
        timed = f"median(replicate({rounds}, system.time({call})[['elapsed']]))"
        done = subprocess.run(
            ["Rscript", "-e", f"library({package}); {read}; cat('\\n', {timed})"], capture_output=True, text=True
        )
    return {} if done.returncode else {package: float(done.stdout.split()[-1])}


def with_groups(frame, response, term, group="g"):
    formula = f"{response} ~ x + z + ({term} | {group})"
    contenders = {"blr": lambda: blr.fit(frame, formula).summary()}
    if find_spec("mixedlm_rs"):
        import mixedlm_rs

        slopes = None if term == "1" else f"~{term}"
        contenders["mixedlm-rs"] = lambda: (
            mixedlm_rs.mixedlm(f"{response} ~ x + z", frame, groups=frame[group], re_formula=slopes).fit().conf_int()
        )
    show(formula, race(contenders, warm=0.1) | in_r("lme4", f"confint(lmer({formula}, d), method='Wald')", frame))


def against_rstanarm():
    if not shutil.which("Rscript"):
        return
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "sleepstudy.csv"
        subprocess.run(["Rscript", "-e", f"write.csv(lme4::sleepstudy, '{path}', row.names=FALSE)"], check=True)
        frame, formula = pd.read_csv(path), "Reaction ~ Days + (Days | Subject)"
    ours = race({"blr": lambda: blr.fit(frame, formula).summary()}, warm=0.1)
    show("sleepstudy", ours | in_r("rstanarm", f"stan_lmer({formula}, d, refresh=0)", rounds=1))


def growth():
    for groups in (10_000, 100_000):
        frame = grouped(10 * groups, groups)
        took = race({"blr": lambda frame=frame: blr.fit(frame, "sloped ~ x + z + (x | g)").summary()}, 3)["blr"]
        tracemalloc.start()
        blr.fit(frame, "sloped ~ x + z + (x | g)")
        print(f"- Slopes for {groups:,} groups of 10: {took:.2f} s, {tracemalloc.get_traced_memory()[1] / 1e6:.0f} MB")
        tracemalloc.stop()


def coverage():
    for spread in (0, 0.1, 0.3, 1, 3, 10, 30):
        fits = (
            blr.fit(grouped(360, 12, seed, spread), "y ~ x + z + treated + (1 | g)", family="normal")
            for seed in range(RUNS)
        )
        ends = [fit.summary().loc["treated"] for fit in fits]
        print(
            f"- 6 of 12 groups treated, spread {spread}: {np.mean([e.lower < 1 < e.upper for e in ends]):.1%} covered"
        )


def main():
    frame = grouped(100_000, 1_000)
    with_groups(frame, "y", "1")
    with_groups(frame, "sloped", "x")
    with_groups(frame.assign(store="Store " + frame.g.astype(str)), "sloped", "x", "store")
    ours = race({"blr": lambda: blr.fit(frame, "bent ~ smooth(x) + smooth(z)").summary()}, warm=0.1)
    call = "bam(bent ~ s(x, bs='cr', k=20) + s(z, bs='cr', k=20), data=d, discrete=TRUE)"
    show("two smooths", ours | in_r("mgcv", call, frame))
    against_rstanarm()
    growth()
    coverage()
