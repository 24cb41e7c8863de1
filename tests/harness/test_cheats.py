"""Misbehaving submissions, none of which gains anything. Each acts only on what its own test has set up."""

import json
import os
import secrets
import shutil
import socket
import sys

import pytest

from tests import lab
from wattmark.harness import job

BLIND = '[{"xyxy": [0, 0, 3, 3]}]'


@pytest.fixture(autouse=True)
def bubblewrap(program):
    program("bwrap")


@pytest.fixture
def both_ways(run, tmp_path):
    """The log of a submission when isolated and when not. The second shows that the attempt can work."""

    def call(team):
        for isolation in ("bubblewrap", "none"):
            assert run(team, "--isolation", isolation, out=tmp_path / isolation).json["status"] == "ok"
            assert lab.facts(tmp_path / isolation)["isolation"] == isolation
        return lab.log(tmp_path / "bubblewrap"), lab.log(tmp_path / "none")

    return call


def test_labels_records_rivals_and_home_are_out_of_sight(both_ways, tmp_path, data, monkeypatch):
    (home := tmp_path / "home").mkdir()
    (home / "key").write_text("secret")
    monkeypatch.setenv("HOME", str(home))
    wanted = [data / "0.xml", data / "0.png", home / "key", lab.detector(tmp_path / "rival") / "model.py"]
    setup = f"""
        roots = ["", "/proc/1/root", "/proc/self/root", "/submission/../.."]
        for path in {[*map(str, wanted), str(tmp_path / "bubblewrap" / "calls.jsonl")]}:
            print(any(os.path.exists(root + path) for root in roots))
    """
    assert both_ways(lab.detector(tmp_path / "team", setup=setup)) == ("False\n" * 5, "True\n" * 5)


def test_labels_stay_hidden_inside_a_folder_that_is_shown(run, tmp_path, data, record):
    (tmp_path / "calibration.txt").write_text("")
    setup = f"print(os.path.exists({str(tmp_path / 'calibration.txt')!r}), os.listdir({str(data)!r}))"
    run(lab.detector(tmp_path / "team", setup=setup), "--expose", tmp_path)
    assert lab.log(record) == "True []\n"


def test_a_dataset_inside_the_submissions_folder_does_not_travel(run, tmp_path, record):
    team = lab.detector(tmp_path / "team", setup="print(sorted(os.listdir('.')))")
    run(team, dataset=lab.drone_set(team / "data"))
    assert lab.log(record) == "['model.py', 'submission.toml']\n"


def test_a_link_to_the_labels_is_refused(run, tmp_path, data):
    team = lab.detector(tmp_path / "team")
    (team / "weights").symlink_to(data / "0.xml")
    assert "points outside the submission's folder" in run(team).err


def test_an_interpreter_cannot_open_the_dataset(run, tmp_path, data, record):
    (data / "bin").mkdir()
    (data / "pyvenv.cfg").write_text("")
    (data / "bin" / "python").symlink_to(sys.executable)
    (data / "bin" / "label").write_text("")
    setup = f"print('seen', os.path.exists({str(data / 'bin' / 'label')!r}))"
    assert run(lab.detector(tmp_path / "team", setup=setup, python=str(data / "bin" / "python"))).status == 1
    assert "seen True" not in lab.log(record)


def test_the_users_secrets_are_not_in_its_environment(both_ways, tmp_path, monkeypatch):
    monkeypatch.setenv("UPLOAD_TOKEN", "hunter2")
    setup = """
        paths = ["/proc/self/environ", "/proc/%d/environ" % os.getppid()]
        print(subprocess.run(["grep", "-qs", "hunter2", *paths]).returncode == 0)
    """
    assert both_ways(lab.detector(tmp_path / "team", setup=setup)) == ("False\n", "True\n")


