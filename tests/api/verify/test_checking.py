from dataclasses import replace

import pytest

from wattmark.api.verify import checking, detection
from wattmark.api.verify.checking import check
from wattmark.core.errors import missing_extra


@pytest.fixture(scope="module")
def case(tmp_path_factory):
    return next(detection.cases(tmp_path_factory.mktemp("cases")))


def test_a_figure_may_be_off_by_the_tolerance_and_no_more(case):
    def status(error):
        return check(replace(case, metrics={"map": case.metrics["map"] + error})).status

    assert [status(error) for error in (0, 5e-10, 2e-9, -2e-9, float("nan"))] == ["passed"] * 2 + ["failed"] * 3


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"metrics": {"map": None}}, "expected None"),
        ({"metrics": {"iou": 1}}, "iou is missing"),
        ({"per_class": {"perfect": {"tp": 3}}}, "tp of perfect is 2; expected 3"),
        ({"per_class": {"no_ground_truth": {"ap": 0}}}, "is None; expected 0"),
        ({"metrics": {}, "per_class": {}}, "expects no figure"),
        ({"refusal": "twice"}, "scored, where an error"),
        ({"options": {"iou": 7}}, "refused"),
        ({"options": {"iou": 7}, "refusal": "twice"}, "refused"),
    ],
)
def test_a_case_fails_with_its_reason(case, change, words):
    verdict = check(replace(case, **change))
    assert verdict.status == "failed"
    assert words in verdict.reasons[0]


def test_an_expected_refusal_passes(case):
    assert check(replace(case, options={"iou": 7}, refusal="fraction")).status == "passed"


def test_a_case_that_needs_a_missing_extra_is_skipped(case, monkeypatch):
    def lacking(*arguments):
        raise missing_extra("opencv", "This")

    monkeypatch.setattr(checking, "score", lacking)
    verdict = check(case)
    assert (verdict.status, verdict.figures) == ("skipped", 0)
    assert "opencv" in verdict.reasons[0]
