"""The manual's `sh` and `python` blocks run, its `toml` blocks are read, its commands parse, and its links lead on."""

import re
import shlex
import sys
import tomllib
from pathlib import Path

import pytest
import typer

from tests.manual.pages import PAGES, ROOT, blocks, copy_examples, pages_with, prompted, run
from wattmark.cli.main import build_app
from wattmark.contests.contest_file import read_contest
from wattmark.submissions.manifest import read_manifest

APP = typer.main.get_command(build_app([]))


def parse(line):
    """Raises a usage error for a command, option or argument that is wrong or missing."""
    words, command = shlex.split(line, comments=True)[1:], APP
    while hasattr(command, "commands"):
        command = command.commands[words.pop(0)]
    command.make_context("wattmark", words)


def commands(command=APP, path=()):
    yield path
    for name, inner in getattr(command, "commands", {}).items():
        yield from commands(inner, (*path, name))


@pytest.mark.slow
@pages_with(lambda page: blocks(page, "sh") or blocks(page, "python"))
def test_the_blocks_of_a_page_run_in_order(page, tmp_path, program):
    script = "".join(blocks(page, "sh"))
    if "wattmark train" in script:
        pytest.importorskip("torch")
    if "wattmark contest" in script:
        program("bwrap")
    copy_examples(tmp_path)
    for command in (["sh", "-ec", script], *([sys.executable, "-c", code] for code in blocks(page, "python"))):
        done = run(tmp_path, *command)
        assert done.returncode == 0, done.stderr


@pages_with(lambda page: blocks(page, "toml"))
def test_the_toml_blocks_of_a_page_are_read(page, tmp_path):
    """A block is a manifest, a part of the plug-in example's project, or a part of the page's contest file."""
    contest = ""
    for block in blocks(page, "toml"):
        table = tomllib.loads(block)
        if "task" in table:
            (tmp_path / "submission.toml").write_text(block, encoding="utf-8")
            assert read_manifest(tmp_path).name == table["name"]
        elif "project" in table:
            assert block in (ROOT / "examples/classification/pyproject.toml").read_text(encoding="utf-8")
        else:
            contest += block
    if contest:
        entry = "" if "[[round]]" in contest else '[[submission]]\nsource = "saliency"\n'
        (tmp_path / "contest.toml").write_text(f'rules = "dac-sdc-2019-gpu"\ndataset = "data"\n{contest}{entry}')
        (tmp_path / "data").mkdir()
        assert read_contest(tmp_path / "contest.toml", tmp_path / "out").warnings == ()


def test_no_block_is_of_a_kind_that_the_tests_miss():
    fences = [fence for page in PAGES for fence in re.findall(r"^ *```.+", page.read_text("utf-8"), re.MULTILINE)]
    assert set(fences) <= {f"```{language}" for language in ("sh", "python", "console", "yaml", "toml", "json")}


def test_the_prompted_commands_parse():
    lines = [line.partition(" >>")[0] for page in PAGES for line in prompted(page) if line.startswith("wattmark ")]
    assert len(lines) > 20
    for line in lines:
        parse(line)


def test_the_commands_of_the_first_releases_manual_still_parse():
    lines = Path(__file__).with_name("released_commands.txt").read_text(encoding="utf-8").splitlines()
    assert len(lines) > 50
    for line in lines:
        parse(line)


@pytest.mark.parametrize("path", list(commands()), ids=" ".join)
def test_every_commands_help_has_an_example_that_parses(cli, path, monkeypatch):
    monkeypatch.setattr("typer.rich_utils.MAX_WIDTH", 300)
    example = re.search(r"Example: (wattmark .*)", cli(*path, "--help").out)[1]
    assert example.startswith(" ".join(["wattmark", *path]))
    parse(example)


def test_every_link_leads_somewhere():
    links = [
        (page, *link) for page in PAGES for link in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", page.read_text("utf-8"))
    ]
    assert {(page.parent / file).resolve() for page, file, _ in links} >= set(PAGES[1:])
    for page, file, anchor in links:
        target = page.parent / file if file else page
        assert target.exists(), f"{page.name}: {file}"
        if anchor:
            headings = re.findall("^#+ (.*)", target.read_text("utf-8").lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", words).replace(" ", "-") for words in headings], page.name
