"""`wattmark submissions`: the reference submissions."""

from typing import TYPE_CHECKING

from wattmark.cli.options import AsJson
from wattmark.cli.output import console, print_json

if TYPE_CHECKING:
    from wattmark.submissions.settings import Setting


def command(as_json: AsJson = False) -> None:
    """List the reference submissions with their options, source, licence and needs.

    Use a name wherever a submission goes. Set an option with `wattmark run ... --option bits=16`, or with
    `options = { bits = 16 }` in a contest file. Needs are Python packages on the target, beyond numpy and Pillow.

    Example: wattmark submissions --json
    """
    from wattmark.submissions.catalogue import REFERENCES
    from wattmark.submissions.settings import describe_settings

    references = sorted(REFERENCES.values(), key=lambda reference: (reference.task, reference.name))
    if as_json:
        facts = ("name", "task", "summary", "source", "licence", "needs")
        rows = [
            {fact: getattr(reference, fact) for fact in facts} | {"options": describe_settings(reference.options)}
            for reference in references
        ]
        print_json({"submissions": rows})
        return

    from rich.table import Column, Table
    from rich.text import Text

    table = Table.grid(Column(no_wrap=True), Column(style="dim", no_wrap=True), Column(overflow="fold"), padding=(0, 2))
    for reference in references:
        table.add_row(Text(reference.name, style="bold"), reference.task, reference.summary)
        table.add_row("", "source", reference.source)
        table.add_row("", "licence", reference.licence)
        table.add_row("", "needs", ", ".join(reference.needs) or "nothing more")
        for option in describe_settings(reference.options):
            table.add_row("", "option", _option_text(option))
        table.add_row()
    console().print(table)


def _option_text(option: "Setting") -> str:
    values = "|".join(map(str, option.choices)) or "..."
    default = str(option.default).lower() if isinstance(option.default, bool) else option.default
    return f"{option.name}={values}  {option.description}" + ("" if default is None else f" Default: {default}.")
