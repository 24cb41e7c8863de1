from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.design.test_training_data import read, write_coco
from wattmark.design.search.space import WIDTHS, Space, with_bypass
from wattmark.models.skynet import KINDS, Bypass, member

SPACE = Space(member("A"), crop=1)


def test_the_origin_at_full_width_is_skynet():
    assert SPACE.network("depthwise3", WIDTHS[-1]) == member("A")
    assert with_bypass(member("A")) == replace(member("A"), bypass=Bypass(2, 4))
    assert SPACE.sketch("inverted").bundles[-1].residual


@given(
    st.sampled_from(list(KINDS)),
    st.sampled_from(WIDTHS),
    st.fixed_dictionaries(dict.fromkeys(SPACE.origin, st.floats(0, 1))),
)
def test_every_position_is_a_network_with_the_same_grid(kind, width, position):
    network = with_bypass(SPACE.network(kind, width, position))
    assert (network.grid, network.kind) == ((20, 40), kind)
    assert all(count % 4 == 0 for count in network.channels)


@pytest.mark.parametrize(("side", "stride", "crop"), [(4, 8, 0.4), (30, 16, 1)])
def test_large_objects_get_a_coarser_grid_and_whole_frames(tmp_path, side, stride, crop):
    write_coco(tmp_path, {1: [[1, 1, side, side]] * 2})
    space = Space.suiting(read(tmp_path), (320, 160), with_classes=True)
    assert (space.skeleton.stride, space.crop) == (stride, crop)
