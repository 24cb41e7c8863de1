"""Conformance cases for `voc2007`, `voc2010`, `coco` and `tdcb`.

A set's expected.json holds the official figures: the VOC kit's, pycocotools' or the cyclist benchmark script's.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from wattmark.api.verify.checking import Case, unpack_set
from wattmark.core.metrics import Metrics
from wattmark.files.text import read_json
from wattmark.scorers.detection import coco, tdcb

_COCO_KEYS = tuple(metric.key for metric in coco.METRICS)


def cases(folder: Path) -> Iterator[Case]:
    yield from _voc(*_with_expected("voc_edge_cases", folder))
    yield from _coco(*_with_expected("coco_generated", folder))
    yield from _tdcb(*_with_expected("tdcb_generated", folder))


def _with_expected(name: str, folder: Path) -> tuple[Path, Any]:
    root = unpack_set(name, folder)
    return root, read_json(root / "expected.json", dict[str, Any])


def _voc(root: Path, expected: Any) -> Iterator[Case]:
    """Each class of this set is one rule of the kit."""
    for rules, mean, ap in [("voc2007", "map11", "ap11"), ("voc2010", "map_all", "ap_all")]:
        per_class = {name: {"ap": row[ap], **_counts(row)} for name, row in expected["voc"]["per_class"].items()}
        departure = "a class with no object that counts is left out, and one whose detections are all ignored is 0"
        metrics = {"map": expected["voc"][mean]}
        yield Case("the kit's edge cases", rules, root, root / "results", metrics, per_class, departure=departure)
    yield Case("corner boxes", "coco", root, root / "results", *_coco_figures(expected["coco_continuous"]))


def _coco(root: Path, expected: Any) -> Iterator[Case]:
    results, figures = root / "results.json", _coco_figures(expected)
    yield Case("crowds, ties, sizes and caps", "coco", root / "instances.json", results, *figures)
    departure = "pycocotools takes a match with annotation 0 for no match"
    yield Case("annotation ids from 0", "coco", root / "instances_from_0.json", results, *figures, departure=departure)
    nothing, departure = dict.fromkeys(_COCO_KEYS, 0), "pycocotools stops on empty results"
    yield Case("no results", "coco", root / "instances.json", root / "no_results.json", nothing, departure=departure)


def _tdcb(root: Path, expected: Any) -> Iterator[Case]:
    metrics = {f"ap_{setting}": row["ap_official"] for setting, row in expected.items()}
    per_class = {tdcb.CYCLIST: _counts(expected[tdcb.HEADLINE.removeprefix("ap_")])}
    yield Case("all identities, tags and heights", "tdcb", root, root / "detections", metrics, per_class)


def _counts(row: Any) -> Metrics:
    return {"tp": row["tp"], "fp": row["fp"], "truths": row["n_gt"]}


def _coco_figures(expected: Any) -> tuple[Metrics, dict[str, Metrics]]:
    def keyed(keys: tuple[str, ...], figures: dict[str, float]) -> Metrics:
        return {key: None if value == -1 else value for key, value in zip(keys, figures.values(), strict=True)}

    per_class = {name: keyed(("ap", "ap50"), row) for name, row in expected["per_class"].items()}
    return keyed(_COCO_KEYS, expected["stats"]), per_class
