"""Conformance cases for `got10k` and `otb`.

The GOT-10k set's expected.json holds what the toolkit gave. The OTB cases are worked by hand.
"""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from wattmark.api.verify.checking import Case, unpack_set
from wattmark.core.metrics import Metrics
from wattmark.files.text import read_json

# Result folders on which the toolkit's report is right, with what each one tries.
_AS_THE_TOOLKIT = {
    "Oracle": "the truth as the result",
    "UnevenReps": "one sequence with more repetitions",
    "StrayFile": "a stray file among the repetitions",
    "InfBox": "an infinite box",
    "CommaSpaceCRLF": "commas with spaces, and CRLF",
    "BadTimes": "times that are NaN, 0 or negative",
    "TinyTime": "one frame of a microsecond",
}


def cases(folder: Path) -> Iterator[Case]:
    yield from _got10k(unpack_set("got10k_edge", folder))
    yield from _otb(folder / "otb")


def _got10k(root: Path) -> Iterator[Case]:
    expected = read_json(root / "expected.json", dict[str, Any])
    official = {tracker: _figures(report) for tracker, report in expected["official"].items()}

    def case(name: str, tracker: str, metrics: Metrics, **more: Any) -> Case:
        return Case(name, "got10k", root, root / "results" / tracker, metrics, **more)

    for tracker, name in [("Base", "bounding, cover and thresholds"), ("ThreeReps", "three repetitions")]:
        mao = expected["derived_not_official"][tracker]["class_balanced_mao"]
        sequences = _sequences(expected["official"][tracker])
        yield case(name, tracker, {**official[tracker], "mao": mao}, per_sequence=sequences)
    for tracker, name in _AS_THE_TOOLKIT.items():
        yield case(name, tracker, official[tracker])

    for tracker in ("Tabs", "Spaces"):
        yield case(tracker.lower(), tracker, official["Base"], departure="the toolkit reads only commas")
    # The same frame as in InfBox, where the toolkit does count a miss.
    yield case("a NaN box", "NanBox", official["InfBox"], departure="the toolkit's AO is NaN")
    untimed = {**official["Base"], "fps": None, "toolkit_fps": None}
    yield case("times of 0", "ZeroTimes", untimed, departure="the toolkit's speed is -1")
    yield case("no time files", "NoTimeAtAll", untimed, departure="the toolkit stops")
    yield case(
        "one missing time file",
        "NoTimeLater",
        official["NoTimeLater"],
        per_sequence={"Edge_Val_000002": {"toolkit_fps": None}},
        departure="the toolkit repeats the previous sequence's speed",
    )
    yield case("a missing row", "Short", {}, refusal="7 rows, but Edge_Val_000001 has 8 frames")
    yield case("a missing sequence", "MissingSeq", {}, refusal="no results for Edge_Val_000003")

    hidden = root / "all_hidden"
    report = read_json(hidden / "expected.json", dict[str, Any])["official"]["Base"]
    metrics = {**_figures(report), "mao": report["overall"]["ao"]}
    yield Case(
        "a target that is never visible",
        "got10k",
        hidden,
        hidden / "results" / "Base",
        metrics,
        per_sequence=_sequences(report),
        departure="the toolkit gives that sequence NaN",
    )


def _figures(report: Any) -> Metrics:
    overall = report["overall"]
    return {**_shared_keys(overall), "sr75": overall["succ_curve"][75]}


def _sequences(report: Any) -> dict[str, Metrics]:
    return {name: _shared_keys(figures) for name, figures in report["seq_wise"].items()}


def _shared_keys(figures: Any) -> Metrics:
    return {"ao": figures["ao"], "sr50": figures["sr"], "toolkit_fps": figures["speed_fps"]}


def _otb(root: Path) -> Iterator[Case]:
    box = "0,0,10,10"
    # The first row is replaced by the truth. Then IoU 0.5; 20 px away, which is near enough; 21 px away.
    long = ["90,90,1,1", "0,0,10,5", "12,16,10,10", "21,0,10,10"]
    files = {
        "truth/Long/groundtruth_rect.txt": [box] * 4,
        "truth/Short/groundtruth_rect.txt": [box.replace(",", "\t")] * 2,
        "perfect/Long.txt": [box] * 4,
        "perfect/Short.txt": [box] * 2,
        "mixed/long.txt": long,
        "mixed/short.txt": [box, "nan,nan,nan,nan"],
        "cut/Long.txt": long[:3],
        "cut/Short.txt": [box] * 2,
    }
    for name, rows in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text("\n".join(rows))

    case = partial(Case, rules="otb", truth=root / "truth")
    yield case("the truth as the result", results=root / "perfect", metrics={"auc": 20 / 21, "precision": 1})
    # An IoU of 1 is above 20 of the 21 thresholds, and one of 0.5 above 10.
    figures = {"auc": ((20 + 10) / 4 + 20 / 2) / 2 / 21, "precision": (3 / 4 + 1 / 2) / 2}
    yield case("thresholds, and sequences of equal weight", results=root / "mixed", metrics=figures)
    yield case("a missing row", results=root / "cut", refusal="3 rows, but Long has 4 frames")
