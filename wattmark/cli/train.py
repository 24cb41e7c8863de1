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
    typer.Option(
        metavar="WxH", help="The size that frames are stretched to. The default is 320x160.", rich_help_panel=_NETWORK
    ),
]
Bfloat16 = Annotated[
    bool | None,
    typer.Option(
        "--bfloat16",
        help="Train in bfloat16, which is faster on a processor that supports it.",
        rich_help_panel=_RECIPE,
    ),
]


def _of_recipe(words: str, default: object) -> Any:
    """An option that is None when it is left out, so that `--resume` can take the value it started with."""
    return typer.Option(help=words, show_default=str(default), rich_help_panel=_RECIPE)


def train(
    context: typer.Context,
    dataset: Annotated[
        Path, typer.Argument(help="A dataset of images with boxes, such as the drone data, VOC, COCO, YOLO or GOT-10k.")
    ],
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="The submission folder to write. Existing files are never overwritten.")
    ],
    name: Annotated[str | None, typer.Option(help="The submission's name. The default is the folder's name.")] = None,
    task: Annotated[
        Literal["detect", "track"],
        typer.Option(help="detect trains a detector. track trains a Siamese tracker, on videos in GOT-10k's layout."),
    ] = "detect",
    resume: Annotated[
        bool,
        typer.Option(
            "--resume", help="Continue the training in the --out folder, with the settings that it started with."
        ),
    ] = False,
    variant: Annotated[
        Variant | None,
        typer.Option(
            case_sensitive=False,
            help="Which model of SkyNet's family to train.",
            show_default="C",
            rich_help_panel=_NETWORK,
        ),
    ] = None,
    network: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            help="Train a network that a search found, starting from random weights.",
            rich_help_panel=_NETWORK,
        ),
    ] = None,
    init: Annotated[
        str | None,
        typer.Option(
            metavar="NAME|DIR",
            help="Fine-tune skynet, skynet-mini, ismart2, or a folder that train or search wrote. For a tracker, give "
            "siam-mini, a folder that train wrote, or a checkpoint.",
            rich_help_panel=_NETWORK,
        ),
    ] = None,
    width: Annotated[
        float | None,
        typer.Option(help="Multiply the number of channels in every layer by this factor.", rich_help_panel=_NETWORK),
    ] = None,
    activation: Annotated[
        Activation | None,
        typer.Option(
            case_sensitive=False,
            help="The activation function. The default is the network's own.",
            rich_help_panel=_NETWORK,
        ),
    ] = None,
    input_size: InputSize = None,
    no_classes: Annotated[
        bool,
        typer.Option(
            "--no-classes",
            help="Learn only the box, and not its class. Each image must have one object.",
            rich_help_panel=_NETWORK,
        ),
    ] = False,
    epochs: Annotated[int | None, _of_recipe("The number of passes over the data.", Recipe.epochs)] = None,
    batch_size: Annotated[
        int | None, _of_recipe("The number of images in each training step.", Recipe.batch_size)
    ] = None,
    learning_rate: Annotated[
        float | None,
        _of_recipe("The highest learning rate that AdamW reaches.", f"{Recipe.learning_rate}; less with --init"),
    ] = None,
    validation_share: Annotated[
        float | None, _of_recipe("The share of the frames that is kept for validation.", Recipe.validation_share)
    ] = None,
    seed: Annotated[
        int | None, _of_recipe("The seed for the split, the first weights, the order and the augmentation.", 0)
    ] = None,
    crop: Annotated[
        float | None,
        _of_recipe(
            "Train on a crop around an object, with this share of the frame's width and height. "
            "This is faster, and suits small objects.",
            1,
        ),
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
    """Train or fine-tune a detector of SkyNet's family, or a Siamese tracker, and write it as a ready submission.

    This needs the torch extra, and uses a GPU if there is one.
    After Ctrl-C or a kill, the --out folder holds a detector's best epoch so far, or a tracker's last epoch.
    For a tracker, the default batch is 16 pairs and the default learning rate is 0.001.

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
