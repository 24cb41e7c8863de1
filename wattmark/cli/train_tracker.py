"""What `train --task track` does with its options."""

from collections.abc import Mapping
from dataclasses import fields, replace
from pathlib import Path
from typing import Annotated, Any

import typer

from wattmark.cli.output import print_json, printable, progress_display, say, warn
from wattmark.core.errors import InputError
from wattmark.models.siamese import designs
from wattmark.models.siamese.recipe import Recipe

_PANEL = "With --task track"

Model = Annotated[
    designs.Model | None,
    typer.Option(help="The kind of tracker to train.", show_default="siamrpn", rich_help_panel=_PANEL),
]
Backbone = Annotated[
    designs.Backbone | None,
    typer.Option(help="The tracker's backbone network.", show_default="skynet", rich_help_panel=_PANEL),
]
Pairs = Annotated[
    int | None,
    typer.Option(
        help="The number of training pairs in each epoch.",
        show_default="one for each frame, up to 100,000",
        rich_help_panel=_PANEL,
    ),
]

_ONLY_FOR_TRACKERS = ("model", "backbone", "pairs")
_RECIPE = tuple(field.name for field in fields(Recipe))
_TAKEN = ("dataset", "out", "name", "task", "resume", "init", "split", "as_json", *_ONLY_FOR_TRACKERS, *_RECIPE)


def refuse_tracker_options(given: Mapping[str, Any]) -> None:
    _refuse([key for key in _ONLY_FOR_TRACKERS if given[key] is not None], "without")


def _refuse(keys: list[str], when: str) -> None:
    if keys:
        raise InputError(f"{when} --task track, leave out {', '.join('--' + key.replace('_', '-') for key in keys)}")


def train_tracker(given: Mapping[str, Any]) -> None:
    """`given` are the command's parameters, each None where it was left out."""
    from wattmark.api import tracker_training

    _refuse([key for key, value in given.items() if value and key not in _TAKEN], "with")
    out = Path(given["out"])
    earlier = tracker_training.earlier_training(out) if given["resume"] else None
    recipe = replace(earlier.recipe if earlier else Recipe(), **{k: given[k] for k in _RECIPE if given[k] is not None})
    with progress_display() as progress:
        trained = tracker_training.train_tracker(
            Path(given["dataset"]),
            out,
            given["name"] or (earlier.name if earlier else out.resolve().name),
            recipe,
            model=given["model"],
            backbone=given["backbone"],
            split=given["split"],
            init=given["init"],
            resume=given["resume"],
            progress=progress,
            on_epoch=lambda e: say(f"Epoch {e.number}: loss {e.loss:.3f}, validation IoU {e.validation_iou:.4f}"),
            on_warnings=warn,
        )
    if given["as_json"]:
        print_json(trained)
    else:
        last, videos = trained.epochs[-1], trained.validation_videos
        found = f"IoU {last.validation_iou:.4f} on the validation videos ({videos:,})"
        typer.echo(printable(f"Wrote {out}: {trained.model} on {trained.backbone}, epoch {last.number}, {found}"))
