"""axe-core on every kind of page, in both themes."""

from dataclasses import replace

import pytest

from tests.reports.boards import make_board
from tests.reports.browser import serious_faults
from wattmark.core.season import Round, Season
from wattmark.reports.season import write_rounds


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


def test_the_check_can_fail(visit, axe, tmp_path):
    (tmp_path / "a.html").write_text('<p style="color: #ccc; width: 500px">Faint</p>')
    assert {"color-contrast", "scrolls sideways"} <= {
        fault[1] for fault in serious_faults(visit(tmp_path / "a.html"), axe)
    }
