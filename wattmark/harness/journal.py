"""Writing a record as the run goes, so that a run cut short at any moment can be taken up again.

Until the run ends, the folder holds `unfinished.json` in place of `record.json`. The other files only grow.
"""

import csv
import io
import math
import os
import shutil
import time
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec.structs import replace

from wattmark.core.errors import InputError
from wattmark.core.runs import Failure, Library, Load, Phase, RunFacts, Session, Status
from wattmark.files.text import file_sha256, read_json
from wattmark.files.writing import write_atomically
from wattmark.harness.agent.environment import comparable
from wattmark.harness.frames import Frames
from wattmark.harness.targets import Link, Message
from wattmark.records.record import (
    CALLS,
    DATA_FILES,
    FACTS,
    FRAMES,
    LOG,
    PHASES,
    POWER,
    REPEATS,
    SECONDS_BETWEEN_SESSIONS,
    UNFINISHED,
    Call,
)

Line = TypeVar("Line")


# What must be the same for a run to go on where another left off, and how a change is worded.
_SAME_FOR_RESUMING = {
    "format": "another format",
    "rules": "other rules",
    "submission": "another submission",
    "frames_sha256": "other frames",
    "target": "another target",
    "board": "another board",
    "isolation": "other isolation",
    "meter": "another meter",
    "settings": "other settings",
}


class ChangedRunError(InputError):
    """An unfinished run cannot be taken up, because it is not the one that is asked for now."""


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
        shutil.rmtree(self.folder / REPEATS, ignore_errors=True)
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
        if comparable(earlier.runtime.environment) != comparable(self.facts.runtime.environment):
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


class Recorder:
    """Making one opens a session of the record."""

    def __init__(self, link: Link, journal: Journal) -> None:
        self._link, self.journal = link, journal
        self._earlier_cpu_s = journal.facts.cpu_seconds
        self.loaded: int | None = None
        """The repetition whose process has loaded and is still there."""
        self.charging = True
        """Whether the memory and CPU time that the process uses now are its own doing."""
        asked_at, now_s, answered_at = time.time(), link.ask("clock")["now_s"], time.time()
        self.shift_s = journal.next_session_s - now_s
        """From the target's clock to the record's."""
        journal.add_session(Session(started_at=(asked_at + answered_at) / 2, start_s=journal.next_session_s))

    def ask(self, do: str, **order: Any) -> Message:
        """Every reply also brings whatever has been sampled, printed and used since the one before."""
        reply, journal = self._link.ask(do, **order), self.journal
        journal.add_samples((time_s + self.shift_s, values) for time_s, values in reply.get("samples", ()))
        journal.add_log(reply.get("log", ""))
        if reply.get("meter_fault"):
            journal.update_session(meter_fault=reply["meter_fault"])
        if "load" in reply and order.get("timed"):
            journal.update_session(load=journal.facts.sessions[-1].load + Load(*reply["load"]))
        if "used" in reply:
            self._note_use(reply["used"])
        if self.loaded is not None and do != "stop" and not self._link.target.is_local:
            # A board idles while it waits for the host. The local machine is the host, and does not.
            self.add_rest(reply["idle_since_s"], reply["start_s"])
        return reply

    def add_rest(self, start_s: float, end_s: float) -> None:
        assert self.loaded is not None
        self.journal.add_phase(Phase("rest", self.loaded, start_s + self.shift_s, end_s + self.shift_s))

    def add_load(self, repetition: int, start_s: float, end_s: float, libraries: tuple[Library, ...]) -> None:
        self.loaded, runtime = repetition, self.journal.facts.runtime
        self.journal.add_phase(Phase("load", repetition, start_s + self.shift_s, end_s + self.shift_s))
        self.journal.update(runtime=replace(runtime, libraries=tuple(dict.fromkeys(runtime.libraries + libraries))))

    def stop_process(self) -> None:
        self.ask("stop")
        self.loaded, self.charging, self._earlier_cpu_s = None, True, self.journal.facts.cpu_seconds

    def _note_use(self, used: Message) -> None:
        facts = self.journal.facts
        runtime = replace(
            facts.runtime,
            threads=max(facts.runtime.threads, used["threads"]),
            devices=facts.runtime.devices | used["devices"],
            all_cpu_counted=facts.runtime.all_cpu_counted and used["all_cpu_counted"],
        )
        self.journal.update(runtime=runtime)
        if self.charging:
            peak = max(facts.peak_memory_bytes, used["peak_memory_bytes"])
            self.journal.update(peak_memory_bytes=peak, cpu_seconds=self._earlier_cpu_s + used["cpu_seconds"])
