"""`train`: from a dataset, divided into training and validation, to a ready submission folder."""

from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, replace
from importlib.util import find_spec
from pathlib import Path

import msgspec

from wattmark.core.errors import InputError, listed, missing_extra
from wattmark.core.progress import Progress, silent
from wattmark.core.rules import ReadOptions
from wattmark.core.version import VERSION
from wattmark.design.trained import HISTORY_NAME, accuracy_of, read_history, write_trained
from wattmark.design.training_data import ONE_VIDEO, Labelled
from wattmark.files.archives import unpacked
from wattmark.files.scratch import scratch_folder
from wattmark.files.text import read_bytes
from wattmark.files.writing import require_vacant, write_atomically
from wattmark.models.skynet import Network
from wattmark.models.skynet_graph import skynet_model
from wattmark.models.training.recipe import FAMILIAR_FROM, RELEARNING_RATE, DivergedError, Recipe, Start
from wattmark.tasks.registry import find_rules

CHECKPOINT_NAME = "checkpoint.msgpack"


@dataclass(frozen=True)
class Epoch:
    number: int
    loss: float | None
    validation_iou: float | None = None
    """Where every image has one object."""
    validation_map: float | None = None
    """Elsewhere, under `voc2010`."""

    @property
    def accuracy(self) -> float:
        return self.validation_iou or self.validation_map or 0.0


@dataclass(frozen=True)
class Training:
    """What was trained, and how it went. The submission folder keeps a copy."""

    name: str
    network: Network
    recipe: Recipe
    training_frames: int
    validation_frames: int
    epochs: list[Epoch]
    """Fewer than the recipe's, where training was interrupted."""
    kept: Epoch
    init: str | None = None
    before: Epoch | None = None
    """How the weights of `init` scored, as epoch 0."""
    dataset_sha256: str = ""
    version: str = VERSION


@dataclass(frozen=True)
class _Checkpoint:
    training: Training
    kept_model: bytes
    state: bytes


def earlier_training(out: Path) -> Training | None:
    """What `resume` would go on with."""
    if checkpoint := _checkpoint(out):
        return checkpoint.training
    return read_history(out, Training) if (out / HISTORY_NAME).exists() else None


def train(
    dataset: Path,
    out: Path,
    name: str,
    network: Network,
    recipe: Recipe,
    *,
    start: Start | None = None,
    choose_rate: bool = False,
    with_classes: bool = True,
    resume: bool = False,
    read_options: ReadOptions | None = None,
    progress: Progress = silent,
    on_epoch: Callable[[Epoch], None] = lambda epoch: None,
    on_warnings: Callable[[Iterable[str]], None] = lambda warnings: None,
) -> Training:
    """Fit the network, with the head that the dataset needs. After every epoch `out` holds the best one so far."""
    earlier = earlier_training(out) if resume else None
    if earlier is None:
        _require_place(out)
        on_warnings([f"{out}: has no finished epoch to resume, so training starts with the options given now"] * resume)
    if find_spec("torch") is None:
        raise missing_extra("torch", "training")
    with unpacked(dataset) as content:
        data = Labelled.read(content, read_options or ReadOptions())
        learned, kept_out = data.divided(recipe.validation_share, recipe.seed)
        on_warnings([*data.truth.warnings, *([ONE_VIDEO] if data.is_one_video else [])])
        data.check_images(progress)
        if not with_classes and not data.one_object_each:
            raise InputError("--no-classes needs one object per image; to join classes, use `dataset merge`")
        head = data.head_for(network, with_classes=with_classes)
        if trained := earlier or start:
            head = replace(head, anchors_wh=trained.network.head.anchors_wh)
        network, init = replace(network, head=head), start.source if start else earlier.init if earlier else None
        plan = Training(name, network, recipe, len(learned), len(kept_out), [], Epoch(0, None), init, None, data.sha256)
        if earlier:
            _require_same(out, earlier, plan)
            if not (out / CHECKPOINT_NAME).exists():
                return earlier
        try:
            _fit(plan, start, choose_rate, learned, kept_out, out, progress, on_epoch)
        except (KeyboardInterrupt, InputError) as error:
            if (checkpoint := _checkpoint(out)) is None:
                raise
            so_far, diverged = checkpoint.training, isinstance(error, DivergedError)
            cause = f"stopped after epoch {len(so_far.epochs)} of {recipe.epochs}: {str(error) or 'interrupted'}"
            on_warnings([f"{cause}. Epoch {so_far.kept.number} is kept" + ("" if diverged else "; --resume goes on")])
            _publish(out, checkpoint, finished=diverged)
    done = read_history(out, Training)
    if done.before and done.before.accuracy > done.kept.accuracy:
        on_warnings([f"training did not help: {done.init} itself is better on the validation frames than every epoch"])
    return done


