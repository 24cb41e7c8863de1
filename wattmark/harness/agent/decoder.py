"""The trusted process that decodes frames off the clock. One JSON line in, one out, for each batch."""

import json
import sys

from .shim.frames import write_pixels


def main() -> None:
    for line in sys.stdin:
        order = json.loads(line)
        try:
            reply = {"shapes": write_pixels(order["files"], order["grey"], order["to"])}
        except Exception as error:  # Pillow raises many kinds, and the host finds out which file it was.
            sys.stdout.write(json.dumps({"error": f"{type(error).__name__}: {error}"}) + "\n")
        else:
            sys.stdout.write(json.dumps(reply) + "\n")
        sys.stdout.flush()
