"""The figures of each upload's first run, remembered so that a season's thousand records are scored once."""

import hashlib
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import structs

from wattmark.contests.contest_file import Contest
from wattmark.contests.schedule import Slot
from wattmark.core.errors import InputError
from wattmark.core.leaderboard import Entry
from wattmark.core.runs import Failure, Provenance, Status
from wattmark.core.version import VERSION
from wattmark.files.text import file_sha256, read_json
from wattmark.files.writing import write_atomically
from wattmark.records.record import FACTS, REPEATS


class _Figures(msgspec.Struct, frozen=True):
    status: Status
    failure: Failure | None
    metrics: dict[str, float | int | None]
    meter: Provenance | None
    target: str | None
    meter_failed: bool


class FirstRuns:
    def __init__(self, file: Path, contest: Contest, truth_sha256: str) -> None:
        self._file, self._used, self._known = file, dict[str, _Figures](), dict[str, _Figures]()
        self._scoring = (VERSION, contest.rules.name, contest.file.iou, truth_sha256)
        with suppress(InputError):  # It can all be worked out again.
            self._known = read_json(file, dict[str, _Figures])

    def entry(self, slot: Slot) -> Entry:
        if slot.error or not slot.record or slot.pool.power_log:
            return slot.entry(first_run=True)
        facts = [file_sha256(path) for path in (slot.record / FACTS, *sorted(slot.record.glob(f"{REPEATS}/*/{FACTS}")))]
        key = hashlib.sha256(repr((self._scoring, facts)).encode()).hexdigest()
        if key not in self._known:
            found = slot.entry(first_run=True)
            if found.status == "harness_error":
                return found
            metrics = {
                name: value if value is None or isinstance(value, int) else float(value)
                for name, value in found.metrics.items()
            }
            self._known[key] = _Figures(
                found.status, found.failure, metrics, found.meter, found.target, found.meter_failed
            )
        figures = self._used[key] = self._known[key]
        return Entry(
            slot.name, slot.bench.rules.name, barred=slot.barred, remarks=slot.remarks, **structs.asdict(figures)
        )

    def save(self) -> None:
        self._file.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(self._file, msgspec.json.encode(self._used))
