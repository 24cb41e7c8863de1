"""The task `classify` and the rules `classification`: top-1 and top-5 accuracy on a folder for each class."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from msgspec import Meta

from wattmark import plugin as wm

Label = Annotated[str, Meta(max_length=200)]
Guesses = Annotated[list[Label], Meta(max_length=5)]
"""One frame's answer: the names of up to five classes, the likeliest first."""

METRICS = (
    wm.Metric.fraction("top1", "Top-1", "The share of the images whose class is the first guess."),
    wm.Metric.fraction("top5", "Top-5", "The share of the images whose class is among the five guesses."),
)
MISTAKES_SHOWN = 12


@dataclass(frozen=True)
class Truth:
    ids: tuple[str, ...]
    labels: tuple[str, ...]
    files: tuple[Path, ...]


def read_truth(path: Path, options: wm.ReadOptions) -> Truth:
    root = path / (options.split or "")
    files = [folder / name for folder in wm.subfolders(root) for name in wm.file_names(folder, *wm.IMAGE_SUFFIXES)]
    if not files:
        raise wm.InputError(f"{root}: needs a folder of images for each class, such as cat/1.jpg; or name a --split")
    # Records and result files name an image by its id, so that holds its class only where the name alone will not do.
    uses = Counter(file.name for file in files)
    ids = tuple(file.name if uses[file.name] == 1 else f"{file.parent.name}/{file.name}" for file in files)
    return Truth(ids, tuple(file.parent.name for file in files), tuple(files))


def from_answers(truth: Truth, repetitions: Sequence[wm.Answers[Guesses]]) -> list[Guesses]:
    return _in_order(truth, repetitions[0].values, "the record")


def read_results(path: Path, truth: Truth, options: wm.ReadOptions) -> list[Guesses]:
    """A CSV file with the columns `image`, `guess1` and, if wanted, `guess2` to `guess5`."""
    table, guesses = wm.read_table(path, ("image", "guess1")), {}
    for row in table.rows:
        image = row.cells.get("image", "")
        if image in guesses:
            raise wm.InputError(f"{table.place(row)}: answers {image} again; keep one row")
        guesses[image] = [row.cells.get(f"guess{place}", "") for place in range(1, 6)]
    return _in_order(truth, guesses, str(path))


def _in_order(truth: Truth, guesses: Mapping[str, Guesses], source: str) -> list[Guesses]:
    """An image that is left out is a miss."""
    if strangers := sorted(guesses.keys() - set(truth.ids)):
        raise wm.InputError(f"{source}: answers {strangers[0]!r}, which is no image of the dataset")
    return [guesses.get(image, []) for image in truth.ids]


def score(truth: Truth, predictions: list[Guesses]) -> wm.Score:
    pairs = list(zip(truth.labels, predictions, strict=True))
    hits = {f"top{k}": np.array([label in guesses[:k] for label, guesses in pairs], float) for k in (1, 5)}
    classes, of_image = np.unique(truth.labels, return_inverse=True)
    by_class = {key: np.bincount(of_image, hit) / np.bincount(of_image) for key, hit in hits.items()}
    return wm.Score(
        metrics={key: float(hit.mean()) for key, hit in hits.items()},
        per_class={str(name): {key: float(by_class[key][at]) for key in hits} for at, name in enumerate(classes)},
        explain=lambda: [
            (file, *pair) for file, pair, hit in zip(truth.files, pairs, hits["top1"], strict=True) if not hit
        ],
        resampler=lambda key: wm.Resampler.of_mean(wm.Units("image", truth.ids), hits[key]),
    )


class Classification(wm.Task):
    def accept(self, answer: Guesses, request: Any, labels: Mapping[str, str]) -> Guesses:
        """The manifest's `[labels]` renames a model's classes to the dataset's."""
        return [labels.get(label, label) for label in answer]

    def panels(self, score: wm.Score, pictures: wm.Pictures) -> Iterator[wm.Panel]:
        yield wm.Panel("Classes", wm.Breakdown("Class", score.per_class))
        if score.explain and (mistakes := score.explain()[:MISTAKES_SHOWN]):
            shown = [
                pictures.picture(file, label, f"Taken for {guesses[0] if guesses else 'nothing'}.")
                for file, label, guesses in mistakes
            ]
            yield wm.Panel("Mistakes", wm.Gallery(shown), wide=True)


RULES = wm.Rules(
    name="classification",
    summary="Top-1 and top-5 accuracy of image classification.",
    task=Classification(
        name="classify",
        answer=Guesses,
        contract='a classifier answers with the names of up to five classes, the likeliest first: ["cat", "dog"]',
        delivery=wm.Delivery("classify"),
    ),
    formats=wm.Formats(read_truth, lambda truth: wm.Workload(truth.ids, truth.files), from_answers, read_results),
    scorer=score,
    metrics=METRICS,
    accuracy="top1",
    timing=wm.Timing(batch_frames=1000),
)
