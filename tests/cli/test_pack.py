import json
import zipfile

import numpy as np
import pytest

from tests.datasets.tracking.layouts import BOX, toolkit_report, write_rows, write_sequence, write_test_sequence


@pytest.fixture
def pack(cli, tmp_path):
    write_sequence(tmp_path / "data/val", "Seq", [BOX] * 3, images=True)
    write_test_sequence(tmp_path / "data/test", "Seq", 3)

    def call(track, *options, rules="got10k", out="mine.zip"):
        write_rows(tmp_path / "results/seq.txt", track, "\t")
        return cli("pack", rules, tmp_path / "data", tmp_path / "results", "--out", tmp_path / out, *options)

    return call


def unpack(archive, results):
    with zipfile.ZipFile(archive) as opened:
        opened.extractall(results / "GOT-10k/Mine")
    return results


@pytest.mark.parametrize("split", ["val", "test"])
def test_flat_results_with_tabs_become_the_servers_layout_with_commas(pack, tmp_path, split):
    packed = pack([BOX, [1 / 3, 2, 3, 4], BOX], "--split", split, "--json").json
    assert (packed["sequences"], packed["frames"], packed["repetitions"]) == (1, 3, 1)
    with zipfile.ZipFile(tmp_path / "mine.zip") as archive:
        assert archive.namelist() == ["Seq/", "Seq/Seq_001.txt", "Seq/Seq_time.txt"]
        assert np.loadtxt(archive.open("Seq/Seq_001.txt"), delimiter=",").tolist() == [BOX, [1 / 3, 2, 3, 4], BOX]


def test_the_toolkit_scores_a_packed_nan_box_as_a_miss_even_without_times(pack, tmp_path):
    pytest.importorskip("got10k")
    assert "1 NaN box written as 0,0,0,0" in pack([BOX, [np.nan] * 4, BOX]).err
    report = toolkit_report(tmp_path / "data", unpack(tmp_path / "mine.zip", tmp_path), "Mine", tmp_path / "reports")
    assert (report["overall"]["ao"], report["overall"]["speed_fps"]) == (0.5, -1)


def test_packing_real_repetitions_changes_no_figure_of_the_toolkits(cli, shared, tmp_path):
    pytest.importorskip("got10k")
    data = shared / "tracking/data/got10k_realframes"
    assert cli("pack", "got10k", data, data / "results/GOT-10k/MIL", "--out", tmp_path / "mine.zip").status == 0
    report = toolkit_report(data, unpack(tmp_path / "mine.zip", tmp_path), "Mine", tmp_path / "reports")
    for key, value in json.loads((data / "expected.json").read_text())["official"]["MIL"]["overall"].items():
        assert report["overall"][key] == pytest.approx(value, rel=1e-12)


def test_the_zip_has_the_toolkits_own_members(cli, shared, tmp_path):
    data, out = shared / "tracking/data/got10k_test_real", tmp_path / "mine.zip"
    cli("pack", "got10k", data, data / "results/GOT-10k/IdentityTracker", "--split", "test", "--out", out)
    with zipfile.ZipFile(out) as archive:
        assert sorted(archive.namelist()) == sorted(json.loads((data / "expected.json").read_text())["zip_entries"])


def test_corners_in_place_of_sizes_are_pointed_out(pack):
    assert "check that rows are x,y,width,height" in pack([[10, 10, 30, 30]] * 3, "--split", "test").err


@pytest.mark.parametrize(
    ("frames", "keywords", "message"),
    [(2, {}, "2 rows, but Seq has 3 frames"), (3, {"rules": "coco"}, "is for got10k"), (3, {"out": "mine"}, ".zip")],
)
def test_nothing_is_written_for_bad_input(pack, tmp_path, frames, keywords, message):
    refused = pack([BOX] * frames, "--split", "test", **keywords)
    assert refused.status == 2
    assert message in refused.err
    assert not list(tmp_path.glob("*mine*"))


def test_an_earlier_zip_is_never_overwritten(pack, tmp_path):
    (tmp_path / "mine.zip").write_text("earlier")
    assert pack([BOX] * 3).status == 2
    assert (tmp_path / "mine.zip").read_text() == "earlier"
