"""The manual's pages, and the blocks of code in them."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", ROOT / "examples/README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)


def prompted(page):
    """The lines after a `$`, and the steps of a CI job."""
    return re.findall(r"^(?:\$| *- run:) (.*)", "".join(blocks(page, "console") + blocks(page, "yaml")), re.MULTILINE)


def pages_with(find):
    pages = [page for page in PAGES if find(page)]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.relative_to(ROOT).as_posix())


def copy_examples(folder):
    return shutil.copytree(ROOT / "examples", folder / "examples", ignore=shutil.ignore_patterns("data"))


def run(folder, *command):
    """As in a shell in which the environment is activated."""
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    return subprocess.run(command, cwd=folder, env=os.environ | {"PATH": path}, capture_output=True, text=True)
