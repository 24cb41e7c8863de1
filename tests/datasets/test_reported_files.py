"""Files made after public bug reports and real users' files. Each folder's CASE.md gives the right result."""

import pytest

CASES = """
class-space                  | score voc2010 voc/d voc/r --split test          | map=0.75
class-space                  | score tdcb tdcb/d tdcb/r --split test           | ap_moderate_ignore=0.2879
coco-ids-1-to-80             | score coco truth.json predictions.json          | 26 have another class
coco-ids-1-to-80             | score coco truth.json predictions.json --results-class-names truth.json | ap=1
coco-numeric-stems           | score coco truth.json predictions.json          | ap=1
cvat-rotated-box             | score voc2010 annotations.xml results           | map=1
dronet-both-labels           | run dronet data net                             | eva=1 accuracy=1
dronet-steering-only         | run dronet data net                             | eva=1
dronet-timestamp-as-steering | run dronet data net                             | eva=1 rmse=0
dronet-two-numbers-in-name   | run dronet data net                             | accuracy=1
iscrowd-float                | score coco gt.json dt.json                      | ap=0.651
tracking-flat-truth          | score otb anno/UAV123 results                   | auc=0.952381
kitti-labels                 | score voc2010 label_2 results                   | map=1
labelme-json                 | score voc2010 labels results                    | map=1
power-bare-watts             | power log.csv --interval 1                      | power_w=40 energy_j=800
power-column-without-unit    | power log.csv                                   | give --unit
power-column-without-unit    | power log.csv --unit mW                         | power_w=5 energy_j=100
power-decimal-vote           | power log.csv                                   | power_w=5.21875
power-gpu-index-rows         | power log.csv                                   | more than one gpu_index
power-gpu-index-rows         | power log.csv --channel-column gpu_index        | power_w=300 energy_j=6000
power-jtop-export            | power log.csv                                   | power_w=5 energy_j=100
power-monsoon-export         | power log.csv                                   | power_w=5 energy_j=100
power-named-column           | power log.csv --total total_watts               | power_w=30 energy_j=600
power-plug-on-change         | power log.csv                                   | power_w=8 energy_j=4800
power-power-gadget-export    | power log.csv                                   | power_w=5 energy_j=100
power-time-in-millis         | power log.csv                                   | give --time-unit
power-time-in-millis         | power log.csv --time-unit ms                    | seconds=20 energy_j=100
rank-thousands               | rank dac-sdc-2019-fpga teams.csv                | '15.000' can be read two ways
rank-thousands               | power mw.csv                                    | '5.110' can be read two ways
roboflow-class-renamed-text  | score coco truth.json results --results-format text-xyxy | ap=1
smi-noheader                 | power log.csv                                   | power_w=40 energy_j=800
smi-two-gpus-same-stamp      | power log.csv                                   | several GPUs
visdrone-labels              | score coco set results                          | ap=1
yolo-polygon-labels          | score coco data.yaml predictions.json           | ap=1
yolo-track-ids-as-scores     | score coco data.yaml tracked --results-format yolo | (1, 2, 7), as track ids are
yolo-yaml-lists-images       | score coco data.yaml predictions.json           | ap=1
yolo-yaml-path-not-found     | score coco configs/data.yaml predictions.json   | harbour/images/val
"""


@pytest.mark.parametrize("case", CASES.strip().splitlines(), ids=lambda case: case.split()[0])
def test_a_reported_file_gives_the_right_figures_or_refusal(cli, shared, monkeypatch, tmp_path, case):
    folder, command, right = map(str.strip, case.split("|"))
    monkeypatch.chdir(shared / "faults/files" / folder)
    running = ["--out", tmp_path / "record", "--meter", "estimate"] if command.startswith("run") else []
    done = cli(*command.split(), *running, "--json")
    if "=" not in right:
        assert done.status == 2
        assert right in done.err
        return
    assert done.status == 0, done.err
    figures = {key: float(value) for key, value in (pair.split("=") for pair in right.split())}
    assert {key: done.json["metrics"][key] for key in figures} == pytest.approx(figures, abs=5e-4)
