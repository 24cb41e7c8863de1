"""Truth of the road data: `label/00001.json` for `JPEGImages/00001.jpg`."""

from pathlib import Path

from wattmark.core.collector import collector_paused
from wattmark.core.detection import DetectionTruth
from wattmark.core.errors import InputError, Problems, listed
from wattmark.core.files import file_names, subfolders
from wattmark.datasets.dac_sdc.images import image_folder, named_folder, stem
from wattmark.datasets.dac_sdc.road_objects import CLASSES, Columns, RoadObject, read_road_json
from wattmark.datasets.family import ReadOptions
from wattmark.datasets.images import images_in

FORMAT = "dac-sdc-road"

_LABEL_FOLDERS = ("label", "labels")
_LABELS_SAMPLED = 50


def recognises(path: Path) -> bool:
    """Whether the first label that is not empty is a list of typed objects."""
    try:
        folder, names = _find_labels(path)
        return any(_read_label(folder / name) for name in names[:_LABELS_SAMPLED])
    except InputError:
        return False


@collector_paused()
def read_truth(path: Path, options: ReadOptions) -> DetectionTruth:
    part = named_folder(path, [options.split]) if options.split else path
    if part is None:
        raise InputError(f"{path}: has no folder {options.split!r}, and the DAC-SDC road data has no other splits")
    folder, names = _find_labels(part)
    images = tuple(map(stem, names))
    columns = Columns()
    with Problems() as problems:
        for image, name in enumerate(names):
            with problems.noting():
                first_row = len(columns)
                columns.add_written(image, _read_label(folder / name), folder / name)
                if strangers := columns.strangers(first_row):
                    problems.add(f"{folder / name}: unknown type {listed(strangers)}; the types are 1 to 10")
        if len(set(images)) < len(images):
            problems.add(f"{folder}: two labels differ only in the letter case of .json; keep one")
    root = image_folder(folder, _LABEL_FOLDERS, options.images)
    return DetectionTruth(
        format=FORMAT,
        images=images,
        classes=CLASSES,
        boxes=columns.boxes(),
        image_files=tuple(map(images_in(root).get, images)),
        root=root,
        class_ids=tuple(range(1, len(CLASSES) + 1)),
    )


def _find_labels(path: Path) -> tuple[Path, list[str]]:
    if not path.is_dir():
        raise InputError(f"{path}: the road data is a folder of JSON labels; name that folder first, then the results")
    folder = named_folder(path, _LABEL_FOLDERS) or path
    if names := file_names(folder, ".json"):
        return folder, names
    if len(inside := subfolders(path)) == 1 and inside[0] != folder and not inside[0].is_symlink():
        return _find_labels(inside[0])
    raise InputError(f"{path}: holds no JSON labels; the road data has label/00001.json, label/00002.json, ...")


def _read_label(file: Path) -> list[RoadObject]:
    return read_road_json(file, list[RoadObject])
