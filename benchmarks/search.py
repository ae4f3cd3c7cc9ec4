"""n = 500. Ours gives JZS inclusion probabilities. BMS enumerates under the simpler g-prior, with averaged weights.
BayesFactor gives each model's JZS Bayes factor. R's start-up and reading are not counted."""

import shutil
import subprocess
import tempfile
from pathlib import Path

import pandas as pd

import blr_core as blr
from benchmarks.timing import BLR, numbers, process, race, show

REFERENCE = Path(__file__).parents[2] / "shared" / "reference"
PEERS = {
    20: (
        "BMS",
        "bms(d[c(ncol(d), 1:(ncol(d)-1))], g='UIP', mprior='random', mcmc='enumerate', nmodel=5, user.int=FALSE)",
    ),
    12: ("BayesFactor", "regressionBF(y ~ ., d, whichModels='all', progress=FALSE)"),
}


def in_r(package, call, path):
    program = f"library({package}); d <- read.csv(commandArgs(TRUE)[1]); cat('\\n', system.time({call})[['elapsed']])"
    result = shutil.which("Rscript") and subprocess.run(
        ["Rscript", "-e", program, path], capture_output=True, text=True
    )
    if result and result.returncode == 0:
        return {package: float(result.stdout.split()[-1])}
    print(f"- {package} is skipped: it needs Debian's r-cran-{package.lower()}.")
    return {}


def chains():
    """Both under g = n and a uniform model prior."""
    if not (path := REFERENCE / "data" / "datafls.csv").is_file():
        print("- datafls is skipped: it needs ../shared/reference.")
        return
    frame, long_run = pd.read_csv(path), pd.read_csv(REFERENCE / "answers" / "datafls_inclusion.csv", index_col="term")

    def search():
        return blr.search(frame, "y ~ .", blr.priors.ZellnerG(), family="normal", model_prior="uniform").terms

    call = "bms(d, burn=1e5, iter=1e6, g='UIP', mprior='uniform', nmodel=5, user.int=FALSE)"
    show("datafls, 41 terms", race({"blr": search}, 3) | in_r("BMS", call, path))
    print(f"  Furthest from a long run: {(search().inclusion_probability - long_run.long_gibbs).abs().max():.4f}")


def whole_process(job, path):
    program = "import sys, blr_core; blr_core.search(sys.argv[1], 'y ~ .').weights()"
    seconds, memory = process(BLR[0], "-c", program, path)
    print(f"- {job}, with averaged weights, as a whole process: {seconds:.1f} s, {memory:.0f} MB")


def main():
    chains()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "data.csv"
        for terms, peer in PEERS.items():
            frame = numbers(500, terms)
            frame.to_csv(path, index=False)
            ours = race({"blr": lambda frame=frame: blr.search(frame, "y ~ .").terms}, 5)
            show(f"2^{terms} models", ours | in_r(*peer, path))
        numbers(500, 25).to_csv(path, index=False)
        whole_process("2^25 models", path)
        frame = numbers(10_000, 200)
        frame.to_csv(path, index=False)
        whole_process("200 terms on 10,000 rows, most of them clear", path)
        frame.assign(y=frame.y / 4 + numbers(10_000, 1, seed=1).x0).to_csv(path, index=False)
        whole_process("200 terms on 10,000 rows, most of them in doubt", path)
