"""What a package needs to add rules, with their task and formats. docs/plug-ins.md describes it."""

from wattmark.core.errors import InputError
from wattmark.core.metrics import Metric
from wattmark.core.rules import Formats, Formula, ReadOptions, Rules, Timing
from wattmark.core.scores import Resampler, Score, Units
from wattmark.core.tasks import Answers, Delivery, Task, Workload
from wattmark.files.folders import IMAGE_SUFFIXES, file_names, subfolders
from wattmark.files.tables import read_table
from wattmark.reports.panels.parts import Bar, Bars, Breakdown, Panel
from wattmark.reports.panels.pictures import Gallery, Pictures
from wattmark.tasks.registry import find_rules

__all__ = [
    "IMAGE_SUFFIXES", "Answers", "Bar", "Bars", "Breakdown", "Delivery", "Formats", "Formula", "Gallery",
    "InputError", "Metric", "Panel", "Pictures", "ReadOptions", "Resampler", "Rules", "Score", "Task", "Timing",
    "Units", "Workload", "file_names", "find_rules", "read_table", "subfolders",
]  # fmt: skip
