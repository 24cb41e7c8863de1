"""A tracker writes each box's track id where a detector writes its score. Ranked by those, boxes get a wrong AP."""

import numpy as np

from wattmark.core.columns import Flags, Floats, Indices
from wattmark.core.errors import InputError, listed
from wattmark.files.number_rows import Place

FIRST_TRACK_IDS = 3
FEWEST_STEPS = 3


def refuse_track_ids(
    score: Floats, image: Indices, place: Place, *, any_start: bool = False, xyxy: Floats | None = None
) -> None:
    """Whole numbers that never repeat in an image. They may be percentages, unless they start low.

    Formats whose official scorer takes any score may also hold ranks. For those, give the boxes: an id follows one.
    """
    if not len(score) or score[0] != np.round(score[0]) or (score != score.round()).any():
        return
    # A box without a track has the id -1 or 0.
    tracked = np.flatnonzero(score > 0)
    tracked = tracked[np.lexsort((image[tracked], score[tracked]))]
    goes_on = np.diff(score[tracked]) == 0
    if not 1 < score.max() < np.inf or (goes_on & (np.diff(image[tracked]) == 0)).any():
        return
    if (any_start or score.min() <= FIRST_TRACK_IDS) and (xyxy is None or _stay_near(xyxy[tracked], goes_on)):
        raise InputError(
            f"{place(int(np.argmax(score > 1)))}: the scores are whole numbers "
            f"({listed(map(int, np.unique(score)))}), as track ids are; write confidences from 0 to 1 in that column, "
            "which Ultralytics does with save_conf=True"
        )


def _stay_near(xyxy: Floats, goes_on: Flags) -> bool:
    """Whether a number's box mostly moves by less than half its size from one image to the next."""
    with np.errstate(invalid="ignore", over="ignore"):
        half_size = np.tile(xyxy[:-1, 2:] - xyxy[:-1, :2], 2) / 2
        is_near = (np.abs(np.diff(xyxy, axis=0)) <= half_size)[goes_on].all(axis=1)
    return bool(is_near.size >= FEWEST_STEPS and is_near.mean() > 0.7)
