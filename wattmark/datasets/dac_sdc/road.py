"""The `road` family: DAC-SDC's driving scenes, 2023 and 2024."""

from wattmark.datasets.dac_sdc.road_labels import read_truth, recognises
from wattmark.datasets.dac_sdc.road_results import from_answers, read_results
from wattmark.datasets.images import workload

__all__ = ["from_answers", "read_results", "read_truth", "recognises", "workload"]
