"""The commands that run nothing: `score`, `rank`, `rules`, `pack` and `verify`."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import wattmark
from wattmark.cli import options, power_options
from wattmark.cli.output import print_json, printable, warn
from wattmark.cli.tables import FAILED, conclude, print_table, show_board
from wattmark.core.errors import counted
from wattmark.ranking.formulas import entry_keys, glossary_of
from wattmark.ranking.ranks import parse_requirements
from wattmark.reports.tables import TextTable
from wattmark.tasks.registry import all_rules, choose_rules, find_rules, plug_ins

if TYPE_CHECKING:
    from wattmark.api.verify.checking import Verdict

_STATUSES = ("passed", "failed", "skipped")


def score(
    context: typer.Context,
    rules: options.RulesName,
    truth: Annotated[Path, typer.Argument(help="The dataset as it was downloaded, or the folder of its labels.")],
    results: Annotated[Path, typer.Argument(help="A record, or a file, folder or zip in the benchmark's format.")],
    split: options.Split = None,
    iou: options.Iou = None,
    mean_energy_j: options.MeanEnergy = None,
    require: options.Require = None,
    as_json: options.AsJson = False,
    formula: options.Formula = None,
    lowest_wins: options.LowestWins = False,
    batch_frames: options.BatchFrames = None,
    decoding_timed: options.DecodingTimed = None,
    truth_format: options.TruthFormat = None,
    results_format: options.ResultsFormat = None,
    class_names: options.ClassNames = None,
    results_class_names: options.ResultsClassNames = None,
    images: options.Images = None,
    image_size: options.ImageSize = None,
    power_log: power_options.Log = None,
    power_offset: power_options.Offset = None,
    power_interval: power_options.Interval = None,
    power_scope: power_options.Scope = None,
    power_total: power_options.Total = None,
    power_unit: power_options.Unit = None,
    power_time_column: power_options.TimeColumn = None,
    power_time_unit: power_options.TimeUnit = None,
    power_channel_column: power_options.ChannelColumn = None,
) -> None:
    """Score result files, or a record, without running anything.

    Example: wattmark score voc2007 VOCdevkit/VOC2007 results --split test --require 'map>=0.7'
    """
    logs = power_options.power_logs(context, [power_log] if power_log else [])
    chosen = options.call(choose_rules, context)
    requirements = parse_requirements(require or (), chosen)
    entry = options.call(wattmark.score, context, power_log=logs[0] if logs else None)
    conclude(entry, chosen, requirements, as_json)


def rank(
    context: typer.Context,
    rules_and_table: Annotated[
        list[str],
        typer.Argument(
            metavar="[RULES] TABLE",
            help="The rules, and a CSV file with a row for each team. With --formula, you can leave out the rules.",
        ),
    ],
    round: Annotated[
        str | None, typer.Option(metavar="NAME", help="The round to rank. The default is the final.")
    ] = None,
    mean_energy_j: options.MeanEnergy = None,
    as_json: options.AsJson = False,
    formula: options.Formula = None,
    lowest_wins: options.LowestWins = False,
    baseline: Annotated[
        str | None, typer.Option(metavar="NAME", help="The row that baseline(key) in a formula refers to.")
    ] = None,
) -> None:
    """Rank a table of figures, by the rules' own total or by a formula over its columns.

    If you give rules, the columns are team, the rules' metrics as fractions, fps, energy_j or power_w, late and round.
    If the table has power_w and no energy_j, give --mean-energy in joules per frame.

    Example: wattmark rank dac-sdc-2019-fpga teams.csv
    """
    *rules, table = rules_and_table
    if len(rules) > 1 or not (rules or formula is not None):
        raise typer.BadParameter("give RULES and one TABLE, or one TABLE and --formula")
    show_board(options.call(wattmark.rank, context, rules=rules[0] if rules else None, table=table), as_json)


def rules(
    name: Annotated[
        str | None, typer.Argument(metavar="[RULES]", help="The rules to describe. Leave it out to list all the rules.")
    ] = None,
    as_json: options.AsJson = False,
) -> None:
    """List all the rules, including those of plug-ins, or explain the metrics of one set of rules.

    Example: wattmark rules coco
    """
    if name is None:
        added = plug_ins().origins
        rows = [(one.name, one.task.name, one.ranked_by, added.get(one.name, "wattmark")) for one in all_rules()]
        listing = [dict(zip(("name", "task", "ranked_by", "package"), row, strict=True)) for row in rows]
        document: object = {"rules": listing, "warnings": plug_ins().faults}
        table = TextTable("", ("Rules", "Task", "Ranked by", "Package"), rows)
    else:
        chosen = find_rules(name)
        metrics = [glossary_of(chosen)[key] for key in dict.fromkeys([*entry_keys(chosen), chosen.ranked_by])]
        fields = ("key", "label", "meaning", "unit", "better")
        facts = [{field: getattr(metric, field) for field in fields} for metric in metrics]
        document = {"name": chosen.name, "task": chosen.task.name, "summary": chosen.description, "metrics": facts}
        cells = [(one.key, one.heading(), one.better or "", one.meaning) for one in metrics]
        notes = [chosen.description, "Formulas and requirements take figures in SI units, and shares as fractions."]
        table = TextTable(chosen.name, ("Key", "Shown as", "Better", "Meaning"), cells, notes)
    if as_json:
        print_json(document)
    else:
        print_table(table)


def pack(
    rules: Annotated[str, typer.Argument(metavar="RULES", help="The rules: got10k, otb or lasot.")],
    dataset: Annotated[Path, typer.Argument(help="The dataset as it was downloaded.")],
    results: Annotated[Path, typer.Argument(help="A record, or one tracker's folder or zip of results.")],
    out: Annotated[
        Path,
        typer.Option(
            metavar="PATH",
            help="The zip to write. For otb and lasot, it may be a folder. Existing files are never overwritten.",
        ),
    ],
    split: options.Split = None,
    as_json: options.AsJson = False,
) -> None:
    """Check a tracker's results, and write them in the form that GOT-10k's server, pysot or pytracking reads.

    Example: wattmark pack got10k data/GOT-10k records/mine --split test --out mine.zip
    """
    packed = wattmark.pack(rules, dataset, results, out, split=split)
    warn(packed.warnings)
    if as_json:
        print_json(packed)
    else:
        counts = (packed.sequences, "sequence"), (packed.frames, "frame"), (packed.repetitions, "repetition")
        typer.echo(printable(f"{packed.path}: {', '.join(counted(*count) for count in counts)}"))


def verify(
    rules: Annotated[str | None, typer.Argument(metavar="[RULES]", help="Check only these rules.")] = None,
    as_json: options.AsJson = False,
) -> None:
    """Check that this installation gives the same numbers as the official scorers.

    The command scores the test cases that come with Wattmark, and exits with 1 if a figure differs by more than 1e-9.
    It skips a case that needs an extra which is not installed.

    Example: wattmark verify coco
    """
    from wattmark.api.verify.checking import TOLERANCE

    verdicts = wattmark.verify(rules)
    totals = _totals(verdicts)
    if as_json:
        status = "failed" if totals["failed"] else "ok"
        print_json({"status": status, **totals, "tolerance": TOLERANCE, "cases": verdicts})
    else:
        _print(verdicts)
        typer.echo(", ".join(f"{count} {status}" for status, count in totals.items()))
    if totals["failed"]:
        raise typer.Exit(FAILED)


def _totals(verdicts: "list[Verdict]") -> dict[str, int]:
    return {status: sum(verdict.status == status for verdict in verdicts) for status in _STATUSES}


def _print(verdicts: "list[Verdict]") -> None:
    rows: list[list[str | int]] = []
    for rules in dict.fromkeys(verdict.rules for verdict in verdicts):
        own = [verdict for verdict in verdicts if verdict.rules == rules]
        rows.append([rules, *_totals(own).values(), sum(verdict.figures for verdict in own)])
    print_table(TextTable("Conformance cases", ["Rules", *map(str.title, _STATUSES), "Figures compared"], rows))
    skipped = Counter(reason for verdict in verdicts if verdict.status == "skipped" for reason in verdict.reasons)
    for reason, cases in skipped.items():
        typer.echo(f"skipped {counted(cases, 'case')}: {reason}")
    for verdict in (one for one in verdicts if one.status == "failed"):
        for reason in verdict.reasons:
            typer.echo(f"failed: {verdict.rules}, {verdict.case}: {reason}")
