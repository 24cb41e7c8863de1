"""Opening a zip from a stranger as if it were a folder."""

import errno
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PureWindowsPath

from wattmark.core.errors import InputError
from wattmark.files.folders import scan
from wattmark.files.scratch import scratch_folder

MAX_UNPACKED_BYTES = 8 << 30
MAX_MEMBERS = 1_000_000
# Text deflates some 10 to 30 times and a bomb 1,000 times. Small archives may be as repetitive as they like.
MAX_RATIO = 200
RATIO_FREE_BYTES = 256 << 20


@contextmanager
def unpacked(path: Path) -> Iterator[Path]:
    """`path` itself or, for a zip, a temporary copy of its content, less any folder that merely wraps it.

    Errors raised inside the block name the zip and its member, not the temporary copy.
    """
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    if path.is_dir() or path.suffix.lower() != ".zip":
        yield path
        return
    with scratch_folder() as holder:
        root = Path(holder, path.stem.lstrip(".") or "zip")
        root.mkdir()
        _extract(path, root)
        content = root
        while len(entries := scan(content)) == 1 and entries[0].is_dir():
            content = Path(entries[0].path)
        try:
            yield content
        except InputError as error:
            raise type(error)(*(problem.replace(str(root), str(path)) for problem in error.problems)) from None


def _extract(path: Path, root: Path) -> None:
    try:
        with zipfile.ZipFile(path) as archive:
            members = archive.infolist()
            _check(path, members)
            for member in members:
                # Windows PowerShell writes backslashes.
                member.filename = member.filename.replace("\\", "/")
                target = Path(archive.extract(member, root))
                if not member.is_dir() and member.external_attr >> 16 & 0o100:
                    target.chmod(0o755)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
        raise InputError(f"{path}: cannot be unpacked: {error}; make the zip again, without a password") from None
    except OSError as error:
        if error.errno == errno.ENOSPC:
            raise
        raise InputError(f"{path}: cannot be unpacked: {error.strerror or error}") from None


def _check(path: Path, members: list[zipfile.ZipInfo]) -> None:
    if len(members) > MAX_MEMBERS:
        raise InputError(f"{path}: {len(members):,} members are past the limit of {MAX_MEMBERS:,}")
    size = sum(member.file_size for member in members)
    limit = min(MAX_UNPACKED_BYTES, max(RATIO_FREE_BYTES, MAX_RATIO * path.stat().st_size))
    if size > limit:
        raise InputError(f"{path}: unpacks to {size >> 20:,} MiB, past the limit of {limit >> 20:,} MiB for this zip")
    seen = set()
    for member in members:
        name = member.filename.replace("\\", "/")
        if PureWindowsPath(name).anchor or ".." in name.split("/"):
            raise InputError(f"{path}: the member {member.filename!r} escapes its folder")
        if name in seen and not name.endswith("/"):
            raise InputError(f"{path}: holds {member.filename!r} twice; make the zip again")
        seen.add(name)
