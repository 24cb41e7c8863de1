"""What a notebook and a training loop use: batches, a truth file with results in memory, and frames."""

import json
import pickle

import numpy as np
import pytest
from pycocotools.coco import COCO

import wattmark
from tests import lab
from tests.datasets.detection import layouts

torch = pytest.importorskip("torch", reason="needs the torch extra")

BOX, ELSEWHERE = [0, 0, 10, 10], [50, 50, 60, 60]


def test_batches_are_scored_together_and_not_averaged():
    scorer, targets = wattmark.Scorer("voc2010"), [{"boxes": torch.tensor([BOX]), "labels": torch.tensor([1])}]
    boxes = torch.tensor([[ELSEWHERE]], dtype=torch.bfloat16, requires_grad=True)
    scores, labels = torch.tensor([[0.9]]), torch.tensor([[1]])
    scorer.update({"boxes": boxes, "scores": scores, "labels": labels}, targets)
    scores[0, 0] = 0
    scorer.update(torch.tensor([[[*BOX, 0.5, 1]]]), targets)
    # A miss and then a hit: half the recall at half the precision. The mean of the batches is 0.5.
    assert scorer.compute().metrics["map"] == 0.25
    scorer.reset()
    with pytest.raises(wattmark.InputError, match="nothing to score"):
        scorer.compute()
    with pytest.raises(wattmark.InputError, match="needs a score"):
        scorer.update([{"boxes": [BOX], "labels": [1]}], targets)


def test_a_navigators_batches_may_have_one_kind_of_label_each():
    scorer, both = wattmark.Scorer("dronet"), {"steering": torch.zeros(2, 1), "collision": torch.ones(2, 1)}
    for truth in ({"steering": [3, 3]}, {"collision": [1, 0]}, {"steering": [4, 4]}):
        scorer.update(both, truth)
    assert scorer.compute().metrics["rmse"] == pytest.approx(12.5**0.5)


def test_cocos_own_dicts_and_a_truth_file_score_as_the_files_do(tmp_path):
    truth, found = layouts.coco_document(), layouts.coco_list()
    (file := tmp_path / "truth.json").write_text(json.dumps(truth))
    (tmp_path / "found.json").write_text(json.dumps(found))
    expected = wattmark.score("coco", file, tmp_path / "found.json").metrics
    by_id = {image["id"]: [] for image in truth["images"]}
    for one in found:
        by_id[one["image_id"]].append({"xywh": one["bbox"], "score": one["score"], "label": one["category_id"]})
    with_arrays = [one | {"bbox": np.array(one["bbox"]), "score": np.float64(one["score"])} for one in found]
    for pair in ((truth, found), (file, with_arrays), (COCO(file), tmp_path / "found.json"), (file, by_id)):
        assert wattmark.score("coco", *pair).metrics == pytest.approx(expected)

    scorer = wattmark.Scorer("coco", file)
    for image, objects in by_id.items():
        scorer.update({image: objects})
    assert scorer.compute().metrics == pytest.approx(expected)
    with pytest.raises(wattmark.InputError, match="no image 987"):
        wattmark.score("coco", file, {987: []})


def test_every_task_scores_results_in_memory_against_files(tmp_path):
    drones = lab.drone_set(tmp_path / "drones", frames=4)
    marks = torch.tensor([lab.mark(number) for number in range(4)])
    assert wattmark.score(lab.RULES, drones, {"3.png": marks[3], "0": marks[0]}).metrics["iou"] == 0.5
    in_order = wattmark.score(lab.RULES, drones, marks)
    assert (in_order.metrics["iou"], "in the truth's order" in str(in_order.warnings)) == (1, True)

    videos = lab.tracking_set(tmp_path / "videos")
    track = [[*lab.mark(number)[:2], 10, 10] for number in range(4)]
    assert wattmark.score("got10k", videos, {"GOT-10k_Val_000001": track}).metrics["ao"] == 0.5


@pytest.mark.parametrize(
    "answer",
    [
        '{"boxes": np.array([find(image)]), "scores": np.array([0.5]), "labels": ["car"]}',
        "np.array([[*find(image), 0.5, 0], [0, 0, 1, 1, 0.1, 0]])",
        '[{"xywh": find(image)[:2] + [9, 9]}]',
    ],
)
def test_a_submission_may_answer_in_any_form_that_score_takes(tmp_path, answer):
    team, data = lab.detector(tmp_path / "team", answer=answer), lab.drone_set(tmp_path / "data")
    assert wattmark.run(lab.RULES, data, team, meter="estimate", idle_s=0).metrics["iou"] == 1


def test_entries_and_leaderboards_are_frames_and_tables(tmp_path):
    truth = [{"xyxy": [BOX, BOX], "label": ["<cat>", "dog"]}]
    entry = wattmark.score("voc2010", truth, [{"xyxy": [BOX], "label": ["dog"], "score": [1]}])
    assert entry.to_pandas()["map"].tolist() == [0.5]
    assert entry.to_pandas("class").set_index("class")["ap"].to_dict() == {"<cat>": 0, "dog": 1}
    assert "<td>map</td><td>0.5000</td>" in entry._repr_html_()

    (tmp_path / "teams.csv").write_text("name,map,watts\n<b>red,0.5,2\nblue,0.8,1\n")
    board = wattmark.rank(None, tmp_path / "teams.csv", formula="map / watts")
    assert board.to_pandas()[["rank", "name", "total"]].to_numpy().tolist() == [[1, "blue", 0.8], [2, "<b>red", 0.25]]
    assert ("&lt;b&gt;red" in board._repr_html_(), "<b>" in board._repr_html_()) == (True, False)


def test_a_misspelt_keyword_teaches():
    with pytest.raises(wattmark.InputError, match=r"no keyword 'splt' .*did you mean 'split'"):
        wattmark.score("coco", "a", "b", splt="val")
    assert pickle.loads(pickle.dumps(wattmark.score)) is wattmark.score


def test_a_scorer_keeps_no_masks_and_refuses_what_is_no_batch():
    scorer, item = wattmark.Scorer("voc2010"), {"boxes": [BOX], "labels": [1], "masks": torch.zeros(1, 300, 300)}
    scorer.update([item | {"scores": [1]}], [item])
    assert (scorer.compute().metrics["map"], len(pickle.dumps([scorer._results, scorer._truths])) < 9000) == (1, True)
    with pytest.raises(wattmark.InputError, match="got NoneType"):
        wattmark.Scorer("coco", "truth.json").update(None)
    with pytest.raises(wattmark.InputError, match="image_id holds several values"):
        wattmark.score("coco", layouts.coco_document(), [{"image_id": torch.tensor([1, 1]), "boxes": [BOX, BOX]}])
