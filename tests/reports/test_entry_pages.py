import html
import re
from dataclasses import replace
from xml.etree import ElementTree

from tests.reports.boards import make_board, plain_entry, ranked
from wattmark.reports.entry_pages import addresses, write_entry_pages
from wattmark.reports.panels.ranking import ranking_panels


def addresses_by_name(*entries):
    board = ranked(entries)
    return {row.entry.name: addresses(board)[id(row)] for row in board.rows}


def test_an_address_outlasts_other_entries_and_new_figures():
    names = ("Team A", "team-a", "天网队", "深蓝队")
    alone = {name: addresses_by_name(plain_entry(name, map=0.1))[name] for name in names}
    assert addresses_by_name(*(plain_entry(name, map=0.2 + place / 10) for place, name in enumerate(names))) == alone
    assert len(set(alone.values())) == 4


def test_an_address_that_a_namesake_comes_to_share_leads_to_both(tmp_path):
    before = addresses_by_name(plain_entry("twin", map=0.5))["twin"]
    board = ranked([plain_entry("twin", map=0.5), plain_entry("twin", map=0.5)])
    write_entry_pages(board, pages := addresses(board), tmp_path, (), False)
    linked = re.findall(r'href="\.\./(submissions/[^"]+)"', (tmp_path / before).read_text("utf-8"))
    assert linked == list(pages.values())
    assert len({before, *linked}) == 3


def test_the_gap_without_a_formula_and_between_equals():
    board = ranked([plain_entry(name, map=ap) for name, ap in (("A", 0.75), ("B", 0.5), ("C", 0.5))])
    lead, _, level = (next(ranking_panels(board, row, addresses(board))) for row in board.rows)
    assert lead.body.before[0] == "It is ahead of B by 25.0 points of mAP: 0.7500 against 0.5000."
    assert (level.title, level.body.before[0]) == ("The gap to #1 A", "It is level with B, at 0.5000.")
    assert "Only mAP ranks" in level.body.before[-1]


def test_a_gap_is_real_only_where_the_evidence_says_so(tmp_path):
    board = make_board(tmp_path, "got10k", names=("A", "B"))
    upper, lower, _ = board.rows
    for verdict, words in (("better", "The gap is real"), ("unclear", "We cannot tell whether the gap is real")):
        board = replace(board, rows=(replace(upper, gap=replace(upper.gap, verdict=verdict)), lower))
        assert next(ranking_panels(board, lower, addresses(board))).body.before[1].startswith(words)


def test_nothing_is_drawn_for_a_crashed_entry(site):
    page = next(site("dronet", True).glob("submissions/greedy-*")).read_text("utf-8").split("<main")[1]
    assert "it needed more than 512 MiB" in page
    assert "<svg" not in page
    assert "tiles" not in page


def test_every_chart_has_a_file_with_its_title(site, rules):
    folder = site(rules, True)
    for path in folder.rglob("*.html"):
        cards = path.read_text("utf-8").split("<article")
        for card in (card for card in cards if re.search('class="(chart|bars|matrix)', card)):
            title, file = re.search(r'<h3>(.*?)</h3>\s*<p class="files" [^>]*><a href="(.*?)"', card).groups()
            drawn = ElementTree.parse(path.parent / file).findall(".//{*}text[@font-weight]")
            assert " ".join(text.text for text in drawn) == html.unescape(title)


def test_past_the_limit_of_class_pages_an_entry_says_where_to_get_them(tmp_path, monkeypatch):
    board = make_board(tmp_path / "data", "dac-sdc-2019-gpu", names=("A", "B"), public_data=True)
    monkeypatch.setattr("wattmark.reports.entry_pages.MOST_CLASS_PAGES", 5)
    write_entry_pages(board, pages := addresses(board), tmp_path, (), False)
    first, second, _ = ((tmp_path / page).read_text("utf-8") for page in pages.values())
    assert (len(list(tmp_path.glob("classes/*"))), first.count("../classes/"), second.count("../classes/")) == (3, 3, 0)
    assert "wattmark report makes them" in second
