"""The command `doctor`."""

import wattmark
from wattmark.cli import options
from wattmark.cli.output import print_json
from wattmark.cli.tables import print_table
from wattmark.reports.tables import TextTable


def doctor(target: options.Target = "local", python: options.Python = None, as_json: options.AsJson = False) -> None:
    """Say which meters, runtimes and isolation a target has, and why each other one is unavailable.

    Example: wattmark doctor --target ssh://jetson
    """

    found = wattmark.doctor(target, python=python)
    if as_json:
        print_json(found)
        return
    machine, isolation = found["machine"], found["isolation"]
    about = [
        ("Machine", machine["board"] or machine["cpu"] or machine["architecture"]),
        ("System", f"{machine['system']}, {machine['architecture']}"),
        ("Size", f"{machine['cores']} cores, {machine['memory_bytes'] / 2**30:.1f} GiB"),
        ("Python", machine["python"]),
        ("Isolation", f"{isolation['level']} ({isolation['detail']})"),
        ("Meter that auto picks", found["auto"]),
    ]
    print_table(TextTable(f"Target {found['target']}", ("Fact", "Value"), about))
    for title, key in (("Meter", "meters"), ("Runtime", "runtimes")):
        rows = [(row["name"], "yes" if row["available"] else "no", row["detail"]) for row in found[key]]
        print_table(TextTable("", (title, "Available", "Detail"), rows))
