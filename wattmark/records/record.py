"""A record: the folder that one run leaves, and how to read it. docs/records.md describes the files."""

import csv
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import count, takewhile
from pathlib import Path
from typing import Annotated, Any, cast

import msgspec
import numpy as np
from msgspec.structs import replace

from wattmark.core.errors import InputError
from wattmark.core.runs import Calls, MeterFacts, Phase, RunFacts, Trace
from wattmark.core.tasks import Answers
from wattmark.files.text import file_sha256, read_bytes, read_json

FORMAT = 2
LONGEST_RUN_S = 1e9
SECONDS_BETWEEN_SESSIONS = 60

FACTS = "record.json"
UNFINISHED = "unfinished.json"
CALLS = "calls.jsonl"
POWER = "power.csv"
FRAMES = "frames.csv"
LOG = "output.log"
PHASES = "phases.jsonl"
REPEATS = "repeats"
DATA_FILES = (CALLS, POWER, FRAMES, LOG, PHASES)
_FILES_BY_FORMAT = {1: (CALLS, POWER, FRAMES, LOG), FORMAT: DATA_FILES}


class DamagedRecordError(InputError):
    """A record's files are not the ones that its run wrote."""


class Call(msgspec.Struct, gc=False):
    """A line of `calls.jsonl`: one timed window."""

    repetition: Annotated[int, msgspec.Meta(ge=0, le=1_000_000)]
    start_s: float
    end_s: float
    cpu_seconds: float
    frames: Annotated[list[str], msgspec.Meta(min_length=1)]
    answers: msgspec.Raw


class _Versioned(msgspec.Struct):
    format: int


@dataclass(frozen=True)
class Record:
    path: Path
    facts: RunFacts
    answer: Any = Any
    """The type of one frame's answer, where the task is at hand."""

    @cached_property
    def calls(self) -> Calls:
        rows = ((call.start_s, call.end_s, len(call.frames), call.repetition) for call in self.lines())
        start_s, end_s, frames, repetition = np.fromiter(rows, dtype=(float, 4)).T
        if (self.facts.status == "ok" and not (len(frames) and self.facts.sessions)) or not (end_s > start_s).all():
            raise InputError(f"{self.path / CALLS}: is not as Wattmark writes it: calls are missing, or take no time")
        return Calls(start_s, end_s, frames.astype(np.intp), repetition.astype(np.intp))

    def timed(self, repetition: int | None) -> tuple[Calls, list[Phase]]:
        """The calls and phases of one repetition, or with None of them all. Format 1 has no phases."""
        phases: list[Phase] = []
        if self.facts.format > 1:
            with _well_formed(self.path / PHASES):
                phases = msgspec.json.Decoder(Phase).decode_lines(read_bytes(self.path / PHASES))
                _require_order(self.calls, phases)
        return self.calls.of_repetition(repetition), [p for p in phases if repetition in (None, p.repetition)]

    def answers(self) -> list[Answers[Any]]:
        """One for each repetition."""
        decode = msgspec.json.Decoder(cast(Any, list)[self.answer]).decode
        values: dict[int, dict[str, Any]] = defaultdict(dict)
        seconds: dict[int, dict[str, float]] = defaultdict(dict)
        with _well_formed(self.path / CALLS):
            for call in self.lines():
                share_s = (call.end_s - call.start_s) / len(call.frames)
                values[call.repetition].update(zip(call.frames, decode(call.answers), strict=True))
                seconds[call.repetition].update(dict.fromkeys(call.frames, share_s))
        return [Answers(values[repetition], seconds[repetition]) for repetition in sorted(values)]

    def trace(self) -> Trace:
        with _well_formed(self.path / POWER), open(self.path / POWER, encoding="utf-8") as file:
            return _parse_trace(file)

    def frame_hashes(self) -> dict[str, str]:
        with _well_formed(self.path / FRAMES), open(self.path / FRAMES, encoding="utf-8", newline="") as file:
            return {row["frame"]: row["sha256"] for row in csv.DictReader(file)}

    def log(self) -> str:
        return read_bytes(self.path / LOG).decode(errors="replace")

    @property
    def end_s(self) -> float:
        return max([float(self.calls.end_s[-1]), *(phase.end_s for phase in self.timed(None)[1])])

    def seconds_taken(self) -> float:
        """How long the run took to make, less any breaks in it."""
        return self.end_s - SECONDS_BETWEEN_SESSIONS * (len(self.facts.sessions) - 1)

    def repeats(self) -> list["Record"]:
        """The further runs of the same job, which are records of their own in `repeats/2`, `repeats/3` and so on."""
        places = takewhile(lambda place: (place / FACTS).exists(), (repeat_place(self.path, n) for n in count(2)))
        found = [open_record(place) for place in places]
        for repeat in found:
            same = ("submission", "frames_sha256", "target", "settings")
            if any(getattr(repeat.facts, name) != getattr(self.facts, name) for name in same):
                raise InputError(f"{repeat.path}: is not a run of the same job as {self.path}; move it away")
        return found

    def lines(self) -> Iterator[Call]:
        with _well_formed(self.path / CALLS), open(self.path / CALLS, "rb") as file:
            yield from map(msgspec.json.Decoder(Call).decode, file)


