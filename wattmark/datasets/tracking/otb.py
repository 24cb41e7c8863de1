"""The truth for OTB's rules, which also serve UAV123 and a user's own sequences."""

from pathlib import Path

from wattmark.core.errors import InputError, counted, listed
from wattmark.core.rules import ReadOptions
from wattmark.core.tracking import TrackingTruth
from wattmark.datasets.images import refuse_relocation
from wattmark.datasets.tracking.one_pass import find_sequences, read_videos, without_area


def read_truth(path: Path, options: ReadOptions) -> TrackingTruth:
    refuse_relocation("otb", options)
    sequences = find_sequences(path, options.split)
    if not sequences and options.split:
        raise InputError(f"{path}: has no folder {options.split!r}, and OTB has no splits; leave out --split")
    if not sequences:
        raise InputError(f"{path}: is not in OTB's layout, which has SEQUENCE/groundtruth_rect.txt or SEQUENCE.txt")
    videos, warnings = read_videos(path, sequences)
    if absent := [video.name for video in videos if not video.visible.all()]:
        warnings.append(f"frames whose truth is NaN are not scored, in {listed(absent)}")
    rows, names = without_area(videos)
    if rows:
        warnings.append(
            f"{counted(rows, 'row')} of truth with no area, such as 0,0,0,0, scored as a miss, in {names}; "
            "to leave out frames where the target is absent, write NaN there"
        )
    return TrackingTruth(tuple(videos), warnings=tuple(warnings))
