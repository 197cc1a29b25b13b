"""A real browser. Set CHROMIUM to its path if it is not on PATH."""

import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

LAPTOP = {"viewport": {"width": 1280, "height": 800}}
PHONE = {"viewport": {"width": 390, "height": 844}, "is_mobile": True, "has_touch": True}


@pytest.fixture(scope="module")
def browser():
    names = os.environ.get("CHROMIUM", "chromium"), "chromium-browser", "google-chrome"
    path = next(filter(None, map(shutil.which, names)), None)
    assert path, "Install Chromium, or set CHROMIUM to the path of it or of Chrome."
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def show(browser):
    """Opens a page offline. The test fails if the page logs an error or asks for another file."""
    tabs = []
    problems = []

    def note_error(message):
        if message.type == "error":
            problems.append(message.text)

    def note_request(request):
        if not request.url.startswith(("file:", "data:")):
            problems.append(request.url)

    def open_page(page, phone=False, theme="light"):
        tab = browser.new_page(offline=True, color_scheme=theme, **(PHONE if phone else LAPTOP))
        tabs.append(tab)
        tab.on("pageerror", lambda error: problems.append(error.stack))
        tab.on("console", note_error)
        tab.on("request", note_request)
        tab.goto(page.save(f"page-{len(tabs)}.html").absolute().as_uri())
        return tab

    yield open_page
    for tab in tabs:
        tab.close()
    assert not problems
