"""`wattmark published`."""

from dataclasses import replace
from enum import StrEnum
from typing import Annotated

import typer

from wattmark.cli import options
from wattmark.cli.output import print_json
from wattmark.cli.tables import print_table
from wattmark.core.errors import InputError
from wattmark.core.metrics import Glossary
from wattmark.core.rules import Rules
from wattmark.ranking.formulas import glossary_of
from wattmark.ranking.published import (
    EDITION_PREFIX,
    Placing,
    catalogue,
    find_publication,
    place,
    published_round,
    published_table,
)
from wattmark.reports.documents import leaderboard_document
from wattmark.reports.published import catalogue_table, cited_table, published_document, sourced_table
from wattmark.reports.standings import flat_table, standings_tables
from wattmark.reports.tables import TextTable, to_csv, to_latex, to_markdown
from wattmark.tasks.registry import built_in_rules, find_rules

_OWN = "Your own figures, to see where they would have placed"


class Format(StrEnum):
    CSV = "csv"
    MARKDOWN = "markdown"
    LATEX = "latex"


def published(
    name: Annotated[str | None, typer.Argument(help="The table to show. Leave it out to list the tables.")] = None,
    round_name: Annotated[
        str | None,
        typer.Option(
            "--round", metavar="NAME", help="The round of a DAC-SDC edition to show. The default is the final."
        ),
    ] = None,
    form: Annotated[Format | None, typer.Option("--format", help="Print the table in this format.")] = None,
    as_json: options.AsJson = False,
    iou: Annotated[float | None, typer.Option(help="Mean IoU (2018 to 2022).", rich_help_panel=_OWN)] = None,
    f1: Annotated[float | None, typer.Option(help="F1 (2023 and 2024).", rich_help_panel=_OWN)] = None,
    miou: Annotated[float | None, typer.Option(help="Polygon mIoU (2024).", rich_help_panel=_OWN)] = None,
    fps: Annotated[float | None, typer.Option(help="Speed in frames per second.", rich_help_panel=_OWN)] = None,
    power_w: Annotated[float | None, typer.Option(help="Mean power in watts.", rich_help_panel=_OWN)] = None,
    energy_j: Annotated[
        float | None, typer.Option(help="Energy in joules, in place of --power-w.", rich_help_panel=_OWN)
    ] = None,
    frames: Annotated[
        int | None,
        typer.Option(
            help="How many images the energy is for, if that is not the size of the edition's test set.",
            rich_help_panel=_OWN,
        ),
    ] = None,
) -> None:
    """Show published results with their sources, or where your own figures would have placed in DAC-SDC.

    Example: wattmark published dac-sdc-2019-fpga --iou 0.7 --fps 40 --power-w 6.5
    """
    given = {"iou": iou, "f1": f1, "miou": miou, "fps": fps, "power_w": power_w, "energy_j": energy_j, "frames": frames}
    figures = {key: value for key, value in given.items() if value is not None}
    if as_json and form:
        raise typer.BadParameter("choose one of --json and --format")
    if name is None and (figures or round_name):
        raise typer.BadParameter("name an edition too, such as dac-sdc-2022-fpga")
    if name is None and as_json:
        print_json({"tables": [{"name": key, "title": entry.title} for key, entry in catalogue().items()]})
    elif name is None:
        _show(catalogue_table(), form)
    elif figures:
        _show_placing(place(_edition(name.lower()), figures, round=round_name), form, as_json)
    else:
        by_round = round_name is not None or name.lower().startswith(EDITION_PREFIX)
        table = published_round(_edition(name.lower()), round_name) if by_round else published_table(name.lower())
        if as_json:
            print_json(published_document(table))
        else:
            # A paper's table may hold the metrics of any task.
            glossary = Glossary({key: one for rules in built_in_rules() for key, one in glossary_of(rules).items()})
            _show(sourced_table(table) if form is Format.CSV else cited_table(table, glossary), form)


def _edition(name: str) -> Rules:
    find_publication(name)
    if not name.startswith(EDITION_PREFIX):
        raise InputError(f"{name} is not an edition of DAC-SDC, so it has no rounds or standings")
    return find_rules(name)


def _show_placing(placing: Placing, form: Format | None, as_json: bool) -> None:
    row = placing.row
    if as_json:
        own = {
            "rank": row.rank,
            "at_best": placing.at_best,
            "total": row.entry.metrics["total"],
            "notes": placing.notes,
        }
        print_json({**leaderboard_document(placing.board, private=True), "placing": own})
    elif form is Format.CSV:
        _show(flat_table(placing.board), form)
    else:
        (table,) = standings_tables(placing.board)
        verdict = f"rank {row.rank}{' at best' if placing.at_best else ''}" if row.rank else "no rank"
        title = f"{table.title}: your figures would have had {verdict}"
        _show(replace(table, title=title, notes=[*table.notes, *placing.notes]), form)


def _show(table: TextTable, form: Format | None) -> None:
    if form is None:
        print_table(table)
    else:
        typer.echo({Format.CSV: to_csv, Format.MARKDOWN: to_markdown, Format.LATEX: to_latex}[form](table), nl=False)
