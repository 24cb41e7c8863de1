import shutil

import pytest

from tests import lab
from wattmark.core.errors import InputError
from wattmark.submissions.loading import name_or_path, open_submission


def opened(source, **arguments):
    with open_submission(source, **arguments) as package:
        return package


def test_a_folder_its_manifest_and_its_zip_are_one_submission(tmp_path):
    team = lab.detector(tmp_path / "team")
    shutil.make_archive(tmp_path / "upload", "zip", tmp_path, "team")
    assert len({opened(path).identity for path in (team, team / "submission.toml", tmp_path / "upload.zip")}) == 1


def test_the_hash_follows_every_file(tmp_path):
    team = lab.detector(tmp_path / "team")
    before = opened(team).identity
    (team / "weights.bin").write_bytes(b"1")
    assert opened(team).identity != before


def test_what_lies_about_in_a_working_folder_does_not_travel(tmp_path):
    team = lab.detector(tmp_path / "team")
    data = lab.drone_set(team / "data")
    for name in (".git/HEAD", "env/pyvenv.cfg", "old/record.json", "old/calls.jsonl", "__pycache__/model.pyc"):
        (team / name).parent.mkdir(exist_ok=True)
        (team / name).touch()
    assert [file.name for file in opened(team, leave_out=[data]).files] == ["model.py", "submission.toml"]


@pytest.mark.parametrize("name", [".env", ".env.local", "conf/.env", ".ssh/config", ".netrc", "id_rsa", "kaggle.json"])
def test_credentials_do_not_travel(tmp_path, name):
    team = lab.detector(tmp_path / "team")
    (team / name).parent.mkdir(exist_ok=True)
    (team / name).write_text("TOKEN=secret")
    (team / "model.env").touch()
    assert [file.name for file in opened(team).files] == ["model.env", "model.py", "submission.toml"]


def test_a_link_out_of_the_folder_is_refused(tmp_path):
    team = lab.detector(tmp_path / "team")
    (team / "labels").symlink_to(lab.drone_set(tmp_path / "data"))
    with pytest.raises(InputError, match="a link that points outside the submission's folder"):
        opened(team)


def test_a_folder_comes_before_a_reference_of_its_name(tmp_path):
    assert name_or_path("skynet", tmp_path) == "skynet"
    assert name_or_path("skynet", lab.detector(tmp_path / "skynet").parent) == tmp_path / "skynet"


def test_a_manifest_from_windows_reads_the_same(tmp_path):
    manifest = lab.detector(tmp_path / "队伍") / "submission.toml"
    clean = opened(manifest).manifest
    text = manifest.read_text(encoding="utf-8")
    manifest.unlink()
    manifest.with_name("Submission.TOML").write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert opened(manifest.parent).manifest == clean


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('name = "a"\ntask = "detect"', "exactly one of entry"),
        ('name = "a"\ntask = "detect"\nentry = "model.py"', "entry"),
        ('name = "a"\ntask = "detect"\nentry = "a:B"\ninputs = "path"', "unknown key `inputs`"),
        ('name = "a"\ntask = "detect"\ncommand = ["a\\u0000"]', "NUL"),
        ('name = "a', "Unterminated"),
    ],
)
def test_a_wrong_manifest_names_the_file_and_the_cause(tmp_path, text, cause):
    (tmp_path / "submission.toml").write_text(text)
    with pytest.raises(InputError, match=rf"submission\.toml: .*{cause}"):
        opened(tmp_path)


def test_a_zip_may_hold_a_note_beside_the_submission(tmp_path):
    team = lab.detector(tmp_path / "upload/team")
    (tmp_path / "upload/README.txt").touch()
    shutil.make_archive(tmp_path / "upload", "zip", tmp_path / "upload")
    assert opened(tmp_path / "upload.zip").identity == opened(team).identity


def test_a_script_from_windows_is_made_runnable_or_told_why_not(tmp_path):
    team = lab.submission(tmp_path / "team", "", command=["./run.sh"])
    (team / "run.sh").write_bytes(b"#!/bin/sh\n")
    assert [file.name for file in opened(team).files if file.executable] == ["run.sh"]
    (team / "run.sh").write_bytes(b"#!/bin/sh\r\n")
    with pytest.raises(InputError, match="Windows line endings"):
        opened(team)
