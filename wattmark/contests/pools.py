"""A pool's boards in use: one meter for them all, and a reference run that shows each to be like the first."""

import threading
import zlib
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from wattmark.contests.contest_file import Pool
from wattmark.core.errors import SetupError, listed
from wattmark.core.progress import Progress
from wattmark.core.rules import Timing
from wattmark.core.runs import Conditions, Identity
from wattmark.core.tasks import Delivery, Task
from wattmark.files.folders import folder_name
from wattmark.files.scratch import scratch_folder
from wattmark.files.text import file_sha256
from wattmark.files.writing import write_atomically
from wattmark.harness.bench import finish_record
from wattmark.harness.frames import generated_frames
from wattmark.harness.job import Job, RunSettings
from wattmark.harness.session import RunInterruptedError, require_isolation
from wattmark.harness.targets import Connection
from wattmark.records.doubts import busy_warning
from wattmark.records.figures import measured_figures
from wattmark.records.record import Record, open_record
from wattmark.records.store import is_finished
from wattmark.submissions import scripts
from wattmark.submissions.loading import Submission
from wattmark.submissions.manifest import Manifest, PackedFile

POWER_TOLERANCE, SPEED_TOLERANCE = 0.03, 0.25
REFERENCE_CALLS = 300
_REFERENCE = Task("reference", int, "a number", Delivery("work"), trial_wh=(64, 48))

MakeRecord = Callable[[Job, Path], None]


class Boards:
    def __init__(self, pool: Pool, folder: Path) -> None:
        """`folder` keeps the pool's reference runs."""
        self.pool, self._folder, self._lock = pool, folder, threading.Lock()
        self._connections = {target: Connection(target) for target in pool.targets}
        self.meter = "auto"
        self.unfit: dict[str, SetupError] = {}
        self._admitted: set[str] = set()

    def close(self) -> None:
        for connection in self._connections.values():
            connection.close()

    @property
    def warnings(self) -> list[str]:
        return [f"the board {board} of {self.pool.name} was not used: {why}" for board, why in self.unfit.items()]

    def run(self, job: Job, record: Path, progress: Progress, *, isolated: bool) -> None:
        """On the first board that works. With `isolated`, one that has no sandbox does not."""
        lost = None
        for target, connection in self._connections.items():
            if target.host in self.unfit:
                continue
            try:
                if isolated and target.host not in self._admitted:
                    require_isolation(connection.survey(isolation_only=True)["isolation"], target.name)
                board = target.host if len(self.pool.targets) > 1 else None
                make = partial(finish_record, connection=connection, progress=progress)
                self.run_on(replace(job, target=target, board=board), record, make)
                return self._admitted.add(target.host)
            except RunInterruptedError as error:
                lost = error
            except SetupError as error:
                self.unfit[target.host] = error
        raise lost or SetupError(*dict.fromkeys(problem for why in self.unfit.values() for problem in why.problems))

    def run_on(self, job: Job, record: Path, make: MakeRecord) -> None:
        """Raises SetupError for a board that is unlike the others."""
        if job.board and job.settings.meter == self.pool.settings.meter:
            self._hold_against_standard(job, make)
        make(replace(job, auto_meter=self.meter), record)
        self.note_meter(job, record)

    def note_meter(self, job: Job, record: Path) -> None:
        """A sensor that fails later must not leave some entries with an estimate, in a ranking of their own."""
        if self.meter == job.settings.meter == "auto" and is_finished(record):
            self.meter = open_record(record).facts.meter.provenance.name

    def _hold_against_standard(self, job: Job, make: MakeRecord) -> None:
        """The first board to make its reference run is the standard, also while it is down."""
        with scratch_folder() as folder:
            reference = _reference_job(job, folder)
            setting = self._folder / reference.record_name()
            record = setting / f"{folder_name(job.board or '')}-{zlib.crc32(str(job.board).encode()):08x}"
            if not is_finished(record):
                make(replace(reference, auto_meter=self.meter), record)
        with self._lock:
            if not (setting / "standard").exists():
                write_atomically(setting / "standard", record.name.encode())
            standard = open_record(setting / (setting / "standard").read_text("utf-8").strip())
        if how := unlike(open_record(record), standard):
            raise SetupError(
                f"in a reference run, {job.board} {how} than {standard.facts.board}; fix the board and remove "
                f"{record}, or list it as a separate target"
            )


def _reference_job(like: Job, folder: Path) -> Job:
    script = Path(scripts.__file__).with_name("steady_load.py")
    manifest = Manifest("reference load", _REFERENCE.name, "steady_load:Load", deterministic=True)
    load = Submission.of(manifest, (PackedFile(script.name, script, file_sha256(script)),))
    return replace(
        like,
        rules=replace(like.rules, name="reference", task=_REFERENCE, timing=Timing()),
        frames=generated_frames(_REFERENCE, folder, REFERENCE_CALLS),
        dataset=Identity("generated", ""),
        submission=replace(load, is_reference=True),
        settings=RunSettings(meter=like.settings.meter),
        wheels=(),
    )


def _set_up(record: Record) -> dict[str, object]:
    machine, before = record.facts.machine, record.facts.sessions[0].before or Conditions()
    hardware = {"model": machine.board, "processor": machine.cpu, "count of cores": machine.cores}
    return {**hardware, "power mode": before.power_mode, **before.settings}


def unlike(record: Record, standard: Record) -> str | None:
    """How one reference run differs from another, beyond what a busy moment explains."""
    if record.path == standard.path:
        return None
    if failure := record.facts.failure or standard.facts.failure:
        return f"had another outcome ({failure.reason})"
    if record.facts.meter.provenance != standard.facts.meter.provenance:
        return f"had another meter ({record.facts.meter.provenance.name})"
    if differing := sorted(key for key, _ in _set_up(record).items() ^ _set_up(standard).items()):
        return f"had another {listed(dict.fromkeys(differing))}"
    ours, theirs = record.calls.seconds, standard.calls.seconds
    quiet = not busy_warning([record.facts]) and not busy_warning([standard.facts])
    if quiet and max(ours.min() / np.median(theirs), theirs.min() / np.median(ours)) > 1 + SPEED_TOLERANCE:
        return f"was {'slower' if ours.min() > theirs.min() else 'faster'} by {abs(ours.min() / theirs.min() - 1):.0%}"
    figures = [measured_figures(one, None, one.trace(), one.facts.meter).metrics for one in (record, standard)]
    for key in ("power_w", "idle_power_w") if record.facts.meter.provenance.kind == "measured" else ():
        if (watts := figures[0][key]) and (usual := figures[1][key]):
            apart = watts / usual - 1
            return (
                f"read {abs(apart):.1%} {'more' if apart > 0 else 'less'} power"
                if abs(apart) > POWER_TOLERANCE
                else None
            )
    return None
