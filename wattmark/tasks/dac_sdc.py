"""Every edition and track of DAC-SDC: rules for the task `detect`, each with a formula."""

from functools import partial

from wattmark.core.detection import Detections, DetectionTruth
from wattmark.core.metrics import Metrics
from wattmark.core.rules import Formats, Formula, Proviso, Rules, Timing, Upload
from wattmark.datasets import samples
from wattmark.datasets.dac_sdc import drone_results, road
from wattmark.datasets.detection.arrays import one_object, road_scenes
from wattmark.datasets.detection.in_memory import results_from_arrays
from wattmark.datasets.detection.reader import read_single_objects
from wattmark.datasets.images import workload
from wattmark.records.figures import rates
from wattmark.scorers.detection.dac_sdc import (
    BOX_METRICS,
    CLASS_METRICS,
    IOU,
    MIOU,
    score_boxes,
    score_boxes_and_polygons,
    score_mean_iou,
)
from wattmark.tasks.detection import DETECT

TEST_SET_FRAMES = 52_500
# From 2021 to 2023 a total can be earned by speed or low energy alone. This is the minimum that 2024 set for F1.
_ACCURACY_FLOOR = 0.25
# Where an edition left the batch to the team, it is the size that the neighbouring edition fixed.
_WHOLE_RUN = Timing(decoding_timed=True, batch_frames=500)
_CALL_ALONE = Timing(batch_frames=1000)

_DRONE_SAMPLE = """<results>
  <runtime>25.0</runtime><energy>90.0</energy>
  <image>
    <filename>0.jpg</filename>
    <object><bndbox><xmin>50</xmin><xmax>90</xmax><ymin>70</ymin><ymax>130</ymax></bndbox></object>
  </image>
</results>"""
_ROAD_SAMPLE = """{"runtime": 25.0, "objects": {"00001.jpg": [
  {"type": 1, "x": 50, "y": 70, "width": 40, "height": 60},
  {"type": 8, "segmentation": [[10, 700, 30, 700, 300, 400]]}
]}}"""


def _reported(truth: DetectionTruth, detections: Detections) -> Metrics:
    """Speed and energy per frame count the frames that were answered, so leaving some out buys nothing."""
    frames = len(truth.images) if detections.answered is None else int(detections.answered.sum())
    seconds = detections.seconds or (frames / detections.fps if detections.fps else None)
    figures = rates(frames, seconds, detections.energy_j)
    return {**figures, "fps": detections.fps or figures["fps"]}


_AS_THE_KIT = "as the contest's starter kit writes it. A left-out image is a miss."
_DRONE = Formats(
    read_single_objects,
    workload,
    drone_results.from_answers,
    drone_results.read_results,
    one_object,
    _reported,
    results_from_arrays=partial(results_from_arrays, drone_results.from_answers),
    sample=samples.of_images,
    upload=Upload(f"`results.xml`, or one XML file an image, {_AS_THE_KIT}", _DRONE_SAMPLE),
)
_ROAD = Formats(
    road.read_truth,
    workload,
    road.from_answers,
    road.read_results,
    road_scenes,
    _reported,
    needed_in_answers=("label",),
    results_from_arrays=partial(results_from_arrays, road.from_answers),
    sample=samples.of_images,
    upload=Upload(f"`results.json`, {_AS_THE_KIT}", _ROAD_SAMPLE),
)


def _against_the_field(log: str, fps_floor: int) -> Formula:
    """2018 to 2020: accuracy, scaled down under a speed floor and up by using less energy than the field."""
    energy_score = f"max(0, 1 + 0.2 * {log}(mean(energy_j) / energy_j))"
    return Formula(f"iou * min(1, fps / {fps_floor}) * (1 + {energy_score})", energy_from_power=True)


_WHOLE_SET_J = f"energy_j * {TEST_SET_FRAMES} / frames"
_BY_ENERGY = Formula(
    f"100 / log2({_WHOLE_SET_J}) * max(0.1, 1 - 5 * max(0, 0.7 - iou)) * min(1, fps / 30)",
    provisos=(
        Proviso(
            f"frames != {TEST_SET_FRAMES}",
            "note",
            f"the total scales the energy of {{frames:,.0f}} images to the contest's {TEST_SET_FRAMES:,}",
        ),
        Proviso(
            f"{_WHOLE_SET_J} <= 1", "no total", f"100 / log2(energy) needs more than 1 J for {TEST_SET_FRAMES:,} images"
        ),
        Proviso(
            f"1 < {_WHOLE_SET_J} < 2",
            "note",
            "a total for under 2 J means little, since 100 / log2(energy) grows without bound near 1 J",
        ),
    ),
    defaults={"frames": TEST_SET_FRAMES},
    energy_from_power=True,
)
_WITH_POLYGONS = Formula(
    "(f1**2 + miou**2) * fps",
    provisos=(
        Proviso("f1 < 0.25", "no rank", "its F1 is under the minimum of 0.25"),
        Proviso("miou < 0.15", "no rank", "its mIoU is under the minimum of 0.15"),
    ),
)


def _drone(year: int, track: str, formula: Formula, timing: Timing = _WHOLE_RUN) -> Rules:
    return Rules(
        name=f"dac-sdc-{year}-{track}",
        summary="Each drone photo shows one target. Accuracy is the mean overlap (IoU) with its true box.",
        task=DETECT,
        formats=_DRONE,
        scorer=score_mean_iou,
        metrics=(IOU,),
        accuracy="iou",
        breakdown=CLASS_METRICS,
        timing=timing,
        formula=formula,
        accuracy_floor=_ACCURACY_FLOOR if year > 2020 else None,
        rails=str(year) if track == "fpga" and year > 2018 else None,
    )


_road = partial(Rules, task=DETECT, formats=_ROAD, accuracy="f1", breakdown=CLASS_METRICS)
_road_2023 = partial(
    _road,
    summary="F1 of seven classes of boxes in road scenes.",
    scorer=score_boxes,
    metrics=BOX_METRICS,
    timing=_CALL_ALONE,
    formula=Formula("f1**2 * fps"),
    accuracy_floor=_ACCURACY_FLOOR,
)
_road_2024 = partial(
    _road,
    summary="F1 of boxes and mIoU of lane and crosswalk polygons in road scenes. A rank needs F1 0.25 and mIoU 0.15.",
    scorer=score_boxes_and_polygons,
    metrics=(*BOX_METRICS, MIOU),
    formula=_WITH_POLYGONS,
    packages=("opencv-contrib-python-headless",),
)

RULES = (
    _drone(2018, "fpga", _against_the_field("log2", fps_floor=5)),
    _drone(2018, "gpu", _against_the_field("log10", fps_floor=20)),
    _drone(2019, "fpga", _against_the_field("log2", fps_floor=10)),
    _drone(2019, "gpu", _against_the_field("log10", fps_floor=20)),
    _drone(2020, "fpga", _against_the_field("log2", fps_floor=10)),
    _drone(2021, "fpga", _BY_ENERGY),
    _drone(2022, "fpga", _BY_ENERGY, _CALL_ALONE),
    _road_2023(name="dac-sdc-2023-fpga"),
    _road_2023(name="dac-sdc-2023-gpu"),
    _road_2024(name="dac-sdc-2024-fpga"),
    _road_2024(name="dac-sdc-2024-gpu"),
)
