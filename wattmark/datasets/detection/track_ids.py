"""A tracker writes each box's track id where a detector writes its score. Ranked by those, boxes get a wrong AP."""

import numpy as np

from wattmark.core.columns import Flags, Floats, Indices
from wattmark.core.errors import InputError, listed
from wattmark.files.number_rows import Place

FIRST_TRACK_IDS = 3
FEWEST_STEPS = 3
IDS_A_TRACK = 10
"""A tracker skips the ids of tracks that it never confirms, but not more than this many for each."""


def refuse_track_ids(score: Floats, image: Indices, place: Place, *, any_start: bool) -> None:
    """Whole numbers that never repeat in an image. They may be percentages, unless they start low."""
    if _in_tracks(score, image) is not None and (any_start or score.min() <= FIRST_TRACK_IDS):
        raise _refusal(score, place, "which Ultralytics does with save_conf=True")


def refuse_following_ids(score: Floats, image: Indices, xyxy: Floats, place: Place, results_format: str) -> None:
    """For a format whose official scorer takes any score, such as a rank. Only an id follows its box."""
    if (rows := _in_tracks(score, image)) is None:
        return
    count_up = score.min() <= FIRST_TRACK_IDS and np.median(score) <= IDS_A_TRACK * len(np.unique(score))
    if count_up and _stay_near(xyxy[rows], np.diff(score[rows]) == 0):
        raise _refusal(score, place, f"or give --results-format {results_format} if these numbers are scores")


def _in_tracks(score: Floats, image: Indices) -> Indices | None:
    """The rows by id and then by image, if the scores could be ids. A box without a track has the id -1 or 0."""
    if not len(score) or score[0] != np.round(score[0]) or not np.isfinite(score).all():
        return None
    if (score != score.round()).any() or score.max() <= 1:
        return None
    rows = np.flatnonzero(score > 0)
    rows = rows[np.lexsort((image[rows], score[rows]))]
    return None if ((np.diff(score[rows]) == 0) & (np.diff(image[rows]) == 0)).any() else rows


def _refusal(score: Floats, place: Place, advice: str) -> InputError:
    return InputError(
        f"{place(int(np.argmax(score > 1)))}: the scores are whole numbers ({listed(map(int, np.unique(score)))}), "
        f"as track ids are; write confidences from 0 to 1 in that column, {advice}"
    )


def _stay_near(xyxy: Floats, goes_on: Flags) -> bool:
    """Whether a number's box mostly moves by less than half its size from one image to the next."""
    with np.errstate(invalid="ignore", over="ignore"):
        half_size = np.tile(xyxy[:-1, 2:] - xyxy[:-1, :2], 2) / 2
        is_near = (np.abs(np.diff(xyxy, axis=0)) <= half_size)[goes_on].all(axis=1)
    return bool(is_near.size >= FEWEST_STEPS and is_near.mean() > 0.7)
