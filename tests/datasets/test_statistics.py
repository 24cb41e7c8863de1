import csv

import pytest

from tests.datasets.detection import layouts


def share_under(statistics, edge):
    return next(band["cumulative_share"] for band in statistics["area_bands"] if band["below"] == edge)


@pytest.mark.parametrize("truth", layouts.TRUTHS)
def test_counts_and_areas_worked_by_hand(cli, tmp_path, truth):
    found = cli("dataset", "stats", truth(tmp_path / "truth"), *layouts.TRUTHS[truth], "--json").json
    assert (found["images"], found["images_without_objects"], found["objects"]) == (3, 1, 3)
    # In frames of 256 x 128, the cats are 32 x 48 and 64 x 64, and the light 32 x 64.
    assert found["per_class"]["cat"] == {"objects": 2, "images": 2, "difficult": 0, "median_area_share": 11 / 128}
    assert [share_under(found, edge) for edge in (0.04, 0.09, 0.25)] == pytest.approx([0, 2 / 3, 1])


def test_the_table_and_the_plot(cli, tmp_path):
    done = cli("dataset", "stats", layouts.voc(tmp_path / "truth"), "--plot", tmp_path / "new/sizes.png")
    assert "3 objects in 3 images" in done.out
    assert "66.7%" in done.out
    assert (tmp_path / "new/sizes.png").read_bytes().startswith(b"\x89PNG")


def test_the_real_drone_targets_are_small(cli, shared, tmp_path):
    with open(shared / "dac-sdc/data/dataset_stats/train_boxes_subset.csv") as file:
        boxes = [[int(row[key]) for key in ("xmin", "ymin", "xmax", "ymax")] for row in csv.DictReader(file)]
    document = {
        "images": [{"id": 1, "width": 640, "height": 360}],
        "categories": [{"id": 1, "name": "target"}],
        "annotations": [{"image_id": 1, "category_id": 1, "bbox": layouts.xywh(box)} for box in boxes],
    }
    found = cli("dataset", "stats", layouts.write(tmp_path / "boxes.json", document), "--json").json
    assert [share_under(found, edge) for edge in (0.01, 0.09)] == pytest.approx([0.70, 0.99], abs=0.01)
