"""n = 500. Ours gives JZS inclusion probabilities. BMS enumerates under the simpler g-prior, with averaged weights.
BayesFactor gives each model's JZS Bayes factor. R's start-up and reading are not counted."""

import shutil
import subprocess
import tempfile
from pathlib import Path

import blr_core as blr
from benchmarks.timing import BLR, numbers, process, race, show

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


def main():
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "data.csv"
        for terms, peer in PEERS.items():
            frame = numbers(500, terms)
            frame.to_csv(path, index=False)
            ours = race({"blr": lambda frame=frame: blr.search(frame, "y ~ .").terms}, 5)
            show(f"2^{terms} models", ours | in_r(*peer, path))
        numbers(500, 25).to_csv(path, index=False)
        seconds, memory = process(
            BLR[0], "-c", "import sys, blr_core; blr_core.search(sys.argv[1], 'y ~ .').weights()", path
        )
        print(f"- 2^25 models with averaged weights, as a whole process: {seconds:.1f} s, {memory:.0f} MB")
