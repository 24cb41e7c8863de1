"""From datasets that have been read to one new tree, divided so that no video is on both sides."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import accumulate
from pathlib import Path
from random import Random
from typing import Literal

from wattmark.core.errors import InputError, Problems, counted, listed
from wattmark.core.progress import Progress, silent
from wattmark.datasets.detection.splits import WHOLE
from wattmark.datasets.images import read_size
from wattmark.datasets.merging.pool import Picture, Source, give_unique_names, new_names, pictures_of, safe_name
from wattmark.datasets.merging.trees import COCO_IMAGES, VOC_IMAGES, copy_images, write_coco_labels, write_voc_labels
from wattmark.files.writing import new_folder

TRAIN, TEST = "train", "test"
SHUFFLES_TRIED = 200

Group = list[Picture]


@dataclass(frozen=True)
class Plan:
    format: Literal["voc", "coco"] = "voc"
    rename: Mapping[str, str] = field(default_factory=dict)
    keep: Sequence[str] = ()
    training_share: Fraction | None = None
    """None keeps the source's own splits."""
    seed: int = 0
    by_sequence: bool = True
    labels_only: bool = False


@dataclass(frozen=True)
class SplitCounts:
    images: int
    objects: Mapping[str, int]


@dataclass(frozen=True)
class Merged:
    format: str
    images: int
    classes: Sequence[str]
    splits: Mapping[str, SplitCounts]
    warnings: Sequence[str]


def merge(sources: Sequence[Source], out: Path, plan: Plan, progress: Progress = silent) -> Merged:
    names = new_names(sources, plan.rename, plan.keep)
    pictures = [picture for number, source in enumerate(sources) for picture in pictures_of(source, number)]
    warnings = list(dict.fromkeys(note for item in sources for part in item.splits.values() for note in part.warnings))
    with_images = not plan.labels_only and (len(sources) > 1 or any(picture.file for picture in pictures))
    if with_images:
        _require_images(pictures, sources)
    elif not plan.labels_only:
        warnings.append(f"{sources[0].name}: no images were found, so only the labels were converted; see --images")
    warnings += _relabel(pictures, names)
    if len({name for source in names for name in source.values()}) > 1:
        for picture in pictures:
            picture.lacks_people = picture.format == "tdcb" and TRAIN in picture.splits
    if collided := give_unique_names(pictures, sources):
        warnings.append(f"renamed {counted(collided, 'image')} whose names collide")
    pictures.sort(key=lambda picture: picture.name)
    if plan.training_share is not None:
        divide(pictures, plan.training_share, plan.seed, by_sequence=plan.by_sequence)
    warnings += _unlabelled_people(pictures)
    splits = _members(pictures)
    class_ids = _class_ids(sources, names)

    with new_folder(out) as folder:
        if with_images:
            warnings += copy_images(pictures, folder / (VOC_IMAGES if plan.format == "voc" else COCO_IMAGES), progress)
        for picture in pictures:
            picture.wh = picture.wh or (read_size(picture.file) if picture.file else None)
        if plan.format == "voc":
            write_voc_labels(folder, pictures, splits, sources)
        else:
            write_coco_labels(folder, pictures, splits, class_ids)
    counts = {split: _counts(members, class_ids) for split, members in splits.items()}
    return Merged(plan.format, len(pictures), list(class_ids), counts, warnings + _lopsided(counts, pictures, plan))


def _require_images(pictures: Sequence[Picture], sources: Sequence[Source]) -> None:
    with Problems() as problems:
        for number, source in enumerate(sources):
            if missing := [item.original_name for item in pictures if item.source == number and item.file is None]:
                problems.add(
                    f"{source.name}: no image was found for {counted(len(missing), 'label')} ({listed(missing)}); "
                    "restore them, name their folder with --images, or give --labels-only"
                )


def _relabel(pictures: Sequence[Picture], names: Sequence[Mapping[str, str]]) -> list[str]:
    dropped = Counter[str]()
    for picture in pictures:
        new = names[picture.source]
        dropped.update(item.label for item in picture.objects if item.label not in new)
        picture.objects = [item._replace(label=new[item.label]) for item in picture.objects if item.label in new]
    warnings = [f"left out {counted(dropped.total(), 'object')} of {listed(sorted(dropped))}"] if dropped else []
    numbers = Counter(name for source in names for name in set(source.values()) if name.isdecimal())
    if shared := sorted(name for name, times in numbers.items() if times > 1):
        warnings.append(
            f"several sources have the unnamed classes {listed(shared)}, and equal numbers were taken as the same "
            f"class; to rename one in the second source only, give --rename 2:{shared[0]}=NAME"
        )
    return warnings


def _unlabelled_people(pictures: Sequence[Picture]) -> list[str]:
    if not (lacking := [picture for picture in pictures if picture.lacks_people]):
        return []
    cause = "Tsinghua-Daimler's train split labels cyclists alone"
    if not (tested := sum(TEST in picture.splits for picture in lacking)):
        return [f"{cause}, so its frames are only in train"]
    return [
        f"{cause}, and the ratio puts {counted(tested, 'frame')} of it in test, where finding a pedestrian counts as "
        "false; to score people, merge its valid or test labels too, or give a --ratio with more for training"
    ]


