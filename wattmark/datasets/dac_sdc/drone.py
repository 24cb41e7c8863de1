"""The `drone` family: DAC-SDC's single-target frames, 2018 to 2022."""

from wattmark.datasets.dac_sdc.drone_labels import read_truth, recognises
from wattmark.datasets.dac_sdc.drone_results import from_answers, read_results
from wattmark.datasets.images import workload

__all__ = ["from_answers", "read_results", "read_truth", "recognises", "workload"]
