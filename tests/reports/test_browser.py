"""The pages in headless Chromium, from file://."""

import pytest

from tests.reports.boards import HOSTILE_NAMES

QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
]
PHONE, DESKTOP = {"width": 360, "height": 740}, {"width": 1280, "height": 800}


@pytest.fixture(scope="module")
def browser(program):
    playwright, chromium = pytest.importorskip("playwright.sync_api"), program("chromium")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def page(browser):
    """A page that fails its test on any console error, dialog, failed request or request to the outside."""
    page, faults = browser.new_page(viewport=DESKTOP, offline=True), []
    page.on("console", lambda message: message.type in ("error", "warning") and faults.append(message.text))
    page.on("request", lambda request: request.url.startswith("file://") or faults.append(request.url))
    for event in ("pageerror", "requestfailed", "dialog"):
        page.on(event, lambda fault: faults.append(fault))
    yield page
    page.close()
    assert faults == []


def column(page, index):
    return page.locator(f".standings >> nth=0 >> tbody tr > :nth-child({index + 1})").all_inner_texts()


def test_sort_a_column_and_follow_a_link(page, site, rules):
    page.goto((site(rules, True) / "index.html").as_uri())
    ranks, heading = column(page, 0), page.locator(".standings th[data-key=fps]").first
    index = heading.evaluate("cell => cell.cellIndex")
    for order in ("descending", "ascending"):
        heading.get_by_role("button").click()
        speeds = [float(text) for text in column(page, index) if "memory" not in text]
        assert speeds == sorted(speeds, reverse=order == "descending")
        assert heading.get_attribute("aria-sort") == order
        assert column(page, 1)[-1] == "Greedy"
    page.get_by_role("button", name="Rank").first.click()
    assert column(page, 0) == ranks
    assert page.evaluate("document.querySelectorAll('.roomy svg').length") >= 2

    link = page.locator(".standings tbody a").first
    name = link.inner_text()
    link.click()
    page.wait_for_load_state()
    assert page.locator("h1").inner_text() == name
    assert page.locator(".gallery image").count() > 0
    picture = page.locator(".gallery li").first
    small = picture.bounding_box()["width"]
    picture.get_by_role("button").press("Enter")
    assert picture.bounding_box()["width"] > 2 * small
    page.get_by_role("link", name="Home").click()
    page.wait_for_load_state()
    assert page.locator("h1").inner_text() == "Spring round"


def test_names_are_shown_as_they_were_given(page, site):
    page.goto((site("voc2007", False) / "index.html").as_uri())
    assert sorted(column(page, 1)) == sorted([*HOSTILE_NAMES, "Greedy"])


def test_no_page_is_wider_than_a_phone(page, site, rules):
    page.set_viewport_size(PHONE)
    folder = site(rules, True)
    for path in (
        folder / "index.html",
        *sorted(folder.glob("submissions/*"))[:1],
        *folder.glob("submissions/*greedy*"),
    ):
        page.goto(path.as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"], path.name
