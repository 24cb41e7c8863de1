"""Where records are kept, so that none is ever replaced unasked, or written by two processes at once."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from wattmark.core.errors import InputError
from wattmark.records.record import FACTS, REPEATS, UNFINISHED, DamagedRecordError, open_record

LOCK = ".lock"


@contextmanager
def sole_writer(folder: Path) -> Iterator[None]:
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / LOCK).acquire(blocking=False)
    except Timeout:
        raise InputError(
            f"{folder}: another Wattmark process is writing here; wait for it, or choose another"
        ) from None
    with lock:
        yield


def check_vacancy(folder: Path, overwrite: bool) -> None:
    """Nothing but an earlier record is ever replaced, and that only when asked."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder}: is a file, and a record is a folder; choose another place")
    if (folder / FACTS).exists() and not overwrite:
        raise InputError(f"{folder}: holds a record already; choose another place, or replace it with --overwrite")
    was_run = (folder / FACTS).exists() or (folder / UNFINISHED).exists()
    if not was_run and any(not path.name.startswith(".") for path in folder.glob("*")):
        raise InputError(f"{folder}: holds files that are not a record; choose an empty or new folder")


class Store:
    """A folder of records, each named by a hash of all that decides its run.

    So a finished run is never repeated, and a changed one gets a folder of its own.
    """

    def __init__(self, folder: Path, *, writes: bool = True) -> None:
        self._folder, self._writes = folder, writes
        self._asked: Counter[str] = Counter()

    def place(self, name: str) -> Path:
        """Where that run's record is, or goes. A name that is asked for again stands for a further run."""
        self._asked[name] += 1
        record = self._folder / (name if self._asked[name] == 1 else f"{name}-{self._asked[name]}")
        if not self._writes:
            return record
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        for place in filter(is_finished, [*record.glob(f"{REPEATS}/[0-9]*"), record]):
            try:
                open_record(place)
            except DamagedRecordError:
                set_aside(place)
        return record


def is_finished(record: Path) -> bool:
    return (record / FACTS).exists()


def set_aside(record: Path) -> None:
    aside = record.parent / "set-aside"
    aside.mkdir(exist_ok=True)
    record.rename(aside / f"{record.name}-{len(list(aside.iterdir())) + 1}")
