"""From datasets that have been read to one new tree."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from pathlib import Path
from typing import Literal

from wattmark.core.errors import Problems, counted, listed
from wattmark.core.progress import Progress, silent
from wattmark.core.writing import new_folder
from wattmark.datasets.detection.dataset import WHOLE
from wattmark.datasets.images import read_size
from wattmark.datasets.merging import coco_tree, voc_tree
from wattmark.datasets.merging.classes import new_names
from wattmark.datasets.merging.division import TEST, TRAIN, divide
from wattmark.datasets.merging.jpeg import copy_images
from wattmark.datasets.merging.pool import Picture, Source, give_unique_names, pictures_of, safe_name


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
    warnings += _relabel(pictures, names) + _unlabelled_people(sources, names)
    if collided := give_unique_names(pictures, sources):
        warnings.append(f"renamed {counted(collided, 'image')} whose names collide")
    pictures.sort(key=lambda picture: picture.name)
    if plan.training_share is not None:
        divide(pictures, plan.training_share, plan.seed, by_sequence=plan.by_sequence)
    splits = _members(pictures)
    class_ids = _class_ids(sources, names)

    with new_folder(out) as folder:
        if with_images:
            warnings += copy_images(
                pictures, folder / (voc_tree if plan.format == "voc" else coco_tree).IMAGES, progress
            )
        for picture in pictures:
            picture.wh = picture.wh or (read_size(picture.file) if picture.file else None)
        if plan.format == "voc":
            voc_tree.write_labels(folder, pictures, splits, sources)
        else:
            coco_tree.write_labels(folder, pictures, splits, class_ids)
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
            f"several sources have the unnamed classes {listed(shared)}, which were taken to be the same; "
            f"--rename 2:{shared[0]}=NAME renames in the second source alone"
        )
    return warnings


def _unlabelled_people(sources: Sequence[Source], names: Sequence[Mapping[str, str]]) -> list[str]:
    if len({name for source in names for name in source.values()}) < 2:
        return []
    return [
        f"{source.name}: its train split labels cyclists alone, so a pedestrian found there counts as false; "
        "to score people, merge only the folder of its valid or test labels"
        for source in sources
        if "train" in source.splits and source.splits["train"].format == "tdcb"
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
        remedy += "; a video stays on one side unless you give --ignore-sequences"
    return [
        f"{split} has no object of {listed(absent)}; {remedy}"
        for split in (TRAIN, TEST)
        if (absent := [name for name in present if split not in counts or not counts[split].objects[name]])
    ]
