"""Files copied from the host, kept under their SHA-256 so that each is copied once."""

import hashlib
import os
import tempfile
from typing import Iterable, List, Tuple

from .channel import TargetError


def cache_folder() -> str:
    return os.path.join(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "wattmark", "copied")


def missing(files: Iterable[Tuple[str, int]]) -> List[str]:
    """The hashes that are absent, or whose file a power cut has left short."""
    folder = cache_folder()
    os.makedirs(folder, mode=0o700, exist_ok=True)
    paths = ((sha256, size, os.path.join(folder, sha256)) for sha256, size in files)
    return [sha256 for sha256, size, path in paths if not os.path.isfile(path) or os.path.getsize(path) != size]


def store(sha256: str, chunks: Iterable[bytes]) -> None:
    digest = hashlib.sha256()
    with tempfile.TemporaryDirectory(dir=cache_folder()) as folder:
        draft = os.path.join(folder, sha256)
        with open(draft, "wb") as file:
            for chunk in chunks:
                digest.update(chunk)
                file.write(chunk)
        if digest.hexdigest() != sha256:
            raise TargetError("a file changed while it was being copied to the target; run again")
        os.replace(draft, os.path.join(cache_folder(), sha256))
