from pathlib import Path

import pytest

from tests import lab

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.mark.parametrize("submission", [EXAMPLES / "minimal", EXAMPLES / "dac-sdc-callback", "static", "constant"])
def test_sound_submissions_pass(cli, submission):
    checked = cli("check", submission)
    assert (checked.status, ": ok: it answered 7 frames" in checked.out) == (0, True), checked


def test_a_model_that_needs_full_batches_is_caught(cli, tmp_path):
    source = "class Model:\n def detect_batch(self, images): return [[] for _ in range(4)]"
    checked = cli("check", lab.submission(tmp_path / "team", source))
    assert (checked.status, "4 answers for 3 frames; the last batch may be short" in checked.out) == (1, True)


def test_a_crash_shows_the_line_that_raised(cli, tmp_path):
    checked = cli("check", lab.detector(tmp_path / "team", "image.width"))
    assert (checked.status, "model.py" in checked.out, "AttributeError" in checked.out) == (1, True, True)


@pytest.mark.parametrize(
    ("box", "hint"),
    [([0.1, 0.1, 0.5, 0.5], "answer in pixels"), ([90, 90, 20, 20], "not a size"), ([9, 400, 20, 500], "swapped")],
)
def test_boxes_that_look_like_slips_are_pointed_out(cli, tmp_path, box, hint):
    checked = cli("check", lab.detector(tmp_path / "team", answer=f'[{{"xyxy": {box}}}]'), "--json")
    assert (checked.status, any(hint in warning for warning in checked.json["warnings"])) == (0, True)


def test_a_module_named_like_a_loaded_one_is_pointed_out(cli, tmp_path):
    (lab.detector(tmp_path / "team", "import json; json.helper()") / "json.py").touch()
    done = cli("check", tmp_path / "team")
    assert "json.py cannot be imported" in done.out + done.err


def test_an_error_with_a_broken_character_is_still_a_crash(cli, tmp_path):
    team = lab.detector(tmp_path / "team", "raise ValueError(chr(0xDC80))")
    assert cli("check", team, "--json").json["status"] == "crashed"


def test_a_task_that_nobody_knows_gets_the_nearest_one(cli, tmp_path):
    (lab.detector(tmp_path / "team") / "submission.toml").write_text('name = "a"\ntask = "detection"\nentry = "a:B"')
    assert "did you mean 'detect'" in cli("check", tmp_path / "team").err
    assert 'voc2007 needs "detect"' in cli("check", tmp_path / "team", "--rules", "voc2007").err
