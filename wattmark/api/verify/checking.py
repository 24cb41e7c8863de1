"""Conformance cases, each scored as a user would score it, with its figures compared with the expected ones."""

import shutil
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from importlib import import_module
from importlib.resources import as_file, files
from pathlib import Path
from typing import Any, Literal

from wattmark.api.scoring import score
from wattmark.core.errors import InputError, SetupError
from wattmark.core.metrics import Metrics
from wattmark.files.scratch import scratch_folder
from wattmark.tasks.registry import find_rules

TOLERANCE = 1e-9

# Each is a module here whose `cases(folder)` puts files into that scratch folder and yields a Case for each check.
_MODULES = ("detection", "dac_sdc", "tracking", "navigation")


@dataclass(frozen=True)
class Case:
    """Files as `wattmark score` takes them, and the figures that it must give. A figure left out is not checked."""

    name: str
    rules: str
    truth: Path
    results: Path
    metrics: Metrics = field(default_factory=dict)
    per_class: Mapping[str, Metrics] = field(default_factory=dict)
    per_sequence: Mapping[str, Metrics] = field(default_factory=dict)
    options: Mapping[str, Any] = field(default_factory=dict)
    """Keywords for scoring, such as `split`."""
    refusal: str | None = None
    """Where the right answer is an error: words that its message must hold."""
    departure: str | None = None
    """Where the right answer is not the official scorer's: why, in a few words."""


def unpack_set(name: str, folder: Path) -> Path:
    """The content of the packaged `sets/NAME.zip`, as a new folder inside `folder`."""
    with as_file(files(__package__) / "sets" / f"{name}.zip") as archive:
        shutil.unpack_archive(archive, folder / name)
    return folder / name


@dataclass(frozen=True)
class Verdict:
    rules: str
    case: str
    status: Literal["passed", "failed", "skipped"]
    figures: int = 0
    """How many figures were compared."""
    reasons: tuple[str, ...] = ()
    """Each mismatch, or why the case was skipped."""
    departure: str | None = None


def verify(rules: str | None = None) -> list[Verdict]:
    """Check the packaged cases: all of them, or those for the scorer of these rules, which editions may share."""
    scorer = None if rules is None else find_rules(rules).scorer
    with scratch_folder() as scratch:
        cases = (case for module in _MODULES for case in _cases(module, Path(scratch, module)))
        verdicts = [check(case) for case in cases if scorer in (None, find_rules(case.rules).scorer)]
    if not verdicts:
        raise InputError(f"no conformance case is packaged for {rules}")
    return verdicts


def check(case: Case) -> Verdict:
    try:
        entry = score(case.rules, case.truth, case.results, **case.options)
    except SetupError as error:
        return Verdict(case.rules, case.name, "skipped", reasons=(str(error),))
    except InputError as error:
        as_expected = case.refusal is not None and case.refusal in str(error)
        return _verdict(case, 0, [] if as_expected else [f"refused: {error}"])
    if case.refusal is not None:
        return _verdict(case, 0, [f"scored, where an error that mentions {case.refusal!r} is expected"])

    per_class, per_sequence = (entry.score.per_class, entry.score.per_sequence) if entry.score else ({}, {})
    expected = _figures(case.metrics, case.per_class, case.per_sequence)
    found = _figures(entry.metrics, per_class, per_sequence)
    return _verdict(case, len(expected), list(_mismatches(expected, found)))


def _cases(module: str, folder: Path) -> Iterator[Case]:
    folder.mkdir()
    yield from import_module(f"{__package__}.{module}").cases(folder)


def _verdict(case: Case, figures: int, mismatches: list[str]) -> Verdict:
    status: Literal["passed", "failed"] = "failed" if mismatches else "passed"
    return Verdict(case.rules, case.name, status, figures, tuple(mismatches), case.departure)


def _figures(metrics: Metrics, *parts: Mapping[str, Metrics]) -> Metrics:
    of_parts = {f"{key} of {name}": value for part in parts for name in part for key, value in part[name].items()}
    return {**metrics, **of_parts}


def _mismatches(expected: Metrics, found: Metrics) -> Iterator[str]:
    if not expected:
        yield "the case expects no figure"
    for name, value in expected.items():
        if name not in found:
            yield f"{name} is missing; expected {value}"
        elif not _agree(found[name], value):
            yield f"{name} is {found[name]}; expected {value}"


def _agree(found: float | None, expected: float | None) -> bool:
    if found is None or expected is None:
        return found is expected
    return abs(found - expected) <= TOLERANCE
