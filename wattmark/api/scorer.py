"""`Scorer`: scoring in a training loop, from batches as they come."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from wattmark.api.scoring import score
from wattmark.core.errors import InputError, listed
from wattmark.core.leaderboard import Entry
from wattmark.core.navigation import OUTPUTS
from wattmark.core.rules import Rules
from wattmark.tasks.registry import choose_rules

_BOX_KEYS = ("boxes", "xyxy", "xywh")


class Scorer:
    """Gathers batches, and scores them all as `score` would. `truth` and the keywords are those of `score`.

    Example: scorer = Scorer("coco"); scorer.update(model(images), targets); scorer.compute().metrics["ap"]
    """

    def __init__(self, rules: str | Rules, truth: Any = None, **keywords: Any) -> None:
        self._rules, self._truth, self._keywords = choose_rules(rules), truth, keywords
        self.reset()

    def reset(self) -> None:
        self._results: list[Any] = []
        self._truths: list[Any] = []

    def update(self, results: Any, truth: Any = None) -> None:
        """Add a batch. It is copied, so its tensors are free to be changed, and their gradients to be dropped."""
        if (truth is None) == (self._truth is None):
            raise InputError("give the truth once: either to Scorer(rules, truth), or to each update(results, truth)")
        if isinstance(results, str) or not isinstance(results, Iterable):
            raise InputError(f"the results: got {type(results).__name__}; give a batch, with an item for each image")
        results, truth = _by_item(_copied(results)), _by_item(_copied(truth))
        if truth is not None:
            if self._rules.formats.from_arrays:
                # A fault should show at its batch, and not after the epoch.
                self._rules.formats.from_arrays(truth, results)
            if _is_columns(truth):
                results = {key: results.get(key, np.full(np.size(truth[key]), np.nan)) for key in truth}
            self._truths.append(truth)
        self._results.append(results)

    def compute(self) -> Entry:
        """The score of every batch since the last `reset`."""
        if not self._results:
            raise InputError("there is nothing to score yet; call update first")
        truth = _joined(self._truths) if self._truth is None else self._truth
        return score(self._rules, truth, _joined(self._results), **self._keywords)


def _copied(value: Any) -> Any:
    if hasattr(value, "detach"):
        return value.detach().cpu().double().numpy().copy()
    if isinstance(value, Mapping):
        # torchvision's masks are never scored, and an epoch's would fill the memory.
        return {key: _copied(item) for key, item in value.items() if key != "masks"}
    if isinstance(value, list | tuple):
        return list(map(_copied, value))
    return value.copy() if isinstance(value, np.ndarray) else value


def _by_item(batch: Any) -> Any:
    """A dict of tensors that each start with the batch's axis, as a list with a dict for each image."""
    if not isinstance(batch, Mapping) or not any(getattr(batch.get(key), "ndim", 0) == 3 for key in _BOX_KEYS):
        return batch
    try:
        return [dict(zip(batch, row, strict=True)) for row in zip(*batch.values(), strict=True)]
    except (TypeError, ValueError):
        raise InputError(f"{listed(batch)} must each have one row for each image of the batch") from None


def _is_columns(batch: Any) -> bool:
    return isinstance(batch, Mapping) and batch.keys() <= set(OUTPUTS)


def _joined(batches: list[Any]) -> Any:
    if all(map(_is_columns, batches)):
        keys = {key for batch in batches for key in batch}
        return {key: np.concatenate([batch[key] for batch in batches if key in batch], axis=None) for key in keys}
    if not any(isinstance(batch, Mapping) for batch in batches):
        return [item for batch in batches for item in batch]
    joined: dict[Any, Any] = {}
    for batch in batches:
        if not isinstance(batch, Mapping):
            raise InputError("some batches are dicts by name and others are lists; give them all in one way")
        if twice := joined.keys() & batch.keys():
            raise InputError(f"{listed(twice)} came in two batches; call reset between epochs")
        joined |= batch
    return joined
