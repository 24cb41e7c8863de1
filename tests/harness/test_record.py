"""`released` holds a record of every format that has been released, as it was written. Each must open for good."""

from pathlib import Path

import numpy as np
import pytest

from tests import lab
from wattmark.records.record import FORMAT, open_record

RELEASED = Path(__file__).with_name("released")


@pytest.mark.parametrize("sample", [*(f"format-{version}" for version in range(1, FORMAT + 1)), "release-0.2.0"])
def test_a_released_record_opens_whole(cli, data, sample):
    record = RELEASED / sample
    # Labels alone, since another Pillow may encode the frames to other bytes.
    for frame in data.glob("*.png"):
        frame.unlink()
    metrics = cli("score", lab.RULES, data, record, "--json").json["metrics"]
    calls = lab.calls(record)
    seconds, cpu_seconds = sum(c["end_s"] - c["start_s"] for c in calls), sum(c["cpu_seconds"] for c in calls)
    # The submission counted its calls aloud, and found the mark in every other one.
    assert (metrics["iou"], open_record(record).log().split()) == (0.5, list("123456"))
    assert (metrics["seconds"], metrics["energy_j"]) == pytest.approx((seconds, 2 * seconds + 3 * cpu_seconds))


@pytest.fixture
def labels(data):
    for frame in data.glob("*.png"):
        frame.unlink()
    return data


def test_a_metered_record_of_format_1_keeps_its_energy_latency_and_total(cli, labels):
    record = RELEASED / "format-1-metered"
    metrics = cli("score", lab.RULES, labels, record, "--mean-energy", 9, "--json").json["metrics"]
    (call,) = lab.calls(record)
    time_s, power_w = np.loadtxt(record / "power.csv", delimiter=",", skiprows=1).T
    within_s, seconds = time_s.clip(call["start_s"], call["end_s"]), call["end_s"] - call["start_s"]
    energy_j = np.trapezoid(np.interp(within_s, time_s, power_w), within_s)
    total = min(1, 6 / seconds / 20) * (2 + 0.2 * np.log10(9 / energy_j))
    found = [metrics[key] for key in ("energy_j", "latency_p99_s", "total", "energy_uncertainty")]
    assert found == pytest.approx([energy_j, seconds / 6, total, None])


def test_the_two_methods_are_never_ranked_together(cli, labels, tmp_path):
    records = [RELEASED / "format-1", RELEASED / "format-2"]
    reported = cli("report", labels, *records, "--out", tmp_path / "report", "--mean-energy", 1, "--json")
    uploads = lab.contest_file(tmp_path, *({"results": str(record)} for record in records), mean_energy=1)
    for board in (reported, cli("contest", uploads, "--out", tmp_path / "out", "--json")):
        new, old = sorted(row["group"] for row in board.json["rows"])
        assert (old, [row["rank"] for row in board.json["rows"]]) == (f"{new}, method of 0.1.0", [1, 1])


def test_a_record_in_the_place_of_the_dataset_is_named_as_one(cli, data):
    done = cli("score", lab.RULES, RELEASED / "format-2", data)
    assert (done.status, "give the dataset first" in done.err) == (2, True)
