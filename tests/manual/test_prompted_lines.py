"""Every `$` line of the manual runs in a shell, on stand-ins, unless a table here says why it does not."""

import json
import re
import shlex
import sys

import pytest

from tests.manual.pages import PAGES, ROOT, copy_examples, pages_with, prompted, run
from tests.manual.stand_ins import STAND_INS, named_in, provide
from wattmark.contests.contest_file import read_contest

LINES = [line for page in PAGES for line in prompted(page)]

# Each key of these three tables is a pattern for the start of one line.
NOT_RUN = {
    "make demo ": "installs from a package index",
    "make test$": "is this suite",
    "pip install ./new/wattmark": "installs from a package index",
    "ssh -t board sudo apt install ": "needs root and a package index",
    "sudo chgrp ": "needs root and RAPL's counters",
    "sudo chmod ": "needs root and RAPL's counters",
}
CLUSTER = "contests/cluster/test_dispatch.py::test_a_season_runs_only_what_is_new"
PLUG_IN = "tasks/test_registry.py::test_the_example_holds_its_contest_from_wheels_outside_the_checkout"
SEASON = "contests/test_season.py::test_the_example_plays_two_public_rounds_and_a_private_final"
RUN_ELSEWHERE = {
    "dask scheduler ": CLUSTER,
    "dask worker ": CLUSTER,
    "wattmark contest contest.toml --out spring --scheduler ": CLUSTER,
    "pip install ./examples/classification": PLUG_IN,
    "wattmark rules classification": PLUG_IN,
    "wattmark contest examples/classification/": PLUG_IN,
    "wattmark contest examples/dac-sdc/": "contests/test_contest.py::test_the_example_contest_on_real_drone_frames",
    "wattmark contest examples/season/contest.toml --out out/season$": SEASON,
    "python examples/person-cyclist/prepare.py ": "submissions/references/test_detectors.py::test_the_example_contest",
}
MAY_EXIT_WITH_1 = {
    "wattmark sweep coco data/coco model.onnx ": "a busy machine may miss fps>=30",
    "wattmark search data/drones ": "a busy machine may miss fps>=200",
    "wattmark search scenes ": "a busy machine may miss fps>=100",
    "wattmark compare dac-sdc-2019-gpu new/data ": "the two models are the same, so noise decides fps:5%",
}
SUBSTITUTIONS = {
    r"--count \d{3,}": "--count 10",
    r"--count 2 --frames 20": "--count 1 --frames 2",
    r"--epochs \d+": "--epochs 1",
    r"--pairs \d+": "--pairs 2",
    r"--backbone skynet": r"\g<0> --epochs 1 --pairs 2",
    r"--minutes \d+": r"\g<0> --steps 1 --candidates 1 --input-size 64x32",
    r"--target ssh://\S+": rf"\g<0> --python {shlex.quote(sys.executable)}",
    r"wattmark compare": r"\g<0> --seconds 1",
    r"external,interval=1": "external,interval=0.1",
    r"command,scope=wall": r"\g<0>,interval=0.1",
    r"provider=tensorrt": "provider=cpu",
    r".* --meter jetson": r"WATTMARK_SYSFS=fake-jetson/sys \g<0>",
}
# What a line needs, by a pattern in it: a fixture, a module or a system program.
FIXTURES = {r"ssh://": "any_board", r"\.\./shared": "shared", r" (skynet|dronet|pulp-dronet-v2)\b": "assets"}
MODULES = {r" train |ablation| search ": "torch", r" search ": "optuna", r"examples/trackers": "cv2"}
PROGRAMS = {r"contest examples/": "bwrap", r"^openssl ": "openssl"}


def shrunk(text):
    for pattern, replacement in SUBSTITUTIONS.items():
        text = re.sub(pattern, replacement, text)
    return text


def listed(line, table):
    return any(re.match(start, line) for start in table)


def to_run(page):
    return [line for line in prompted(page) if not listed(line, NOT_RUN | RUN_ELSEWHERE)]


def stays_on_this_machine(line):
    """Only programs that we know, and no address but an SSH target, which `any_board` keeps on loopback."""
    known = re.match(r"wattmark |(python )?examples/|export |openssl req ", line)
    return known and not re.search(r"(?<!--target ssh)://|\d+\.\d+\.\d+\.\d+", line)


@pytest.fixture
def any_board(board, on_path):
    """Every name leads to the loopback server."""
    on_path("ssh", f'exec {board.home}/ssh -o HostName=127.0.0.1 -p {board.port} "$@"')


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    """The current folder. It has the examples, made small, and the machine has no sensor."""
    examples = copy_examples(folder := tmp_path / "checkout")
    for contest in examples.glob("*/contest.toml"):
        contest.write_text("idle = 0\nrepeats = 1\n" + contest.read_text())
    for preparation in examples.glob("*/prepare.sh"):
        preparation.write_text(shrunk(preparation.read_text()))
    monkeypatch.chdir(folder)
    monkeypatch.setenv("WATTMARK_SYSFS", str(tmp_path / "no sensors"))
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(tmp_path / "summary.md"))
    return folder


@pytest.mark.slow
@pages_with(to_run)
def test_the_lines_of_a_page_run_in_order(page, checkout, program, request):
    lines, exports = to_run(page), ""
    assert all(map(stays_on_this_machine, lines))
    for needs, ask_for in ((FIXTURES, request.getfixturevalue), (MODULES, pytest.importorskip), (PROGRAMS, program)):
        for pattern, name in needs.items():
            if any(re.search(pattern, line) for line in lines):
                ask_for(name)
    for line in lines:
        provide(shrunk(line))
        done = run(checkout, "sh", "-ec", exports + shrunk(line))
        assert done.returncode in ((0, 1) if listed(line, MAY_EXIT_WITH_1) else (0,)), f"{line}\n{done.stderr}"
        assert "Traceback" not in done.stderr, f"{line}\n{done.stderr}"
        exports += f"{line}\n" if line.startswith("export ") else ""
    # A contest or a sweep exits with 0 even if its entries fail.
    for record in checkout.rglob("record.json"):
        assert json.loads(record.read_text())["status"] == "ok", record
    # What a preparation wrote is what its contest asks for.
    for prepared in checkout.glob("examples/*/data"):
        if prepared.parent.name != "classification":  # Its rules are a plug-in's.
            read_contest(prepared.with_name("contest.toml"), checkout / "out")


def test_no_line_that_runs_can_reach_another_machine():
    assert [line for page in PAGES for line in to_run(page) if not stays_on_this_machine(line)] == []
    for line in ("pip install numpy", "wattmark contest c.toml --scheduler tls://farm", "curl example.org"):
        assert not stays_on_this_machine(line)


def test_the_tables_hold_nothing_stale():
    for start in (*NOT_RUN, *RUN_ELSEWHERE, *MAY_EXIT_WITH_1):
        assert len({line for line in LINES if re.match(start, line)}) == 1, start
    running = [line for page in PAGES for line in to_run(page)]
    for pattern in (*SUBSTITUTIONS, *FIXTURES, *MODULES, *PROGRAMS):
        assert any(re.search(pattern, line) for line in running), pattern
    assert {name for line in running for name in named_in(shrunk(line))} == set(STAND_INS)
    for file, name in (test.split("::") for test in RUN_ELSEWHERE.values()):
        assert f"def {name}(" in (ROOT / "tests" / file).read_text(encoding="utf-8")
