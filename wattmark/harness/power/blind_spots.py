"""Work that a meter's scope cannot see, and that would otherwise rank as cheap."""

from wattmark.core.errors import listed
from wattmark.core.runs import Provenance, Runtime

SURE_RISE, LEAST_RISE = 0.25, 0.05
"""Over its power at rest: a GPU that rises by the first was at work, and one that rises by under the second was not."""
BUSY_CORES = 0.5

_NVIDIA = ("/dev/nvidia", "/dev/dxg")
# What hangs on USB or PCIe draws from the board's supply, past these scopes' rails.
_ON_THE_MODULE = ("module", "pmic", "core-rails")
_PLUGGED_IN = ("/dev/apex", "/dev/bus/usb", "/dev/hailo", "/dev/tty", "/dev/xdma")


def unseen_work(meter: Provenance, runtime: Runtime) -> str | None:
    """Why the meter gives no energy for this submission, as far as the devices that it opened tell."""
    if meter.kind == "estimated" and not runtime.all_cpu_counted:
        return (
            "it started processes whose CPU time this kernel does not let the estimate count; "
            "allow that with: sudo sysctl kernel.perf_event_paranoid=2"
        )
    unseen = [device for device, integrated in runtime.devices.items() if not _sees(meter, device, integrated)]
    if not unseen:
        return None
    what = "the estimate" if meter.kind == "estimated" else f"a meter of the scope {meter.scope}"
    return f"it had {listed(sorted(unseen))} open, and {what} cannot see work done there"


def idle_gpu(runtime: Runtime, rise: float, busy_cores: float) -> str | None:
    """Why a GPU's sensor gives no energy. A model can open a GPU and still compute on the CPU."""
    opened = any(device.startswith(_NVIDIA) for device in runtime.devices)
    if rise > SURE_RISE or (opened and (rise > LEAST_RISE or busy_cores < BUSY_CORES)):
        return None
    return "the meter covers the GPU alone, and the submission did not run on it; use a meter that covers the CPU"


def _sees(meter: Provenance, device: str, integrated: bool) -> bool:
    if meter.kind == "estimated":
        return False
    parts = set((meter.scope or "").split("+"))
    if parts <= {"cpu", "gpu"}:
        # An NVIDIA GPU has a node in /dev/dri too.
        return "cpu" in parts if integrated else "gpu" in parts and device.startswith((*_NVIDIA, "/dev/dri"))
    return meter.scope not in _ON_THE_MODULE or not device.startswith(_PLUGGED_IN)
