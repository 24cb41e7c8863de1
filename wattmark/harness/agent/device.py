"""Sole use of the device, and the folders that a run works in."""

import fcntl
import glob
import hashlib
import os
import shutil
import tempfile
from contextlib import suppress

DEFAULT_LOCK = "/tmp/wattmark.lock"
SHARED_MEMORY = "/dev/shm"
ROOM_FOR_FRAMES_BYTES = 1 << 30


class Device:
    """One run at a time: the kernel drops the lock however its holder ends."""

    def __init__(self) -> None:
        path = os.environ.get("WATTMARK_LOCK", DEFAULT_LOCK)
        # Read-only and never created twice, so that users can share a file in a sticky folder.
        with suppress(FileExistsError):
            os.close(os.open(path, os.O_CREAT | os.O_EXCL))
            os.chmod(path, 0o444)
        self._lock = open(path, "rb")  # noqa: SIM115
        self._prefix = f"wattmark-{hashlib.sha256(os.fsencode(path)).hexdigest()[:8]}-"
        self.work = self.exchange = ""

    def claim(self) -> bool:
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        self._sweep()
        self.work = os.path.realpath(tempfile.mkdtemp(prefix=self._prefix))
        # Frames go through memory where there is room, so that no write to a card falls into a timed window.
        roomy = os.access(SHARED_MEMORY, os.W_OK) and shutil.disk_usage(SHARED_MEMORY).free >= ROOM_FOR_FRAMES_BYTES
        self.exchange = tempfile.mkdtemp(prefix=self._prefix, dir=SHARED_MEMORY if roomy else self.work)
        return True

    def release(self) -> None:
        if self.work:
            self._sweep()
            self.work = ""
        self._lock.close()

    def _sweep(self) -> None:
        """Remove every run's folders. Only the lock's holder does, so any but its own were left by a killed run."""
        for parent in (tempfile.gettempdir(), SHARED_MEMORY):
            for folder in glob.glob(os.path.join(glob.escape(parent), self._prefix + "*")):
                remove_tree(folder)


def remove_tree(folder: str) -> None:
    """Also a tree whose owner has made it unreadable, or deeper than Python can recurse."""
    try:
        shutil.rmtree(folder)
    except (OSError, RecursionError):
        if not os.path.islink(folder):
            os.spawnlp(os.P_WAIT, "sh", "sh", "-c", '{ chmod -R u+rwx "$0"; rm -rf "$0"; } 2>/dev/null', folder)
