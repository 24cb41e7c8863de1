"""Scoring one upload on the platform's worker. Participants read the log, so nothing in it may come from the truth."""

import os
from contextlib import ExitStack
from pathlib import Path

import msgspec

from wattmark.contests.benchmark import Benchmark, open_benchmark
from wattmark.contests.entries import entry_for
from wattmark.core.archives import unpacked
from wattmark.core.errors import InputError, SetupError
from wattmark.core.files import read_json, scan
from wattmark.core.leaderboard import Entry
from wattmark.core.rules import Rules
from wattmark.datasets.family import ReadOptions
from wattmark.harness.record import is_record
from wattmark.scorers.rules import find_rules

SETTINGS_FILE = "settings.json"
# The platform stores ten digits on either side of the point.
_DIGITS = 10


class Settings(msgspec.Struct, frozen=True, omit_defaults=True):
    """Paths are relative to the reference data."""

    rules: str
    truth: str
    split: str | None = None
    truth_format: str | None = None
    results_format: str | None = None
    class_names: str | None = None
    iou: float | None = None
    rank_self_reported: bool = False
    mean_energy_j: float | None = None

    def read_options(self, reference: Path) -> ReadOptions:
        class_names = reference / self.class_names if self.class_names else None
        return ReadOptions(self.split, self.truth_format, self.results_format, class_names)


def column_keys(rules: Rules, rank_self_reported: bool) -> list[str]:
    """The leaderboard's columns, in the order in which they rank."""
    keys = [rules.accuracy, *filter(None, [rules.fallback_accuracy]), *rules.metrics]
    if rank_self_reported and rules.formula:
        keys = ["total", *keys, "fps", *(["energy_j"] if rules.formula.uses_energy else [])]
    return list(dict.fromkeys(keys))


def score_upload(program: Path, inputs: Path, output: Path) -> None:
    """From `ref` and `res` in `inputs` to `scores.json`. Warnings are dropped: some say which images hold objects."""
    settings = read_json(program / SETTINGS_FILE, Settings)
    rules, reference = find_rules(settings.rules), inputs / "ref"
    with ExitStack() as stack:
        try:
            opened = open_benchmark(rules, reference / settings.truth, settings.read_options(reference), settings.iou)
            benchmark = stack.enter_context(opened)
        except InputError:
            raise SetupError("the reference data cannot be read; the organiser must export the bundle again") from None
        content = stack.enter_context(unpacked(_unwrapped(inputs / "res")))
        _check_upload(benchmark, content)
        entry = entry_for(benchmark, content)
    output.mkdir(parents=True, exist_ok=True)
    (output / "scores.json").write_bytes(msgspec.json.encode(_scores(rules, settings, entry)))


def _unwrapped(folder: Path) -> Path:
    """The upload without folders that merely wrap it, or its only file. The worker may add a file `metadata`."""
    for parent, folders, files in os.walk(folder):
        if any(os.path.islink(os.path.join(parent, name)) for name in (*folders, *files)):
            raise InputError("the upload holds a symbolic link; zip the files themselves")
    while folder.is_dir() and len(entries := [entry for entry in scan(folder) if entry.name != "metadata"]) == 1:
        folder = Path(entries[0].path)
    return folder


def _check_upload(benchmark: Benchmark, content: Path) -> None:
    if is_record(content):
        raise InputError("the upload is a record, whose time and energy nobody can vouch for; upload result files")
    names = [entry.name for entry in scan(content)] if content.is_dir() else [content.name]
    if not set(names) - {"metadata"}:
        raise InputError("the upload is empty; zip the result files")
    # DroNet's JSON files carry labels that are checked against the truth, and so would test guesses at it.
    if benchmark.rules.family == "dronet" and any(name.lower().endswith(".json") for name in names):
        raise InputError("upload a CSV file with the columns sequence, file, steering and collision, and no JSON")


def _scores(rules: Rules, settings: Settings, entry: Entry) -> dict[str, float]:
    """The platform takes numbers only, so an undefined figure is left out, and an entry that cannot rank fails."""
    metrics = dict(entry.metrics)
    if settings.rank_self_reported and rules.formula:
        total = rules.formula.total(metrics, settings.mean_energy_j)
        if total.reason:
            raise InputError(f"the upload cannot be ranked: {total.reason}")
        metrics["total"] = total.value
    keys = column_keys(rules, settings.rank_self_reported)
    scores = {key: round(float(value), _DIGITS) for key in keys if (value := metrics.get(key)) is not None}
    if rules.accuracy not in scores and rules.fallback_accuracy not in scores:
        raise InputError(f"the upload cannot be ranked: its {rules.accuracy} is undefined")
    if huge := [key for key, value in scores.items() if not abs(value) < 10**_DIGITS]:
        raise InputError(f"the upload's {huge[0]} is too large for the platform to store; check the results' units")
    return scores
