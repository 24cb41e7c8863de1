"""The panels about a run: its power, its latencies, its circumstances and its output."""

from collections.abc import Iterator

from wattmark.core.leaderboard import Entry
from wattmark.core.metrics import Glossary
from wattmark.core.runs import Machine, Runtime, RunView, public_name
from wattmark.reports.charts import latency_chart, power_chart
from wattmark.reports.panels.parts import Facts, Panel, Verbatim
from wattmark.reports.provenance import meter_words, source_note, without_folders

LOG_CHARACTERS = 20_000
ISOLATION = {"bubblewrap": "bubblewrap sandbox", "none": "none: not sandboxed"}


def device(machine: Machine) -> str:
    cores = f"{machine.cores} cores, {machine.memory_bytes / 2**30:.1f} GiB"
    return f"{machine.board or machine.cpu or machine.architecture} ({cores})"


def speed_panels(entry: Entry, run: RunView, glossary: Glossary) -> Iterator[Panel]:
    # The entry's meter differs from the run's where an external log was added afterwards.
    meter, calls = entry.meter or run.facts.meter.provenance, run.calls
    if len(run.power_time_s) > 1:
        chart = power_chart(run.power_time_s, run.power_w, meter.kind, (calls.start_s, calls.end_s))
        note = f"{source_note(meter)} The energy covers the timed calls. Calls that are very close are drawn as one."
        if meter.kind == "measured" and not meter.old_method:
            note += " Work outside them is loading, decoding, or frames that were shown again for the meter."
        yield Panel("Power", chart, note)
    if len(calls.start_s):
        shares = [(share, entry.metrics.get(f"latency_p{share}_s")) for share in (50, 90, 99)]
        known = [
            f"p{share} {glossary['latency_p50_s'].format(value)} ms" for share, value in shares if value is not None
        ]
        notes = [
            f"Percentiles: {', '.join(known)}; p90 is the time within which 90% had their answer." if known else ""
        ]
        if (batch := calls.frames.max()) > 1 and not meter.old_method:
            notes.append(f"Frames came in batches of up to {batch:,}; each waited for the whole of its call.")
        yield Panel("Latency", latency_chart(calls, shared=meter.old_method), " ".join(notes).strip())


def run_facts(entry: Entry, run: RunView, *, in_full: bool) -> Panel:
    """Without `in_full`, nothing that the submission could vary at will."""
    facts = run.facts
    before, meter = facts.sessions[0].before if facts.sessions else None, entry.meter or facts.meter.provenance
    known = {
        "Target": facts.target,
        "Board": facts.board and public_name(facts.board),
        "Device": device(facts.machine),
        "System": f"{facts.machine.system}, {facts.machine.architecture}, Python {facts.machine.python}",
        "Power mode": before and before.power_mode,
        "Ran on": entry.ran_on,
        "Threads": _threads(facts.runtime) if in_full else None,
        "Isolation": ISOLATION[facts.isolation],
        "Meter": meter_words(meter),
        "Largest batch": str(facts.batch_frames) if in_full and facts.batch_frames else None,
        "Submission SHA-256": facts.submission.sha256,
        "Dataset SHA-256": facts.dataset.sha256,
        "Wattmark": facts.wattmark,
    }
    return Panel("The run", Facts([(name, value) for name, value in known.items() if value]), wide=True)


def _threads(runtime: Runtime) -> str:
    counts = [f"{library.threads} for {library.name}" for library in runtime.libraries if library.threads]
    return ", ".join([f"up to {runtime.threads} in all", *counts]) if runtime.threads else ""


def output_panels(entry: Entry) -> Iterator[Panel]:
    """What may quote hidden data, and so is shown only where the data is public."""
    if entry.failure and entry.failure.detail:
        yield Panel("What went wrong", Verbatim(without_folders(entry.failure.detail)), wide=True)
    if entry.warnings:
        yield Panel("Warnings", Verbatim(without_folders("\n".join(entry.warnings))), wide=True)
    if entry.run and entry.run.log.strip():
        cut = len(entry.run.log) > LOG_CHARACTERS
        note = f"The last {LOG_CHARACTERS:,} characters. The record holds the rest." if cut else ""
        yield Panel("Log", Verbatim(entry.run.log[-LOG_CHARACTERS:]), note, wide=True)
