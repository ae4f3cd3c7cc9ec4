import pytest
from playwright.sync_api import sync_playwright

from tests.browser.visitor import CHROMIUM, Visitor, launch, serve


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


@pytest.fixture
def visit(browser, address):
    yield lambda path="", **context: Visitor(browser, path if "://" in path else address + path, **context)
    for context in browser.contexts:
        context.close()
