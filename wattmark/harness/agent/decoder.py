"""The trusted process that decodes frames off the clock. One JSON line in, one out, for each batch."""

import json
import sys
from typing import Any, Dict

from .shim.frames import write_pixels


def _obey(order: Dict[str, Any]) -> Dict[str, Any]:
    """`to` is a new file's path, or the descriptor of the store. An order for no file only times a round trip."""
    if not order["files"]:
        return {}
    with open(order["to"], "wb", closefd=isinstance(order["to"], str)) as file:
        file.seek(order["offset"])
        return {"shapes": write_pixels(order["files"], order["layout"], file), "end": file.tell()}


def main() -> None:
    for line in sys.stdin:
        try:
            reply = _obey(json.loads(line))
        except Exception as error:  # Pillow raises many kinds, and the host finds out which file it was.
            reply = {"error": f"{type(error).__name__}: {error}"}
        sys.stdout.write(json.dumps(reply) + "\n")
        sys.stdout.flush()
