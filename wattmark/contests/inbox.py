"""A round's inbox, `TEAM/UPLOAD`, and the ledger that keeps every upload's bytes and time as they were first seen."""

import errno
import hashlib
import os
import re
import shutil
import zipfile
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import msgspec
from msgspec import structs

from wattmark.core.errors import CutShortError, InputError, WattmarkError
from wattmark.core.runs import Identity
from wattmark.files.archives import MAX_UNPACKED_BYTES
from wattmark.files.folders import child, scan
from wattmark.files.scratch import scratch_folder
from wattmark.files.text import file_sha256, read_json
from wattmark.files.writing import write_atomically
from wattmark.submissions.loading import Submission, is_model_file, open_submission
from wattmark.submissions.manifest import MANIFEST_NAME, Manifest
from wattmark.submissions.packed_files import MAX_FILES, walk

LEDGER = "ledger.json"
_NAME_LENGTH = 200
_LATEST_S = 1e11


class _Content(msgspec.Struct, frozen=True):
    manifest: Manifest
    identity: Identity
    requirements: tuple[str, ...]


class Upload(msgspec.Struct, frozen=True):
    team: str
    name: str
    sha256: str
    time: datetime
    is_zip: bool
    broken: bool = False
    """Whether it is no whole zip or model file, as while it is still being copied."""
    model_suffix: str = ""
    """Where it is a bare model file."""
    content: _Content | None = None
    """Enough to name its records without opening it again. None for one that could not be opened."""

    @property
    def outline(self) -> Submission | None:
        known = self.content
        return Submission(known.manifest, (), known.identity, known.requirements) if known else None


class _Ledger(msgspec.Struct):
    uploads: list[Upload] = []
    """In the order in which they were seen."""
    hashes: dict[str, str] = {}
    """By a digest of an upload's sizes, times and inodes, so that unchanged ones are not read again."""
    seen_by_rerun: dict[str, int] = {}
    """How many uploads there were when each rerun was decided."""


@dataclass(frozen=True)
class Stray:
    """Something in an inbox that is not an upload."""

    team: str | None
    name: str
    fault: str


class Inbox:
    def __init__(self, folder: Path, kept: Path, reruns: Iterable[str], *, writes: bool) -> None:
        """New uploads are copied to `kept` if it `writes`, and otherwise used where they lie."""
        self._kept, self._writes, self._elsewhere = kept, writes, dict[str, Path]()
        self._ledger = read_json(kept / LEDGER, _Ledger) if (kept / LEDGER).exists() else _Ledger()
        found, self.strays = scan_inbox(folder)
        spellings = {upload.team.casefold(): upload.team for upload in self._ledger.uploads}
        known = {(upload.team, upload.sha256): upload.name for upload in self._ledger.uploads}
        hashes, before = dict[str, str](), msgspec.json.encode(self._ledger)
        for team, path, state in sorted(found, key=lambda one: one[2].time):
            team = spellings.setdefault(team.casefold(), team)
            try:
                sha256 = self._ledger.hashes.get(state.digest) or _sha256(path)
                if (team, sha256) not in known:
                    self._ledger.uploads.append(self._take(team, path, sha256, state.time))
            except OSError as error:
                if error.errno == errno.ENOSPC:
                    raise
                self.strays.append(Stray(team, _text(path.name), "could not be read, or changed while it was read"))
            else:
                hashes[state.digest] = sha256
                if (first := known.setdefault((team, sha256), _text(path.name))) != _text(path.name):
                    self.strays.append(
                        Stray(
                            team,
                            _text(path.name),
                            f"has the same content as {first}, so it does not count as a new upload",
                        )
                    )
        self._ledger.hashes = hashes
        for rerun in reruns:
            self._ledger.seen_by_rerun.setdefault(rerun, len(self._ledger.uploads))
        if writes and (content := msgspec.json.encode(self._ledger)) != before:
            kept.mkdir(parents=True, exist_ok=True)
            write_atomically(kept / LEDGER, msgspec.json.format(content))

    @property
    def uploads(self) -> list[Upload]:
        """In the order in which they were seen, less the halves of zips that have since arrived whole."""
        latest = {(upload.team, upload.name): upload for upload in self._ledger.uploads}
        return [one for one in self._ledger.uploads if not one.broken or latest[one.team, one.name] is one]

    def came_after(self, rerun: str) -> list[Upload]:
        """The uploads that this rerun is not about."""
        return self._ledger.uploads[self._ledger.seen_by_rerun[rerun] :]

    def path(self, upload: Upload) -> Path:
        return self._elsewhere.get(upload.sha256) or self._kept / (
            upload.sha256 + upload.model_suffix + ".zip" * upload.is_zip
        )

    def _take(self, team: str, path: Path, sha256: str, time: datetime) -> Upload:
        model_suffix = path.suffix.lower() if is_model_file(path) else ""
        upload = Upload(
            team, _text(path.name), sha256, time, path.is_file() and not model_suffix, model_suffix=model_suffix
        )
        if not self._writes:
            self._elsewhere[sha256] = path
        elif not self.path(upload).exists():
            self._kept.mkdir(parents=True, exist_ok=True)
            with scratch_folder(self._kept) as draft:
                _copy(path, draft / "upload")
                if _sha256(draft / "upload") != sha256:
                    raise OSError
                (draft / "upload").rename(self.path(upload))
        try:
            with open_submission(self.path(upload)) as opened:
                return structs.replace(upload, content=_Content(opened.manifest, opened.identity, opened.requirements))
        except WattmarkError as error:
            no_zip = upload.is_zip and not zipfile.is_zipfile(self.path(upload))
            return structs.replace(upload, broken=no_zip or bool(model_suffix and isinstance(error, CutShortError)))


