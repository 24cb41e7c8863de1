"""The XML of the drone data's labels and results. Tags are read by name, since their order varies."""

from collections.abc import Iterator
from math import isfinite
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError, TreeBuilder, XMLParser

from wattmark.core.detection import XML_CORNERS
from wattmark.core.errors import InputError
from wattmark.core.files import read_xml, read_xml_bytes
from wattmark.core.workload import Box

_BYTES_A_PART = 1 << 14


def root_in_parts(path: Path) -> Iterator[Element]:
    """The root element again and again, each time with the next of its children.

    The tree of a whole run takes ten times the file's size, and is slower to build than parts that stay in the cache.
    """
    data = read_xml_bytes(path)
    builder = TreeBuilder()
    holder, parser = builder.start("holder", {}), XMLParser(target=builder)
    start, size = 0, _BYTES_A_PART
    try:
        while start < len(data):
            parser.feed(data[start : start + size])
            # The parser reads an unfinished tag or comment anew each time, so steps grow until a child is complete.
            start, size = start + size, size * 2
            if len(holder) and len(root := holder[0]) > 1:
                part, size = Element(root.tag), _BYTES_A_PART
                part.extend(root[:-1])
                del root[:-1]
                yield part
        parser.close()
    except (ParseError, LookupError, ValueError):
        read_xml(path)  # Words the error.
        raise
    yield holder[0]


def object_xyxy(found: Element) -> Box:
    """The corners of an `object` element. The caller adds the place to an error."""
    box = found.find("bndbox")
    if box is None:
        raise InputError("the object has no bndbox")
    text = box.findtext
    try:
        xyxy = float(text("xmin", "")), float(text("ymin", "")), float(text("xmax", "")), float(text("ymax", ""))
        if isfinite(sum(xyxy)):
            return xyxy
    except ValueError:
        pass
    # A contest reads a million boxes, so they are taken a corner at a time only to say what is wrong.
    return _number(box, "xmin"), _number(box, "ymin"), _number(box, "xmax"), _number(box, "ymax")


def _number(box: Element, tag: str) -> float:
    text = box.findtext(tag, "")
    try:
        value = float(text)
    except ValueError:
        cause = f"{tag} {text[:40]!r} is not a number" if text.strip() else f"the box has no {tag}"
        raise InputError(f"{cause}; a box needs {', '.join(XML_CORNERS)} in pixels") from None
    if not isfinite(value):
        raise InputError(f"{tag} is {text.strip()[:40]}; a box needs finite corners")
    return value
