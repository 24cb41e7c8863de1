"""Giving the agent orders, and writing into the journal whatever its replies bring along."""

import time
from typing import Any

from msgspec.structs import replace

from wattmark.core.runs import Library, Phase, Session
from wattmark.harness.journal import Journal
from wattmark.harness.link import Link, Message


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
