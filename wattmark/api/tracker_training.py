"""`train --task track`: from videos in GOT-10k's layout to a ready Siamese tracker."""

import hashlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from wattmark.core.errors import InputError, Problems, counted, listed, missing_extra
from wattmark.core.progress import Progress, silent
from wattmark.core.rules import ReadOptions
from wattmark.core.version import VERSION
from wattmark.datasets.tracking import got10k
from wattmark.files.archives import unpacked
from wattmark.files.folders import child
from wattmark.files.images import opened_image
from wattmark.files.text import read_json
from wattmark.files.writing import require_vacant, write_atomically
from wattmark.models.siamese.checkpoints import fitting_weights, read_checkpoint
from wattmark.models.siamese.designs import DESIGNS, MINI, Design, designs_of
from wattmark.models.siamese.layers import fresh_weights
from wattmark.models.siamese.pairs import Sightings, mask_file
from wattmark.models.siamese.recipe import Recipe
from wattmark.models.siamese.steps import Weights
from wattmark.scorers.overlap import iou
from wattmark.submissions.manifest import Manifest, write_manifest
from wattmark.submissions.references.siamese import fill_siamese_folder, mini_weights, write_graphs

HISTORY_NAME, CHECKPOINT_NAME = "training.json", "checkpoint.pth"
MOST_VALIDATION_VIDEOS, MOST_VALIDATION_FRAMES = 100, 100


@dataclass(frozen=True)
class Epoch:
    number: int
    loss: float
    validation_iou: float


@dataclass(frozen=True)
class TrackerTraining:
    """What was trained, and how it went. The submission folder keeps a copy."""

    name: str
    model: str
    backbone: str
    recipe: Recipe
    training_videos: int
    validation_videos: int
    boxes_sha256: str
    epochs: tuple[Epoch, ...] = ()
    version: str = VERSION


def train_tracker(
    dataset: Path,
    out: Path,
    name: str,
    recipe: Recipe,
    *,
    model: str | None = None,
    backbone: str | None = None,
    split: str | None = None,
    init: str | None = None,
    resume: bool = False,
    progress: Progress = silent,
    on_epoch: Callable[[Epoch], None] = lambda epoch: None,
    on_warnings: Callable[[Iterable[str]], None] = lambda warnings: None,
) -> TrackerTraining:
    """After each epoch `out` is a ready submission, with a checkpoint from which `resume` goes on.

    `init` is `siam-mini`, a checkpoint, or a folder that this wrote. Without it the model is `siamrpn` on `skynet`.
    """
    if find_spec("torch") is None:
        raise missing_extra("torch", "training")
    from wattmark.models.siamese.fitting import Fitting

    saved = out / CHECKPOINT_NAME
    if saved.exists() and not resume:
        raise InputError(f"{out}: holds a training already; add --resume to go on with it, or choose another place")
    for draft in out.glob(".*.draft") if resume else ():
        draft.unlink()
    if not (resuming := saved.exists()):
        require_vacant(out)
    design, weights, checkpoint = _start(str(saved) if resuming else init, model, backbone, recipe.seed)
    fitting = Fitting(design, weights, recipe)

    with unpacked(dataset) as content:
        videos = _read_videos(content, split, progress)
        on_warnings(_mask_warnings(design, videos))
        order = np.random.default_rng(recipe.seed).permutation(len(videos))
        kept_out = min(max(1, round(recipe.validation_share * len(videos))), MOST_VALIDATION_VIDEOS, len(videos) - 1)
        validation, learned = [videos[i] for i in order[:kept_out]], [videos[i] for i in order[kept_out:]]
        boxes = hashlib.sha256(b"".join(video.xywh.tobytes() for video in videos)).hexdigest()
        training = TrackerTraining(name, design.model, design.backbone, recipe, len(learned), len(validation), boxes)
        if resuming:
            training = _resumed(saved, checkpoint.get("notes"), training)
            if len(training.epochs) < recipe.epochs:
                fitting.restore(checkpoint["optimizer"])

        def write_submission() -> Manifest:
            write_graphs(out, design, fitting.weights)
            write_manifest(out, manifest := fill_siamese_folder(out, name, design))
            return manifest

        def save() -> None:
            history = msgspec.json.format(msgspec.json.encode(training)) + b"\n"
            write_atomically(saved, fitting.saved(history.decode(), finished=len(training.epochs) == recipe.epochs))
            write_atomically(out / HISTORY_NAME, history)

        # At once, so that a place that cannot be written is found before hours of work and not after.
        out.mkdir(parents=True, exist_ok=True)
        save()
        for number in range(len(training.epochs) + 1, recipe.epochs + 1):
            loss = fitting.epoch(number, learned, progress)
            progress("Validating", 0, 0)
            epoch = Epoch(number, loss, _mean_iou(out, write_submission().arguments, validation))
            training = replace(training, epochs=(*training.epochs, epoch))
            save()
            on_epoch(epoch)
    return training


