"""The `train` command."""

from pathlib import Path
from typing import Annotated

import typer

from wattmark.cli import options
from wattmark.cli.output import print_json, printable, progress_display, say, warn
from wattmark.core.rules import ReadOptions
from wattmark.models.skynet import Activation, Variant, member
from wattmark.models.training.recipe import Recipe

_NETWORK, _RECIPE = "The network", "The recipe"


def train(
    dataset: Annotated[Path, typer.Argument(help="Images with one box each: the drone data, VOC, COCO, YOLO, ...")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The submission folder to write. Never overwritten.")],
    name: Annotated[str | None, typer.Option(help="The submission's name. By default, the folder's.")] = None,
    variant: Annotated[
        Variant, typer.Option(case_sensitive=False, help="The family member.", rich_help_panel=_NETWORK)
    ] = "C",
    width: Annotated[float, typer.Option(help="Multiplies every layer's channels.", rich_help_panel=_NETWORK)] = 1,
    activation: Annotated[
        Activation | None,
        typer.Option(case_sensitive=False, help="By default, the member's own.", rich_help_panel=_NETWORK),
    ] = None,
    epochs: Annotated[int, typer.Option(help="Passes over the data.", rich_help_panel=_RECIPE)] = Recipe.epochs,
    batch_size: Annotated[int, typer.Option(help="Images a step.", rich_help_panel=_RECIPE)] = Recipe.batch_size,
    learning_rate: Annotated[
        float, typer.Option(help="AdamW's, at its peak.", rich_help_panel=_RECIPE)
    ] = Recipe.learning_rate,
    validation_share: Annotated[
        float, typer.Option(help="The share of frames kept out of training.", rich_help_panel=_RECIPE)
    ] = Recipe.validation_share,
    seed: Annotated[
        int, typer.Option(help="Fixes the split, first weights, order and augmentation.", rich_help_panel=_RECIPE)
    ] = Recipe.seed,
    crop: Annotated[
        float,
        typer.Option(
            help="Train on this share of each side, around the target: quicker, where targets are small.",
            rich_help_panel=_RECIPE,
        ),
    ] = Recipe.crop,
    bfloat16: Annotated[
        bool, typer.Option("--bfloat16", help="Quicker, on a processor that has it.", rich_help_panel=_RECIPE)
    ] = False,
    split: options.Split = None,
    as_json: options.AsJson = False,
    truth_format: options.TruthFormat = None,
    class_names: options.ClassNames = None,
    images: options.Images = None,
) -> None:
    """Train a member of SkyNet's family on a single-object dataset, and write a ready submission.

    Needs the torch extra, and uses a GPU if there is one. Ctrl-C keeps the best epoch so far.

    Example: wattmark train data_training --variant C --width 0.5 --out my-skynet
    """
    from wattmark.api import training

    network = member(variant, width, activation)
    recipe = Recipe(epochs, batch_size, learning_rate, seed, validation_share, bfloat16, crop)
    with progress_display() as progress:
        trained = training.train(
            dataset,
            out,
            name or out.resolve().name,
            network,
            recipe,
            read_options=ReadOptions(split=split, truth_format=truth_format, class_names=class_names, images=images),
            progress=progress,
            on_epoch=lambda e: say(f"Epoch {e.number}: loss {e.loss:.3f}, validation IoU {e.validation_iou:.4f}"),
            on_warnings=warn,
        )
    if as_json:
        print_json(trained)
    else:
        typer.echo(
            printable(
                f"Wrote {out}: epoch {trained.kept.number}, IoU {trained.kept.validation_iou:.4f} on the validation "
                f"frames ({trained.validation_frames:,}), {network.parameters:,} parameters, "
                f"{network.macs / 1e6:.1f} M MACs"
            )
        )
