"""What each reader came for, in Chromium on a desktop and on a phone."""

import csv
import io
import subprocess
from dataclasses import replace

import pytest
from PIL import Image

from tests.reports.boards import HOSTILE_NAMES, MEASURED, plain_entry, ranked
from tests.reports.browser import DESKTOP, PHONE
from wattmark.core.leaderboard import Entry
from wattmark.core.runs import Failure
from wattmark.ranking.published import standings
from wattmark.reports.site import write_site
from wattmark.tasks.registry import find_rules

ROWS = ".standings >> nth=0 >> tbody tr:visible"
both_widths = pytest.mark.parametrize("width", [DESKTOP, PHONE])


def team(name, iou, energy_j, fps=40.0, **fields):
    figures = {"iou": iou, "fps": fps, "energy_j": energy_j, "power_w": 5.0, "latency_p99_s": 1.5 / fps}
    return replace(plain_entry(name, MEASURED, **figures, peak_memory_bytes=2**27), **fields)


@pytest.fixture(scope="module")
def crowd(tmp_path_factory):
    """110 entries under the 2022 rules. Team n ranks n, and uses 6% more energy than the one above or so."""
    teams = [team(f"Team {n}", 0.7 + (n * 37 % 108) / 540, 256 / 0.94 ** (n - 1), 30.0 + n) for n in range(1, 109)]
    late = team("Zoë's 迟到", 0.99, 100.0, late=True)
    crashed = Entry("Crashed", "rules", "crashed", Failure("raised ValueError"), target="local")
    folder = tmp_path_factory.mktemp("crowd")
    write_site(ranked([*teams, late, crashed], "dac-sdc-2022-fpga"), folder)
    return folder / "index.html"


def names(page):
    return page.locator(f"{ROWS} >> .name a").all_inner_texts()


def follow(page, act):
    with page.expect_navigation():
        act()
    return page.locator("h1").inner_text()


def in_view(locator):
    """Whether its middle is on the screen, with nothing over it."""
    return locator.evaluate("""node => {
        const box = node.getBoundingClientRect();
        return node.contains(document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2));
    }""")


def downloaded(page, name):
    with page.expect_download() as download:
        page.get_by_label(name, exact=True).click()
    return download.value.suggested_filename, download.value.path().read_bytes()


@pytest.mark.slow
@both_widths
def test_a_competitor_learns_why_they_lost(visit, crowd, width):
    page = visit(crowd, width)
    page.get_by_label("Find an entry").fill("zoe")
    assert (names(page), page.get_by_role("status").inner_text()) == (["Zoë's 迟到"], "Showing 1 of 110.")
    page.get_by_label("Find an entry").fill("team 2")
    assert follow(page, page.locator(f"{ROWS} >> .name a").first.click) == "Team 2"
    words = page.locator("#why-this-rank").inner_text()
    # 100 / log2(256) is 12.5, and 100 / log2(256 / 0.94) is 12.3621.
    assert "behind Team 1 by 0.14 in the total: 12.3621 against 12.5000" in words
    assert "We cannot tell whether the gap is real" in words
    assert "6.00% less energy: 256.00 J in place of 272.34 J" in words
    assert "= 100 / 8.08927 * 1 * 1 = 12.3621" in words
    assert follow(page, page.get_by_role("link", name="Above: #1 Team 1").click) == "Team 1"


@pytest.mark.slow
@both_widths
def test_sort_filter_and_place_survive_going_back(visit, crowd, width):
    page = visit(crowd, width)
    page.get_by_label("Find an entry").fill("e")
    page.locator(ROWS).nth(60).scroll_into_view_if_needed()
    page.get_by_role("button", name="FPS").click()
    order = [
        *(f"Team {n}" for n in range(108, 9, -1)),
        "Zoë's 迟到",
        *(f"Team {n}" for n in range(9, 0, -1)),
        "Crashed",
    ]
    assert names(page) == order
    assert in_view(page.locator(f"{ROWS} >> .name a").first)
    for back in (page.go_back, page.get_by_role("link", name="← Spring round").click):
        link = page.locator(f"{ROWS} >> .name a").nth(70)
        link.evaluate("link => link.scrollIntoView({block: 'center'})")
        place = page.evaluate("scrollY")
        follow(page, link.click)
        follow(page, back)
        page.wait_for_function("place => Math.abs(scrollY - place) < 2", arg=place)
        assert (names(page), page.get_by_label("Find an entry").input_value()) == (order, "e")
    page.get_by_role("button", name="Show all").click()
    assert len(names(page)) == 110


