"""What a target is started with: the variables that it is given, PYNQ's own, and paths from its home."""

import json
import sys

import pytest

from tests import lab
from tests.board import script
from wattmark.harness import targets

AWKWARD = """it's "$(echo x)" `a` * =\\"""


def linked_python(path):
    script(path, f'export BOARD_PYTHON="$0"; exec {sys.executable} "$@"')


@pytest.fixture
def hold(cli, tmp_path, data):
    """A contest of one team, which prints these variables. Gives the newest record."""

    def call(*names, **keys):
        lab.detector(tmp_path / "team", setup=f"import json; print(json.dumps([os.getenv(n) for n in {names}]))")
        done = cli("contest", lab.contest_file(tmp_path, "team", **keys), "--out", tmp_path / "out", "--no-pages")
        assert done.status == 0, done.out + done.err
        return max((tmp_path / "out/records").glob("*/record.json"), key=lambda path: path.stat().st_mtime).parent

    return call


@pytest.mark.parametrize("address", ["local", "ssh://board"])
def test_given_variables_arrive_as_text_and_a_tilde_is_the_targets_home(hold, board, monkeypatch, address):
    linked_python(board.home / "my venv/python")
    monkeypatch.setenv("HOME", str(board.home) if address == "local" else "/nowhere")
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    own = {"NOTE": AWKWARD, "MODELS": "~/my models", "OMP_NUM_THREADS": 3, "licence_key": "hunter2"}
    target = {"address": address, "python": "~/my venv/python", "env": own}
    record = hold(*own, "ALL", target=[target], env={"ALL": "1", "NOTE": "overruled"}, isolation="bubblewrap")
    assert json.loads(lab.log(record)) == [AWKWARD, f"{board.home}/my models", "3", "hunter2", "1"]
    assert lab.facts(record)["runtime"]["environment"]["NOTE"] == AWKWARD
    assert "hunter2" not in (record / "record.json").read_text()
    assert "hunter2" not in str(targets.Target.of(address, None, own).command(""))


def test_pynqs_variables_and_python_are_found_over_ssh(hold, board, tmp_path, monkeypatch):
    (scripts := tmp_path / "profile.d").mkdir()
    monkeypatch.setattr(targets, "LOGIN_SCRIPTS", str(scripts))
    linked_python(python := tmp_path / "pynq-venv/bin/python3")
    python.with_name("activate").write_text(f"export PATH={python.parent}:$PATH\n")
    (scripts / "pynq_venv.sh").write_text(f"source {python.parent}/activate; echo hello; read -r answer\n")
    (scripts / "xrt_setup.sh").write_text("export XILINX_XRT=/usr\n")
    (scripts / "boardname.sh").write_text("export BOARD=Ultra96\n")
    (scripts / "unrelated.sh").write_text("export CUDA_HOME=/opt\n")
    record = hold("XILINX_XRT", "BOARD", "BOARD_PYTHON", "CUDA_HOME", target="ssh://board", env={"BOARD": "mine"})
    assert json.loads(lab.log(record)) == ["/usr", "mine", str(python), None]


@pytest.mark.parametrize("env", [{"A B": "1"}, {"-i": ""}, {"A": "\0"}])
def test_what_is_no_variable_is_refused(cli, tmp_path, data, env):
    done = cli("contest", lab.contest_file(tmp_path, "centre-box", env=env), "--out", tmp_path / "out")
    assert (done.status, "cannot set the variable" in done.err) == (2, True)
