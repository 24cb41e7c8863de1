import pytest

from wattmark.core.errors import InputError
from wattmark.ranking.ranks import parse_requirements, unmet
from wattmark.tasks.registry import find_rules

VOC = find_rules("voc2007")


@pytest.mark.parametrize(
    ("text", "value", "met"),
    [
        ("map>=0.7", 0.7, True),
        ("map>0.7", 0.7, False),
        (" mAP >= .7 ", 0.69, False),
        ("map<=1", 1.0000000000000002, True),
        ("map<7e-1", 0.5, True),
        ("map>=0", None, False),
    ],
)
def test_bounds(text, value, met):
    assert (unmet(parse_requirements([text], VOC), {"map": value}) == []) is met


def test_every_bad_requirement_is_named():
    with pytest.raises(InputError, match=r"(?s)3 problems.*did you mean 'map'"):
        parse_requirements(["map", "map>=nan", "maps>=1"], VOC)
