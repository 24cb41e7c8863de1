"""Writing a record as the run goes, so that a run cut short at any moment can be taken up again.

Until the run ends, the folder holds `unfinished.json` in place of `record.json`. The other files only grow.
"""

import csv
import io
import math
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from filelock import FileLock, Timeout
from msgspec.structs import replace

from wattmark.core.errors import InputError
from wattmark.core.files import file_sha256, read_json
from wattmark.core.runs import Failure, Phase, RunFacts, Session, Status
from wattmark.core.writing import write_atomically
from wattmark.harness.agent.environment import bearing_on_speed
from wattmark.harness.frames import Frames
from wattmark.harness.record import CALLS, DATA_FILES, FACTS, FRAMES, LOG, PHASES, POWER, UNFINISHED, Call

Line = TypeVar("Line")

LOCK = ".lock"
SECONDS_BETWEEN_SESSIONS = 60

# What must be the same for a run to go on where another left off, and how a change is worded.
_SAME_FOR_RESUMING = {
    "format": "another format",
    "rules": "other rules",
    "submission": "another submission",
    "frames_sha256": "other frames",
    "target": "another target",
    "isolation": "other isolation",
    "meter": "another meter",
    "settings": "other settings",
}


class ChangedRunError(InputError):
    """An unfinished run cannot be taken up, because it is not the one that is asked for now."""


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


