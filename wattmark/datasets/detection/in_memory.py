"""Results in memory against a truth that was read from files. They count as a run's answers do."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import msgspec

from wattmark.core.detection import Detections, DetectionTruth, DetectorAnswer
from wattmark.core.errors import InputError, Problems, listed
from wattmark.core.tasks import Answers
from wattmark.datasets.arrays import paired
from wattmark.datasets.detection.arrays import as_answer, is_nan_box
from wattmark.datasets.detection.pairing import listed_images


def results_from_arrays(
    from_answers: Callable[[DetectionTruth, Sequence[Answers[DetectorAnswer]]], Detections],
    truth: DetectionTruth,
    results: Any,
) -> Detections:
    """From a dict by image's name or id, a list whose items have `image_id`, or a list in the truth's order."""
    warnings: tuple[str, ...] = ()
    if isinstance(results, Mapping):
        items = _by_image(list(results), list(results.values()), truth)
    elif isinstance(results, Sequence) and all(isinstance(item, Mapping) and "image_id" in item for item in results):
        items = _by_image([item["image_id"] for item in results], results, truth)
    else:
        items = {name: item for name, (_, item) in paired(dict.fromkeys(truth.images), results, "image").items()}
        warnings = (f"the results name no images, and were taken in the truth's order: {listed(truth.images, 3)}",)
    answers = {}
    with Problems() as problems:
        for name, item in items.items():
            place = f"the predictions of image {name}"
            with problems.noting():
                try:
                    if item is not None and not is_nan_box(item):
                        answers[name] = msgspec.convert(as_answer(item, place), DetectorAnswer)
                except msgspec.ValidationError as error:
                    raise InputError(f"{place}: {error}") from None
    found = from_answers(truth, [Answers(answers, {})])
    return replace(found, warnings=(*warnings, *found.warnings))


def _by_image(keys: Sequence[Any], items: Sequence[Any], truth: DetectionTruth) -> dict[str, Any]:
    try:
        names = [key.item() if hasattr(key, "item") else key if isinstance(key, int) else str(key) for key in keys]
    except (ValueError, RuntimeError):
        raise InputError("the predictions: an image_id holds several values; give one item for each image") from None
    images = listed_images(names, truth, lambda at: "the predictions")
    return {truth.images[image]: item for image, item in zip(images.tolist(), items, strict=True)}
