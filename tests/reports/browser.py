"""Headless Chromium, offline, on pages from file://."""

from pathlib import Path

import pytest

QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
]
PHONE, DESKTOP = 390, 1280
AXE = Path(__file__).parents[2] / "build/axe/node_modules/axe-core/axe.min.js"


@pytest.fixture(scope="module")
def browser(program):
    playwright, chromium = pytest.importorskip("playwright.sync_api"), program("chromium")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def visit(browser):
    """Opens a file. Any console error, dialog, failed request or request to the outside fails the test."""
    pages, faults = [], []

    def open_page(path, width=DESKTOP, **settings):
        viewport = {"width": width, "height": 800}
        pages.append(page := browser.new_page(viewport=viewport, has_touch=width == PHONE, offline=True, **settings))
        page.set_default_timeout(120_000)
        page.on("console", lambda message: message.type in ("error", "warning") and faults.append(message.text))
        page.on("request", lambda request: request.url.startswith("file://") or faults.append(request.url))
        for event in ("pageerror", "requestfailed", "dialog"):
            page.on(event, lambda fault: faults.append(fault))
        page.goto(path.as_uri())
        return page

    yield open_page
    for page in pages:
        page.close()
    assert faults == []


@pytest.fixture(scope="session")
def axe():
    if not AXE.exists():
        pytest.skip("needs axe-core, which .ci/run installs")
    return AXE.read_text("utf-8")


def serious_faults(page, axe):
    """Those that axe-core finds on a desktop in the light theme and on a phone in the dark, and any sideways scroll."""
    page.evaluate(axe)
    found = []
    for width, theme in ((DESKTOP, "light"), (PHONE, "dark")):
        page.set_viewport_size({"width": width, "height": 800})
        page.emulate_media(color_scheme=theme)
        if page.evaluate("document.documentElement.scrollWidth") > width:
            found.append((width, "scrolls sideways"))
        for fault in page.evaluate("axe.run({resultTypes: ['violations'], preload: false}).then(r => r.violations)"):
            if fault["impact"] in ("serious", "critical"):
                found.append((theme, fault["id"], fault["nodes"][0]["html"][:200], fault["nodes"][0]["failureSummary"]))
    return found
