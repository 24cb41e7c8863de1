import shutil

import pytest
from PIL import Image

from tests import lab
from wattmark.cli.main import main
from wattmark.datasets.generated.drones import write_drone_scenes

RULES = "dac-sdc-2019-gpu"


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    """Six scenes, and one run of them."""
    folder = tmp_path_factory.mktemp("report")
    (folder / "scenes").mkdir()
    write_drone_scenes(folder / "scenes", 6, 0)
    run = ["run", RULES, folder / "scenes", "centre-box", "--out", folder / "record"]
    with pytest.raises(SystemExit) as stopped:
        main([*map(str, run), "--meter", "estimate", "--isolation", "none"])
    assert not stopped.value.code
    return folder


def copies(work, folder, *names):
    return [shutil.copytree(work / "record", folder / name) for name in names]


def test_checkpoints_are_told_apart_and_every_chart_has_its_files(cli, work, tmp_path):
    records = copies(work, tmp_path, "epoch-5/record", "epoch-10/record", "epoch-20/record")
    finished = cli("report", work / "scenes", *records, records[0], "--out", tmp_path / "out", "--json")
    assert finished.status == 0
    assert {row["name"] for row in finished.json["rows"]} == {f"centre-box (epoch-{n})" for n in (5, 10, 20)}
    assert finished.json["baseline"] == "centre-box (epoch-5)"
    assert "IoU by epoch" in (tmp_path / "out/index.html").read_text("utf-8")
    assert len(list(tmp_path.glob("out/frames/*.jpg"))) == 6
    for chart in ("how-well-the-boxes-fit", "power", "latency"):
        (png,) = tmp_path.glob(f"out/plots/centre-box-epoch-5-*-{chart}.png")
        with Image.open(png) as image:
            assert image.format == "PNG"
        assert "<svg" in png.with_suffix(".svg").read_text("utf-8")


def test_names_stay_apart_where_no_one_folder_does_it(cli, work, tmp_path):
    records = copies(work, tmp_path, "a/x", "b/x", "a/y")
    rows = cli("report", work / "scenes", *records, "--out", tmp_path / "out", "--json").json["rows"]
    assert {row["name"] for row in rows} == {"centre-box (a/x)", "centre-box (b/x)", "centre-box (a/y)"}


def test_a_zipped_record_elsewhere_gives_the_same_bytes(cli, work, tmp_path):
    archive = shutil.make_archive(tmp_path / "sent", "zip", work / "record")
    sites = []
    for record, out in ((work / "record", tmp_path / "a"), (archive, tmp_path / "b")):
        assert cli("report", work / "scenes", record, "--out", out).status == 0
        sites.append(lab.contents(out))
    assert sites[0] == sites[1]


def test_every_missing_record_is_named(cli, work, tmp_path):
    finished = cli("report", work / "scenes", tmp_path / "one", tmp_path / "two", "--out", tmp_path / "out")
    assert (finished.status, finished.err.count("no such file")) == (2, 2)
    assert not (tmp_path / "out").exists()


def test_result_files_need_their_rules(cli, work, tmp_path):
    finished = cli("report", work / "scenes", work / "scenes/0.xml", "--out", tmp_path / "out")
    assert finished.status == 2
    assert "--rules" in finished.err


def test_a_folder_of_other_files_is_left_alone(cli, work, tmp_path):
    (tmp_path / "index.html").write_text("mine")
    assert cli("report", work / "scenes", work / "record", "--out", tmp_path).status == 2
    assert (tmp_path / "index.html").read_text() == "mine"