def _require_order(calls: Calls, phases: list[Phase]) -> None:
    """One thing happens at a time, and a repetition's first call comes after its loading."""
    parts = [(part.start_s, part.end_s) for phase in phases for part in phase.stretches or [phase]]
    windows = np.vstack([np.column_stack([calls.start_s, calls.end_s]), *parts])
    edges_s = windows[np.argsort(windows[:, 0])].ravel()
    in_turn = (np.diff(edges_s) >= 0).all() and (np.abs(edges_s) < LONGEST_RUN_S).all()
    if not (in_turn and (np.diff(calls.start_s) > 0).all() and parts == sorted(parts)):
        raise ValueError("its times overlap, or are out of order")
    loaded_s = {phase.repetition: phase.end_s for phase in reversed(phases) if phase.kind == "load"}
    repetitions, first = np.unique(calls.repetition, return_index=True)
    if any(
        loaded_s.get(number, np.inf) > start_s
        for number, start_s in zip(repetitions, calls.start_s[first], strict=True)
    ):
        raise ValueError("a submission is called before it has loaded")


def _parse_trace(lines: Iterable[str]) -> Trace:
    rows = csv.reader(lines)
    header = next(rows)
    time_s, *rails = np.fromiter((float(cell) for row in rows for cell in row), float).reshape(-1, len(header)).T
    return Trace(time_s, dict(zip(header[1:], rails, strict=True)))


def of_old_method(meter: MeterFacts) -> MeterFacts:
    return replace(meter, provenance=replace(meter.provenance, old_method=True))


def repeat_place(record: Path, number: int) -> Path:
    return record / REPEATS / str(number)


def is_record(path: Path) -> bool:
    """Whether the path is a record, finished or not, or its `record.json`."""
    return path.name == FACTS or (path / FACTS).is_file() or (path / UNFINISHED).is_file()


@contextmanager
def _well_formed(path: Path) -> Iterator[None]:
    """Matching hashes rule out damage, but not a file that was written by hand."""
    try:
        yield
    except (ValueError, KeyError, StopIteration, csv.Error, msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"{path}: is not as Wattmark writes it: {error}") from None


def open_record(path: Path | str) -> Record:
    """A finished record, once its files have been checked against their hashes."""
    path = Path(path)
    path = path.parent if path.name == FACTS else path
    if not (path / FACTS).exists() and (path / UNFINISHED).exists():
        raise InputError(f"{path}: this run is unfinished; give the command that started it again to resume it")
    try:
        version = read_json(path / FACTS, _Versioned).format
        facts = read_json(path / FACTS, RunFacts) if version in _FILES_BY_FORMAT else None
    except InputError as error:
        raise DamagedRecordError(*error.problems) from None
    if facts is None:
        raise InputError(f"{path}: the record has format {version}, which is newer than this program; upgrade Wattmark")
    if version == 1:
        facts = replace(facts, meter=of_old_method(facts.meter))
    for name in _FILES_BY_FORMAT[version]:
        if not (path / name).is_file() or file_sha256(path / name) != facts.files.get(name):
            raise DamagedRecordError(f"{path / name}: missing, or changed since the run; restore it or run again")
    return Record(path, facts)