@dataclass(frozen=True)
class _State:
    time: datetime
    digest: str


def scan_inbox(folder: Path) -> tuple[list[tuple[str, Path, _State]], list[Stray]]:
    """Each upload with its team. A round whose inbox is not there yet has none."""
    found, strays = [], []
    for entry in sorted(scan(folder), key=lambda entry: entry.name) if folder.exists() else ():
        team, place = _text(entry.name), Path(entry.path)
        if entry.is_symlink() or not entry.is_dir():
            strays.append(Stray(None, team, "is not a team's folder; put each upload in TEAM/UPLOAD.zip"))
            continue
        try:
            paths = [place] if child(place, MANIFEST_NAME) else sorted(Path(one.path) for one in scan(place))
        except InputError:
            paths, strays = [], [*strays, Stray(None, team, "cannot be listed")]
        for path in paths:
            try:
                found.append((team, path, _state(path)))
            except (InputError, OSError) as error:
                strays.append(
                    Stray(team, _text(path.name), str(error) if isinstance(error, InputError) else "could not be read")
                )
    return found, strays


def _state(path: Path) -> _State:
    if path.is_symlink():
        raise InputError("is a link; upload the files themselves")
    if not (path.is_dir() or is_model_file(path) or (path.is_file() and path.suffix.lower() == ".zip")):
        raise InputError("is not a zip, a folder, or an ONNX or TFLite file")
    stats = {name: (path / name).lstat() for name in _members(path)}
    if sum(stat.st_size for stat in stats.values()) > MAX_UNPACKED_BYTES or len(stats) > MAX_FILES:
        raise InputError(f"is past the limit of {MAX_FILES:,} files or {MAX_UNPACKED_BYTES >> 30} GiB")
    marks = [(name, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns, stat.st_ino) for name, stat in stats.items()]
    newest = max((stat.st_mtime for stat in stats.values()), default=path.stat().st_mtime)
    time = datetime.fromtimestamp(min(max(newest, 0), _LATEST_S), UTC)
    return _State(time, hashlib.sha256(ascii((str(path), marks)).encode()).hexdigest())


def _members(path: Path) -> list[Path]:
    """A folder's files and links, from the folder. A zip is its own one member."""
    return [Path()] if path.is_file() else [file.relative_to(path) for file in walk(path)]


def _sha256(path: Path) -> str:
    if path.is_file():
        return file_sha256(path)
    files = ((name, path / name) for name in _members(path))
    listing = [(name.as_posix(), os.readlink(file) if file.is_symlink() else file_sha256(file)) for name, file in files]
    return hashlib.sha256(ascii(listing).encode()).hexdigest()


def _copy(path: Path, copy: Path) -> None:
    """Links are copied as links, since one could point at the truth."""
    if path.is_dir():
        copy.mkdir()
    for name in _members(path):
        (copy / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path / name, copy / name, follow_symlinks=False)
        if not (copy / name).is_symlink():
            with open(copy / name, "rb") as file:
                os.fsync(file.fileno())


def _text(name: str) -> str:
    """On one line, since a team's name is also its feedback's folder, and a line in the list of those files."""
    return re.sub(r"[^\S ]", "_", name.encode(errors="replace").decode()[:_NAME_LENGTH])
