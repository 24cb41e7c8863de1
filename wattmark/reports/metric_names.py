"""How each metric is headed and written, the same in every output."""

import math
from dataclasses import dataclass

from wattmark.core.runs import Kind

NO_FIGURE = "\N{EN DASH}"
TIMES = "\N{MULTIPLICATION SIGN}"
ENERGY_KEYS = frozenset({"energy_j", "energy_per_frame_j", "energy_uncertainty", "power_w", "idle_power_w"})
_SMALLEST_IN_FULL = 1e-6


@dataclass(frozen=True)
class MetricName:
    label: str
    unit: str = ""
    decimals: int = 4
    scale: float = 1
    """From the SI value to `unit`."""
    digits: int = 0
    """The fewest significant digits, for a quantity that may be of any size."""
    lower_is_better: bool = False


def _cost(label: str, unit: str, decimals: int, scale: float = 1) -> MetricName:
    return MetricName(label, unit, decimals, scale, digits=3, lower_is_better=True)


def _count(label: str) -> MetricName:
    return MetricName(label, decimals=0)


_NAMES = {
    "map": MetricName("mAP"),
    "ap": MetricName("AP"),
    "ap50": MetricName("AP50"),
    "ap75": MetricName("AP75"),
    **{f"ar{most}": MetricName(f"AR@{most}") for most in (1, 10, 100)},
    **{
        f"{kind}_{size}": MetricName(f"{kind.upper()} {size}")
        for kind in ("ap", "ar")
        for size in ("small", "medium", "large")
    },
    **{
        f"ap_{level}_{others}": MetricName(f"AP {level}, {others}")
        for level in ("easy", "moderate", "hard")
        for others in ("ignore", "discard")
    },
    "iou": MetricName("IoU"),
    "miou": MetricName("mIoU"),
    "f1": MetricName("F1"),
    "ao": MetricName("AO"),
    "mao": MetricName("mAO"),
    "sr50": MetricName("SR50"),
    "sr75": MetricName("SR75"),
    "auc": MetricName("AUC"),
    "eva": MetricName("EVA"),
    "rmse": MetricName("RMSE", lower_is_better=True),
    "total": MetricName("Total", digits=3),
    "published_total": MetricName("Published total", decimals=3),
    "tp": _count("TP"),
    "fp": _count("FP"),
    "fn": _count("FN"),
    **{key: _count(key.capitalize()) for key in ("truths", "detections", "frames", "images", "sequences")},
    "fps": MetricName("FPS", decimals=2, digits=3),
    "toolkit_fps": MetricName("Toolkit FPS", decimals=2, digits=3),
    "timed_share": MetricName("Timed share", "%", 1, 100),
    "energy_uncertainty": MetricName("Energy uncertainty", "%", 1, 100, lower_is_better=True),
    "seconds": _cost("Time", "s", 2),
    "cpu_seconds": _cost("CPU time", "s", 2),
    "energy_j": _cost("Energy", "J", 2),
    "energy_per_frame_j": _cost("Energy per frame", "J", 3),
    "power_w": _cost("Power", "W", 2),
    "idle_power_w": _cost("Idle power", "W", 2),
    **{f"latency_p{share}_s": _cost(f"Latency p{share}", "ms", 1, 1e3) for share in (50, 90, 99)},
    "peak_memory_bytes": _cost("Memory", "MiB", 0, 2**-20),
    "parameters": _cost("Parameters", "M", 2, 1e-6),
    "macs": _cost("MACs", "M", 1, 1e-6),
}


def metric_name(key: str) -> MetricName:
    return _NAMES.get(key) or MetricName(key.replace("_", " ").capitalize())


def qualifier(key: str, kind: Kind | None = None) -> str:
    """What stands in brackets after the label: the unit and, for energy and power, the kind of figure."""
    return ", ".join(filter(None, (metric_name(key).unit, kind if key in ENERGY_KEYS else None)))


def heading(key: str, kind: Kind | None = None) -> str:
    """`IoU`, `Latency p50 (ms)`, `Energy (J, estimated)`."""
    label, brackets = metric_name(key).label, qualifier(key, kind)
    return f"{label} ({brackets})" if brackets else label


def format_number(value: float, decimals: int = 0, digits: int = 3) -> str:
    """Given `digits`, a small figure gains decimals, so as never to read as zero, and one in thousands sheds them."""
    if digits and value:
        if abs(value) < _SMALLEST_IN_FULL:
            return f"{value:.{digits - 1}e}"
        whole_digits = math.floor(math.log10(abs(float(f"{value:.{digits - 1}e}")))) + 1
        decimals = max(0, digits - whole_digits, decimals - max(0, whole_digits - 3))
    return f"{value:z,.{decimals}f}"


def format_metric(key: str, value: float | None) -> str:
    """The value in the unit of its heading."""
    if value is None or not math.isfinite(value):
        return NO_FIGURE
    if key not in _NAMES and isinstance(value, int):
        return f"{value:,}"
    name = metric_name(key)
    return format_number(value * name.scale, name.decimals, name.digits)
