"""Truth and predictions that are already in memory: the checks that all tasks share."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

import numpy as np

from wattmark.core.columns import Flags, Floats
from wattmark.core.errors import InputError, counted, did_you_mean, listed


def paired(truth: Any, predictions: Any, noun: str) -> dict[str, tuple[Any, Any]]:
    """The truth and prediction of each image or sequence, by name. A prediction that is left out is None."""
    true, predicted = _by_name(truth, "truth", noun), _by_name(predictions, "predictions", noun)
    if not true:
        raise InputError(f"the truth holds no {noun}")
    if not isinstance(predictions, Mapping):
        if len(predicted) != len(true):
            raise InputError(
                f"the truth has {counted(len(true), noun)} and the predictions {len(predicted):,}; "
                f"give one item for each {noun}, in the same order"
            )
        predicted = dict(zip(true, predicted.values(), strict=True))
    if unknown := [name for name in predicted if name not in true]:
        raise InputError(f"the predictions name {counted(len(unknown), noun)} that the truth lacks: {listed(unknown)}")
    return {name: (item, predicted.get(name)) for name, item in true.items()}


def _by_name(items: Any, side: str, noun: str) -> dict[str, Any]:
    wanted = f"give a list with an item for each {noun}, or a dict of them by name"
    if isinstance(items, str | bytes) or not isinstance(items, Iterable):
        raise InputError(f"the {side}: got {type(items).__name__}; {wanted}")
    if not isinstance(items, Mapping):
        return {str(index): item for index, item in enumerate(items)}
    if items.keys() & {"xyxy", "xywh", "boxes"}:
        raise InputError(f"the {side}: got the columns of one {noun}; {wanted}")
    named = {str(name): item for name, item in items.items()}
    if len(named) < len(items):
        raise InputError(f"the {side}: two {noun}s have names that read the same, such as 1 and '1'")
    return named


def check_keys(item: Mapping[Any, Any], known: Collection[str], place: str) -> None:
    """A misspelt key would otherwise change the score in silence."""
    for key in item:
        if key not in known:
            hint = did_you_mean(str(key), known)
            raise InputError(f"{place}: unknown key {key!r}{hint}; the keys are {', '.join(known)}")


def numbers(values: Any, shape: tuple[int | None, ...], place: str, *, gaps: bool = False) -> Floats:
    """As float64. None in the shape is any length, a lone row needs no outer list, and `gaps` allows NaN."""
    try:
        # A tensor may be on a GPU, have a gradient, or be of a type that numpy lacks.
        array = np.asarray(values.detach().cpu().double() if hasattr(values, "detach") else values, dtype=np.float64)
    except (TypeError, ValueError, RuntimeError, OverflowError) as error:
        raise InputError(f"{place}: not an array of numbers: {error}") from None
    given = array.shape
    if given == (0,):
        array = array.reshape(0, *(length or 0 for length in shape[1:]))
    elif array.ndim == len(shape) - 1:
        array = array[np.newaxis]
    elif len(shape) == 1 and given[1:] == (1,):
        array = array[:, 0]
    if array.ndim != len(shape) or any(want not in (None, got) for want, got in zip(shape, array.shape, strict=True)):
        wanted = " x ".join("N" if length is None else str(length) for length in shape)
        raise InputError(f"{place}: has shape {given}; expected {wanted}")
    require(~np.isinf(array) if gaps else np.isfinite(array), array, place, "finite numbers")
    return array


def flags(values: Any, rows: int, place: str) -> Flags:
    array = numbers(values, (rows,), place)
    require((array == 0) | (array == 1), array, place, "true or false")
    return array > 0


def require(good: Flags, array: Floats, place: str, wanted: str) -> None:
    if not good.all():
        first = tuple(np.argwhere(~good)[0].tolist())
        raise InputError(f"{place}: holds {array[first]:g} at {list(first)}; expected {wanted}")
