import json
import shutil

import pytest

from tests.datasets.tracking.layouts import BOX, write_frames, write_rows
from wattmark import score
from wattmark.core.errors import InputError

KEYS = {"auc": "success_auc", "precision": "precision_20px", "normalised_precision": "norm_precision_at_0_20"}


def write_sequence(root, name, occluded="0,0", out_of_view="0,0"):
    folder = write_rows(root / name.split("-")[0] / name / "groundtruth.txt", [BOX] * 2).parent
    (folder / "full_occlusion.txt").write_text(occluded)
    (folder / "out_of_view.txt").write_text(out_of_view)
    (folder / "nlp.txt").write_text("a kite")
    write_rows(root.parent / "results" / f"{name}.txt", [BOX] * 2)
    return folder


@pytest.mark.parametrize("layout", ["converted", "distributed", "toolkit"])
def test_released_results_score_as_in_pysot(shared, tmp_path, layout):
    real = shared / "tracking/data/lasot_real"
    for source in (real / "val").glob("*-*"):
        flags = (source / "absence.label").read_text().split()
        if layout == "toolkit":
            (tmp_path / "annos/absent").mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source / "groundtruth.txt", tmp_path / f"annos/{source.name}.txt")
            shutil.copyfile(source / "absence.label", tmp_path / f"annos/absent/{source.name}.txt")
        elif layout == "distributed":
            half = len(flags) // 2
            parts = flags[:half] + ["0"] * (len(flags) - half), ["0"] * half + flags[half:]
            folder = write_sequence(tmp_path / "lasot", source.name, *map(",".join, parts))
            shutil.copyfile(source / "groundtruth.txt", folder / "groundtruth.txt")
    dataset = {"converted": real, "distributed": tmp_path / "lasot", "toolkit": tmp_path}[layout]
    for tracker, expected in json.loads((real / "expected_ope.json").read_text())["pysot"].items():
        metrics = score("lasot", dataset, real / "results/GOT-10k" / tracker).metrics
        assert {theirs: metrics[ours] for ours, theirs in KEYS.items()} == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize(
    ("split", "names"), [(None, ["kite-2"]), ("test", ["kite-2"]), ("train", ["kite-1"]), ("all", ["kite-1", "kite-2"])]
)
def test_the_testing_set_is_the_default_split(tmp_path, split, names):
    for name in ("kite-1", "kite-2"):
        write_sequence(tmp_path / "lasot", name)
    (tmp_path / "lasot/testing_set.txt").write_bytes(b"\xef\xbb\xbfKite-2\r\n\r\n")
    assert list(score("lasot", tmp_path / "lasot", tmp_path / "results", split=split).per_sequence) == names


@pytest.mark.parametrize(
    ("file", "content", "words"),
    [
        ("testing_set.txt", "kite-1\nkite-9", "names 1 sequence that the dataset lacks: kite-9"),
        ("kite/kite-1/out_of_view.txt", "0,0,0", "3 flags, but kite-1 has 2 frames"),
        ("kite/kite-1/out_of_view.txt", "0,2", "holds '2'"),
        ("kite/kite-1/out_of_view.txt", None, "has only one of"),
    ],
)
def test_a_damaged_dataset_is_refused(tmp_path, file, content, words):
    write_sequence(tmp_path / "lasot", "kite-1")
    path = tmp_path / "lasot" / file
    path.write_text(content) if content else path.unlink()
    with pytest.raises(InputError, match=words):
        score("lasot", tmp_path / "lasot", tmp_path / "results")


def test_annotations_without_their_flags_draw_a_warning_and_have_no_split(tmp_path):
    write_rows(tmp_path / "annos/kite-1.txt", [BOX] * 2)
    results = write_rows(tmp_path / "mine.txt", [BOX] * 2)
    assert "every frame is taken to show the target" in score("lasot", tmp_path / "annos", results).warnings[0]
    with pytest.raises(InputError, match=r"has no testing_set\.txt"):
        score("lasot", tmp_path / "annos", results, split="test")


def test_a_run_misses_the_frame_without_a_target(cli, tmp_path):
    write_frames(write_sequence(tmp_path / "lasot", "kite-1", occluded="0,1") / "img", 2)
    ran = cli("run", "lasot", tmp_path / "lasot", "static", "--out", tmp_path / "record", "--idle", 0, "--json")
    assert [ran.json["metrics"][key] for key in KEYS] == pytest.approx([10 / 21, 0.5, 0.5])
