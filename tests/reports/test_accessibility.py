"""axe-core on every kind of page, in both themes."""

from dataclasses import replace

import pytest

import wattmark
from tests import lab
from tests.contests.held import results_xml
from tests.reports.boards import make_board, plain_entry, ranked
from tests.reports.browser import serious_faults
from wattmark.core.season import Round, Season
from wattmark.models.candidates import Candidate
from wattmark.models.skynet import FAMILY
from wattmark.ranking.ranks import Requirement
from wattmark.reports.search import Story, search_sections
from wattmark.reports.season import write_rounds
from wattmark.reports.site import write_site


@pytest.mark.slow
@pytest.mark.parametrize(
    ("rules", "pattern"),
    [
        ("dac-sdc-2019-gpu", "index.html"),
        ("got10k", "submissions/b-*"),
        ("dac-sdc-2019-gpu", "submissions/greedy-*"),
        ("voc2007", "submissions/x-*"),
        ("voc2007", "classes/x-*"),
        ("dronet", "submissions/beta-*"),
    ],
)
def test_a_contests_pages(visit, axe, site, rules, pattern):
    assert serious_faults(visit(min(site(rules, True).glob(pattern))), axe) == []


@pytest.mark.slow
def test_a_seasons_page_leads_to_each_entry(visit, axe, tmp_path):
    march = make_board(tmp_path / "data", "dronet", names=("Alpha", "Beta"))
    april = replace(march, rows=march.rows[1:])
    write_rounds(
        Season("Spring", (Round("march", march, terms="One upload."), Round("april", april))), tmp_path, pages=True
    )
    page = visit(tmp_path / "index.html")
    assert serious_faults(page, axe) == []
    path = page.get_by_role("row", name="Alpha")
    assert path.get_by_role("cell").last.inner_text() == "no entry"
    with page.expect_navigation():
        path.get_by_role("link").click()
    assert (page.locator("h1").inner_text(), page.locator("[aria-current]").inner_text()) == ("Alpha", "march")


@pytest.mark.slow
def test_a_comparison_and_a_profile(visit, axe, tmp_path):
    lab.drone_set(data := tmp_path / "data")
    results = [tmp_path / "old.xml", tmp_path / "new.xml"]
    for shift, path in enumerate(results):
        results_xml(path, shift=shift)
    wattmark.compare(lab.RULES, data, *results, gates="iou:1%", site=tmp_path / "comparison")
    wattmark.profile("skynet-mini", accelerator="ultra96", out=tmp_path / "profile")
    for site in ("comparison", "profile"):
        assert serious_faults(visit(tmp_path / site / "index.html"), axe) == []


@pytest.mark.slow
def test_a_search_which_is_a_sweeps_page_with_more_sections(visit, axe, tmp_path):
    entries = [plain_entry("net 0", map=0.6, fps=50.0), plain_entry("net 1", map=0.7, fps=20.0)]
    board = ranked([entries[0], replace(entries[1], barred="fps>=40 is not met")])
    candidates = [
        Candidate(f"net {n}", stage, FAMILY["A"], {"local": {"map": n / 20, "fps": 90.0 - 5 * n}}, n > 10, n, 5, 60 * n)
        for n, stage in enumerate(["swarm"] * 14 + ["sketch"])
    ]
    story = Story(board, candidates, "net 0", [], [board.glossary["fps"]], [Requirement("fps", ">=", 40)], (9, 3, 3))
    write_site(board, tmp_path, callout="The winner is net 0.", sections=search_sections(story))
    page = visit(tmp_path / "index.html")
    assert serious_faults(page, axe) == []
    section = page.locator("#the-candidates")
    section.get_by_text("Set a budget").click()
    section.get_by_label("FPS, at least").fill("80")
    assert section.locator("tbody tr:visible").count() == 3
    assert section.locator(".chart").first.locator(".dot:visible:not(.dimmed)").count() == 3


@pytest.mark.slow
def test_the_check_can_fail(visit, axe, tmp_path):
    (tmp_path / "a.html").write_text('<p style="color: #ccc; width: 500px">Faint</p>')
    assert {"color-contrast", "scrolls sideways"} <= {
        fault[1] for fault in serious_faults(visit(tmp_path / "a.html"), axe)
    }
