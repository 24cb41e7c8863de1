"""A hash of what any task's truth holds, the same wherever its files lie."""

import hashlib
from collections.abc import Mapping, Sequence
from typing import Any

import msgspec
import numpy as np

# Fields of a truth that say where it lay or how it was read, not what it holds.
_NOT_CONTENT = frozenset(
    {"root", "folder", "files", "image_files", "names_file", "all_classes", "as_listed", "warnings"}
)


def truth_sha256(truth: Any) -> str:
    return hashlib.sha256(msgspec.json.encode(_content(truth))).hexdigest()


def _content(value: Any) -> Any:
    if isinstance(value, str | int | float | None):
        return value
    if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
        return hashlib.sha256(value.astype("<f8").tobytes()).hexdigest()
    if isinstance(value, np.ndarray | np.generic):
        return _content(value.tolist())
    if isinstance(value, Mapping):
        return [_content(pair) for pair in value.items()]
    if isinstance(value, tuple | list | set | frozenset):
        return [_content(item) for item in (value if isinstance(value, Sequence) else sorted(value))]
    names = getattr(value, "__dataclass_fields__", None) or getattr(value, "__dict__", ())
    return {name: _content(getattr(value, name)) for name in names if name not in _NOT_CONTENT} or None
