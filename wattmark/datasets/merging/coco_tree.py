"""Writing labels as COCO keeps them: one JSON file a split."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import msgspec

from wattmark.datasets.detection.dataset import WHOLE
from wattmark.datasets.merging.pool import Object, Picture, plain_number

IMAGES = "images"
MAX_ID_DIGITS = 15


def write_labels(
    folder: Path, pictures: Sequence[Picture], splits: Mapping[str, Sequence[Picture]], class_ids: Mapping[str, int]
) -> None:
    """VOC's corners are kept as they are, as common converters keep them, and `pixel_origin` says so."""
    (folder / "annotations").mkdir()
    origin = min(picture.origin for picture in pictures)
    image_ids = dict(zip((picture.name for picture in pictures), _image_ids(pictures), strict=True))
    for split, members in splits.items():
        objects = [(picture, item) for picture in members for item in picture.objects]
        document = {
            "info": {"pixel_origin": origin},
            "images": [_image(picture, image_ids[picture.name]) for picture in members],
            "categories": [{"id": number, "name": name} for name, number in class_ids.items()],
            # From 1: pycocotools takes a match with annotation 0 for no match.
            "annotations": [
                {"id": number, "image_id": image_ids[picture.name], "category_id": class_ids[item.label]}
                | _geometry(item, origin - picture.origin)
                for number, (picture, item) in enumerate(objects, start=1)
            ],
        }
        name = "instances.json" if split == WHOLE else f"instances_{split}.json"
        (folder / "annotations" / name).write_bytes(msgspec.json.encode(document))


def _image_ids(pictures: Sequence[Picture]) -> Sequence[int | str]:
    """The ids that existing results would use, where those tell the images apart: COCO's own, or numeric names."""
    own = [picture.coco_id for picture in pictures if picture.coco_id is not None]
    numeric = [int(item.name) for item in pictures if item.name.isdecimal() and len(item.name) <= MAX_ID_DIGITS]
    for ids in (own, numeric):
        if len(set(map(str, ids))) == len(pictures):
            return ids
    return range(1, len(pictures) + 1)


def _image(picture: Picture, image_id: int | str) -> dict[str, object]:
    size = dict(zip(("width", "height"), map(plain_number, picture.wh or ()), strict=False))
    video = {"sequence": picture.sequence} if picture.sequence else {}
    return {"id": image_id, "file_name": f"{picture.name}.jpg", **size, **video}


def _geometry(item: Object, shift: int) -> dict[str, object]:
    width, height = item.wh
    return {
        "bbox": [plain_number(value) for value in (item.xyxy[0] + shift, item.xyxy[1] + shift, width, height)],
        "area": plain_number(width * height if item.area is None else item.area),
        "iscrowd": int(item.crowd),
        **({"difficult": 1} if item.difficult else {}),
        **({"occluded_percent": item.occluded_percent} if item.occluded_percent else {}),
    }
