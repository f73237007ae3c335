"""Fixtures that open pages in headless Chromium. The tests are skipped if it is not installed."""

import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

import irdot


@pytest.fixture(scope="module")
def browser():
    executable = os.environ.get("IRDOT_BROWSER") or shutil.which("chromium")
    if not executable:
        pytest.skip("no chromium on the PATH, and IRDOT_BROWSER is not set")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable)


@pytest.fixture
def open_page(browser, tmp_path):
    context = browser.new_context()
    problems = []

    def render_and_open(
        source, fragment="", suffix="html", width=1400, ready_selector="g.node", **options
    ):
        path = tmp_path / f"page.{suffix}"
        irdot.render(source, path, **options)
        page = context.new_page()
        page.set_default_timeout(15_000)
        page.set_viewport_size({"width": width, "height": 900})
        page.on("console", lambda message: problems.append(message.text))
        for event in ("pageerror", "dialog"):
            page.on(event, lambda detail: problems.append(detail))
        page.on("request", lambda r: r.url.startswith(path.as_uri()) or problems.append(r.url))
        page.goto(path.as_uri() + fragment)
        page.wait_for_selector(ready_selector)
        return page

    yield render_and_open
    context.close()
    assert problems == []
