"""What a submission is given, and what is and is not on its clock."""

import json

import pytest

from tests import lab
from wattmark.harness import job

CALL_ALONE = "dac-sdc-2022-fpga"
BATCHED = """
    import time

    class Model:
        def detect_batch(self, images):
            {each}
            return [[{{"xyxy": find(image)}}] * {boxes} for image in images]
"""
# Forty frames are more than there are slots.
KEEPER = """
    class Model:
        def __init__(self):
            self.kept = []

        def look(self, image):
            self.kept = [*self.kept, ({kept}, np.array({kept}))][-{count}:]
            assert all((np.asarray(frame) == as_given).all() for frame, as_given in self.kept)
            return find(image)

        def detect(self, image):
            return [{{"xyxy": self.look(image)}}]

        def detect_batch(self, images):
            return [self.detect(image) for image in images]

        def init(self, image, box):
            self.look(image)

        def update(self, image):
            return self.look(image)[:2] + [10, 10]
"""


@pytest.fixture
def track(run, tmp_path):
    videos = lab.tracking_set(tmp_path / "videos", frames=20)
    return lambda team, *options, **keys: run(team, "--repeats", 1, *options, rules="got10k", dataset=videos, **keys)


@pytest.mark.parametrize("count", [2, 100])
@pytest.mark.parametrize("kept", ["image", "image[2:, ::2]", "memoryview(image)"])
def test_an_array_that_is_kept_never_changes(run, tmp_path, count, kept):
    source = KEEPER.format(kept=kept, count=count).replace("detect_batch", "unused")
    ran = run(lab.submission(tmp_path / "team", source), rules=CALL_ALONE, dataset=lab.drone_set(tmp_path / "40", 40))
    assert ran.json["metrics"]["iou"] == 1, ran.json


def test_a_batch_that_is_kept_never_changes(cli, tmp_path):
    team = lab.submission(tmp_path / "team", KEEPER.format(kept="image", count=100))
    assert cli("check", team, "--rules", CALL_ALONE, "--json").json["status"] == "ok"


@pytest.mark.parametrize("count", [2, 100])
def test_an_image_that_is_kept_never_changes(track, tmp_path, count):
    team = lab.submission(tmp_path / "team", KEEPER.format(kept="image", count=count), task="track")
    assert track(team).json["metrics"]["ao"] == pytest.approx(1)


def test_a_frame_that_a_forked_child_keeps_never_changes(run, tmp_path, record):
    each = """
        if self.calls == 1:
            self.wake, self.done, before = os.pipe(), os.pipe(), image.copy()
            if not os.fork():
                os.read(self.wake[0], 1); print((image == before).all()); os.write(self.done[1], b"."); os._exit(0)
        if self.calls == 6:
            os.write(self.wake[1], b"."); os.read(self.done[0], 1)
    """
    run(lab.detector(tmp_path / "team", each), rules=CALL_ALONE)
    assert lab.log(record) == "True\n"


def test_arrays_are_rgb_and_writable_and_drawing_spoils_no_other(run, tmp_path):
    each = """
        box = find(image)
        assert image.flags.c_contiguous and image[box[1], box[0]].tolist() == [255, 128, 0] and not image[0, 0].any()
        image[:] = 255
    """
    team = lab.detector(tmp_path / "team", each, answer='[{"xyxy": box}]')
    assert run(team, rules=CALL_ALONE).json["metrics"]["iou"] == 1


@pytest.mark.parametrize("old", [False, True], ids=["this Python", "Python 3.6"])
def test_a_trackers_image_is_an_ordinary_rgb_one(track, tmp_path, request, old):
    source = """
        import io, pickle
        from PIL import ImageDraw

        class Model:
            def init(self, image, box):
                image.putalpha(7)

            def update(self, image):
                x, y = find(image)[:2]
                assert (image.mode, image.getpixel((x, y)), np.shape(image)) == ("RGB", (255, 128, 0), (48, 64, 3))
                assert pickle.loads(pickle.dumps(image)).tobytes() == image.convert("RGBA").convert("RGB").tobytes()
                assert image.convert("RGBA").getpixel((0, 0)) == (0, 0, 0, 255)
                image.save(io.BytesIO(), "PNG")
                image.load()[1, 1] = 1, 2, 3
                ImageDraw.Draw(image).point((0, 0), "white")
                assert (image.getpixel((0, 0)), image.getpixel((1, 1))) == ((255, 255, 255), (1, 2, 3))
                image.thumbnail((8, 8))
                return [x, y, 10, 10]
    """
    python = ["--python", request.getfixturevalue("python36")] if old else []
    ran = track(lab.submission(tmp_path / "team", source, task="track"), *python)
    assert ran.json["metrics"].get("ao") == pytest.approx(1), ran.json