def _members(pictures: Sequence[Picture]) -> dict[str, list[Picture]]:
    members: dict[str, list[Picture]] = {}
    for picture in pictures:
        for split in picture.splits:
            members.setdefault(safe_name(split), []).append(picture)
    # The whole is worth a list of its own only for images that no other list holds.
    if all(picture.splits != [WHOLE] for picture in pictures):
        members.pop(WHOLE, None)
    return dict(sorted(members.items(), key=lambda item: (item[0].lower() != TRAIN, item[0])))


def _class_ids(sources: Sequence[Source], names: Sequence[Mapping[str, str]]) -> dict[str, int]:
    """A lone COCO source keeps its ids, so that its results still fit. Otherwise they count from 1."""
    classes = list(dict.fromkeys(name for source in names for name in source.values()))
    truths = [truth for source in sources for truth in source.splits.values()]
    first = truths[0]
    same = all((truth.classes, truth.class_ids) == (first.classes, first.class_ids) for truth in truths)
    if len(sources) == 1 and same and first.format == "coco" and first.class_ids and len(classes) == len(names[0]):
        own = dict(zip(first.classes, first.class_ids, strict=True))
        return {after: own[before] for before, after in names[0].items()}
    return {name: number for number, name in enumerate(classes, start=1)}


def _counts(pictures: Sequence[Picture], classes: Mapping[str, int]) -> SplitCounts:
    objects = Counter(item.label for picture in pictures for item in picture.objects)
    return SplitCounts(len(pictures), {name: objects[name] for name in classes})


def _lopsided(counts: Mapping[str, SplitCounts], pictures: Sequence[Picture], plan: Plan) -> list[str]:
    if plan.training_share is None or not 0 < plan.training_share < 1:
        return []
    present = sorted({name for side in counts.values() for name, objects in side.objects.items() if objects})
    remedy = "try another --seed or --ratio"
    if plan.by_sequence and any(picture.sequence for picture in pictures):
        remedy += "; all frames of a video go to the same split unless you give --ignore-sequences"
    return [
        f"{split} has no object of {listed(absent)}; {remedy}"
        for split in (TRAIN, TEST)
        if (absent := [name for name in present if split not in counts or not counts[split].objects[name]])
    ]


def training_share(ratio: str) -> Fraction:
    """From `8:2`, `80%` or `0.8`. A fraction, because 0.7 x 10 must not round up to 8."""
    train, colon, test = ratio.replace(",", ".").partition(":")
    try:
        part = Fraction(str(float(train.removesuffix("%"))))
        share = part / (part + Fraction(str(float(test))) if colon else 100 if train.endswith("%") else 1)
    except (ValueError, ZeroDivisionError):
        part = share = Fraction(-1)
    if part < 0 or not 0 <= share <= 1:
        raise InputError(
            "--ratio must be a ratio of training to test images, such as 8:2, or the training share, such as 0.8, "
            f"not {ratio!r}"
        )
    return share


def divide(pictures: Sequence[Picture], share: Fraction, seed: int, *, by_sequence: bool = True) -> None:
    """Put each picture in `train` or `test`. Each source is divided by itself, so that both sides get its classes.

    Videos go first. Sources of single images then make up the training total, which rounds up, as far as they can
    while leaving either side half of what it is due.
    """
    random = Random(seed)
    strata = sorted(_groups_by_source(pictures, by_sequence), key=lambda groups: -max(map(len, groups)))
    seen = in_training = 0
    for groups in strata:
        size = sum(map(len, groups))
        seen += size
        least, most = math.floor(share * size / 2), size - math.floor((1 - share) * size / 2)
        wanted = min(max(math.ceil(share * seen) - in_training, least), most)
        for_training, for_testing = _nearest_cut(groups, wanted, random, fill_both=0 < share < 1 and len(groups) < size)
        in_training += sum(map(len, for_training))
        for split, side in ((TRAIN, for_training), (TEST, for_testing)):
            for group in side:
                for picture in group:
                    picture.splits = [split]


def _groups_by_source(pictures: Sequence[Picture], by_sequence: bool) -> list[list[Group]]:
    """What must stay together, even across sources: a video's frames, and one file under two sets of labels."""
    groups: dict[object, Group] = {}
    for picture in pictures:
        alone = picture.file.resolve() if picture.file else id(picture)
        groups.setdefault((by_sequence and picture.sequence) or alone, []).append(picture)
    strata: dict[int, list[Group]] = {}
    for group in groups.values():
        strata.setdefault(group[0].source, []).append(group)
    return list(strata.values())


def _nearest_cut(groups: list[Group], wanted: int, random: Random, *, fill_both: bool) -> tuple[list[Group], ...]:
    """Of a number of shuffles, the one that can be cut nearest to `wanted` images.

    Frames whose people have no labels come first, and so go to training, since they would score a detector wrongly.
    """
    margin = int(fill_both and len(groups) > 1)
    best: tuple[float, int, list[Group]] = (math.inf, 0, groups)
    for _ in range(SHUFFLES_TRIED):
        # Of Random's methods, only random() is promised to give the same numbers in every version of Python.
        order = sorted(groups, key=lambda group: (not any(item.lacks_people for item in group), random.random()))
        sums = [0, *accumulate(map(len, order))]
        miss, cut = min((abs(sums[cut] - wanted), -cut) for cut in range(margin, len(sums) - margin))
        if miss < best[0]:
            best = (miss, -cut, order)
        if miss == 0:
            break
    _, cut, order = best
    return order[:cut], order[cut:]
