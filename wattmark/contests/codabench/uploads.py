"""Scoring one upload on the platform's worker. Participants read the log, so nothing in it may come from the truth."""

import os
from contextlib import ExitStack
from pathlib import Path

import msgspec

from wattmark.core.errors import InputError, NumberingError, SetupError, listed
from wattmark.core.leaderboard import Entry
from wattmark.core.rules import ReadOptions, Rules
from wattmark.files.archives import unpacked
from wattmark.files.folders import scan
from wattmark.files.text import read_json
from wattmark.harness.judge import open_judge
from wattmark.ranking.formulas import Field, formula_keys, glossary_of, work_out
from wattmark.records.record import is_record
from wattmark.tasks.registry import choose_rules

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
    keys = [rules.accuracy, *filter(None, [rules.fallback_accuracy]), *rules.accuracy_keys]
    if rank_self_reported and rules.formula:
        keys = ["total", *keys, "fps", *(["energy_j"] if "energy_j" in formula_keys(rules) else [])]
    return list(dict.fromkeys(keys))


def score_upload(program: Path, inputs: Path, output: Path) -> None:
    """From `ref` and `res` in `inputs` to `scores.json`. Warnings are dropped: some say which images hold objects."""
    settings = read_json(program / SETTINGS_FILE, Settings)
    rules, reference = choose_rules(settings.rules, iou=settings.iou), inputs / "ref"
    with ExitStack() as stack:
        try:
            opened = open_judge(rules, reference / settings.truth, settings.read_options(reference))
            judge = stack.enter_context(opened)
        except InputError:
            raise SetupError("the reference data cannot be read; the organiser must export the bundle again") from None
        content = stack.enter_context(unpacked(_unwrapped(inputs / "res")))
        _check_upload(rules, content)
        try:
            entry = judge.entry(content)
        except NumberingError:
            raise InputError(NumberingError.FOR_A_TEAM) from None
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


def _check_upload(rules: Rules, content: Path) -> None:
    if is_record(content):
        raise InputError("the upload is a record, whose time and energy cannot be checked; upload result files")
    names = [entry.name for entry in scan(content)] if content.is_dir() else [content.name]
    if not set(names) - {"metadata"}:
        raise InputError("the upload is empty; zip the result files")
    upload = rules.formats.upload
    if upload and any(name.lower().endswith(upload.refused_suffixes) for name in names):
        raise InputError(f"the upload may hold no {listed(upload.refused_suffixes)} file; zip {upload.content}")


def _scores(rules: Rules, settings: Settings, entry: Entry) -> dict[str, float]:
    """The platform takes numbers only, and sorts a missing one first. So an undefined figure is the worst."""
    metrics = dict(entry.metrics)
    if settings.rank_self_reported and rules.formula:
        means = {"energy_j": settings.mean_energy_j} if settings.mean_energy_j else {}
        total = work_out(rules.formula, metrics, Field(means), glossary_of(rules))
        if total.reason:
            raise InputError(f"the upload cannot be ranked: {total.reason}")
        metrics["total"] = total.value
    keys = column_keys(rules, settings.rank_self_reported)
    scores = {key: round(float(value), _DIGITS) for key in keys if (value := metrics.get(key)) is not None}
    if rules.accuracy not in scores and rules.fallback_accuracy not in scores:
        raise InputError(f"the upload cannot be ranked: its {rules.accuracy} is undefined")
    if huge := [key for key, value in scores.items() if not abs(value) < 10**_DIGITS]:
        raise InputError(f"the upload's {huge[0]} is too large for the platform to store; check the results' units")
    glossary, most = glossary_of(rules), 10.0**_DIGITS - 1
    worst = {key: float(min(max(glossary[key].bounds[glossary[key].better == "lower"], -most), most)) for key in keys}
    return worst | scores
