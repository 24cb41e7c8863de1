import os
import subprocess

from tests import lab


def test_a_closed_output_gives_no_traceback():
    done = subprocess.run(["sh", "-c", '"$@" >&-', "-", *lab.WATTMARK, "published"], capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")


def test_a_run_finishes_after_its_reader_has_left(cli, tmp_path):
    data, team = lab.drone_set(tmp_path / "data"), lab.detector(tmp_path / "team")
    reader, writer = os.pipe()
    os.close(reader)
    command = [*lab.WATTMARK, "run", lab.RULES, data, team, "--out", tmp_path / "record", "--meter", "estimate"]
    with open(writer, "wb") as pipe:
        assert subprocess.run(command, stdout=pipe, stderr=pipe).returncode == 0
    assert cli("score", lab.RULES, data, tmp_path / "record", "--json").json["metrics"]["iou"] == 1