def test_reading_a_frame_takes_no_page_faults(cli, tmp_path):
    faults = "resource.getrusage(resource.RUSAGE_THREAD).ru_minflt"
    each = f"import resource; before = {faults}; image.max(); print({faults} - before)"
    checked = cli("check", lab.detector(tmp_path / "team", each, answer="[]"), "--rules", CALL_ALONE, "--json")
    # A frame of 640 x 360 has 169 pages, and Linux maps at most 16 at a fault.
    assert sum(map(int, checked.json["log"].split()[1:])) < 169 / 16


@pytest.mark.parametrize("task", ["detect", "batch", "track"])
def test_loading_that_ends_in_the_first_call_is_not_timed(run, track, tmp_path, record, task):
    each = "self.loaded = getattr(self, 'loaded', 0) or print('loading', time.monotonic()) or time.sleep(0.5) or 1"
    if task == "track":
        track(lab.tracker(tmp_path / "team", each), warm_up=True)
    elif task == "batch":
        run(lab.submission(tmp_path / "team", BATCHED.format(each=each, boxes=1)), warm_up=True)
    else:
        run(lab.detector(tmp_path / "team", each), warm_up=True)
    load = json.loads((record / "phases.jsonl").read_text())
    assert (load["kind"], lab.log(record).count("loading")) == ("load", 1)
    assert load["start_s"] + 0.5 < load["end_s"] <= lab.calls(record)[0]["start_s"]
    assert max(call["end_s"] - call["start_s"] for call in lab.calls(record)) < 0.5


@pytest.mark.parametrize(("mishap", "loads"), [("raise KeyError", 1), ("return None", 1), ("os._exit(3)", 2)])
def test_a_failure_on_the_generated_frame_fails_no_submission(run, tmp_path, record, mishap, loads):
    ran = run(lab.detector(tmp_path / "team", f"if image[0, 0].any(): {mishap}", "print('loaded')"), warm_up=True)
    assert (ran.json["metrics"]["iou"], lab.log(record).count("loaded")) == (1, loads)
    assert any("the warm-up's generated frame" in warning for warning in ran.json["warnings"])


def test_a_submission_that_always_fails_is_loaded_once_and_gets_no_word_about_the_warm_up(run, tmp_path, record):
    ran = run(lab.detector(tmp_path / "team", "1 / 0", "print('loaded')"), warm_up=True)
    assert (ran.json["status"], lab.log(record).count("loaded"), lab.log(record).count("Traceback")) == (
        "crashed",
        1,
        1,
    )
    assert not any("warm-up" in warning for warning in ran.json["warnings"])


def test_every_frame_of_a_batch_waits_for_the_whole_call(run, tmp_path):
    team = lab.submission(tmp_path / "team", BATCHED.format(each="time.sleep(0.3)", boxes=1))
    ran = run(team, "--require", "latency_p99_s<=0.1")
    assert (ran.status, ran.json["metrics"]["latency_p50_s"]) == (1, pytest.approx(ran.json["metrics"]["seconds"]))


@pytest.mark.parametrize(
    ("each", "boxes"), [("pass", 3000), ("if len(images) > 2: raise MemoryError", 1)], ids=["reply", "memory"]
)
def test_our_batch_size_never_fails_an_entry(run, tmp_path, record, monkeypatch, each, boxes):
    # A box takes about 22 bytes, so two frames' answers stay under this limit and six do not.
    monkeypatch.setattr(job, "REPLY_LIMIT_BYTES", 150_000)
    ran = run(lab.submission(tmp_path / "team", BATCHED.format(each=each, boxes=boxes)), rules=CALL_ALONE)
    assert (ran.json["status"], ran.json["metrics"]["iou"], lab.facts(record)["batch_frames"]) == ("ok", 1, 1)
    assert any("in batches of 6" in warning for warning in ran.json["warnings"])
