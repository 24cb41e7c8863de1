"""Which files of a submission's folder go to the target, and copying them."""

import os
import re
import shutil
from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import Path

from wattmark.core.errors import InputError
from wattmark.files.archives import MAX_UNPACKED_BYTES
from wattmark.files.text import file_sha256
from wattmark.submissions.manifest import Manifest, PackedFile

MAX_FILES = 200_000
_LEFT_OUT = frozenset({".git", "__pycache__", "__MACOSX", ".DS_Store", ".ipynb_checkpoints", ".mypy_cache"})
# A submission is sent to boards and organisers, and a kit is published.
_CREDENTIALS = re.compile(r"\.(env(\..+|rc)?|aws|ssh|netrc|pypirc|git-credentials)|id_(rsa|ecdsa|ed25519)|kaggle\.json")
# Folders that a team's working folder often holds: virtual environments, and records of earlier runs.
_MARKS_OF_OTHER_FOLDERS = (["pyvenv.cfg"], ["record.json", "calls.jsonl"], ["unfinished.json", "calls.jsonl"])


def pack_files(folder: Path, manifest: Manifest, leave_out: Collection[Path]) -> tuple[PackedFile, ...]:
    root, left_out = folder.resolve(), {path.resolve() for path in leave_out}
    if root in left_out:
        raise InputError(f"{folder}: is also the dataset's or the output's folder; give the submission one of its own")
    own_python = Path(os.path.normpath(root / (manifest.python or ".")))
    paths, size = [], 0
    for path in walk(root, left_out, own_python):
        paths.append(path)
        size += path.lstat().st_size
        if len(paths) > MAX_FILES or size > MAX_UNPACKED_BYTES:
            raise InputError(f"{folder}: is past the limit of {MAX_FILES:,} files or {MAX_UNPACKED_BYTES >> 30} GiB")
    files = (_packed(folder, path.relative_to(root), own_python.parent == path.parent != root) for path in paths)
    program = os.path.normpath(manifest.command[0]) if manifest.command else None
    return tuple(_runnable(folder, file) if file.name == program and file.link is None else file for file in files)


def _runnable(folder: Path, program: PackedFile) -> PackedFile:
    """Windows keeps no mark of what may be run, and ends lines so that a script's interpreter is not found."""
    with open(program.path, "rb") as file:
        first_line = file.readline(1000)
    if first_line.startswith(b"#!") and first_line.endswith(b"\r\n"):
        raise InputError(f"{folder / program.name}: has Windows line endings; save the script with LF")
    return replace(program, executable=True)


def walk(root: Path, left_out: Collection[Path] = (), own_python: Path = Path()) -> Iterator[Path]:
    """Files and links, in a set order. Links are never followed: one could point at the truth."""
    folders = [root]
    while folders:
        for path in sorted(folders.pop().iterdir()):
            if path.name in _LEFT_OUT or Path(os.path.realpath(path)) in left_out:
                continue
            foreign = any(all(os.path.exists(path / name) for name in marks) for marks in _MARKS_OF_OTHER_FOLDERS)
            if (foreign or _CREDENTIALS.fullmatch(path.name)) and not own_python.is_relative_to(path):
                continue
            if path.is_dir() and not path.is_symlink():
                folders.append(path)
            elif path.is_symlink() or path.is_file():
                yield path


def _packed(folder: Path, name: Path, is_interpreter: bool) -> PackedFile:
    path = folder.resolve() / name
    if not path.is_symlink():
        return PackedFile(name.as_posix(), path, file_sha256(path), executable=bool(path.stat().st_mode & 0o100))
    if is_interpreter:
        return PackedFile(name.as_posix(), path, link=os.readlink(path))
    target = Path(os.path.realpath(path))
    if not target.is_relative_to(folder.resolve()):
        raise InputError(f"{folder / name}: is a link that points outside the submission's folder; copy the file in")
    return PackedFile(name.as_posix(), path, link=os.path.relpath(target, path.parent))


def copy_files(files: tuple[PackedFile, ...], folder: Path) -> None:
    for file in files:
        (folder / file.name).parent.mkdir(parents=True, exist_ok=True)
        if file.link is None:
            shutil.copy(file.path, folder / file.name)
        else:
            (folder / file.name).symlink_to(file.link)
