"""The variants of a sweep: every combination of the values that the user lists."""

import math
import re
from collections.abc import Iterable, Mapping
from itertools import islice, product

from wattmark.core.errors import InputError, listed

MOST_VARIANTS = 500
# A list in brackets is one value, commas and all.
_VALUE = re.compile(r"\s*(\[[^\]]*\]|[^,]+)")


def variants_of(vary: Mapping[str, object], fixed: Mapping[str, object]) -> dict[str, dict[str, object]]:
    """Each variant's own options, by its name. Values come as a list, or as text with commas between them."""
    if not isinstance(vary, Mapping) or not vary:
        raise InputError("say what to vary, as in --vary threads=1,2; in Python, vary={'threads': [1, 2]}")
    if both := vary.keys() & fixed.keys():
        raise InputError(f"{listed(sorted(both))} is in both --vary and --option; remove it from one of them")
    axes = {key: _values(key, values) for key, values in vary.items()}
    if (count := math.prod(map(len, axes.values()))) > MOST_VARIANTS:
        raise InputError(
            f"that makes {count:,} variants, which is past the limit of {MOST_VARIANTS}; vary less at a time"
        )
    variants = (dict(zip(axes, values, strict=True)) for values in product(*axes.values()))
    return {" ".join(f"{key}={value}" for key, value in options.items()): options for options in variants}


def _values(key: str, values: object) -> list[object]:
    if isinstance(values, str):
        values = [value.strip() for value in _VALUE.findall(values) if value.strip()]
    # One more than the limit is enough to refuse a range of any length.
    found = list(islice(values, MOST_VARIANTS + 1)) if isinstance(values, Iterable) else [values]
    if not found:
        raise InputError(f"--vary {key} lists no value; write it as {key}=A,B")
    if len(found) > MOST_VARIANTS:
        raise InputError(f"--vary {key} alone is past the limit of {MOST_VARIANTS} variants")
    return list({str(value): value for value in found}.values())
