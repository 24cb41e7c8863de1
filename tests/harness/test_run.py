import hashlib
import shutil
import zipfile

import pytest

from tests import lab

BATCHED = """
    class Model:
        def detect(self, image):
            return [{"xyxy": find(image), "score": 1, "label": "car"}]

        def detect_batch(self, images):
            return [self.detect(image) for image in images]
"""


def test_a_perfect_detector_scores_one_and_its_record_scores_the_same(run, cli, tmp_path, data, record):
    ran = run(lab.detector(tmp_path / "team"))
    metrics = ran.json["metrics"]
    assert (ran.status, ran.json["status"], metrics["iou"], metrics["frames"]) == (0, "ok", 1, 6)
    assert metrics["total"] is None
    assert ran.json["meter"] == {"name": "estimate", "kind": "estimated", "scope": "cpu"}
    assert metrics["seconds"] == pytest.approx(sum(call["end_s"] - call["start_s"] for call in lab.calls(record)))
    assert metrics["fps"] == pytest.approx(6 / metrics["seconds"])
    assert metrics["power_w"] == pytest.approx(metrics["energy_j"] / metrics["seconds"])
    shutil.rmtree(tmp_path / "team")
    assert cli("score", lab.RULES, data, record, "--json").json == ran.json


def test_a_box_five_pixels_off_overlaps_by_a_third(run, tmp_path):
    # 5 x 10 shared, of 15 x 10.
    off = lab.detector(tmp_path / "team", answer='[{"xyxy": np.add(find(image), [5, 0, 5, 0])}]')
    assert run(off).json["metrics"]["iou"] == pytest.approx(1 / 3)


def test_the_top_scoring_box_counts(run, tmp_path):
    answer = '[{"xyxy": [0, 0, 3, 3], "score": 0.2}, {"xyxy": find(image), "score": np.float32(0.9)}]'
    assert run(lab.detector(tmp_path / "team", answer=answer)).json["metrics"]["iou"] == 1


def test_the_record_holds_the_facts_and_no_truth(run, tmp_path, data, record):
    setup = "self.held = bytearray(b'x') * (80 << 20)\nwhile time.process_time() < 0.4: pass"
    run(lab.detector(tmp_path / "team", setup=setup, answer='[{"xyxy": [0, 0, 3, 3]}]'))
    facts = lab.facts(record)
    assert (facts["format"], facts["rules"], facts["frames"], facts["target"]) == (2, lab.RULES, 6, "local")
    assert facts["peak_memory_bytes"] > 80 << 20
    assert facts["cpu_seconds"] >= 0.4
    assert facts["machine"]["cores"] >= 1
    assert hashlib.sha256((data / "0.png").read_bytes()).hexdigest() in (record / "frames.csv").read_text()
    assert (record / "power.csv").read_text().count("\n") > 2
    everything = "".join(path.read_text() for path in record.iterdir()).replace(" ", "")
    assert "car" not in everything
    assert "{}.0,{}.0".format(*lab.mark(3)) not in everything


def test_a_childs_memory_and_time_count(run, tmp_path, record):
    child = "import time; held = bytearray(b'x') * (150 << 20)\nwhile time.process_time() < 0.6: pass\ntime.sleep(0.3)"
    run(lab.detector(tmp_path / "team", setup=f"subprocess.run([sys.executable, '-c', {child!r}], check=True)"))
    assert lab.facts(record)["peak_memory_bytes"] > 150 << 20
    assert lab.facts(record)["cpu_seconds"] >= 0.59


def test_prints_of_every_kind_go_to_the_log(run, tmp_path, record):
    each = """
        print('{"id": 1, "answers": [[]]}', "检测")
        os.write(1, b"raw \\xff\\n")
        os.system("echo from a child >&2")
        assert sys.stdin.read() == ""
    """
    assert run(lab.detector(tmp_path / "team", each)).json["metrics"]["iou"] == 1
    assert [lab.log(record).count(text) for text in ("检测", "raw \ufffd", "from a child")] == [6, 6, 6]


def test_calls_are_on_the_clock_and_set_up_is_not(run, tmp_path, record):
    setup, each = "print(time.monotonic()); time.sleep(0.3)", "time.sleep(0.02); print(time.monotonic())"
    run(lab.detector(tmp_path / "team", each, setup))
    begun, *answered = map(float, lab.log(record).split())
    calls = lab.calls(record)
    assert all(call["end_s"] - call["start_s"] >= 0.02 for call in calls)
    # Both clocks are monotonic, so the last answer ties the submission's to the record's.
    assert calls[-1]["end_s"] - calls[0]["start_s"] < answered[-1] - begun


@pytest.mark.parametrize("rules", [lab.RULES, "dac-sdc-2022-fpga", "voc2007"])
def test_batches_are_used_and_recorded(run, tmp_path, record, rules):
    assert run(lab.submission(tmp_path / "team", BATCHED), rules=rules).status == 0
    assert [len(call["frames"]) for call in lab.calls(record)] == [6]
    assert lab.facts(record)["batch_frames"] == 6


