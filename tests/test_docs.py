"""The manual's commands. `sh` and `python` blocks run; those that need a user's data or board must at least parse."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import typer

from wattmark.cli.main import build_app

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", ROOT / "examples/README.md", *sorted(ROOT.glob("docs/*.md"))]
APP = typer.main.get_command(build_app([]))


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)


def pages_with(*languages):
    pages = [page for page in PAGES if any(blocks(page, language) for language in languages)]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.relative_to(ROOT).as_posix())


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
@pages_with("sh", "python")
def test_the_blocks_of_a_page_run_in_order(page, tmp_path, program):
    script = "".join(blocks(page, "sh"))
    if "wattmark train" in script:
        pytest.importorskip("torch")
    if "wattmark contest" in script:
        program("bwrap")
    shutil.copytree(ROOT / "examples", tmp_path / "examples", ignore=shutil.ignore_patterns("data"))
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    for command in (["sh", "-ec", script], *([sys.executable, "-c", code] for code in blocks(page, "python"))):
        done = subprocess.run(command, cwd=tmp_path, env=os.environ | {"PATH": path}, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr


def test_the_other_commands_parse():
    text = "".join(block for page in PAGES for language in ("console", "yaml") for block in blocks(page, language))
    lines = re.findall(r"^(?:\$| *- run:) (wattmark .*?)(?: >>.*)?$", text, re.MULTILINE)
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
