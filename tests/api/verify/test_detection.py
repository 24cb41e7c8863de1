import json

import pytest

from tests import lab
from wattmark.api.scoring import score
from wattmark.api.verify.checking import unpack_set
from wattmark.core.detection import Outcome

OUTCOMES = {Outcome.MATCHED: "tp", Outcome.UNMATCHED: "fp", Outcome.DUPLICATE: "fp", Outcome.IGNORED: "ignored"}


def test_every_detection_of_the_voc_edge_cases_has_the_kits_outcome(tmp_path):
    root = unpack_set("voc_edge_cases", tmp_path)
    detail = score("voc2007", root, root / "results").score.explain()
    found = detail.detections
    outcomes = {name: [] for name in found.classes}
    for row in (-found.score).argsort(kind="stable"):
        outcomes[found.classes[found.boxes.label[row]]].append(OUTCOMES[detail.outcome[row]])
    expected = json.loads((root / "expected.json").read_text())["voc"]["per_class"]
    assert outcomes == {name: row["ranked_outcomes"] for name, row in expected.items()}


def test_the_packaged_coco_figures_are_those_of_pycocotools(tmp_path):
    coco, cocoeval = pytest.importorskip("pycocotools.coco"), pytest.importorskip("pycocotools.cocoeval")
    root = unpack_set("coco_generated", tmp_path)

    def statistics(instances):
        truth = coco.COCO(root / instances)
        evaluation = cocoeval.COCOeval(truth, truth.loadRes(str(root / "results.json")), "bbox")
        evaluation.evaluate()
        evaluation.accumulate()
        evaluation.summarize()
        return evaluation.stats.tolist()

    expected = pytest.approx(list(json.loads((root / "expected.json").read_text())["stats"].values()), abs=1e-12)
    assert statistics("instances.json") == expected
    assert statistics("instances_from_0.json") != expected


@pytest.mark.parametrize("name", ["voc_edge_cases", "tdcb_generated"])
def test_the_packaged_sets_are_the_reference_ones(name, shared, tmp_path):
    assert lab.contents(unpack_set(name, tmp_path)) == lab.contents(shared / "detection/data" / name)
