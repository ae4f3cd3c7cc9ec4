"""The real server on loopback, and a visitor to it in Chromium."""

import os
import shutil
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import contextmanager, suppress
from pathlib import Path

from playwright.sync_api import TimeoutError as PlaywrightTimeout
from playwright.sync_api import expect

from tests.examples import ROOT

CHROMIUM = os.environ.get("CHROMIUM") or next(
    filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
)
LOCAL = [sys.executable, "-m", "blr_core", "--no-browser", "--port"]
expect.set_options(timeout=30_000)
# Rises as runs of the script go by, so that an action can wait for its own. A quick one never shows as running.
COUNT_RUNS = """
window.runs = 0;
new MutationObserver(changes => changes.forEach(change => {
    if (["running", "rerunRequested"].includes(change.oldValue)) window.runs += 1;
})).observe(document, { subtree: true, attributeFilter: ["data-test-script-state"], attributeOldValue: true });
"""


@contextmanager
def serve(command=LOCAL, folder=ROOT):
    """Yields the address and the process. `command` ends with the flag that takes the port."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    process = subprocess.Popen([*command, str(port)], cwd=folder, stdout=subprocess.DEVNULL)
    address, direct = f"http://127.0.0.1:{port}", urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        for _ in range(3000):
            assert process.poll() is None, "the server stopped"
            try:
                direct.open(f"{address}/_stcore/health").close()
                break
            except OSError:
                time.sleep(0.02)
        yield address, process
    finally:
        process.kill()
        process.wait()


def launch(playwright):
    return playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-gpu"])


def new_context(browser, **options):
    context = browser.new_context(**{"viewport": {"width": 1280, "height": 1500}, **options})
    context.set_default_timeout(60_000)
    context.add_init_script(COUNT_RUNS)
    return context


class Visitor:
    """Loads the app in a tab, which starts a session of its own."""

    def __init__(self, page, address):
        self.context, self.page = page.context, page
        self.main = self.page.get_by_test_id("stMain")
        self.page.goto(address)
        self.page.locator("h1").wait_for()
        self.settle()

    def settle(self, runs=-1):
        idle = "document.querySelector('[data-test-script-state=notRunning]')"
        loading = "document.querySelector('[data-testid=stSkeleton], [data-stale=true]')"
        with suppress(PlaywrightTimeout):  # A run can be over before the page has shown that it began.
            self.page.wait_for_function(f"window.runs > {runs}", timeout=8_000)
        self.page.wait_for_function(f"{idle} && !{loading}")
        assert not self.page.get_by_test_id("stException").all_inner_texts()
        return self

    def do(self, action):
        runs = self.page.evaluate("window.runs")
        action()
        return self.settle(runs)

    def go(self, title):
        self.do(self.page.get_by_test_id("stSidebarNav").get_by_role("link", name=title).click)
        expect(self.page.locator("h1")).to_have_text(title)
        return self.settle()

    def tab(self, title):
        return self.do(self.page.get_by_role("tab", name=title).click)

    def click(self, name):
        return self.do(self.page.get_by_role("button", name=name).click)

    def press(self, text):
        """An expander, a checkbox or a toggle."""
        return self.do(self.page.get_by_text(text, exact=True).click)

    def field(self, label):
        heading = self.page.get_by_test_id("stWidgetLabel").get_by_text(label, exact=True)
        return self.page.get_by_test_id("stElementContainer").filter(has=heading).locator("input").first

    def type(self, label, text):
        self.field(label).fill(str(text))
        return self.do(lambda: self.field(label).press("Enter"))

    def type_date(self, label, day):
        def enter():
            self.page.get_by_test_id("stDateInput").filter(has_text=label).get_by_role("spinbutton").first.click()
            self.page.keyboard.type(day.replace("-", ""))
            self.page.locator("h1").click()

        return self.do(enter)

    def pick(self, label, option):
        def choose():
            # A list closes if the page moves under it, as when an expander is still unfolding.
            self.page.wait_for_function("document.getAnimations().every(each => each.playState != 'running')")
            for patience in (2_000, 5_000, 30_000):
                self.field(label).click()
                with suppress(PlaywrightTimeout):
                    return self.page.get_by_role("option", name=option, exact=True).click(timeout=patience)
                self.page.keyboard.press("Escape")
            raise AssertionError(f"{label} does not offer {option}")

        self.do(choose)
        if self.page.get_by_role("listbox").count():
            self.page.keyboard.press("Escape")
        return self

    def send(self, content, name="data.csv"):
        """Starts an upload, and does not wait for it."""
        file = {
            "name": name,
            "mimeType": "text/plain",
            "buffer": content.encode() if isinstance(content, str) else content,
        }
        self.page.locator("input[type=file]").set_input_files(file)

    def upload(self, content, name="data.csv"):
        return self.do(lambda: self.send(content, name))

    def download(self, name):
        with self.page.expect_download() as started:
            self.page.get_by_role("button", name=name).click()
        return Path(started.value.path()).read_bytes()

    def figure(self):
        """The first chart, as its camera button saves it."""
        self.charts()
        self.page.get_by_test_id("stPlotlyChart").first.hover()
        with self.page.expect_download() as started:
            self.page.locator(".modebar-btn[data-title^='Download plot']").first.click()
        assert started.value.suggested_filename.endswith(".svg")
        return started.value.path().read_text("utf-8")

    def sees(self, text):
        expect(self.main).to_contain_text(text)
        return self

    @property
    def text(self):
        return self.main.inner_text()

    def charts(self):
        """The data of each chart as drawn."""
        self.page.wait_for_function("""() => {
            const all = [...document.querySelectorAll('[data-testid=stPlotlyChart]')];
            return all.length && all.every(each => each.querySelector('.main-svg'));
        }""")
        return self.page.evaluate(
            "[...document.querySelectorAll('.js-plotly-plot')].map(each => each.data.map(trace => trace.y?.bdata))"
        )
