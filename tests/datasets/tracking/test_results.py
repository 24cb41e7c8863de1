import json
import shutil

import pytest

from tests.datasets.tracking.layouts import BOX, write_rows, write_sequence, write_track

# Against BOX, the scored frames have IoU 1 and 0.5.
TRACK = [BOX, BOX, [10, 10, 20, 10]]
SECONDS = [0.5, 0.25, 0.25]
FIGURES = {"ao": 0.75, "sr50": 0.5, "sr75": 0.5, "mao": 0.75, "fps": 3, "toolkit_fps": 10 / 3}
NAMES = ("Seq_1", "Seq_1_2", "Seq_10")


@pytest.fixture
def score(cli, tmp_path):
    for name in NAMES:
        write_sequence(tmp_path / "val", name, [BOX] * 3)
    return lambda results: cli("score", "got10k", tmp_path / "val", results, "--json")


@pytest.fixture
def results(tmp_path):
    for name in NAMES:
        write_track(tmp_path / "results/GOT-10k/Mine", name, TRACK, seconds=SECONDS)
    return tmp_path / "results/GOT-10k/Mine"


@pytest.mark.parametrize("separator", [",", "\t", " "])
@pytest.mark.parametrize("spell", [str, str.lower, str.upper])
@pytest.mark.parametrize(
    ("boxes", "times"),
    [("{0}/{0}_001.txt", "{0}/{0}_time.txt"), ("{0}.txt", "{0}_time.txt"), ("{0}.txt", "times/{0}_time.txt")],
)
def test_every_layout_separator_and_letter_case(score, tmp_path, boxes, times, spell, separator):
    for name in NAMES:
        write_rows(tmp_path / "results" / spell(boxes.format(name)), TRACK, separator)
        write_rows(tmp_path / "results" / spell(times.format(name)), SECONDS)
    scored = score(tmp_path / "results").json
    assert scored["metrics"] == pytest.approx(FIGURES)
    assert scored["warnings"] == []


@pytest.mark.parametrize("levels", [0, 1, 3])
def test_a_zip_made_from_any_level(score, results, tmp_path, levels):
    root = [results, *results.parents][levels]
    archive = shutil.make_archive(tmp_path / "upload", "zip", root, results.relative_to(root))
    assert score(archive).json["metrics"] == pytest.approx(FIGURES)


def test_every_bad_sequence_is_listed_with_both_counts(score, results):
    write_track(results, "Seq_1", TRACK, TRACK[1:])
    shutil.rmtree(results / "Seq_1_2")
    write_track(results, "Seq_10", TRACK * 2)
    refused = score(results)
    assert (refused.status, refused.out) == (2, "")
    assert "Seq_1_002.txt: 2 rows, but Seq_1 has 3 frames" in refused.err
    assert "no results for Seq_1_2: 0 rows for its 3 frames" in refused.err
    assert "6 rows, but Seq_10 has 3 frames" in refused.err


def test_a_bad_line_in_a_zip_is_named_by_its_member(score, results, tmp_path):
    (results / "Seq_1/Seq_1_001.txt").write_text("1,2,3,4\n1,2,3\n1,2,3,4\n")
    refused = score(shutil.make_archive(tmp_path / "upload", "zip", results))
    assert refused.status == 2
    assert "upload.zip/Seq_1/Seq_1_001.txt, line 2: 3 numbers" in refused.err


def test_two_sets_of_results_for_a_sequence_are_refused(score, results):
    write_rows(results / "seq_1.txt", [BOX] * 3)
    assert "Seq_1 has results twice" in score(results).err


def test_a_folder_of_several_trackers_is_refused_with_their_names(score, results):
    shutil.copytree(results, results.parent / "Yours")
    refused = score(results.parent)
    assert refused.status == 2
    assert "but Mine, Yours; name one tracker's folder" in refused.err


def test_what_changes_the_figures_unnoticed_in_the_toolkit_is_named(score, results):
    write_rows(results / "Seq_1/Seq_1_001_old.txt", TRACK)
    write_rows(results / "Seq_1_2/Seq_1_2_time.txt", [[0.5, 0]] * 3)
    (results / "Seq_10/Seq_10_time.txt").unlink()
    write_rows(results / "Other.txt", TRACK)
    warnings = "\n".join(score(results).json["warnings"])
    for words in (
        "no sequence of the dataset: Other.txt",
        "as the toolkit does: Seq_1_001_old.txt",
        "count for more in GOT-10k's figures: Seq_1",
        "no time file: Seq_10",
        "adds to old times: Seq_1_2",
        "3 frames whose time is 0",
    ):
        assert words in warnings


def test_real_val_results_give_the_speeds_of_their_report(cli, shared, tmp_path):
    """They came without truth, so the sequences are stood in for by the lengths in the report."""
    folder = shared / "tracking/data/got10k_val_results_real"
    ((tracker, report),) = json.loads((folder / "expected.json").read_text()).items()
    for name, figures in report["seq_wise"].items():
        write_sequence(tmp_path / "val", name, [BOX] * (figures["length"] + 1))
    scored = cli("score", "got10k", tmp_path, folder / "results/GOT-10k" / tracker, "--json").json
    assert scored["metrics"]["toolkit_fps"] == pytest.approx(report["overall"]["speed_fps"], rel=1e-12)
    assert scored["metrics"]["fps"] == pytest.approx(0.847, abs=5e-4)
    speeds = {name: figures["toolkit_fps"] for name, figures in scored["per_sequence"].items()}
    assert len(speeds) == 180
    assert speeds == pytest.approx({name: row["speed_fps"] for name, row in report["seq_wise"].items()}, rel=1e-12)


@pytest.mark.parametrize("results", ["flat_layout_sample/Ocean", "results/GOT-10k/Ocean-online"])
def test_real_results_for_the_test_split(cli, shared, results):
    folder = shared / "tracking/data/got10k_test_real"
    scored = cli("score", "got10k", folder, folder / results, "--split", "test", "--json").json
    assert scored["per_sequence"]["GOT-10k_Test_000001"]["frames"] == 100
    assert [scored["metrics"][key] for key in ("ao", "sr50", "sr75", "mao")] == [None] * 4
