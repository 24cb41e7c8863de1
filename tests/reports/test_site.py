import csv
import json
import re
import subprocess
import sys
from dataclasses import replace

import pytest

from tests import lab
from tests.reports.boards import DATASET, HOSTILE_NAMES, SECRET, make_board, plain_entry, ranked
from wattmark.core.leaderboard import Entry
from wattmark.core.runs import Failure, Provenance
from wattmark.reports.site import write_site, write_tables

PANELS = {
    "voc2007": ["Precision against recall", "Errors by kind", "Confusion matrix", "Recall by target size"],
    "dac-sdc-2019-gpu": ["Errors by kind", "Mean IoU by target size", "Mean IoU by category"],
    "got10k": ["Success plot"],
    "dronet": ["Steering errors", "Collision errors"],
}
PUBLIC_PANELS = {
    "got10k": ["Sequences", "Overlap frame by frame"],
    "dronet": ["Steering against truth", "Collision against truth", "Commands it would have sent", "Sequences"],
}


def text(path):
    return path.read_text(encoding="utf-8-sig")


def page_of(folder, name):
    return text(next(folder.glob(f"submissions/{name}-*")))


def panels(folder):
    second = re.findall('<a href="(submissions/[^"]+)"><bdi>', text(folder / "index.html"))[1]
    titles = re.findall("<h3>([^:<]+)", text(folder / second))
    return {title for title in titles if not title.startswith(("The gap to", "How the total"))}


def test_hidden_data_is_in_no_byte_of_the_site(site, rules):
    hidden = lab.contents(site(rules, False))
    assert [name for name, content in hidden.items() if SECRET.encode() in content + name.encode()] == []
    assert {name.partition("/")[0] for name in hidden if "/" in name} == {"plots", "submissions"}
    assert any(SECRET.encode() in content for content in lab.contents(site(rules, True)).values())


def test_only_public_data_has_more_than_summary_figures(site, rules):
    always = {*PANELS[rules], "Power", "Latency", "All figures", "The run"}
    public = {*PUBLIC_PANELS.get(rules, []), "Worst cases", "Log", "Warnings"}
    assert panels(site(rules, False)) == {"All figures", "The run"}
    assert always | public <= panels(site(rules, True))


def test_meter_paths_stay_out_even_with_public_data(site):
    for content in lab.contents(site("dac-sdc-2019-gpu", True)).values():
        assert b"/home/" not in content


def test_the_front_page_states_its_basis(site):
    page = text(site("dac-sdc-2019-gpu", False) / "index.html")
    for words in ("dac-sdc-2019-gpu", DATASET.sha256, "Test board", "bubblewrap", "it needed more than 512 MiB"):
        assert words in page
    assert page.rpartition("<h2>Submissions by device")[2].count("out of memory") == 2


def test_estimated_energy_is_labelled_in_every_output(site):
    folder = site("dronet", False)
    for name in ("leaderboard.md", "leaderboard.tex", "plots/eva-against-energy.svg"):
        assert "(J, estimated)" in text(folder / name)
    assert "(J, estimated)" in page_of(folder, "alpha")
    assert "J, estimated" in text(folder / "index.html")
    assert next(csv.DictReader(text(folder / "leaderboard.csv").splitlines()))["kind"] == "estimated"
    assert json.loads(text(folder / "leaderboard.json"))["rows"][0]["meter"]["kind"] == "estimated"


def test_names_stay_text_and_twins_lose_nothing(site):
    folder = site("voc2007", False)
    names = sorted([*HOSTILE_NAMES, "Greedy"])
    assert sorted(row["name"] for row in json.loads(text(folder / "leaderboard.json"))["rows"]) == names
    written = [row["name"] for row in csv.DictReader(text(folder / "leaderboard.csv").splitlines())]
    assert sorted(written) == sorted(name.replace("=", "'=") for name in names)
    assert len([path for path in folder.glob("submissions/*") if re.fullmatch(r"[a-z0-9-]+\.html", path.name)]) == 10
    assert not any(
        b"<script>" in content for name, content in lab.contents(folder).items() if not name.endswith(("csv", "json"))
    )
    assert sorted(path.name for path in folder.parent.iterdir()) == ["data", "site"]


