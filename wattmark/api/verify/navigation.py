"""Conformance cases for `dronet`, worked by hand."""

import json
import math
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from wattmark.api.verify.checking import Case

_ANGLES = [-0.5, 0.0, 0.0, 0.5]
_STEERING = [-0.25, 0.25, 0.0, 0.5]
_COLLIDES = [1, 1, 1, 0, 0]
_PROBABILITIES = [0.5, 0.25, 0.125, 0.75, 0.25]
# The errors are -1/4, -1/4, 0 and 0, of variance 1/64, and the angles have variance 1/8.
_STEERING_FIGURES = {"eva": 7 / 8, "rmse": math.sqrt(1 / 32)}
# One collision is foreseen, at exactly 0.5, and two are missed; there is one false alarm.
_COLLISION_FIGURES = {"accuracy": 2 / 5, "precision": 1 / 2, "recall": 1 / 3, "f1": 2 / 5}
_FIGURES = _STEERING_FIGURES | _COLLISION_FIGURES
# In text order, 10 and 11 would come first.
_NUMBERS = [2, 3, 9, 10, 11]


def cases(folder: Path) -> Iterator[Case]:
    header = "sequence,file,steering,collision"
    road = [f"road,{number}.png,{value},0" for number, value in zip(_NUMBERS, _STEERING, strict=False)]
    street = [f"street,{number}.png,0,{value}" for number, value in zip(_NUMBERS, _PROBABILITIES, strict=True)]
    raw = [(round(value * 2048), 0) for value in _STEERING] + [(0, logit) for logit in (0, -1, -23937, 2048, -2048)]
    names = [row.rsplit(",", 2)[0] for row in road + street]
    files = {
        "testing/road/labels.csv": [
            "image_name,steering_angle",
            *(f"{number}.png,{angle}" for number, angle in zip(_NUMBERS, _ANGLES, strict=False)),
        ],
        "testing/street/labels.txt": list(map(str, _COLLIDES)),
        "all.csv": [header, *reversed(road + street)],
        "left_out.csv": [header, *road[:3], *street[:4], "street,11.png,,"],
        "twice.csv": [header, *road, *street, road[0]],
        "raw.csv": [header, *(f"{name},{steer},{logit}" for name, (steer, logit) in zip(names, raw, strict=True))],
        "gap8.log": [f"Result[steer][coll]:\t{steer}\t{logit}" for steer, logit in raw],
        "json/predicted_and_real_steerings.json": [
            json.dumps({"pred_steerings": _STEERING, "real_steerings": _ANGLES})
        ],
        "json/predicted_and_real_labels.json": [
            json.dumps({"pred_probabilities": _PROBABILITIES, "real_labels": _COLLIDES})
        ],
    }
    for name, lines in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("\n".join(lines))

    case = partial(Case, rules="dronet", truth=folder)
    recall = "DroNet's script prints the precision as the recall"
    yield case("a CSV in any order", results=folder / "all.csv", metrics=_FIGURES, departure=recall)
    yield case("the script's JSON", results=folder / "json", metrics=_FIGURES)
    yield case("the GAP8's log", results=folder / "gap8.log", metrics=_FIGURES)
    yield case("Q5.11 in a CSV", results=folder / "raw.csv", metrics=_FIGURES, options={"results_format": "q5.11"})
    yield case("Q5.11 that is not declared", results=folder / "raw.csv", refusal="--results-format q5.11")
    yield case("a frame answered twice", results=folder / "twice.csv", refusal="again")
    # The last steering error becomes 3/2, which makes their variance 17/32. The last frame becomes a false alarm.
    missed = {"eva": 1 - 17 / 4, "rmse": math.sqrt(19 / 32), "accuracy": 1 / 5, "precision": 1 / 3, "f1": 1 / 3}
    yield case(
        "left-out frames", results=folder / "left_out.csv", metrics=missed, departure="a left-out frame is a miss"
    )
