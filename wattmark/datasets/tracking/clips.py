"""Videos as a run's workload, and a run's answers as tracks."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from wattmark.core.errors import InputError, Problems, counted
from wattmark.core.tasks import Answers, Clip, Workload
from wattmark.core.tracking import Track, TrackerAnswer, TrackingTruth, Tracks, Video
from wattmark.datasets.tracking.boxes import slips

_NO_BOX = (None, None, None, None)


def workload(truth: TrackingTruth) -> Workload:
    ids: list[str] = []
    files: list[Path] = []
    clips = []
    with Problems() as problems:
        for video in truth.videos:
            images: tuple[Path, ...] = ()
            with problems.noting():
                if len(images := video.files()) != video.frames:
                    raise InputError(
                        f"{video.folder}: {counted(len(images), 'image')} for {counted(len(video.xywh), 'row')} of "
                        f"truth; a run needs a frame for each row, so restore the frames or rows that are missing"
                    )
            x, y, width, height = video.xywh[0].tolist()
            clips.append(Clip(video.name, len(files), len(files) + len(images), (x, y, width, height)))
            ids += _frame_ids(video, len(images))
            files += images
    return Workload(tuple(ids), tuple(files), tuple(clips))


def from_answers(truth: TrackingTruth, repetitions: Sequence[Answers[TrackerAnswer]]) -> Tracks:
    answered = [Counter(frame.rpartition("/")[0] for frame in answers.values) for answers in repetitions]
    tracks = []
    with Problems() as problems:
        for video in truth.videos:
            frames = video.frames or answered[0][video.name] or 1
            if wrong := [counts[video.name] for counts in answered if counts[video.name] != frames]:
                problems.add(
                    f"the record has {counted(wrong[0], 'answer')} for {video.name}, which has "
                    f"{counted(frames, 'frame')}; name the dataset and the split that were run"
                )
                continue
            ids = _frame_ids(video, frames)
            xywh = np.array([[run.values[frame] or _NO_BOX for frame in ids] for run in repetitions], dtype=np.float64)
            xywh[:, 0] = video.xywh[0]
            tracks.append(Track(xywh, np.array([[run.seconds[frame] for run in repetitions] for frame in ids])))
    return Tracks(tuple(tracks), tuple(slips(truth.videos, tracks)))


def _frame_ids(video: Video, frames: int) -> list[str]:
    """By position, so that a record can be scored against labels that came without their images."""
    return [f"{video.name}/{number:08d}" for number in range(1, frames + 1)]