def test_another_process_writes_the_same_bytes(tmp_path):
    script = (
        "import sys; from pathlib import Path; from tests.reports.boards import make_board\n"
        "from wattmark.reports.site import write_site\n"
        "write_site(make_board(Path(sys.argv[1]), 'voc2007', public_data=True), Path(sys.argv[2]))"
    )
    root = __file__.rpartition("tests")[0]
    subprocess.run([sys.executable, "-c", script, tmp_path / "data1", tmp_path / "a"], check=True, cwd=root)
    write_site(make_board(tmp_path / "data2", "voc2007", public_data=True), tmp_path / "b")
    assert lab.contents(tmp_path / "a") == lab.contents(tmp_path / "b")


def test_the_tables_alone_are_those_of_the_site(tmp_path):
    board = make_board(tmp_path / "data", "dronet")
    write_site(board, tmp_path / "site")
    write_tables(board, tmp_path / "tables")
    tables = lab.contents(tmp_path / "tables")
    assert sorted(tables) == ["leaderboard.csv", "leaderboard.json", "leaderboard.md", "leaderboard.tex"]
    assert tables.items() <= lab.contents(tmp_path / "site").items()


def test_the_tables_hold_the_comparison_with_the_baseline(tmp_path):
    entries = [
        plain_entry("<b>", map=0.75, fps=30.0, energy_j=1.0),
        plain_entry("Old", map=0.5, fps=10.0, energy_j=4.0),
    ]
    write_tables(ranked(entries, baseline="Old", dataset=DATASET), tmp_path)
    new, old = json.loads(text(tmp_path / "leaderboard.json"))["rows"]
    assert new["against_baseline"] == {"points": 25, "speed_ratio": 3, "energy_ratio": 0.25}
    assert old["against_baseline"] is None
    assert "&lt;b&gt; is 25.0 points of mAP better than Old" in text(tmp_path / "leaderboard.md")
    assert DATASET.sha256 in text(tmp_path / "leaderboard.md")


def test_warnings_name_files_without_their_folders(tmp_path):
    failure = Failure("could not be read", "/home/ann/up/a.xml: line 2/3 (see C:\\Users\\ann\\b.xml, val/list.txt)")
    board = ranked([Entry("a", "rules", "invalid", failure)], public_data=True, warnings=("/home/ann/c: empty",))
    write_site(board, tmp_path)
    assert ">a.xml: line 2/3 (see b.xml, val/list.txt)<" in page_of(tmp_path, "a")
    assert ">c: empty<" in text(tmp_path / "index.html")


def test_published_figures_stand_below_with_their_own_files(tmp_path):
    paper = ranked([plain_entry("Winner", Provenance("paper", "published"), None, map=0.7, power_w=7.26)])
    write_site(ranked([plain_entry("Ours", None, None, map=0.5)]), tmp_path, published=replace(paper, title="2019"))
    ours, theirs = text(tmp_path / "index.html").split("<h3>2019</h3>")
    assert "Ours" in ours
    assert "W, published" in theirs
    assert "Winner" in text(tmp_path / "published.csv")
    assert "Winner" not in text(tmp_path / "leaderboard.csv")


@pytest.mark.parametrize(
    "entries",
    [
        [],
        [Entry("a", "rules", "harness_error", Failure("no connection"))],
        [plain_entry("a", iou=0.0, fps=0.0, energy_j=0.0), plain_entry("b", iou=None, fps=None, energy_j=None)],
    ],
)
def test_a_board_with_little_to_show_still_has_a_site(tmp_path, entries):
    write_site(ranked(entries, "dac-sdc-2019-gpu", baseline="a"), tmp_path)
    assert len(json.loads(text(tmp_path / "leaderboard.json"))["rows"]) == len(entries)
    assert "None" not in text(tmp_path / "index.html")


def test_a_missing_or_broken_image_leaves_its_boxes(tmp_path):
    board = make_board(tmp_path / "data", "got10k", names=["Alpha"], public_data=True)
    for number, image in enumerate(sorted(tmp_path.rglob("*.png"))):
        image.unlink() if number % 2 else image.write_bytes(b"broken")
    write_site(board, tmp_path / "site")
    page = page_of(tmp_path / "site", "alpha")
    assert page.count("The image is not available") == 12
    assert "<image" not in page


def test_tables_and_documents_need_no_heavy_library():
    script = (
        "import sys, wattmark.cli.tables, wattmark.reports.documents, wattmark.reports.site\n"
        "print({'matplotlib', 'jinja2', 'rich', 'PIL'} & set(sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "set()\n"