@pytest.mark.slow
@both_widths
def test_a_newcomer_learns_what_the_columns_mean(visit, tmp_path, width):
    ours = ranked([team("Ours", 0.8, 2.0), team("Other", 0.5, 3.0)], "dac-sdc-2019-fpga")
    write_site(ours, tmp_path, published=standings(find_rules("dac-sdc-2019-fpga")))
    page = visit(tmp_path / "index.html", width, java_script_enabled=False)
    assert names(page) == ["Ours", "Other"]
    assert page.get_by_label("Find an entry").first.is_hidden()
    assert page.locator("th[data-key=total]").first.inner_text().split() == ["Total", "ranks", "higher", "is", "better"]
    assert "J, measured\nlower is better" in page.locator("th[data-key=energy_j]").first.inner_text()
    page.get_by_role("link", name="What the columns mean").first.click()
    assert page.url.endswith("#how-to-read-this-page")
    meanings = page.locator("#how-to-read-this-page").inner_text()
    assert all(ours.glossary[key].definition in meanings for key in ("iou", "fps", "energy_j", "latency_p99_s"))
    assert "Energy and power cover the whole board." in meanings
    published = page.locator("#published-results").inner_text()
    assert "other data and other hardware" in published
    assert "Source: fpgasystems/spooNN" in published


@pytest.mark.slow
@both_widths
def test_someone_choosing_sets_a_budget_and_opens_a_point(visit, crowd, width):
    page = visit(crowd, width)
    page.get_by_text("Set a budget").click()
    page.get_by_label("Energy (J), at most").fill("310")
    page.get_by_label("Latency p99 (ms), at most").fill("47")
    assert names(page) == ["Team 2", "Team 3", "Team 4", "Zoë's 迟到"]
    chart = page.locator(".chart").first
    assert chart.locator(".dot:visible:not(.dimmed)").count() == 4
    dot = chart.locator(".dot[aria-label^='#57 ']:visible")
    dot.evaluate("dot => dot.scrollIntoView({block: 'center'})")
    box = dot.bounding_box()
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    page.touchscreen.tap(x, y) if width == PHONE else page.mouse.move(x, y)
    assert chart.locator(".tip").inner_text().startswith("#57 Team 57: IoU 0.8056; Energy (J, measured) 8,1")
    assert (
        follow(page, chart.locator(".tip a").first.tap if width == PHONE else lambda: page.mouse.click(x, y))
        == "Team 57"
    )
    follow(page, page.go_back)
    page.get_by_role("link", name="Skip the plot's points").first.focus()
    for key in ("Tab", "Tab", "ArrowRight"):
        page.keyboard.press(key)
    assert chart.locator(".tip").inner_text().startswith("#3 Team 3:")
    assert follow(page, lambda: page.keyboard.press("Enter")) == "Team 3"


@pytest.mark.slow
def test_a_late_entry_is_marked_and_kept_off_the_front(crowd):
    # It would beat every other on both counts. Team 1 has the least energy of the rest.
    chart = (crowd.parent / "plots/iou-against-energy.svg").read_text("utf-8")
    late, first = (chart.partition(f"<title>{name}")[2].partition("</g>")[0] for name in ("Zoë", "#1 Team 1:"))
    assert ("(not ranked)" in late, "#0b6aa8" in late, "#0b6aa8" in first) == (True, False, True)
    assert crowd.stat().st_size < 1_000_000


@pytest.mark.slow
@both_widths
def test_a_team_looks_into_a_class_and_enlarges_a_crop(visit, site, width):
    page = visit(site("voc2007", True) / "index.html", width)
    assert sorted(names(page)) == sorted([*HOSTILE_NAMES, "Greedy"])
    assert follow(page, page.locator(f"{ROWS} >> .name a").nth(4).click) == "../x"
    assert "Poor localisation" in page.locator("article", has_text="their cost in points of mAP").inner_text()
    assert page.locator("article", has_text="Where ../x is better").locator(".gallery .rival").count() > 0
    assert follow(page, page.get_by_role("link", name="rider", exact=True).click) == "rider"
    assert "0.2" in page.locator(".chart svg:visible text").all_text_contents()
    picture = page.locator(".gallery li:has(.crop)").first
    small = picture.locator(".crop").bounding_box()["width"]
    picture.get_by_role("button").press("Enter")
    assert picture.locator(".crop").bounding_box()["width"] > 1.9 * small
    assert follow(page, page.get_by_role("link", name="← ../x").click) == "../x"


