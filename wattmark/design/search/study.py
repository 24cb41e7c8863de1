"""What a search remembers: an Optuna journal that machines may share, and this machine's own clock."""

import time
import uuid
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, TypeVar

import msgspec
import optuna
from filelock import FileLock
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution
from optuna.storages.journal import JournalFileBackend, JournalStorage
from optuna.trial import TrialState

from wattmark.core.errors import InputError, listed
from wattmark.design.search.swarm import SwarmSampler
from wattmark.files.text import read_bytes
from wattmark.files.writing import write_atomically
from wattmark.models.candidates import Candidate
from wattmark.models.skynet import Kind

T = TypeVar("T")
Sampler = Literal["swarm", "random", "tpe"]

CLOCK_NAME, JOURNAL_NAME = "clock.json", "study.journal"
_CANDIDATE = "candidate "


@dataclass(frozen=True)
class _Spent:
    worker: str
    seconds: float


class Clock:
    """The time that this machine has given to the search, over all its starts. What a kill cut short is not counted."""

    def __init__(self, out: Path, minutes: float, started: float) -> None:
        self._file, self.total_s = out / CLOCK_NAME, 60 * minutes
        try:
            spent = msgspec.json.decode(read_bytes(self._file), type=_Spent) if self._file.exists() else None
        except msgspec.DecodeError as error:
            raise InputError(
                f"{self._file}: is damaged ({error}); remove it, and the time spent will count from 0 again"
            ) from None
        self.worker = spent.worker if spent else uuid.uuid4().hex[:8]
        self._zero = started - (spent.seconds if spent else 0)
        self.save()

    def now_s(self) -> float:
        return time.monotonic() - self._zero

    def until(self, share: float) -> float:
        """The seconds until that share of the time is gone."""
        return share * self.total_s - self.now_s()

    def save(self) -> None:
        write_atomically(self._file, msgspec.json.encode(_Spent(self.worker, self.now_s())))


@dataclass(frozen=True)
class Move:
    """A trial of the second stage."""

    number: int
    kind: Kind
    position: Mapping[str, float]


class Study:
    """Two Optuna studies in one journal: `swarm` has positions and their fitness, and `notes` all else."""

    def __init__(self, journal: Path, clock: Clock) -> None:
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        self._journal, self._clock = journal, clock
        if journal.exists() and read_bytes(journal)[:11] not in (b"", b'{"op_code":'):
            raise InputError(f"{journal}: is not an Optuna journal, and was not changed; name another file")
        journal.parent.mkdir(parents=True, exist_ok=True)
        # Optuna's own lock is a file that outlives a kill.
        lock: Any = FileLock(f"{journal}.lock")
        try:
            with lock:
                content = read_bytes(journal) if journal.exists() else b""
                if not content.endswith(b"\n") and content:
                    # A full disk or a power cut tore the last line, and whatever followed it would be lost.
                    write_atomically(journal, content[: content.rfind(b"\n") + 1])
            self._storage = JournalStorage(JournalFileBackend(str(journal), lock))
            self._notes, self._swarm = (
                optuna.create_study(storage=self._storage, study_name=name, direction="maximize", load_if_exists=True)
                for name in ("notes", "swarm")
            )
        except (ValueError, KeyError) as error:
            raise InputError(f"{journal}: is damaged ({error}); start a new search in another place") from None

    def once(self, key: str, kind: type[T], make: Callable[[], T]) -> T:
        """What was noted under this key, or else what `make` gives. Of machines that race, all take the first's."""
        if key not in self._noted():
            note = {"key": key, "value": msgspec.to_builtins(make())}
            self._notes.add_trial(optuna.create_trial(value=0, user_attrs=note))
            self._clock.save()
        return msgspec.convert(self._noted()[key], kind)

    def require_same(self, key: str, settings: Mapping[str, str]) -> None:
        first = self.once(key, dict[str, str], lambda: dict(settings))
        if others := [
            f"{name} ({first.get(name) or 'none'})" for name in settings if first.get(name) != settings[name]
        ]:
            raise InputError(
                f"{self._journal}: this search began with other {listed(others, 12)}; give the same settings "
                "again, or choose another place for a new search"
            )

    def candidate(self, name: str, make: Callable[[], Candidate]) -> Candidate:
        return self.once(_CANDIDATE + name, Candidate, make)

    def candidates(self) -> list[Candidate]:
        return [msgspec.convert(note, Candidate) for key, note in self._noted().items() if key.startswith(_CANDIDATE)]

    def _noted(self) -> dict[str, Any]:
        notes: dict[str, Any] = {}
        for trial in self._notes.get_trials(deepcopy=False):
            notes.setdefault(trial.user_attrs["key"], trial.user_attrs["value"])
        return notes

    def ask(
        self, sampler: Sampler, kinds: Sequence[Kind], origin: Mapping[str, float], particles: int, seed: int
    ) -> Move:
        """The move that a kill cut short here, or else a new one. Under any sampler each kind begins at `origin`."""
        trials = self._swarm.get_trials(deepcopy=False)
        own = (trial for trial in trials if trial.user_attrs.get("worker") == self._clock.worker)
        if unfinished := next((trial for trial in own if trial.state == TrialState.RUNNING), None):
            return _move(unfinished.number, unfinished.params)
        if len(trials) < len(kinds):
            self._swarm.enqueue_trial({"kind": kinds[len(trials)], **origin}, skip_if_exists=True)
        # A sampler that began again from the same seed would repeat itself after every restart.
        fresh = (seed * 100_003 + len(trials)) % 2**32
        if sampler == "swarm":
            self._swarm.sampler = SwarmSampler(particles, "kind", seed)
        elif sampler == "tpe":
            self._swarm.sampler = optuna.samplers.TPESampler(seed=fresh, n_startup_trials=particles)
        else:
            self._swarm.sampler = optuna.samplers.RandomSampler(fresh)
        axes: dict[str, BaseDistribution] = {name: FloatDistribution(0, 1) for name in origin}
        asked = self._swarm.ask({"kind": CategoricalDistribution(kinds), **axes})
        asked.set_user_attr("worker", self._clock.worker)
        return _move(asked.number, asked.params)

    def tell(self, move: Move, fitness: float | None) -> None:
        self._swarm.tell(move.number, fitness, TrialState.FAIL if fitness is None else None)


def _move(number: int, parameters: Mapping[str, Any]) -> Move:
    return Move(number, parameters["kind"], {name: value for name, value in parameters.items() if name != "kind"})
