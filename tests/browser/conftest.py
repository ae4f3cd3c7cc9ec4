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
    """One tab serves every test's first visitor, since a new one takes seconds to compile Streamlit and Plotly.

    It has the usual layout in few pixels, which are costly to draw in software.
    """
    return new_context(browser, device_scale_factor=0.25, reduced_motion="reduce").new_page()


@pytest.fixture
def visit(browser, usual, address):
    free = [usual]

    def open_tab(path="", **options):
        context = new_context(browser, **options) if options else usual.context
        page = free.pop() if free and not options else context.new_page()
        return Visitor(page, path if "://" in path else address + path)

    yield open_tab
    for context in browser.contexts:
        for each in context.pages if context is usual.context else [context]:
            if each is not usual:
                each.close()
