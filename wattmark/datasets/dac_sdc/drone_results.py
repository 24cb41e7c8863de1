"""Results on DAC-SDC's drone data: one XML file for a whole run, one an image, or a run's answers."""

from array import array
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError, TreeBuilder, XMLParser

import numpy as np

from wattmark.core.columns import Box
from wattmark.core.detection import Boxes, Detections, DetectionTruth, DetectorAnswer
from wattmark.core.errors import InputError, Problems, counted, listed
from wattmark.core.rules import ReadOptions
from wattmark.core.tasks import Answers
from wattmark.datasets.dac_sdc.conventions import (
    AnsweredImages,
    logged_fps,
    named_folder,
    reported_figure,
    require_format,
)
from wattmark.datasets.dac_sdc.drone import FORMAT, object_xyxy
from wattmark.files.folders import file_names, scan, subfolders
from wattmark.files.text import collector_paused, read_xml, read_xml_bytes

_EXPECTED = "expected results.xml, or one XML file per image"
_BYTES_A_PART = 1 << 14


class _OneBoxEach:
    """At most one box an image."""

    def __init__(self, truth: DetectionTruth) -> None:
        self._truth = truth
        self._answered = AnsweredImages(truth)
        self._images, self._xyxy = array("q"), array("d")

    def add(self, name: str, xyxy: Box | None) -> None:
        image = self._answered.tick(name)
        if xyxy is not None:
            self._images.append(image)
            self._xyxy.extend(xyxy)

    def detections(self, warnings: Sequence[str] = ()) -> Detections:
        image, answered = np.array(self._images, dtype=np.intp), self._answered.answered
        found = [*self._answered.left_out(), *warnings]
        if empty := int(answered.sum()) - len(image):
            found.append(f"no box is given for {counted(empty, 'image')}; each counts as a miss")
        # The contest ignores class names, so a box is taken to name the image's one target.
        boxes = Boxes(image, self._truth.boxes.label[image], np.array(self._xyxy, dtype=np.float64).reshape(-1, 4))
        return Detections(self._truth.classes, boxes, np.ones(len(image)), answered, warnings=tuple(found))


@collector_paused()
def read_results(path: Path, truth: DetectionTruth, options: ReadOptions) -> Detections:
    require_format(options.results_format, FORMAT, "--results-format")
    if not path.is_dir():
        return _read_single_file(path, truth)
    folder, names = _find_results(path, truth)
    if len(names) == 1 and next(root_in_parts(folder / names[0])).tag == "results":
        return _read_single_file(folder / names[0], truth)
    return _read_per_image(folder, names, truth)


def from_answers(truth: DetectionTruth, repetitions: Sequence[Answers[DetectorAnswer]]) -> Detections:
    """Each image's top-scoring box; the first, among equals."""
    boxes = _OneBoxEach(truth)
    for name, answer in repetitions[0].values.items():
        boxed = (found for found in answer if found.xyxy is not None)
        best = max(boxed, key=lambda found: -np.inf if found.score is None else found.score, default=None)
        boxes.add(name, best.xyxy if best else None)
    found = boxes.detections()
    return replace(found, boxes=replace(found.boxes, xyxy=found.boxes.xyxy + truth.origin))


def _find_results(folder: Path, truth: DetectionTruth) -> tuple[Path, list[str]]:
    """The folder that holds one team's files, reached through `result/xml/TEAM`, and their paths within it."""
    names, inside = file_names(folder, ".xml"), subfolders(folder)
    if "/" in truth.images[0] and set(truth.sequences or ()) & {video.name for video in inside}:
        names += [f"{video.name}/{name}" for video in inside for name in file_names(video, ".xml")]
    if names or not (entries := scan(folder)):
        return folder, names
    onward = named_folder(folder, ("result", "results", "xml")) or (inside[0] if len(inside) == 1 else None)
    if onward and not onward.is_symlink():
        return _find_results(onward, truth)
    if len(inside) > 1:
        raise InputError(f"{folder}: holds several folders ({listed(sub.name for sub in inside)}); name one team's")
    raise InputError(f"{folder}: {_EXPECTED}, and found {listed(sorted(entry.name for entry in entries))}")


def _read_single_file(path: Path, truth: DetectionTruth) -> Detections:
    boxes, number = _OneBoxEach(truth), 0
    runtime = energy = None
    warnings: list[str] = []
    with Problems() as problems:
        for part in root_in_parts(path):
            if part.tag != "results":
                remedy = "for one file per image, give their folder" if part.tag == "annotation" else _EXPECTED
                raise InputError(f"{path}: its root element is <{part.tag}>, not <results>; {remedy}")
            runtime, energy = runtime or part.findtext("runtime"), energy or part.findtext("energy")
            for image in part.iter("image"):
                number, name = number + 1, image.findtext("filename", "")
                try:
                    if not name:
                        raise InputError("it has no filename")
                    boxes.add(name, _only_box(image))
                except InputError as error:
                    problems.add(f"{path}, image {number}{f' ({name.strip()})' if name else ''}: {error}")
        seconds = reported_figure(runtime, "runtime", path, warnings)
        energy_j = reported_figure(energy, "energy", path, warnings)
    return replace(boxes.detections(warnings), seconds=seconds, energy_j=energy_j)


def _read_per_image(folder: Path, names: list[str], truth: DetectionTruth) -> Detections:
    """A file answers the image that it is named after: the `filename` inside is wrong in the official example."""
    boxes = _OneBoxEach(truth)
    warnings: list[str] = []
    with Problems() as problems:
        for name in names:
            file, root = f"{folder}/{name}", None
            try:
                root = read_xml(file)
                if root.tag == "results":
                    raise InputError("holds a whole run, among other XML files; name the one to score")
                boxes.add(name, _only_box(root))
            except InputError as error:
                problems.add(str(error) if root is None else f"{file}: {error}")
        fps = logged_fps(folder, len(names), warnings)
    return replace(boxes.detections(warnings), fps=fps)


def _only_box(image: Element) -> Box | None:
    """The first object's, which is all that the contest reads."""
    found = image.find("object")
    return None if found is None else object_xyxy(found)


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
