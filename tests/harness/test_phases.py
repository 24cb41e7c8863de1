"""A team may upload a record that it wrote by hand, so no phases can do worse than be refused."""

import json
import math
from pathlib import Path

import msgspec
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wattmark.core.errors import InputError
from wattmark.core.runs import MeterFacts, Provenance, Trace
from wattmark.records.own_energy import record_energy
from wattmark.records.record import Record, open_record

FACTS = open_record(Path(__file__).with_name("released") / "format-2").facts
METER = MeterFacts(Provenance("fake", "measured", "gpu"), ("a",), ("a",))
TRACE = Trace(np.arange(40) / 4, {"a": 3 + np.random.default_rng(0).random(40)})
CALLS = [
    {"repetition": 0, "start_s": n, "end_s": n + 0.9, "cpu_seconds": 0.1, "frames": ["0"], "answers": []}
    for n in (2, 3)
]
STRETCH = {"start_s": 6, "end_s": 7, "timed_s": 0.9, "cpu_seconds": 0.1, "laps": 1}
LAP = {"calls": 1, "frames": 1, "scored_s": 0.9, "scored_cpu_seconds": 0.1}
PHASES = [
    {"kind": "load", "repetition": 0, "start_s": 0, "end_s": 1},
    {"kind": "rest", "repetition": 0, "start_s": 4, "end_s": 5},
    {"kind": "steady", "repetition": 0, "start_s": 6, "end_s": 7, "stretches": [STRETCH], **LAP},
]


def energy_with(folder, calls, phases):
    for name, lines in (("calls.jsonl", calls), ("phases.jsonl", phases)):
        (folder / name).write_text("".join(f"{json.dumps(line)}\n" for line in lines))
    record = Record(folder, msgspec.structs.replace(FACTS, meter=METER))
    return record_energy(record, *record.timed(0), TRACE, METER)


@pytest.mark.parametrize(
    ("phases", "words"), [([], "before it has loaded"), (PHASES[::-1], "out of order"), (PHASES * 2, "overlap")]
)
def test_phases_that_cannot_have_happened_are_refused(tmp_path, phases, words):
    with pytest.raises(InputError, match=f"phases.jsonl: .*{words}"):
        energy_with(tmp_path, CALLS, phases)


@settings(max_examples=40)
@given(st.data())
def test_any_one_change_gives_a_figure_a_reason_or_a_refusal(tmp_path, data):
    calls, phases = json.loads(json.dumps([CALLS, PHASES]))
    line = data.draw(st.sampled_from([*calls, *phases, *phases[2]["stretches"]]))
    key = data.draw(st.sampled_from([key for key in line if key != "repetition"]))
    line[key] = data.draw(st.sampled_from([0, -1, 1e-300, 1, 6, 1e300, 10**30, "rest", "load", "steady", []]))
    try:
        energy = energy_with(tmp_path, calls, phases)
    except InputError:
        return
    assert energy.reason or math.isfinite(energy.energy_j)
