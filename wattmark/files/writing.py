"""Writing so that a crash or a full disk leaves the old state or the new one, never half of each."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from wattmark.core.errors import InputError
from wattmark.files.scratch import scratch_folder


def write_atomically(path: Path, content: bytes) -> None:
    draft = path.with_name(f".{path.name}.{os.getpid()}.draft")
    try:
        with open(draft, "wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def require_vacant(path: Path) -> None:
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise InputError(f"{path}: exists already and is never overwritten; choose another place or remove it")


def require_new_zip(path: Path) -> None:
    if path.suffix.lower() != ".zip":
        raise InputError(f"{path}: this is uploaded as a zip, so the name must end in .zip")
    if path.exists() or path.is_symlink():
        raise InputError(f"{path}: exists already and is never overwritten; choose another name or remove it")


@contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    """A folder to fill, which takes the place of `path` once the block has succeeded. `path` must be vacant."""
    require_vacant(path)
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    with scratch_folder(path.parent) as holder:
        draft = holder / path.name
        draft.mkdir()
        yield draft
        if path.exists():
            # Moved one by one: the empty folder may be someone's working directory or a mount point.
            for entry in draft.iterdir():
                shutil.move(entry, path)
        else:
            draft.rename(path)


def write_text(path: Path, content: str) -> None:
    """The same bytes on every system."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode(errors="replace"))


@contextmanager
def new_zip(path: Path) -> Iterator[Path]:
    """A folder to fill, which becomes the zip `path` once the block has succeeded."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with scratch_folder(path.parent) as holder:
        (folder := holder / "content").mkdir()
        yield folder
        Path(shutil.make_archive(str(folder), "zip", folder)).rename(path)