def earlier_training(out: Path) -> TrackerTraining | None:
    return read_json(out / HISTORY_NAME, TrackerTraining) if (out / HISTORY_NAME).exists() else None


def _start(
    init: str | None, model: str | None, backbone: str | None, seed: int
) -> tuple[Design, Weights, Mapping[str, Any]]:
    """The design and its first weights, and the checkpoint that they come from."""
    if init is None:
        design = designs_of(model or "siamrpn", backbone or "skynet")[0]
        return design, fresh_weights(design, seed), {}
    allowed = [one for one in DESIGNS if model in (None, one.model) and backbone in (None, one.backbone)]
    if init == MINI.name and MINI in allowed:
        return MINI, mini_weights(), {}
    path = Path(init) / CHECKPOINT_NAME if Path(init).is_dir() else Path(init)
    if not path.exists():
        raise InputError(
            f"{path}: does not exist; --init takes a checkpoint, a folder that `train` wrote, or {MINI.name} (with "
            "no other --model)"
        )
    checkpoint = read_checkpoint(path)
    return *fitting_weights(path, checkpoint, allowed or designs_of(model or "", backbone or "")), checkpoint


def _resumed(saved: Path, notes: Any, asked: TrackerTraining) -> TrackerTraining:
    try:
        begun = msgspec.json.decode(notes, type=TrackerTraining)
    except (msgspec.DecodeError, TypeError):
        raise InputError(f"{saved}: was not written by `wattmark train`; to start from it, use --init") from None
    before, now = asdict(begun.recipe), asdict(asked.recipe)
    if changed := [f"--{key.replace('_', '-')} {value}" for key, value in before.items() if now[key] != value]:
        raise InputError(f"{saved.parent}: was begun with {listed(changed)}; resume it with the same options")
    if begun.boxes_sha256 != asked.boxes_sha256:
        raise InputError(f"{saved.parent}: was begun on other videos; resume it with the same dataset")
    return replace(asked, epochs=begun.epochs)


def _read_videos(path: Path, split: str | None, progress: Progress) -> list[Sightings]:
    # Left to itself, the reader takes the split that is scored, which a model must not have seen.
    split = split or ("train" if any(child(got10k.unwrapped(path), name) for name in got10k.SPLITS) else None)
    truth = got10k.read_truth(path, ReadOptions(split=split))
    if truth.withheld:
        raise InputError(f"{path}: gives only each video's first box; train on a split that has them all")
    videos = []
    with Problems() as problems:
        for done, video in enumerate(truth.videos, start=1):
            files = video.files()
            sizes = video.xywh[:, 2:]
            usable = video.visible & ((sizes >= 1) & (sizes <= 2 * np.max(video.image_wh or 0))).all(axis=1)
            if len(files) != len(video.xywh):
                problems.add(f"{video.folder}: {counted(len(files), 'image')} for {len(video.xywh):,} rows of truth")
            elif len(seen := np.flatnonzero(usable)) > 1:
                videos.append(Sightings([str(files[frame]) for frame in seen], video.xywh[seen]))
            progress("Listing frames", done, len(truth.videos))
    if len(videos) < 2:
        raise InputError(
            f"{path}: training needs at least two videos that show their target in two frames or more; one video "
            "is kept for validation"
        )
    return videos


def _mask_warnings(design: Design, videos: Sequence[Sightings]) -> Iterable[str]:
    if design.masks and not any(mask_file(video.files[0]).exists() for video in videos):
        yield (
            f"no mask file such as {mask_file(videos[0].files[0])} was found, so the boxes are trained and the "
            "mask is not"
        )
    if design.refines:
        yield "the Refine module, which draws this model's finer mask, is not trained"


def _mean_iou(folder: Path, arguments: dict[str, Any], videos: Sequence[Sightings]) -> float:
    """By the submission's own script and graphs, from each video's first box."""
    from wattmark.submissions.scripts.siamese import SiameseTracker

    graphs: dict[str, Any] = {
        key: str(folder / value) for key, value in arguments.items() if str(value).endswith(".onnx")
    }
    tracker, found, true = SiameseTracker(**arguments | graphs), [], []
    for video in videos:
        for number, (file, xywh) in enumerate(zip(video.files[:MOST_VALIDATION_FRAMES], video.xywh, strict=False)):
            with opened_image(Path(file)) as image:
                frame = image.convert("RGB")
            if number:
                found.append(tracker.update(frame))
                true.append(xywh)
            else:
                tracker.init(frame, xywh)
    ours, theirs = (np.reshape(boxes, (-1, 2, 2)).cumsum(axis=1).reshape(-1, 4) for boxes in (found, true))
    return float(iou(ours, theirs, inclusive=False).mean())
