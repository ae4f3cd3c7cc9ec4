"""Milliseconds through each interface. A page's cell is its slowest tab: first draw / rerun, in script time."""

import os
import statistics
import tempfile
import time
from pathlib import Path

import pandas as pd

import blr_core as blr
from benchmarks.timing import BLR, mixed, numbers, process, race
from blr_core.dashboard import navigation
from blr_core.data.file import File
from tests.pages.app import App

SIZES = [(100, 5), (100, 20), (100_000, 5), (100_000, 20), (1_000_000, 5), (1_000_000, 20), (100_000, 200)]
script_times = []


def timed(navigate):
    def wrapper():
        start = time.perf_counter()
        navigate()
        script_times.append(time.perf_counter() - start)

    return wrapper


def milliseconds(seconds):
    return f"{1e3 * seconds:,.0f}"


def pages(path, formula):
    app = App()
    session, start = app.test.session_state["session"], time.perf_counter()
    session.open_file(File(path.name, path.read_bytes()))
    cells, firsts, reruns = {"Upload and first fit": milliseconds(time.perf_counter() - start)}, {}, {}
    session.choose(formula=formula)
    script_times.clear()
    for where in app.everywhere([title.lower() for title in navigation.PAGES]):
        page = f"{where.split(':')[0].title()} page"
        firsts[page] = max(firsts.get(page, 0), *script_times)
        reruns[page] = max(reruns.get(page, 0), statistics.median(app.run() and script_times[-1] for _ in range(3)))
        script_times.clear()
    cells |= {page: f"{milliseconds(firsts[page])} / {milliseconds(reruns[page])}" for page in firsts}
    edits = {"New prior": {"prior": blr.priors.ZellnerG()}, "New formula": {"formula": formula + " - x2"}}
    for label, change in edits.items():
        app.go("data")
        start = time.perf_counter()
        session.choose(**change)
        cells[f"{label}, on Data"] = milliseconds(time.perf_counter() - start + (app.run() and script_times[-1]))
    return cells


def calls(frame, formula, path):
    model = blr.fit(frame, formula)
    keep = [name for name in frame.columns if name[0] == "x" and int(name[1:]) > 11]
    work = {
        "read_table": lambda: blr.read_table(path),
        "fit": lambda: blr.fit(frame, formula).summary(),
        "fit with notices": lambda: blr.fit(frame, formula).notices,
        "update": lambda: model.update(frame, force=True),
        "predict": lambda: model.predict(frame),
        "leave_one_out": lambda: blr.leave_one_out(model, frame).score,
        "replay": lambda: blr.replay(frame, formula, len(frame) // 100).scores(),
        "compare": lambda: blr.compare(frame, [formula, "y ~ x2"]),
        "search": lambda: blr.search(frame, formula, keep=keep).terms,
    }
    return {f"`{name}`": milliseconds(took) for name, took in race(work, 3 if frame.size < 1e7 else 1).items()}


def commands(path, formula):
    model = path.with_name("model.json")
    work = {
        "fit": [path, formula, "--save", model],
        "update": [model, path, "--force"],
        "predict": [model, path],
        "compare": [path, formula, "y ~ x2"],
        "report": [path, formula, "-o", path.with_name("report.html")],
    }
    return {f"`blr {name}`": milliseconds(process(*BLR, name, *arguments)[0]) for name, arguments in work.items()}


def main():
    os.environ["STREAMLIT_LOGGER_LEVEL"] = "error"
    navigation.st.config.set_option("server.maxUploadSize", 1000)
    navigation.navigate = timed(navigation.navigate)
    list(App().everywhere([title.lower() for title in navigation.PAGES]))
    print(f"- `blr --help`: {milliseconds(min(process(*BLR, '--help')[0] for _ in range(3)))} ms")
    for kind in ("Plain numbers", "With categories and curves"):
        columns = {}
        for rows, predictors in SIZES:
            frame, formula = (
                (numbers(rows, predictors), "y ~ .") if kind == "Plain numbers" else mixed(rows, predictors)
            )
            with tempfile.TemporaryDirectory() as folder:
                path = Path(folder) / "data.csv"
                frame.round(4).to_csv(path, index=False)
                columns[f"{rows:,} × {predictors}"] = (
                    pages(path, formula) | calls(frame, formula, path) | commands(path, formula)
                )
        table = pd.DataFrame(columns)
        lines = [[kind, *table.columns], ["---"] + ["--:"] * len(SIZES), *table.reset_index().to_numpy()]
        print("\n" + "\n".join(f"| {' | '.join(line)} |" for line in lines), flush=True)