@pytest.mark.parametrize(("rules", "decodes"), [(lab.RULES, True), ("dac-sdc-2022-fpga", False)])
def test_the_submissions_process_decodes_only_where_the_rules_time_it(run, tmp_path, record, rules, decodes):
    setup = """
        from PIL import Image
        opened = Image.open
        Image.open = lambda *given: print("decoding") or opened(*given)
    """
    each = "assert image.dtype == np.uint8 and image.shape == (48, 64, 3) and image.flags.writeable"
    assert run(lab.detector(tmp_path / "team", each, setup), rules=rules).json["metrics"]["iou"] == 1
    assert lab.log(record).count("decoding") == 6 * decodes


def test_paths_are_passed_on_request(run, tmp_path):
    team = lab.detector(tmp_path / "team", "from PIL import Image; image = Image.open(image)", input="path")
    assert run(team, rules="dac-sdc-2022-fpga").json["metrics"]["iou"] == 1


def test_a_zip_with_a_wrapping_folder_runs(run, tmp_path):
    with zipfile.ZipFile(tmp_path / "team.zip", "w") as archive:
        for file in lab.detector(tmp_path / "team").iterdir():
            archive.write(file, f"final version/{file.name}")
    assert run(tmp_path / "team.zip").json["metrics"]["iou"] == 1


@pytest.mark.parametrize(("deterministic", "repetitions"), [(False, 3), (True, 1)])
def test_a_tracker_runs_three_times_unless_deterministic(run, tmp_path, record, deterministic, repetitions):
    team = lab.tracker(tmp_path / "team", "assert image.size == (64, 48)", deterministic=deterministic)
    ran = run(team, rules="got10k", dataset=lab.tracking_set(tmp_path / "videos"))
    assert ran.json["metrics"]["ao"] == pytest.approx(1)
    assert len(lab.calls(record)) == 8 * repetitions


def test_a_record_is_replaced_only_when_asked(run, tmp_path, record):
    run(lab.detector(tmp_path / "good"))
    before, blind = (record / "calls.jsonl").read_bytes(), lab.detector(tmp_path / "blind", answer="[]")
    refused = run(blind)
    assert (refused.status, "--overwrite" in refused.err) == (2, True)
    assert (record / "calls.jsonl").read_bytes() == before
    assert run(blind, "--overwrite").json["metrics"]["iou"] == 0


def test_a_folder_of_other_files_is_never_written_to(run, tmp_path, data):
    assert run(lab.detector(tmp_path / "team"), "--overwrite", out=data).status == 2
    assert len(list(data.iterdir())) == 12


def test_an_edited_record_is_refused(run, cli, tmp_path, data, record):
    run(lab.detector(tmp_path / "team"))
    (record / "power.csv").write_text("time_s,estimate\n0,0.1\n9,0.1\n")
    scored = cli("score", lab.RULES, data, record)
    assert (scored.status, "power.csv: missing, or changed since the run" in scored.err) == (2, True)


def test_a_record_from_a_later_version_asks_for_an_upgrade(run, cli, tmp_path, data, record):
    run(lab.detector(tmp_path / "team"))
    (record / "record.json").write_text('{"format": 3}')
    assert "upgrade Wattmark" in cli("score", lab.RULES, data, record).err


def test_a_record_is_not_scored_against_other_frames_of_the_same_names(run, cli, tmp_path, data, record):
    run(lab.detector(tmp_path / "team"))
    lab.write_frame(data / "0.png", 5)
    assert "name the dataset that was run" in cli("score", lab.RULES, data, record).err


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda file: file.unlink(), "no image"),
        (lambda file: file.write_text("<html>"), "3.png: cannot be read as an image: it is in no known format"),
        (
            lambda file: file.write_bytes(file.read_bytes()[:60]),
            "3.png: cannot be read as an image: image file is truncated",
        ),
    ],
)
def test_a_bad_frame_is_the_datasets_fault_not_the_submissions(run, tmp_path, data, record, spoil, message):
    spoil(data / "3.png")
    ran = run(lab.detector(tmp_path / "team"))
    assert (ran.status, message in ran.err) == (2, True), ran.err
    assert not (record / "record.json").exists()


def test_a_submission_for_another_task_is_refused(run, tmp_path):
    assert 'needs "detect"' in run(lab.tracker(tmp_path / "team")).err


def test_require_decides_the_exit_status(run, cli, tmp_path, data, record):
    assert run(lab.detector(tmp_path / "team"), "--require", "iou>=1", "--require", "fps>1e12").status == 1
    assert cli("score", lab.RULES, data, record, "--require", "iou>=1").status == 0


def test_set_up_counts_in_the_cpu_time_and_not_in_the_estimate(run, tmp_path, record):
    metrics = run(lab.detector(tmp_path / "team", setup="while time.process_time() < 1: pass")).json["metrics"]
    assert sum(call["cpu_seconds"] for call in lab.calls(record)) < 0.5 < 1 <= metrics["cpu_seconds"]
