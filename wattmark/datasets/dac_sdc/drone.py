"""DAC-SDC's single-target frames of 2018 to 2022, in the contest's own layouts."""

from wattmark.datasets.dac_sdc.drone_labels import read_truth, recognises
from wattmark.datasets.dac_sdc.drone_results import from_answers, read_results
from wattmark.datasets.images import workload

__all__ = ["from_answers", "read_results", "read_truth", "recognises", "workload"]
