import json
from collections import Counter

import pytest

from wattmark.api.verify import dac_sdc
from wattmark.api.verify.checking import check, unpack_set


def test_every_edge_case_gives_the_official_figures_or_the_right_ones(tmp_path):
    pytest.importorskip("cv2")
    verdicts = [check(case) for case in dac_sdc.cases(tmp_path)]
    assert [verdict for verdict in verdicts if verdict.status != "passed"] == []
    assert sorted(Counter(verdict.rules for verdict in verdicts).values()) == [24, 37, 37]


def test_exact_mask_overlaps_round_to_what_the_script_printed(tmp_path):
    given = json.loads((unpack_set("dac_sdc_edge", tmp_path / "set") / "f1_scorer_cases.json").read_text())["cases"]
    cases = [case for case in dac_sdc.cases(tmp_path) if "2024" in case.rules]
    for case, official in zip(cases, given, strict=True):
        if printed := official["official_2024"]["printed"].get("miou"):
            assert round(case.metrics["miou"], 4) == printed
