"""Published weights: found by their SHA-256 in WATTMARK_ASSETS or the user's cache, else downloaded into that cache."""

import hashlib
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from platformdirs import user_cache_path

from wattmark.core.errors import SetupError
from wattmark.files.text import file_sha256
from wattmark.files.writing import write_atomically

SILENCE_LIMIT_S = 30


@dataclass(frozen=True)
class Weights:
    file_name: str
    url: str
    sha256: str
    size_bytes: int
    """Spares hashing every file of a dataset that lies beside the weights, and bounds the download."""


def github_url(repository: str, commit: str, path: str) -> str:
    return f"https://raw.githubusercontent.com/{repository}/{commit}/{path}"


def fetch(weights: Weights) -> Path:
    """A file with exactly these weights. Nothing is downloaded while WATTMARK_OFFLINE is set."""
    cached = user_cache_path("wattmark") / "weights" / weights.sha256[:16] / weights.file_name
    doubts = []
    for path in _assets():
        if _holds(path, weights):
            return Path(path)
        if os.path.basename(path) == weights.file_name:
            doubts.append(f"{path} has the right name but the wrong SHA-256")
    if _holds(str(cached), weights):
        return cached
    doubts += [f"WATTMARK_ASSETS names {root}, which does not exist" for root in _roots() if not os.path.exists(root)]
    try:
        return _download_to(cached, weights)
    except SetupError as error:
        raise SetupError(". ".join([str(error), *doubts])) from None


def _download_to(cached: Path, weights: Weights) -> Path:
    if os.environ.get("WATTMARK_OFFLINE", "") not in ("", "0"):
        raise _unavailable(weights, "not in WATTMARK_ASSETS or the cache, and WATTMARK_OFFLINE forbids a download")
    content = _download(weights)
    try:
        cached.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(cached, content)
    except OSError as error:
        raise _unavailable(weights, f"cannot be saved in {cached.parent}: {error.strerror}") from None
    return cached


def _roots() -> list[str]:
    return [os.path.expanduser(root) for root in os.environ.get("WATTMARK_ASSETS", "").split(os.pathsep) if root]


def _assets() -> Iterator[str]:
    """Every file in them. Linked folders are followed, each once, since links may form a loop."""
    seen = set()
    for root in _roots():
        yield root
        for folder, subfolders, names in os.walk(root, followlinks=True):
            if (real := os.path.realpath(folder)) in seen:
                subfolders.clear()
            else:
                seen.add(real)
                yield from (os.path.join(folder, name) for name in names)


def _holds(path: str, weights: Weights) -> bool:
    try:
        return os.path.getsize(path) == weights.size_bytes and file_sha256(Path(path)) == weights.sha256
    except OSError:
        return False


def _download(weights: Weights) -> bytes:
    from http.client import HTTPException
    from urllib.request import urlopen

    try:
        with urlopen(weights.url, timeout=SILENCE_LIMIT_S) as response:
            content: bytes = response.read(weights.size_bytes + 1)
    except (OSError, HTTPException) as error:
        raise _unavailable(weights, f"the download failed: {error}") from None
    if len(content) > weights.size_bytes:
        raise _unavailable(weights, f"the download is larger than the expected {weights.size_bytes:,} bytes")
    if len(content) < weights.size_bytes:
        raise _unavailable(weights, f"the download broke off after {len(content):,} of {weights.size_bytes:,} bytes")
    if (sha256 := hashlib.sha256(content).hexdigest()) != weights.sha256:
        raise _unavailable(weights, f"the download has the wrong SHA-256, {sha256}")
    return content


def _unavailable(weights: Weights, cause: str) -> SetupError:
    return SetupError(
        f"{weights.file_name}: {cause}. Fetch {weights.url} (SHA-256 {weights.sha256}), "
        "put it in any folder, and name that folder in WATTMARK_ASSETS"
    )
