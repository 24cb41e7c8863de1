"""The oldest bubblewrap, Python and libraries that the manual names, together and over ssh."""

import os
import re
from pathlib import Path

import pytest

from tests import lab

MANUAL = (Path(__file__).parents[2] / "docs/boards.md").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("versions", "trials"),
    [
        ({"numpy": "1.13.3", "Pillow": "5.1.0"}, ["centre-box"]),
        ({"numpy": "1.16.6", "Pillow": "5.1.0", "onnxruntime": "1.8.0"}, ["centre-box", "skynet-mini"]),
    ],
)
def test_doctor_proves_the_versions_that_the_manual_names(cli, old_board, versions, trials):
    found = cli("doctor", *old_board(networks="onnxruntime" in versions), "--json").json
    assert (found["problems"], found["machine"]["python"][:4]) == ([], "3.6.")
    assert {row["name"]: row["detail"] for row in found["runtimes"] if row["available"]} == versions
    assert [(run["submission"], run["isolation"]) for run in found["trials"]] == [(n, "bubblewrap") for n in trials]
    assert b"bubblewrap 0.2.1" in Path(found["isolation"]["detail"]).read_bytes()
    assert all(version in MANUAL for version in versions.values())


def test_the_old_sandbox_confines_and_open_devices_are_seen_in_it(run, old_board, board, tmp_path, data, record):
    setup = f"""
        print([place for place in ("/", ".", "/usr", "/dev", "/tmp") if not os.statvfs(place).f_flag & os.ST_RDONLY])
        print(*[line.split()[1] for line in open("/proc/self/status") if line.startswith(("CapEff", "NoNewPrivs"))])
        print(os.path.exists({str(data)!r}), socket.socket().connect_ex(("127.0.0.1", {board.port})) == 0)
        self.device = os.open("/dev/fd", {os.O_PATH} | os.O_NOFOLLOW)
    """
    ran = run(lab.detector(tmp_path / "team", setup=setup), *old_board(networks=False)).json
    assert lab.log(record).splitlines() == ["['/tmp']", "0000000000000000 1", "False False"]
    assert (ran["metrics"]["iou"], ran["runtime"]["devices"]) == (1, {"/dev/fd": False})


def test_the_manual_gives_sudo_a_terminal_to_ask_for_its_password():
    assert set(re.findall(r"ssh (.*?) sudo", MANUAL)) == {"-t board"}
