"""Temporary folders that do not outlive a kill, since one may hold a dataset's whole truth."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_PREFIX, _LOCK, _CONTENT = ".wattmark-scratch-", "lock", "scratch"


@contextmanager
def scratch_folder(parent: Path | None = None) -> Iterator[Path]:
    """Locked while in use. The system drops the lock however its holder ends, and the next sweep removes the folder."""
    from filelock import FileLock

    if parent:
        sweep(parent)
    with (
        tempfile.TemporaryDirectory(prefix=_PREFIX, dir=parent, ignore_cleanup_errors=True) as holder,
        FileLock(Path(holder, _LOCK), thread_local=False),
    ):
        Path(holder, _CONTENT).mkdir()
        yield Path(holder, _CONTENT)


def sweep(parent: Path | None = None) -> None:
    """Remove what killed commands have left. A folder without its content yet is still to be locked."""
    for holder in (parent or Path(tempfile.gettempdir())).glob(f"{_PREFIX}*"):
        with suppress(OSError):  # It is in use, or another user's.
            if not holder.is_symlink() and os.path.isdir(holder / _CONTENT):
                from filelock import FileLock

                FileLock(holder / _LOCK).acquire(blocking=False).lock.release()
                shutil.rmtree(holder)
