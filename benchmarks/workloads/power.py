"""A meter's CSV of 500,000 readings, a millisecond apart."""

from pathlib import Path

import numpy as np

from benchmarks.workloads.boxes import scaled


def write(folder: Path, scale: float) -> None:
    count = scaled(500_000, scale)
    power_w = np.random.default_rng([0, 7]).normal(7, 0.5, count)
    folder.mkdir(parents=True)
    rows = np.column_stack([np.arange(count) / 1000, power_w])
    np.savetxt(folder / "log.csv", rows, "%.3f", ",", header="time_s,power_w", comments="")