class Journal:
    def __init__(self, folder: Path, facts: RunFacts, frames: Frames, overwrite: bool) -> None:
        self.folder, self.facts = folder, facts
        self.done: dict[int, int] = {}
        """For each repetition, how many frames of its order have been answered."""
        self._last_s = -float(SECONDS_BETWEEN_SESSIONS)
        if (folder / UNFINISHED).exists() and not (folder / FACTS).exists() and not overwrite:
            self._resume(frames)
        if not self.done:
            self._begin(frames)

    @property
    def next_session_s(self) -> float:
        return self._last_s + SECONDS_BETWEEN_SESSIONS

    def update(self, **changes: Any) -> None:
        self.facts = replace(self.facts, **changes)

    def update_session(self, **changes: Any) -> None:
        self.update(sessions=(*self.facts.sessions[:-1], replace(self.facts.sessions[-1], **changes)))

    def add_session(self, session: Session) -> None:
        self.update(sessions=(*self.facts.sessions, session))
        self.save()

    def add_calls(self, calls: Sequence[Call]) -> None:
        self._append(CALLS, msgspec.json.Encoder().encode_lines(calls))
        self.update(batch_frames=max([self.facts.batch_frames, *(len(call.frames) for call in calls)]))
        for call in calls:
            self.done[call.repetition] = self.done.get(call.repetition, 0) + len(call.frames)

    def add_phase(self, phase: Phase) -> None:
        self._append(PHASES, msgspec.json.encode(phase) + b"\n")

    def warn(self, *warnings: str) -> None:
        self.update(warnings=tuple(dict.fromkeys((*self.facts.warnings, *warnings))))

    def add_samples(self, samples: Iterable[tuple[float, list[float | None]]]) -> None:
        rows = ([time_s, *(math.nan if value is None else value for value in values)] for time_s, values in samples)
        self._append(POWER, _csv(rows))

    def add_log(self, text: str) -> None:
        self._append(LOG, text.encode(errors="replace"))

    def save(self) -> None:
        write_atomically(self.folder / UNFINISHED, _json(self.facts))

    def finish(self, status: Status, failure: Failure | None) -> None:
        for name in DATA_FILES:
            with open(self.folder / name, "ab") as file:
                os.fsync(file.fileno())
        self.update(
            status=status, failure=failure, files={name: file_sha256(self.folder / name) for name in DATA_FILES}
        )
        write_atomically(self.folder / FACTS, _json(self.facts))
        (self.folder / UNFINISHED).unlink()

    def _append(self, name: str, data: bytes) -> None:
        if data:
            with open(self.folder / name, "ab") as file:
                file.write(data)

    def _begin(self, frames: Frames) -> None:
        (self.folder / CALLS).unlink(missing_ok=True)
        self.save()
        (self.folder / FACTS).unlink(missing_ok=True)
        listing = zip(frames.workload.ids, (frame.source_sha256 for frame in frames.frames), strict=True)
        write_atomically(self.folder / FRAMES, _csv([("frame", "sha256"), *listing]))
        write_atomically(self.folder / POWER, _csv([("time_s", *self.facts.meter.rails)]))
        for name in (LOG, PHASES, CALLS):
            (self.folder / name).write_bytes(b"")

    def _resume(self, frames: Frames) -> None:
        """Keep the calls that the power trace covers; of a tracker's, whole sequences only."""
        if not (self.folder / CALLS).exists() or not (self.folder / CALLS).stat().st_size:
            return
        earlier = read_json(self.folder / UNFINISHED, RunFacts)
        differing = [
            words for key, words in _SAME_FOR_RESUMING.items() if getattr(earlier, key) != getattr(self.facts, key)
        ]
        if earlier.machine.hostname != self.facts.machine.hostname:
            differing.append("another machine")
        if bearing_on_speed(earlier.runtime.environment) != bearing_on_speed(self.facts.runtime.environment):
            differing.append("other environment variables")
        if differing:
            raise ChangedRunError(
                f"{self.folder}: holds an unfinished run with {', '.join(differing)}; "
                "choose another place, or replace it with --overwrite"
            )
        sampled_until_s = self._trim_samples()
        clip_ends = {frames.workload.ids[clip.stop - 1] for clip in frames.workload.clips}
        counts: dict[int, int] = {}
        kept_bytes, kept_until_s = 0, 0.0
        for call, end in _whole_lines(self.folder / CALLS, Call):
            if call.end_s > sampled_until_s:
                break
            counts[call.repetition] = counts.get(call.repetition, 0) + len(call.frames)
            if not clip_ends or call.frames[-1] in clip_ends:
                self.done, kept_bytes, kept_until_s = dict(counts), end, call.end_s
        if self.done:
            os.truncate(self.folder / CALLS, kept_bytes)
            self.facts = earlier
            self._last_s = max(sampled_until_s, earlier.sessions[-1].start_s, self._trim_phases(kept_until_s))
            # No call outlasts the samples, so a meter that died with the run has spoilt nothing that is kept.
            self.update_session(meter_fault=None)

    def _trim_phases(self, calls_end_s: float) -> float:
        """Drop those among calls that were not kept, and return the end of the last."""
        kept_bytes, end_s = 0, -math.inf
        for phase, end in _whole_lines(self.folder / PHASES, Phase):
            if phase.start_s > calls_end_s and self.done.get(phase.repetition, 0) < self.facts.frames:
                break
            kept_bytes, end_s = end, phase.end_s
        os.truncate(self.folder / PHASES, kept_bytes)
        return end_s

    def _trim_samples(self) -> float:
        """Drop a half-written last line, and return the time of the last whole one."""
        lines = (self.folder / POWER).read_bytes().split(b"\n")[:-1]
        os.truncate(self.folder / POWER, sum(len(line) + 1 for line in lines))
        return float(lines[-1].partition(b",")[0]) if len(lines) > 1 else -math.inf


def _whole_lines(path: Path, kind: type[Line]) -> Iterator[tuple[Line, int]]:
    """Each line that was written in full, with the offset of its end."""
    with open(path, "rb") as file:
        while (line := file.readline()).endswith(b"\n"):
            try:
                yield msgspec.json.decode(line, type=kind), file.tell()
            except msgspec.DecodeError:
                return


def _csv(rows: Iterable[Sequence[object]]) -> bytes:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue().encode()


def _json(facts: RunFacts) -> bytes:
    return msgspec.json.format(msgspec.json.encode(facts)) + b"\n"
