"""The `train` command."""

from dataclasses import fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from wattmark.cli import options, train_tracker
from wattmark.cli.output import print_json, printable, progress_display, say, warn
from wattmark.core.errors import InputError
from wattmark.core.rules import ReadOptions
from wattmark.models.skynet import Activation, Variant, member, sides_of
from wattmark.models.training.recipe import FINE_TUNING_RATE, Recipe

if TYPE_CHECKING:
    from wattmark.api.training import Epoch

_NETWORK, _RECIPE = "The network", "The recipe"

InputSize = Annotated[
    str | None,
    typer.Option(metavar="WxH", help="What frames are stretched to: 320x160 by default.", rich_help_panel=_NETWORK),
]
Bfloat16 = Annotated[
    bool | None, typer.Option("--bfloat16", help="Quicker, on a processor that has it.", rich_help_panel=_RECIPE)
]


def _of_recipe(words: str, default: object) -> Any:
    """An option that is None when it is left out, so that `--resume` can take the value it started with."""
    return typer.Option(help=words, show_default=str(default), rich_help_panel=_RECIPE)


def train(
    context: typer.Context,
    dataset: Annotated[Path, typer.Argument(help="Images with boxes: the drone data, VOC, COCO, YOLO, GOT-10k, ...")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The submission folder to write. Never overwritten.")],
    name: Annotated[str | None, typer.Option(help="The submission's name. By default, the folder's.")] = None,
    task: Annotated[
        Literal["detect", "track"], typer.Option(help="A detector, or a Siamese tracker from GOT-10k's layout.")
    ] = "detect",
    resume: Annotated[bool, typer.Option("--resume", help="Go on with the training in DIR, as it was begun.")] = False,
    variant: Annotated[
        Variant | None,
        typer.Option(case_sensitive=False, help="The family member.", show_default="C", rich_help_panel=_NETWORK),
    ] = None,
    network: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Train afresh the network that a search found.", rich_help_panel=_NETWORK),
    ] = None,
    init: Annotated[
        str | None,
        typer.Option(
            metavar="NAME|DIR",
            help="Fine-tune skynet, skynet-mini, ismart2, or a folder that train or search wrote. "
            "For a tracker: siam-mini, such a folder, or a checkpoint.",
            rich_help_panel=_NETWORK,
        ),
    ] = None,
    width: Annotated[
        float | None, typer.Option(help="Multiplies every layer's channels.", rich_help_panel=_NETWORK)
    ] = None,
    activation: Annotated[
        Activation | None,
        typer.Option(case_sensitive=False, help="By default, the network's own.", rich_help_panel=_NETWORK),
    ] = None,
    input_size: InputSize = None,
    no_classes: Annotated[
        bool,
        typer.Option("--no-classes", help="With one object an image, learn its box alone.", rich_help_panel=_NETWORK),
    ] = False,
    epochs: Annotated[int | None, _of_recipe("Passes over the data.", Recipe.epochs)] = None,
    batch_size: Annotated[int | None, _of_recipe("Images a step.", Recipe.batch_size)] = None,
    learning_rate: Annotated[
        float | None, _of_recipe("AdamW's, at its peak.", f"{Recipe.learning_rate}; less with --init")
    ] = None,
    validation_share: Annotated[
        float | None, _of_recipe("The share of frames kept out of training.", Recipe.validation_share)
    ] = None,
    seed: Annotated[int | None, _of_recipe("Fixes the split, first weights, order and augmentation.", 0)] = None,
    crop: Annotated[
        float | None,
        _of_recipe("Train on this share of each side, around an object: quicker, where objects are small.", 1),
    ] = None,
    bfloat16: Bfloat16 = None,
    model: train_tracker.Model = None,
    backbone: train_tracker.Backbone = None,
    pairs: train_tracker.Pairs = None,
    split: options.Split = None,
    as_json: options.AsJson = False,
    truth_format: options.TruthFormat = None,
    class_names: options.ClassNames = None,
    images: options.Images = None,
) -> None:
    """Train or fine-tune a member of SkyNet's family, or a Siamese tracker, and write a ready submission.

    Needs the torch extra, and uses a GPU if there is one. After Ctrl-C or a kill, DIR holds a detector's best epoch
    so far, or a tracker's last. A tracker's batch is 16 pairs, and its learning rate 0.001.

    Example: wattmark train data_training --init skynet --out my-skynet
    """
    if task == "track":
        train_tracker.train_tracker(context.params)
        return
    train_tracker.refuse_tracker_options(context.params)
    from wattmark.api import training
    from wattmark.design.trained import read_network, read_start

    if sum(choice is not None for choice in (variant, network, init)) > 1:
        raise InputError("--variant, --network and --init each choose the network; give one of them")
    if init is not None and (width not in (None, 1) or activation):
        raise InputError("--init keeps the layers that were trained; leave out --width and --activation")
    earlier = training.earlier_training(out) if resume else None
    given = {field.name: value for field in fields(Recipe) if (value := context.params[field.name]) is not None}
    usual = Recipe(learning_rate=FINE_TUNING_RATE) if init else Recipe()
    recipe = replace(earlier.recipe if earlier else usual, **given)
    start = None if init is None else read_start(init)
    if start:
        body = start.network
    elif earlier and not (network or variant or width):
        body = earlier.network
    else:
        body = (read_network(network) if network else member(variant or "C")).widened(1 if width is None else width)
    input_wh = sides_of(input_size) if input_size else (earlier.network if earlier else body).input_wh
    body = replace(body, activation=activation or (earlier.network if earlier else body).activation, input_wh=input_wh)
    with progress_display() as progress:
        trained = training.train(
            dataset,
            out,
            name or (earlier.name if earlier else out.resolve().name),
            body,
            recipe,
            start=start,
            choose_rate=learning_rate is None,
            with_classes=not no_classes and (earlier is None or bool(earlier.network.head.classes)),
            resume=resume,
            read_options=ReadOptions(split=split, truth_format=truth_format, class_names=class_names, images=images),
            progress=progress,
            on_epoch=lambda epoch: say(f"Epoch {epoch.number}: loss {epoch.loss:.3f}, validation {_accuracy(epoch)}"),
            on_warnings=warn,
        )
    if as_json:
        print_json(trained)
        return
    before = f", from {_accuracy(trained.before)} before" if trained.before else ""
    typer.echo(
        printable(
            f"Wrote {out}: epoch {trained.kept.number}, {_accuracy(trained.kept)} on the validation frames "
            f"({trained.validation_frames:,}){before}, {trained.network.parameters:,} parameters, "
            f"{trained.network.macs / 1e6:.1f} M MACs"
        )
    )


def _accuracy(epoch: "Epoch") -> str:
    return f"{'mAP' if epoch.validation_iou is None else 'IoU'} {epoch.accuracy:.4f}"
