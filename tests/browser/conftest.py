import pytest
from playwright.sync_api import sync_playwright

from tests.browser.visitor import CHROMIUM, Visitor, launch, new_context, serve


@pytest.fixture(scope="package")
def browser():
    if CHROMIUM is None:
        pytest.skip("no Chromium on PATH; install it, or set CHROMIUM to a browser's path")
    with sync_playwright() as playwright:
        yield launch(playwright)


@pytest.fixture(scope="package")
def address(browser):
    with serve() as (address, _):
        yield address


@pytest.fixture(scope="package")
def usual(browser):
    """Its cache spares each test the loading of Streamlit's and Plotly's scripts."""
    return new_context(browser)


@pytest.fixture
def visit(browser, usual, address):
    def open_tab(path="", **options):
        return Visitor(new_context(browser, **options) if options else usual, path if "://" in path else address + path)

    yield open_tab
    for context in browser.contexts:
        for each in context.pages if context is usual else [context]:
            each.close()
