"""Milliseconds through each interface, at its slowest: page, tab, call or command. Pages are in script time."""

import os
import statistics
import tempfile
import time
import warnings
from pathlib import Path

import blr_core as blr
from benchmarks.timing import BLR, mixed, numbers, of_family, process
from blr_core.dashboard import navigation
from blr_core.data.file import File
from blr_core.families import FAMILIES
from blr_core.study.choices import Choices
from blr_core.study.study import Study
from tests.pages.app import App

script_times = []


def cases():
    yield "plain, 100 × 5", numbers(100, 5), "y ~ .", "auto"
    yield "plain, 1,000,000 × 20", numbers(1_000_000, 20), "y ~ .", "auto"
    yield "plain, 100,000 × 200", numbers(100_000, 200), "y ~ .", "auto"
    yield "categories and curves, 100,000 × 20", *mixed(100_000, 20), "auto"
    for family in ("normal", "drifting", "uneven", "robust", "binary", "count"):
        for extra in ("", "store", "smooth"):
            label = {"": "", "store": " with groups", "smooth": " with a smooth"}[extra]
            yield f"`{family}`{label}, 10,000 × 5", *of_family(family, 10_000, extra), family


def timed(navigate):
    def wrapper():
        start = time.perf_counter()
        navigate()
        script_times.append(time.perf_counter() - start)

    return wrapper


def seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def slowest(times):
    name = max(times, key=times.get)
    return f"{1e3 * times[name]:,.0f} ({name})"


def pages(path, formula, family):
    """From the upload to the first answer of this model, the slowest first draw, and the slowest rerun."""
    app = App()
    session, firsts, reruns = app.test.session_state["session"], {}, {}
    file = File(path.name, path.read_bytes())
    opening = seconds(lambda: session.open(Study(file.name, file, Choices(formula, family=FAMILIES[family]()))))
    assert session.study.source is file, session.error
    script_times.clear()
    for where in app.everywhere([title.lower() for title in navigation.PAGES]):
        firsts[where.capitalize()] = max(script_times)
        reruns[where.capitalize()] = statistics.median(app.run() and script_times[-1] for _ in range(3))
        script_times.clear()
    return opening + firsts.pop("Data"), firsts, reruns


def calls(frame, formula, family):
    model, later = blr.fit(frame, formula, family=family), frame.assign(day=frame.index + len(frame))
    work = {
        "fit": lambda: blr.fit(frame, formula, family=family).notices,
        "update": lambda: model.update(later if family == "drifting" else frame, force=True),
        "predict": lambda: model.predict(frame),
        "leave_one_out": lambda: blr.leave_one_out(model, frame).score,
        "replay": lambda: blr.replay(frame, formula, len(frame) // 10, family=family).scores(),
        "compare": lambda: blr.compare(frame, [formula, "y ~ x2"], family=family),
    }
    return {f"`{name}`": seconds(each) for name, each in work.items()}


def commands(path, formula, family):
    model, named = path.with_name("model.json"), ["--family", family]
    work = {
        "fit": [path, formula, "--save", model, *named],
        "predict": [model, path],
        "report": [path, formula, "-o", path.with_name("report.html"), *named],
    }
    return {f"`{name}`": process(*BLR, name, *arguments)[0] for name, arguments in work.items()}


def main():
    os.environ["STREAMLIT_LOGGER_LEVEL"] = "error"
    warnings.simplefilter("ignore", blr.DataWarning)
    navigation.st.config.set_option("server.maxUploadSize", 1000)
    navigation.navigate = timed(navigation.navigate)
    list(App().everywhere([title.lower() for title in navigation.PAGES]))
    print(f"- `blr --help`: {1e3 * min(process(*BLR, '--help')[0] for _ in range(3)):.0f} ms\n")
    print("| Model | Upload to answer | First draw | Rerun | Python | Command |\n|---|--:|--:|--:|--:|--:|")
    for label, frame, formula, family in cases():
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "data.csv"
            frame.round(4).to_csv(path, index=False)
            answer, *times = (
                *pages(path, formula, family),
                calls(frame, formula, family),
                commands(path, formula, family),
            )
        print(f"| {label} | {1e3 * answer:,.0f} | {' | '.join(map(slowest, times))} |", flush=True)
