"""`released` holds a record of every format that has been released, as it was written. Each must open for good."""

from pathlib import Path

import pytest

from tests import lab
from wattmark.harness.record import FORMAT, open_record

RELEASED = Path(__file__).with_name("released")


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_a_released_record_opens_whole(cli, data, version):
    record = RELEASED / f"format-{version}"
    # Labels alone, since another Pillow may encode the frames to other bytes.
    for frame in data.glob("*.png"):
        frame.unlink()
    metrics = cli("score", lab.RULES, data, record, "--json").json["metrics"]
    calls = lab.calls(record)
    seconds, cpu_seconds = sum(c["end_s"] - c["start_s"] for c in calls), sum(c["cpu_seconds"] for c in calls)
    # The submission counted its calls aloud, and found the mark in every other one.
    assert (metrics["iou"], open_record(record).log().split()) == (0.5, list("123456"))
    assert (metrics["seconds"], metrics["energy_j"]) == pytest.approx((seconds, 2 * seconds + 3 * cpu_seconds))
