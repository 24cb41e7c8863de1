"""Runs a navigator's network: grey pixels / 255 in; steering and collision probability out."""

from typing import Any, Tuple

import numpy as np

from .runtime import open_session


class DroNet:
    def __init__(self, model: str) -> None:
        self._session = open_session(model)
        self._input = self._session.get_inputs()[0]
        self._colour_axis = 3 if self._input.shape[-1] == 1 else 1
        self._type: Any = np.float16 if self._input.type == "tensor(float16)" else np.float32
        self._collision_first = "coll" in self._session.get_outputs()[0].name.lower()

    def navigate(self, image: Any) -> Tuple[float, float]:
        pixels = np.expand_dims(image[None], self._colour_axis).astype(self._type) / 255
        outputs = self._session.run(None, {self._input.name: pixels})
        steering, collision = np.concatenate(outputs[::-1] if self._collision_first else outputs, axis=None).tolist()
        return steering, collision