def _fit(
    plan: Training,
    start: Start | None,
    choose_rate: bool,
    learned: Labelled,
    kept_out: Labelled,
    out: Path,
    progress: Progress,
    on_epoch: Callable[[Epoch], None],
) -> None:
    from wattmark.models.training.batches import Frames
    from wattmark.models.training.fitting import Fitting

    network, epochs = plan.network, plan.recipe.epochs
    fitting = Fitting(network, Frames(learned.examples), plan.recipe, start)
    steps_an_epoch = fitting.batches.steps_an_epoch

    def validated(number: int, loss: float | None) -> tuple[Epoch, bytes]:
        progress("Validating", 0, 0)
        model = skynet_model(network, fitting.folded()).SerializeToString()
        rules = find_rules("voc2010" if network.head.many else "dac-sdc-2019-gpu")
        metrics = accuracy_of(network, model, kept_out, rules)
        return Epoch(number, loss, metrics.get("iou"), metrics.get("map")), model

    def share_done(step: int) -> float:
        epoch, done = divmod(step - 1, steps_an_epoch)
        progress(f"Epoch {epoch + 1} of {epochs} on {fitting.device.type}", done + 1, steps_an_epoch)
        return step / (epochs * steps_an_epoch + 1)

    if checkpoint := _checkpoint(out):
        fitting.restore(checkpoint.state)
    else:
        before = validated(0, None)[0] if start else None
        if before and choose_rate and before.accuracy < FAMILIAR_FROM:
            fitting.learning_rate = RELEARNING_RATE
        recipe = replace(plan.recipe, learning_rate=fitting.learning_rate)
        checkpoint = _Checkpoint(replace(plan, recipe=recipe, before=before), b"", b"")
    for number in range(len(checkpoint.training.epochs) + 1, epochs + 1):
        so_far = checkpoint.training
        epoch, model = validated(number, fitting.run(number * steps_an_epoch, share_done))
        kept, model = (epoch, model) if epoch.accuracy >= so_far.kept.accuracy else (so_far.kept, checkpoint.kept_model)
        checkpoint = _Checkpoint(replace(so_far, epochs=[*so_far.epochs, epoch], kept=kept), model, fitting.state())
        out.mkdir(exist_ok=True)
        write_atomically(out / CHECKPOINT_NAME, msgspec.msgpack.encode(checkpoint))
        _publish(out, checkpoint, finished=False)
        on_epoch(epoch)
    _publish(out, checkpoint, finished=True)


def _publish(out: Path, checkpoint: _Checkpoint, *, finished: bool) -> None:
    training = checkpoint.training
    write_trained(out, training.name, training.network, checkpoint.kept_model, training)
    if finished:
        (out / CHECKPOINT_NAME).unlink()


def _checkpoint(out: Path) -> _Checkpoint | None:
    if not (file := out / CHECKPOINT_NAME).exists():
        return None
    try:
        return msgspec.msgpack.decode(read_bytes(file), type=_Checkpoint)
    except msgspec.DecodeError as error:
        raise InputError(f"{file}: is damaged ({error}); go on in another folder with --init {out}") from None


def _require_place(out: Path) -> None:
    """A place that cannot be written should be found before hours of work."""
    if (out / CHECKPOINT_NAME).exists():
        raise InputError(f"{out}: holds an unfinished training, which is never overwritten; go on with --resume")
    # A kill while the first checkpoint was written leaves its draft.
    for draft in out.glob(f".{CHECKPOINT_NAME}.*.draft"):
        draft.unlink()
    require_vacant(out)
    out.parent.mkdir(parents=True, exist_ok=True)
    with scratch_folder(out if out.exists() else out.parent):
        pass


def _require_same(out: Path, earlier: Training, plan: Training) -> None:
    def settings(training: Training) -> dict[str, object]:
        recipe = {f"--{key.replace('_', '-')}": value for key, value in asdict(training.recipe).items()}
        return recipe | {"--name": training.name, "--init": training.init}

    then, now = settings(earlier), settings(plan)
    differences = [f"{key} {then[key]}" for key in then if then[key] != now[key]]
    if earlier.dataset_sha256 != plan.dataset_sha256:
        differences.append("other images or labels")
    elif earlier.network != plan.network:
        differences.append("another network")
    if differences:
        raise InputError(
            f"{out}: was started with {listed(differences, 12)}, and --resume cannot change that; to continue with "
            f"other settings, train into another folder with --init {out}"
        )
