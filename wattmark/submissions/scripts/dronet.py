"""Runs a DroNet graph: grey pixels / 255 in; steering and collision probability out."""

from typing import Any, Tuple

import numpy as np

from .runtime import open_session


class DroNet:
    def __init__(self, model: str) -> None:
        self._session = open_session(model)
        self._input = self._session.get_inputs()[0].name

    def navigate(self, image: Any) -> Tuple[float, float]:
        steering, collision = self._session.run(None, {self._input: image[None, None].astype(np.float32) / 255})
        return steering.item(), collision.item()