@pytest.mark.slow
@both_widths
def test_an_author_downloads_what_is_shown(visit, crowd, width):
    page = visit(crowd, width)
    page.get_by_label("Find an entry").fill("team 10")
    page.get_by_role("button", name="FPS").click()
    shown = [*(f"Team {n}" for n in range(108, 99, -1)), "Team 10"]
    name, content = downloaded(page, "Standings as CSV")
    rows = list(csv.DictReader(content.decode("utf-8-sig").splitlines()))
    assert (name, [row["Name"] for row in rows], rows[-1]["Latency p99 (ms)"]) == ("leaderboard.csv", shown, "37.5")
    for form, bar in (("Markdown", "|"), ("LaTeX", "&")):
        text = downloaded(page, f"Standings as {form}")[1].decode()
        assert [cell.strip() for cell in text.split(bar) if cell.startswith(" Team ")] == shown
        assert all(words in text for words in ("Spring round", "Zoë's 迟到: late", "Latency p99"))
    name, content = downloaded(page, "IoU against energy as SVG")
    assert (name, content) == ("iou-against-energy.svg", (crowd.parent / "plots" / name).read_bytes())
    assert Image.open(io.BytesIO(downloaded(page, "IoU against energy as PNG")[1])).width == 1620
    assert (crowd.parent / "plots/iou-against-energy.pdf").read_bytes().startswith(b"%PDF")


@pytest.mark.slow
def test_a_portrait_printout_has_the_whole_table_and_its_heading_on_every_page(visit, crowd, program):
    pdf = visit(crowd).pdf(format="A4")
    text = subprocess.run([program("pdftotext"), "-layout", "-", "-"], input=pdf, capture_output=True).stdout.decode()
    sheets = [sheet for sheet in text.split("\f") if " 128\n" in sheet]
    assert len(sheets) > 1
    assert all(word in sheet for sheet in sheets for word in ("Total", "Energy", "Power", "Memory"))
    assert text.count(" 128\n") == 109


@pytest.mark.slow
def test_on_a_phone_what_ranks_is_on_the_first_screen(visit, crowd):
    page = visit(crowd, PHONE)
    cells = page.locator(ROWS).first.locator("td:visible")
    assert cells.all_inner_texts() == ["1", "? 12.5000", "0.7685", "256.00", "31.00"]
    assert all(in_view(cell) for cell in cells.all()[1:])
    page.get_by_label("Every column").check()
    assert cells.count() == 8
    assert page.locator(".scroll").first.evaluate("box => box.scrollWidth <= box.clientWidth")
    assert "raised ValueError" in page.locator(ROWS).last.inner_text()


@pytest.mark.slow
def test_the_keyboard_skips_ahead_and_never_hides_under_the_heading(visit, crowd):
    page = visit(crowd)
    page.keyboard.press("Tab")
    assert (page.locator(":focus").inner_text(), in_view(page.locator(":focus"))) == ("Skip to the content", True)
    page.locator(f"{ROWS} >> .name a").nth(60).focus()
    for _ in range(14):
        page.keyboard.press("Shift+Tab")
        assert in_view(page.locator(":focus"))
    assert in_view(page.get_by_role("button", name="IoU"))


def colours(locator):
    return Image.open(io.BytesIO(locator.screenshot())).convert("L").getextrema()


@pytest.mark.slow
def test_the_dark_theme_is_kept_and_intervals_show_under_forced_colours(visit, site):
    page = visit(site("dronet", True) / "index.html")
    assert colours(page.locator("footer"))[1] > 240
    page.get_by_role("button", name="Dark theme").click()
    follow(page, page.locator(f"{ROWS} >> .name a").first.click)
    assert colours(page.locator("footer"))[0] < 30
    page = visit(site("got10k", True) / "index.html", forced_colors="active")
    assert colours(page.locator(".range i").last)[0] < 30
