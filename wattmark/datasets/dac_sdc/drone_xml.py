"""The box in a label or result of the drone data. Tags are read by name, since their order varies."""

from math import isfinite
from xml.etree.ElementTree import Element

from wattmark.core.errors import InputError
from wattmark.core.workload import Box

_CORNERS = ("xmin", "ymin", "xmax", "ymax")


def object_xyxy(found: Element) -> Box:
    """The corners of an `object` element. The caller adds the place to an error."""
    box = found.find("bndbox")
    if box is None:
        raise InputError("the object has no bndbox")
    return _number(box, "xmin"), _number(box, "ymin"), _number(box, "xmax"), _number(box, "ymax")


def _number(box: Element, tag: str) -> float:
    text = box.findtext(tag, "")
    try:
        value = float(text)
    except ValueError:
        cause = f"{tag} {text[:40]!r} is not a number" if text.strip() else f"the box has no {tag}"
        raise InputError(f"{cause}; a box needs {', '.join(_CORNERS)} in pixels") from None
    if not isfinite(value):
        raise InputError(f"{tag} is {text.strip()[:40]}; a box needs finite corners")
    return value
