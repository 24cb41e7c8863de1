"""LaSOT, as it is distributed and as its toolkit's flat folder of annotations."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from wattmark.core.columns import Flags
from wattmark.core.errors import InputError, Problems, counted, listed
from wattmark.core.rules import ReadOptions
from wattmark.core.tracking import TrackingTruth, Video
from wattmark.datasets.images import refuse_relocation
from wattmark.datasets.tracking.one_pass import ANNOTATIONS, Sequence, find_sequences, key_of, read_videos, without_area
from wattmark.files.folders import child, subfolders
from wattmark.files.text import read_text

TEST_LIST = "testing_set.txt"
FLAG_FILES = ("full_occlusion.txt", "out_of_view.txt")
GOT10K_FLAGS, TOOLKIT_FLAGS = "absence.label", "absent"
_SEPARATORS = str.maketrans(',;"', "   ")


def read_truth(path: Path, options: ReadOptions) -> TrackingTruth:
    refuse_relocation("lasot", options)
    listing = _test_list(path)
    sequences = find_sequences(path, None if listing else options.split)
    if not sequences and options.split and not listing:
        raise InputError(f"{path}: has no {TEST_LIST} to define its splits; add that file, or leave out --split")
    if not sequences:
        raise InputError(f"{path}: is not in LaSOT's layout, which has CLASS/SEQUENCE/groundtruth.txt or SEQUENCE.txt")
    videos, warnings = read_videos(path, _of_split(sequences, listing, options.split) if listing else sequences)
    unflagged = []
    with Problems() as problems:
        for index, video in enumerate(videos):
            with problems.noting():
                flags = [_read_flags(file, video) for file in _flag_files(video)]
                videos[index] = replace(video, visible=video.visible & ~np.any(flags, axis=0))
                unflagged += [] if flags else [video.name]
    if unflagged:
        warnings.append(
            f"there is no {' or '.join(FLAG_FILES)}, and no {TOOLKIT_FLAGS}/SEQUENCE.txt, for {listed(unflagged)}; "
            "every frame is taken to show the target, which can lift the figures above those that papers report"
        )
    rows, names = without_area(videos)
    if rows:
        warnings.append(
            f"{counted(rows, 'row')} of truth with no area, not flagged as absent, in {names}; as in pysot, "
            "0,0,0,0 is a miss for auc and a hit for both precisions"
        )
    return TrackingTruth(tuple(videos), warnings=tuple(warnings))


def _test_list(path: Path) -> Path | None:
    if not path.is_dir():
        return None
    above = [path.resolve().parent] if path.resolve().name.casefold() in ANNOTATIONS else []
    return next(filter(None, (child(folder, TEST_LIST) for folder in (path, *above, *subfolders(path)))), None)


def _of_split(sequences: list[Sequence], listing: Path, split: str | None) -> list[Sequence]:
    """`test`, which is the default, is what the list names. `train` is the rest."""
    wanted = (split or "test").casefold()
    if wanted not in ("test", "train", "all"):
        raise InputError(f"LaSOT has no split named {split!r}; choose test, train or all with --split")
    names = {key_of(name): name for line in read_text(listing).splitlines() if (name := line.strip())}
    present = {key_of(sequence.name) for sequence in sequences}
    if wanted == "test" and (missing := [name for key, name in names.items() if key not in present]):
        raise InputError(
            f"{listing}: names {counted(len(missing), 'sequence')} that the dataset lacks: {listed(missing)}; "
            "download them, or score what is there with --split all"
        )
    chosen = [one for one in sequences if wanted == "all" or (key_of(one.name) in names) == (wanted == "test")]
    if not chosen:
        raise InputError(f"{listing}: leaves no sequence in the split {wanted}")
    return chosen


def _flag_files(video: Video) -> list[Path]:
    found = [child(video.folder, name) for name in FLAG_FILES]
    if any(found) and not all(found):
        raise InputError(f"{video.folder}: has only one of {' and '.join(FLAG_FILES)}; download {video.name} again")
    if not any(found):
        toolkit = child(video.folder, TOOLKIT_FLAGS)
        found = [child(toolkit, f"{video.name}.txt") if toolkit else child(video.folder, GOT10K_FLAGS)]
    return list(filter(None, found))


def _read_flags(file: Path, video: Video) -> Flags:
    """In one row or in one column."""
    words = read_text(file).translate(_SEPARATORS).split()
    if strange := set(words) - {"0", "1", "0.0", "1.0"}:
        raise InputError(f"{file}: holds {min(strange)[:20]!r}, where each frame has a 0 or a 1")
    if len(words) != len(video.xywh):
        raise InputError(f"{file}: {counted(len(words), 'flag')}, but {video.name} has {len(video.xywh):,} frames")
    return np.array([word[0] == "1" for word in words])
