"""The `dataset` commands."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from wattmark.cli import options
from wattmark.cli.output import print_json, printable, progress_display, say, warn
from wattmark.cli.tables import print_table
from wattmark.core.errors import counted
from wattmark.core.rules import ReadOptions
from wattmark.reports.tables import Cell, TextTable

if TYPE_CHECKING:
    from wattmark.datasets.statistics import Statistics

DEFAULT_RATIO = "8:2"
_CLASSES, _DIVIDING = "Classes", "Dividing"

dataset = typer.Typer(
    no_args_is_help=True,
    help="Describe, join, convert and generate datasets.\n\nExample: wattmark dataset stats VOC2007",
)

MAX_SCENES = 1_000_000


@dataset.command()
def stats(
    dataset: Annotated[Path, typer.Argument(help="A detection dataset in any format that score reads.")],
    split: options.Split = None,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Save a plot of the box sizes to this .svg, .png or .pdf file.")
    ] = None,
    as_json: options.AsJson = False,
    truth_format: options.TruthFormat = None,
    class_names: options.ClassNames = None,
    images: options.Images = None,
    image_size: options.ImageSize = None,
) -> None:
    """Count a dataset's objects by class, and show how much of their frames they cover.

    Example: wattmark dataset stats VOC2007 --split test --plot sizes.svg
    """
    from wattmark.api.datasets import dataset_statistics

    reading = ReadOptions(split, truth_format, class_names=class_names, images=images, image_size=image_size)
    statistics = dataset_statistics(dataset, reading, plot)
    warn(statistics.warnings)
    if as_json:
        print_json(statistics)
    else:
        _print_statistics(statistics)
    if plot is not None:
        say(f"wrote {plot}")


def _print_statistics(statistics: "Statistics") -> None:
    title = f"{counted(statistics.objects, 'object')} in {counted(statistics.images, 'image')} ({statistics.format})"
    notes = [f"Images without an object: {statistics.images_without_objects:,}."]
    if statistics.sequences:
        notes.append(f"Videos: {statistics.sequences:,}.")
    if len(statistics.splits) > 1:
        notes.append(f"Images by split: {', '.join(f'{name} {size:,}' for name, size in statistics.splits.items())}.")
    classes: list[list[Cell]] = [
        [
            name,
            row.objects,
            row.images,
            row.difficult,
            None if row.median_area_share is None else f"{row.median_area_share:.2%}",
        ]
        for name, row in statistics.per_class.items()
    ]
    print_table(TextTable(title, ["Class", "Objects", "Images", "Difficult", "Median area"], classes, notes))
    bands: list[list[Cell]] = [
        [
            f"{100 * band.least:g}% " + (f"to under {100 * band.below:g}%" if band.below else "and more"),
            band.objects,
            f"{band.share:.1%}",
            f"{band.cumulative_share:.1%}",
        ]
        for band in statistics.area_bands
    ]
    if bands:
        print_table(TextTable("", ["Box area over frame area", "Objects", "Share", "Cumulative"], bands))


@dataset.command()
def merge(
    sources: Annotated[list[Path], typer.Argument(help="Detection datasets in any format that score reads.")],
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="The folder to write. Existing files are never overwritten.")
    ],
    to: Annotated[Literal["voc", "coco"], typer.Option("--to", "--format", help="The format to write.")] = "voc",
    labels_only: Annotated[
        bool, typer.Option("--labels-only", help="Write only the labels, and do not copy the images.")
    ] = False,
    rename: Annotated[
        list[str] | None,
        typer.Option(
            metavar="OLD=NEW",
            help="Rename a class. 2:OLD=NEW renames it only in the second source. You can repeat this option.",
            rich_help_panel=_CLASSES,
        ),
    ] = None,
    keep: Annotated[
        list[str] | None,
        typer.Option(
            metavar="CLASS",
            help="Keep only this class, by its name after renaming. You can repeat this option.",
            rich_help_panel=_CLASSES,
        ),
    ] = None,
    ratio: Annotated[
        str | None,
        typer.Option(
            metavar="TRAIN:TEST",
            help="How to divide the images into training and test sets. For several sources, the default is "
            f"{DEFAULT_RATIO}. A single source keeps its own splits by default.",
            rich_help_panel=_DIVIDING,
        ),
    ] = None,
    seed: Annotated[
        int | None,
        typer.Option(
            min=0, help="The seed for dividing the images at random. The default is 0.", rich_help_panel=_DIVIDING
        ),
    ] = None,
    ignore_sequences: Annotated[
        bool,
        typer.Option(
            "--ignore-sequences",
            help="Allow frames of one video in both the training set and the test set.",
            rich_help_panel=_DIVIDING,
        ),
    ] = False,
    split: options.Split = None,
    as_json: options.AsJson = False,
    truth_format: options.TruthFormat = None,
    class_names: options.ClassNames = None,
    images: options.Images = None,
    image_size: options.ImageSize = None,
) -> None:
    """Join datasets into one, with JPEG images and a repeatable split, or convert one dataset to VOC or COCO.

    Example: wattmark dataset merge INRIAPerson tdcb --out riders --rename pedestrian=person --ratio 8:2
    """
    from wattmark.api.datasets import merge_datasets
    from wattmark.datasets.merging.merge import Plan, training_share

    if ratio is None and (len(sources) > 1 or seed is not None or ignore_sequences):
        ratio = DEFAULT_RATIO
    share = None if ratio is None else training_share(ratio)
    plan = Plan(to, _renames(rename or []), keep or (), share, seed or 0, not ignore_sequences, labels_only)
    reading = ReadOptions(split, truth_format, class_names=class_names, images=images, image_size=image_size)
    with progress_display() as progress:
        merged = merge_datasets(sources, out, plan, reading, progress)
    warn(merged.warnings)
    if as_json:
        print_json(merged)
        return
    sides = merged.splits.values()
    rows: list[list[Cell]] = [["(images)", *(side.images for side in sides)]]
    rows += [[name, *(side.objects[name] for side in sides)] for name in merged.classes]
    print_table(TextTable(f"Wrote {counted(merged.images, 'image')} to {out} ({to})", ["Class", *merged.splits], rows))


def _renames(pairs: list[str]) -> dict[str, str]:
    renames: dict[str, str] = {}
    for pair in pairs:
        old, equals, new = map(str.strip, pair.partition("="))
        if not equals or renames.setdefault(old, new) != new:
            raise typer.BadParameter(f"{pair!r} should read OLD=NEW, once for each class", param_hint="--rename")
    return renames


@dataset.command()
def scenes(
    out: Annotated[
        Path, typer.Argument(metavar="DIR", help="The folder to write. Existing files are never overwritten.")
    ],
    count: Annotated[
        int, typer.Option(min=1, max=MAX_SCENES, help="The number of scenes. Each takes about 50 kB.")
    ] = 100,
    seed: Annotated[int, typer.Option(help="The random seed. The demo uses 0, and skynet-mini was trained on 1.")] = 0,
    objects: Annotated[
        int,
        typer.Option(
            min=1, max=100, help="The largest number of targets in a scene. Above 1, the labels are in VOC's format."
        ),
    ] = 1,
) -> None:
    """Generate labelled aerial scenes with one small target each, in the layout of the DAC-SDC drone data.

    Example: wattmark dataset scenes my-scenes --count 500 --seed 2
    """
    from wattmark.datasets.generated.drones import write_drone_scenes

    with progress_display() as progress:
        write_drone_scenes(out, count, seed, progress, objects)
    typer.echo(printable(f"Wrote {counted(count, 'scene')} to {out}"))


@dataset.command()
def videos(
    out: Annotated[
        Path, typer.Argument(metavar="DIR", help="The folder to write. Existing files are never overwritten.")
    ],
    count: Annotated[int, typer.Option(min=1, max=MAX_SCENES, help="The number of videos.")] = 20,
    frames: Annotated[
        int, typer.Option(min=2, max=10_000, help="The number of frames in each video. A frame takes about 8 kB.")
    ] = 60,
    seed: Annotated[int, typer.Option(min=0, help="The random seed. siam-mini was trained on 1.")] = 0,
) -> None:
    """Generate labelled videos with one moving figure each, in GOT-10k's layout.

    Example: wattmark dataset videos my-videos --count 500 --frames 5 --seed 2
    """
    from wattmark.datasets.generated.videos import write_videos

    with progress_display() as progress:
        write_videos(out, count, frames, seed, progress)
    typer.echo(printable(f"Wrote {counted(count, 'video')} to {out}"))
