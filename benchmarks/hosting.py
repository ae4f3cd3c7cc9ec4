"""A real server and Chromium, sharing this machine. HOSTED_PYTHON names another interpreter to host the app with."""

import gzip
import io
import os
import re
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright

from benchmarks.timing import mixed, numbers, of_family
from blr_core.dashboard.navigation import PAGES
from tests.browser.visitor import LOCAL, Visitor, launch, new_context, serve

BARE = "import streamlit as st; st.plotly_chart({'data': [{'y': [1, 2]}]})"
PYTHON = os.environ.get("HOSTED_PYTHON", sys.executable)
HOSTED = [
    PYTHON,
    "-m",
    "streamlit",
    "run",
    "app.py",
    "--server.headless=1",
    "--server.address=127.0.0.1",
    "--server.port",
]


def peak(server):
    return f"{int(re.search(r'VmHWM:.*?([0-9]+)', Path(f'/proc/{server.pid}/status').read_text())[1]) // 1024} MB"


def first_charts(browser):
    def launch_to_chart(command):
        start = time.perf_counter()
        with serve(command) as (address, _), browser.new_context() as context:
            page = context.new_page()
            page.goto(address)
            page.locator(".main-svg").first.wait_for()
            return time.perf_counter() - start

    with tempfile.TemporaryDirectory() as folder:
        (bare := Path(folder) / "bare.py").write_text(BARE)
        floor = [sys.executable, *(str(bare) if part == "app.py" else part for part in HOSTED[1:])]
        ours, least = np.median([[launch_to_chart(LOCAL), launch_to_chart(floor)] for _ in range(5)], axis=0)
    print(
        f"- From launch to the first chart: {ours:.1f} s; a bare app with one chart {least:.1f} s ({least / ours:.2f}×)"
    )


def ten_visitors(browser):
    with serve(HOSTED) as (address, server):
        visitors = [
            Visitor(new_context(browser, viewport={"width": 900, "height": 700}).new_page(), address) for _ in range(10)
        ]
        files = [mixed(10_000 + i, 10, seed=i)[0].round(4).to_csv(index=False).encode() for i in range(10)]
        start = time.perf_counter()
        for visitor, content in zip(visitors, files, strict=True):
            visitor.send(content)
        for i, visitor in enumerate(visitors):
            visitor.sees(f"across {10_000 + i:,} rows")
        uploads, turns = time.perf_counter() - start, []
        for visitor in visitors:
            start = time.perf_counter()
            visitor.go("Weights")
            turns.append(time.perf_counter() - start)
        print(
            f"- Ten visitors upload 10,000 × 10 at once: all fitted in {uploads:.1f} s; a change of page then takes "
            f"{np.median(turns):.2f} s; the server peaks at {peak(server)}"
        )
        for visitor in visitors:
            visitor.context.close()


def heavy_files():
    workbook = io.BytesIO()
    numbers(60_000, 20).round(4).to_excel(workbook, index=False)
    digits = (numbers(1_200_000, 5) + 4.5).clip(0, 9).astype(int).to_csv(index=False).encode()
    yield "a CSV of 120,000 × 20", numbers(120_000, 20).round(4).to_csv(index=False).encode()
    yield "a CSV of 1,200,000 × 5 digits", digits
    yield "a workbook of 60,000 × 20", workbook.getvalue()
    yield "a CSV of 3,000,000 × 1 digits", (numbers(3_000_000, 1) + 4.5).astype(int).to_csv(index=False).encode()
    for family in ("drifting", "binary", "count"):
        frame = of_family(family, 400_000, "store")[0]
        yield f"400,000 grouped rows for `{family}`", frame.round(2).to_csv(index=False).encode()
    yield "a gzip of 600 MB", gzip.compress(b"x,y\n" + b"1,2\n3,5\n4,1\n" * 50_000_000)
    yield "a model of 300 weights", numbers(10_000, 299).round(2).to_csv(index=False).encode()


def one_heavy_visitor(browser):
    for label, content in heavy_files():
        with serve(HOSTED) as (address, server):
            visitor = Visitor(new_context(browser).new_page(), address).upload(content)
            outcome = "refused" if "is not fitted" in visitor.text else "every page opened"
            if "weights" in label:
                visitor.type("Formula", "y ~ .")
            for title in list(PAGES)[1:]:
                visitor.go(title)
            print(f"- One visitor, {label} ({len(content) / 1e6:.0f} MB): {outcome}; peak {peak(server)}", flush=True)
            visitor.context.close()


def many_heavy_visitors(browser):
    digits = (numbers(1_200_000, 5) + 4.5).clip(0, 9).astype(int).to_csv(index=False).encode()
    with serve(HOSTED) as (address, server):
        context = new_context(browser, viewport={"width": 900, "height": 700})
        visitors = [Visitor(context.new_page(), address) for _ in range(6)]
        for visitor in visitors:
            visitor.send(digits)
        for visitor in visitors:
            visitor.sees(re.compile("across 1,200,000 rows|server is busy"))
        served = [visitor for visitor in visitors if "server is busy" not in visitor.text]
        for title in list(PAGES)[1:]:
            for visitor in served:
                visitor.go(title)
        print(f"- Six visitors upload 1,200,000 × 5 at once: {len(served)} open every page; peak {peak(server)}")
        context.close()


def main():
    with sync_playwright() as playwright:
        browser = launch(playwright)
        first_charts(browser)
        ten_visitors(browser)
        one_heavy_visitor(browser)
        many_heavy_visitors(browser)
