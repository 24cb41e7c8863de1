"""Conformance cases for `got10k`, `otb` and `lasot`.

The GOT-10k set's expected.json holds what the toolkit gave. The others are worked by hand.
"""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from wattmark.api.verify.checking import Case, unpack_set
from wattmark.core.metrics import Metrics
from wattmark.files.text import read_json
from wattmark.files.writing import write_text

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
    yield from _lasot(folder / "lasot")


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
    _write(root, files)
    case = partial(Case, rules="otb", truth=root / "truth")
    yield case("the truth as the result", results=root / "perfect", metrics={"auc": 20 / 21, "precision": 1})
    # An IoU of 1 is above 20 of the 21 thresholds, and one of 0.5 above 10.
    figures = {"auc": ((20 + 10) / 4 + 20 / 2) / 2 / 21, "precision": (3 / 4 + 1 / 2) / 2}
    yield case("thresholds, and sequences of equal weight", results=root / "mixed", metrics=figures)
    yield case("a missing row", results=root / "cut", refusal="3 rows, but Long has 4 frames")


def _lasot(root: Path) -> Iterator[Case]:
    box, empty = "10,10,100,50", "0,0,0,0"
    truth = {"kite-1": [box] * 5, "kite-2": [box, empty]}
    occluded, out_of_view = {"kite-1": "0,0,0,1,0", "kite-2": "0,0"}, {"kite-1": "0,0,0,0,1", "kite-2": "0,0"}
    files = {
        # A first row that is wrong. Then 18 px aside, which is 0.18 of the width; and 15 px down, 0.3 of the height.
        "results/kite-1.txt": ["500,500,100,50", "28,10,100,50", "10,25,100,50", box, box],
        "results/kite-2.txt": [box, box],
        "full/testing_set.txt": list(truth),
        "full/kite/kite-3/groundtruth.txt": [box],
        "annos/absent/kite-1.txt": list("00011"),
        "annos/absent/kite-2.txt": list("00"),
    }
    for name, rows in truth.items():
        files |= {f"annos/{name}.txt": rows, f"full/kite/{name}/groundtruth.txt": rows}
        files[f"full/kite/{name}/full_occlusion.txt"] = [occluded[name]]
        files[f"full/kite/{name}/out_of_view.txt"] = [out_of_view[name]]
    _write(root, files)

    # IoUs of 82/118 and 35/65 are above 14 and 11 of the 21 thresholds. The two absent frames are misses.
    first = {"auc": (14 + 11) / 5 / 21, "precision": 2 / 5, "normalised_precision": 1 / 5}
    # A row of zeros that is not flagged is a miss for the overlap and a hit for both distances.
    second = {"auc": 20 / 2 / 21, "precision": 1.0, "normalised_precision": 1.0}
    means = {key: (first[key] + second[key]) / 2 for key in first}
    for name, folder in (("the test split, as distributed", "full"), ("the toolkit's flat annotations", "annos")):
        yield Case(name, "lasot", root / folder, root / "results", means, {}, {"kite-1": first, "kite-2": second})


def _write(root: Path, files: dict[str, list[str]]) -> None:
    for name, rows in files.items():
        write_text(root / name, "\n".join(rows))
