"""The adapter for DAC-SDC 2022 to 2024 callbacks. It also stands in for the organisers' module of this name."""

import glob
import os
from pathlib import Path
from typing import Any, Callable, Dict, List

from .handlers import ContractError, Handler, Request

BATCH_SIZE = 1
_OUTLINE_TYPES = (8, 9, 10)


class Team:
    """Enough of the organisers' class for an exported notebook to be imported as it is."""

    def __init__(self, name: str = "", *_: Any, **__: Any) -> None:
        self.name = name
        self.team_dir = Path(os.getcwd())

    def get_bitstream_path(self) -> str:
        bitstreams = glob.glob(os.path.join(glob.escape(str(self.team_dir)), "*.bit"))
        if len(bitstreams) != 1:
            raise ContractError(f"the submission's folder should hold one .bit file, and holds {len(bitstreams)}")
        return bitstreams[0]

    def run(self, callback: Callable[..., Any], debug: bool = False) -> None:
        """Does nothing: the harness calls the callback that the manifest names."""


class Callback(Handler):
    batches = True

    def __init__(self, model: Any, delivery: Dict[str, Any]) -> None:
        super().__init__(model, delivery)
        self._require("__call__")

    def answer(self, request: Request, images: List[Any]) -> Any:
        paths = [Path(file) for file in request["files"]]
        result = self.model(list(zip(paths, images)))
        try:
            if isinstance(result, dict):
                objects = [map(_road_object, result[path.name]) for path in paths]
                return [[found for found in answer if found.get("polygons") != []] for answer in objects]
            return [[{"xyxy": [xmin, ymin, xmax, ymax]}] for xmin, xmax, ymin, ymax in result]
        except (KeyError, TypeError, ValueError) as error:
            raise ContractError(
                "a callback returns one [xmin, xmax, ymin, ymax] per image, or a dict from each path.name to its "
                f"objects; reading this one gave {type(error).__name__}: {error}"
            ) from None


def _road_object(found: Dict[str, Any]) -> Dict[str, Any]:
    if int(found["type"]) in _OUTLINE_TYPES:
        pieces = list(found["segmentation"])
        is_flat = bool(pieces) and not hasattr(pieces[0], "__len__")
        return {"label": int(found["type"]), "polygons": [pieces] if is_flat else [p for p in pieces if len(p)]}
    x, y, width, height = (float(found[key]) for key in ("x", "y", "width", "height"))
    return {"label": int(found["type"]), "xyxy": [x, y, x + width, y + height]}
