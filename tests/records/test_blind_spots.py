import pytest

from wattmark.core.runs import Provenance, Runtime
from wattmark.records.doubts import idle_gpu, unseen_work

NVIDIA, INTEL, CORAL = {"/dev/nvidia0": False}, {"/dev/dri/renderD128": True}, {"/dev/bus/usb/002/003": False}


@pytest.mark.parametrize(
    ("scope", "seen", "unseen"),
    [
        ("cpu", [{}, INTEL], [NVIDIA, CORAL, {"/dev/dri/renderD129": False}]),
        ("gpu", [{}, NVIDIA], [CORAL, INTEL]),
        ("cpu+gpu", [NVIDIA | INTEL], [CORAL, {"/dev/hailo0": False}, {"/dev/kfd": False}]),
        ("module", [{"/dev/nvhost-gpu": False}], [CORAL]),
        ("pmic", [{"/dev/dri/card0": False}], [{"/dev/hailo0": False}]),
        ("wall", [NVIDIA, CORAL], []),
        (None, [NVIDIA, CORAL], []),
    ],
)
def test_a_scope_sees_only_its_own_devices(scope, seen, unseen):
    meter = Provenance("fake", "measured", scope)
    assert [unseen_work(meter, Runtime(devices=devices)) for devices in seen] == [None] * len(seen)
    for devices in unseen:
        assert next(iter(devices)) in unseen_work(meter, Runtime(devices=devices))


def test_the_estimate_sees_no_device_at_all():
    assert "the estimate cannot see" in unseen_work(Provenance("estimate", "estimated", "cpu"), Runtime(devices=INTEL))


@pytest.mark.parametrize(
    ("devices", "rise", "busy_cores", "has_energy"),
    [
        ({}, 0.1, 1, False),
        ({}, 0, 0, False),
        ({}, 2, 0, True),
        (NVIDIA, 0.01, 1, False),
        (NVIDIA, 0.01, 0, True),
        (NVIDIA, 0.1, 1, True),
    ],
)
def test_a_gpu_must_have_been_used_and_not_merely_opened(devices, rise, busy_cores, has_energy):
    assert (idle_gpu(Runtime(devices=devices), rise, busy_cores) is None) == has_energy
