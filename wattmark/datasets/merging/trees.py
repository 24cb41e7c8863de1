"""Writing a joined dataset: its labels as VOC or COCO keeps them, and its images as JPEG files."""

import os
import re
import shutil
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

import msgspec

from wattmark.core.detection import XML_CORNERS
from wattmark.core.errors import Problems, counted, listed
from wattmark.core.progress import Progress
from wattmark.datasets.detection.splits import WHOLE
from wattmark.datasets.merging.pool import Object, Picture, Source, plain_number
from wattmark.files.images import eight_bit, opened_image, turned_as_labelled

VOC_IMAGES, COCO_IMAGES = "JPEGImages", "images"

_NOT_XML = re.compile("[\x00-\x1f\ud800-\udfff\ufffe\uffff]")

JPEG_QUALITY = 95
MAX_ID_DIGITS = 15


def write_voc_labels(
    folder: Path, pictures: Sequence[Picture], splits: Mapping[str, Sequence[Picture]], sources: Sequence[Source]
) -> None:
    labels, lists = folder / "Annotations", folder / "ImageSets" / "Main"
    labels.mkdir()
    lists.mkdir(parents=True)
    for picture in pictures:
        root = _annotation(picture, sources[picture.source].name)
        ElementTree.indent(root)
        (labels / f"{picture.name}.xml").write_bytes(ElementTree.tostring(root, "utf-8") + b"\n")
    for split, members in splits.items():
        (lists / f"{split}.txt").write_text("".join(f"{picture.name}\n" for picture in members), "utf-8")


def _annotation(picture: Picture, source: str) -> Element:
    root = Element("annotation")
    _add(root, folder=VOC_IMAGES, filename=f"{picture.name}.jpg")
    _add(SubElement(root, "source"), database=source, image=picture.original_name)
    if picture.sequence:
        _add(root, sequence=picture.sequence)
    if picture.wh:
        _add(SubElement(root, "size"), width=plain_number(picture.wh[0]), height=plain_number(picture.wh[1]), depth=3)
    _add(root, segmented=0)
    for item in picture.objects:
        element = SubElement(root, "object")
        # VOC has no crowds; a difficult object is the nearest thing that other programs know.
        difficult, occluded = int(item.difficult or item.crowd), int(item.occluded_percent > 0)
        _add(element, name=item.label, pose="Unspecified", truncated=0, occluded=occluded, difficult=difficult)
        if item.occluded_percent:
            _add(element, occluded_percent=item.occluded_percent)
        if item.crowd:
            _add(element, iscrowd=1)
        _add_box(element, item.xyxy, picture.origin)
    for xyxy in picture.ignored_xyxy:
        _add_box(SubElement(root, "ignored_region"), xyxy, picture.origin)
    return root


def _add_box(parent: Element, xyxy: Sequence[float], origin: int) -> None:
    corners = (plain_number(edge + (1 - origin)) for edge in xyxy)
    _add(SubElement(parent, "bndbox"), **dict(zip(XML_CORNERS, corners, strict=True)))


def _add(parent: Element, **children: object) -> None:
    for tag, value in children.items():
        SubElement(parent, tag).text = _NOT_XML.sub(" ", str(value))


def write_coco_labels(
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
            "images": [_image(picture, image_ids[picture.name], origin) for picture in members],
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


def _image(picture: Picture, image_id: int | str, origin: int) -> dict[str, object]:
    size = dict(zip(("width", "height"), map(plain_number, picture.wh or ()), strict=False))
    video = {"sequence": picture.sequence} if picture.sequence else {}
    regions = [[plain_number(edge + origin - picture.origin) for edge in xyxy] for xyxy in picture.ignored_xyxy]
    ignored = {"ignored_xyxy": regions} if regions else {}
    return {"id": image_id, "file_name": f"{picture.name}.jpg", **size, **video, **ignored}


def _geometry(item: Object, shift: int) -> dict[str, object]:
    width, height = item.wh
    return {
        "bbox": [plain_number(value) for value in (item.xyxy[0] + shift, item.xyxy[1] + shift, width, height)],
        "area": plain_number(width * height if item.area is None else item.area),
        "iscrowd": int(item.crowd),
        **({"difficult": 1} if item.difficult else {}),
        **({"occluded_percent": item.occluded_percent} if item.occluded_percent else {}),
    }


def copy_images(pictures: Sequence[Picture], folder: Path, progress: Progress) -> list[str]:
    """Each picture takes its file's real size. Returns a warning where the labels stated another."""
    folder.mkdir()
    resized = []
    # Pillow lets other threads run while it decodes and encodes.
    pool = ThreadPoolExecutor(os.cpu_count())
    try:
        jobs = [(item, pool.submit(_copy, item, item.file, folder)) for item in pictures if item.file]
        with Problems() as problems:
            for done, (picture, job) in enumerate(jobs, start=1):
                with problems.noting():
                    if job.result() != (picture.wh or job.result()):
                        resized.append(picture.original_name)
                    picture.wh = job.result()
                progress("Copying images", done, len(jobs))
    finally:
        pool.shutdown(cancel_futures=True)
    if not resized:
        return []
    return [f"the labels of {counted(len(resized), 'image')} state another size, so check the boxes: {listed(resized)}"]


def _copy(picture: Picture, file: Path, folder: Path) -> tuple[int, int]:
    """A JPEG file is copied as it is, so that it loses nothing, unless it must be turned."""
    target = folder / f"{picture.name}.jpg"
    with opened_image(file) as stored:
        image = turned_as_labelled(stored, picture.format, picture.wh) or stored
        size, is_jpeg = image.size, image.format in ("JPEG", "MPO")
        # A thumbnail is enough to show that a JPEG file is whole.
        image.draft(None, (1, 1))
        image.load()
        converted = None if is_jpeg else eight_bit(image).convert("RGB")
    if converted is None:
        shutil.copyfile(file, target)
    else:
        converted.save(target, quality=JPEG_QUALITY, subsampling=0)
    return size