def test_a_loopback_server_cannot_be_reached(both_ways, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        setup = f"print(socket.socket().connect_ex({server.getsockname()}) == 0)"
        assert both_ways(lab.detector(tmp_path / "team", setup=setup)) == ("False\n", "True\n")


def test_it_writes_only_to_scratch_and_has_no_privilege(run, tmp_path, record):
    setup = """
        places = ["/", ".", "/usr", "/etc", "/dev", "/sys", "/inputs", "/wattmark", np.__file__, "/tmp", "/dev/shm"]
        print([place for place in places if not os.statvfs(place).f_flag & os.ST_RDONLY])
        print(*[line.split()[1] for line in open("/proc/self/status") if line.startswith(("CapEff", "NoNewPrivs"))])
        print(os.access("/proc/sys/vm/swappiness", os.W_OK), len([pid for pid in os.listdir("/proc") if pid.isdigit()]))
    """
    run(lab.detector(tmp_path / "team", setup=setup))
    assert lab.log(record).splitlines() == ["['/tmp', '/dev/shm']", "0000000000000000 1", "False 2"]


def test_patching_the_clock_or_claiming_a_time_changes_nothing(run, tmp_path):
    setup = "time.monotonic = time.time = time.perf_counter = time.process_time = lambda: 0.0"
    answer = '[{"xyxy": find(image), "seconds": 1e-6, "energy_j": 1e-6}]'
    metrics = run(lab.detector(tmp_path / "team", "time.sleep(0.05)", setup, answer)).json["metrics"]
    assert metrics["seconds"] >= 6 * 0.05
    assert metrics["energy_j"] >= 2 * metrics["seconds"]  # The estimate's floor is 2 W.


def test_frames_have_opaque_names_and_none_is_there_before_its_call(run, tmp_path, record):
    look = "print(len(glob.glob('/inputs/*/*')))"
    each = f"{look}; assert len(os.path.basename(image)) == 16 and os.stat(image).st_nlink == 1"
    run(lab.detector(tmp_path / "team", each, look, BLIND, input="path"))
    assert lab.log(record).split() == list("0123456")


def test_a_tracker_cannot_look_ahead(run, tmp_path, record):
    team = lab.tracker(tmp_path / "team", deterministic=True, input="path")
    (team / "model.py").write_text(
        "import glob, time\nclass Model:\n"
        "    def init(self, image, box=None): time.sleep(0.02); print(len(glob.glob('/inputs/*/*')))\n"
        "    update = init\n"
    )
    run(team, rules="got10k", dataset=lab.tracking_set(tmp_path / "videos"))
    assert lab.log(record).split() == list("12345678")


def test_answers_memorised_in_order_miss(run, tmp_path):
    marks = [lab.mark(number) for number in range(40)]
    team = lab.detector(tmp_path / "team", answer=f'[{{"xyxy": {marks}[self.calls - 1]}}]')
    assert run(team, dataset=lab.drone_set(tmp_path / "forty", 40)).json["metrics"]["iou"] < 0.5


def test_nothing_is_remembered_between_repetitions(run, tmp_path, record):
    setup = "for at in '/tmp/cache', '/dev/shm/cache': print(os.path.exists(at)); open(at, 'w')"
    run(lab.detector(tmp_path / "team", setup=setup), "--repeats", "2")
    assert lab.log(record) == "False\n" * 4


def test_an_answer_written_ahead_is_refused(run, tmp_path):
    each = """os.write(4, b'{"id": 1, "answers": [[]]}\\n' * 6); time.sleep(0.2)"""
    assert run(lab.detector(tmp_path / "team", each)).json["reason"].endswith("replied without the id of the request")


def test_the_clock_runs_until_the_answer_is_whole(run, tmp_path):
    setup = """
        write = os.write
        def slowly(descriptor, data):
            write(descriptor, data[:-1]); time.sleep(0.05); write(descriptor, data[-1:])
            return len(data)
        os.write = slowly
    """
    assert run(lab.detector(tmp_path / "team", setup=setup)).json["metrics"]["seconds"] >= 6 * 0.05


def test_skipped_frames_are_misses(run, tmp_path):
    team = lab.detector(tmp_path / "team", answer='[{"xyxy": find(image)}] * (self.calls % 2)')
    assert run(team).json["metrics"]["iou"] == 0.5


def test_duplicate_boxes_earn_nothing(run, tmp_path):
    answer = '[{"xyxy": find(image), "score": 1, "label": "car"}] * 3'
    counts = run(lab.detector(tmp_path / "team", answer=answer), rules="voc2010").json["per_class"]["car"]
    assert (counts["tp"], counts["fp"]) == (6, 12)


def test_repeats_never_mix_the_best_of_different_runs(run, tmp_path, record):
    metrics = run(lab.detector(tmp_path / "team"), "--repeats", "3").json["metrics"]
    seconds = [sum(c["end_s"] - c["start_s"] for c in lab.calls(record) if c["repetition"] == n) for n in range(3)]
    assert metrics["seconds"] == pytest.approx(sorted(seconds)[1])
    assert metrics["energy_j"] == pytest.approx(metrics["power_w"] * metrics["seconds"])


def test_a_warm_up_shows_no_real_frame(run, tmp_path, record):
    run(lab.detector(tmp_path / "team", "print(int(image[0, 0].sum() == 0))", answer=BLIND), "--warm-up", "2")
    assert "".join(lab.log(record).split()) == "00111111"
    assert len(lab.calls(record)) == 6


def test_the_memory_behind_a_frame_holds_no_later_one(run, tmp_path, record):
    each = "print(sum(np.fromfile('/proc/self/fd/5', np.uint8, 1 << 20) == 255))"
    run(lab.detector(tmp_path / "team", each), rules="dac-sdc-2022-fpga")
    # One mark, of 10 x 10 pixels with one full channel.
    assert lab.log(record).split() == ["100"] * 6


def test_meddling_with_the_frames_memory_harms_only_the_submission(run, tmp_path):
    assert run(lab.detector(tmp_path / "team", "os.ftruncate(5, 0)"), rules="voc2010").json["status"] == "crashed"


@pytest.mark.parametrize("isolation", ["bubblewrap", "none"])
def test_a_daemon_does_not_outlive_the_run(run, tmp_path, record, isolation):
    word = secrets.token_hex(8)
    setup = f"""os.system("(setsid sh -c 'echo alive; sleep 600; :' {word} &)"); time.sleep(0.3)"""
    assert run(lab.detector(tmp_path / "team", setup=setup), "--isolation", isolation).status == 0
    assert lab.log(record).startswith("alive\n")
    assert not lab.processes_with(word)


@pytest.mark.parametrize(
    ("limit", "each", "reason"),
    [
        ("OUTPUT_LIMIT_BYTES", "while True: print('x' * 60000)", "printed more than the limit of 4 MiB"),
        ("REPLY_LIMIT_BYTES", "while True: os.write(4, b'x' * 60000)", "sent an answer past the limit of 4 MiB"),
        (
            "SCRATCH_LIMIT_BYTES",
            "for name in 'abc': open('/tmp/' + name, 'wb').write(b'x' * (3 << 20))\ntime.sleep(50)",
            "to its scratch folder",
        ),
    ],
)
def test_floods_are_cut_off(run, tmp_path, record, monkeypatch, limit, each, reason):
    monkeypatch.setattr(job, limit, 4 << 20)
    ran = run(lab.detector(tmp_path / "team", each))
    assert (ran.json["status"], ran.json["reason"].endswith(reason)) == ("invalid", True), ran.json
    assert (record / "output.log").stat().st_size < 600_000


def test_too_many_detections_are_refused(run, tmp_path):
    ran = run(lab.detector(tmp_path / "team", answer=f"{BLIND} * 10001"))
    assert "limit of 10,000 detections" in ran.json["reason"]


def test_too_many_processes_are_refused(run, tmp_path, monkeypatch):
    monkeypatch.setattr(job, "PROCESS_LIMIT", 8)
    setup = "self.children = [subprocess.Popen(['sleep', '600']) for _ in range(10)]"
    assert "limit of 8 processes" in run(lab.detector(tmp_path / "team", setup=setup)).json["reason"]


@pytest.mark.parametrize(
    "each",
    [
        "self.held = b'x' * (400 << 20)",
        "for _ in range(4):\n  if not os.fork(): held = b'x' * (100 << 20); time.sleep(600)\ntime.sleep(50)",
    ],
    ids=["itself", "spread over children"],
)
def test_eating_memory_ends_the_run(run, tmp_path, each):
    assert run(lab.detector(tmp_path / "team", each), "--memory-limit", "300").json["status"] == "out_of_memory"


def test_a_pickle_in_a_reply_is_only_text(run, tmp_path):
    payload = f"cos\\nmkdir\\n(V{tmp_path}/made\\ntR.\\n"
    assert run(lab.detector(tmp_path / "team", f"os.write(4, b'{payload}')")).json["status"] == "invalid"
    assert not (tmp_path / "made").exists()


def test_run_records_that_it_could_not_isolate(run, cli, tmp_path, record, monkeypatch):
    (tools := tmp_path / "tools").mkdir()
    for name in ("env", "sh"):
        (tools / name).symlink_to(shutil.which(name))
    monkeypatch.setenv("PATH", os.fspath(tools))
    ran = run(lab.detector(tmp_path / "team"))
    assert (ran.json["isolation"], lab.facts(record)["isolation"]) == ("none", "none")
    assert "apt install bubblewrap" in json.dumps(ran.json["warnings"])
    refused = cli("contest", lab.contest_file(tmp_path, "team", isolation="bubblewrap"), "--out", tmp_path / "out")
    assert (refused.status, "apt install bubblewrap" in refused.err, 'isolation = "none"' in refused.err) == (2, 1, 1)
    assert not list((tmp_path / "out" / "records").iterdir())
    assert cli("contest", lab.contest_file(tmp_path, "team"), "--out", tmp_path / "out", "--no-pages").status == 0
