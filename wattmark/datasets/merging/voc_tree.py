"""Writing labels and split lists as PASCAL VOC keeps them."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from wattmark.core.detection import XML_CORNERS
from wattmark.datasets.merging.pool import Picture, Source, plain_number

IMAGES = "JPEGImages"

_NOT_XML = re.compile("[\x00-\x1f\ud800-\udfff\ufffe\uffff]")


def write_labels(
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
    _add(root, folder=IMAGES, filename=f"{picture.name}.jpg")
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
        corners = (plain_number(edge + (1 - picture.origin)) for edge in item.xyxy)
        _add(SubElement(element, "bndbox"), **dict(zip(XML_CORNERS, corners, strict=True)))
    return root


def _add(parent: Element, **children: object) -> None:
    for tag, value in children.items():
        SubElement(parent, tag).text = _NOT_XML.sub(" ", str(value))
