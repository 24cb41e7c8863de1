"""Every edition and track of the contest."""

from wattmark.core.rules import Rules, Timing
from wattmark.scorers.dac_sdc.formulas import AbsoluteEnergy, RelativeEnergy, SpeedByF1, SpeedByF1AndMasks
from wattmark.scorers.dac_sdc.mean_iou import score_mean_iou
from wattmark.scorers.dac_sdc.road import score_boxes, score_boxes_and_polygons

# From 2021 to 2023 a total can be earned by speed or thrift alone. This is the minimum that 2024 set for F1.
_ACCURACY_FLOOR = 0.25

# Where an edition left the batch to the team, it is the size that the neighbouring edition fixed.
_WHOLE_RUN = Timing(decoding_timed=True, batch_frames=500)
_CALL_ALONE = Timing(batch_frames=1000)


def _what_is_timed(timing: Timing) -> str:
    if timing.decoding_timed:
        return "Reading and decoding the images are timed with the model."
    return f"The model call alone is timed{', one image at a time' if timing.batch_frames == 1 else ''}."


def _drone(year: int, track: str, formula: RelativeEnergy | AbsoluteEnergy, timing: Timing = _WHOLE_RUN) -> Rules:
    if isinstance(formula, RelativeEnergy):
        total = (
            f"IoU x min(1, FPS / {formula.fps_floor:g}) x (1 + max(0, 1 + 0.2 log{formula.log_base}(the field's mean "
            "energy / energy)))"
        )
    else:
        total = "100 / log2(joules for 52,500 images), reduced under IoU 0.7 and under 30 FPS"
    return Rules(
        name=f"dac-sdc-{year}-{track}",
        summary=f"Mean IoU of one box a drone frame. The total is {total}. {_what_is_timed(timing)}",
        task="detect",
        family="drone",
        scorer=score_mean_iou,
        metrics=("iou",),
        accuracy="iou",
        timing=timing,
        formula=formula,
        accuracy_floor=None if formula.uses_field else _ACCURACY_FLOOR,
        rails=str(year) if track == "fpga" and year > 2018 else None,
    )


def _road_2023(track: str) -> Rules:
    return Rules(
        name=f"dac-sdc-2023-{track}",
        summary=f"F1 of seven classes of boxes in road scenes. The total is F1² x FPS. {_what_is_timed(_CALL_ALONE)}",
        task="detect",
        family="road",
        scorer=score_boxes,
        metrics=("precision", "recall", "f1"),
        accuracy="f1",
        timing=_CALL_ALONE,
        formula=SpeedByF1(),
        accuracy_floor=_ACCURACY_FLOOR,
    )


def _road_2024(track: str) -> Rules:
    return Rules(
        name=f"dac-sdc-2024-{track}",
        summary=(
            "F1 of boxes and mIoU of lane and crosswalk polygons in road scenes. The total is (F1² + mIoU²) x FPS, and "
            f"a rank needs F1 0.25 and mIoU 0.15. {_what_is_timed(Timing())}"
        ),
        task="detect",
        family="road",
        scorer=score_boxes_and_polygons,
        metrics=("precision", "recall", "f1", "miou"),
        accuracy="f1",
        formula=SpeedByF1AndMasks(),
    )


RULES: tuple[Rules, ...] = (
    _drone(2018, "fpga", RelativeEnergy(log_base=2, fps_floor=5)),
    _drone(2018, "gpu", RelativeEnergy(log_base=10, fps_floor=20)),
    _drone(2019, "fpga", RelativeEnergy(log_base=2, fps_floor=10)),
    _drone(2019, "gpu", RelativeEnergy(log_base=10, fps_floor=20)),
    _drone(2020, "fpga", RelativeEnergy(log_base=2, fps_floor=10)),
    _drone(2021, "fpga", AbsoluteEnergy()),
    _drone(2022, "fpga", AbsoluteEnergy(), _CALL_ALONE),
    _road_2023("fpga"),
    _road_2023("gpu"),
    _road_2024("fpga"),
    _road_2024("gpu"),
)
