"""A failure is an outcome: a status, a reason and a log, with no process left behind."""

import secrets

import pytest

from tests import lab
from wattmark.harness import job

CRASHES = [
    ("raise KeyError('boom')", "crashed", "raised KeyError while answering"),
    ("sys.exit(0)", "crashed", "raised SystemExit while answering"),
    ("os._exit(7)", "crashed", "exited with status 7 before it answered"),
    ("os.kill(os.getpid(), signal.SIGSEGV)", "crashed", "was killed by SIGSEGV"),
    ("raise MemoryError", "out_of_memory", "ran out of memory while answering"),
    ("raise RuntimeError('CUDA out of memory')", "out_of_memory", "ran out of memory while answering"),
    ("os.write(4, b'hello\\n')", "invalid", "gave an invalid answer"),
]


@pytest.mark.parametrize("isolation", ["auto", "none"])
@pytest.mark.parametrize(("code", "status", "reason"), CRASHES)
def test_a_crash_part_way(run, tmp_path, record, isolation, code, status, reason):
    ran = run(
        lab.detector(tmp_path / "team", f"if self.calls == 3: print('last words'); {code}"), "--isolation", isolation
    )
    assert (ran.status, ran.json["status"], ran.json["reason"].endswith(reason)) == (1, status, True), ran.json
    assert ran.json["metrics"].get("iou") is None
    assert "last words" in lab.log(record)
    assert len(lab.calls(record)) == 2


@pytest.mark.parametrize(
    ("answer", "detail"),
    [
        ("None", "Expected `array`, got `null`"),
        ("[1, 2, 3]", "Expected `object`"),
        ('[{"xyxy": [1, 2, 3]}]', "length 4"),
        ('[{"box": [1, 2, 3, 4]}]', "needs `xyxy`"),
        ('[{"xyxy": [1, 2, 3, float("nan")]}]', "NaN or infinity"),
        ('[{"xyxy": [1, 2, 3, 1e300]}]', "<= 1000000000"),
        ('[{"xyxy": find(image), "score": "high"}]', "got `str`"),
        ('[{"xyxy": object()}]', "cannot be sent"),
    ],
)
def test_an_invalid_answer_is_explained(run, tmp_path, answer, detail):
    ran = run(lab.detector(tmp_path / "team", answer=answer))
    assert (ran.status, ran.json["status"]) == (1, "invalid")
    assert detail in ran.json["detail"]


@pytest.mark.parametrize(
    ("source", "status", "words"),
    [
        ("import not_installed", "crashed", "No module named 'not_installed'"),
        ("class Model(:", "crashed", "SyntaxError"),
        ("class Other: pass", "crashed", "has no attribute 'Model'"),
        ("class Model: pass", "invalid", "Model has no method detect"),
        ("class Model:\n def detect_batch(self, images): return [[]] * 500", "invalid", "500 answers for 6 frames"),
    ],
)
def test_a_submission_that_cannot_start_or_count(run, tmp_path, source, status, words):
    ran = run(lab.submission(tmp_path / "team", source))
    assert (ran.json["status"], words in ran.json["detail"]) == (status, True), ran.json


def test_a_missing_program_or_interpreter_is_the_submissions_crash(run, tmp_path):
    assert run(lab.submission(tmp_path / "a", "", command=["./absent"]), out=tmp_path / "1").json["status"] == "crashed"
    assert "interpreter" in run(lab.detector(tmp_path / "b", python="python0"), out=tmp_path / "2").json["reason"]


@pytest.mark.parametrize("isolation", ["auto", "none"])
def test_a_hang_that_ignores_signals_times_out_and_leaves_nothing(run, tmp_path, record, isolation):
    word = secrets.token_hex(8)
    each = f"""
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        subprocess.Popen(["sh", "-c", "sleep 600; :", "{word}"], start_new_session=True)
        print("stuck")
        time.sleep(600)
    """
    ran = run(lab.detector(tmp_path / "team", each), "--timeout", "4", "--isolation", isolation)
    assert (ran.status, ran.json["status"], lab.log(record)) == (1, "timeout", "stuck\n")
    assert not lab.processes_with(word)


def test_the_timeout_covers_all_calls_together(run, tmp_path):
    assert run(lab.detector(tmp_path / "team", "time.sleep(0.5)"), "--timeout", "2").json["status"] == "timeout"


@pytest.mark.parametrize(("limit", "where"), [("SETUP_LIMIT_S", "setup"), ("CALL_LIMIT_S", "each")])
def test_a_hang_times_out_by_default(run, tmp_path, monkeypatch, limit, where):
    monkeypatch.setattr(job, limit, 0.3)
    monkeypatch.setattr(job, "FRAME_LIMIT_S", 0)
    assert run(lab.detector(tmp_path / "team", **{where: "time.sleep(600)"})).json["status"] == "timeout"


def test_a_bare_box_is_taken_as_score_takes_it(run, tmp_path):
    assert run(lab.detector(tmp_path / "team", answer="find(image)")).json["metrics"]["iou"] == 1


def test_a_failed_record_scores_as_its_failure(run, cli, tmp_path, data, record):
    run(lab.detector(tmp_path / "team", "1 / 0"))
    scored = cli("score", lab.RULES, data, record, "--json")
    assert (scored.status, scored.json["status"]) == (1, "crashed")
