"""Prints SkyNet's gain over ResNet-50, from the contest's leaderboard.json, beside the gain that its paper reports."""

import json
import sys
from pathlib import Path

# `wattmark published skynet-tracking` shows the paper's figures with their source.
TRACKERS = (("siamrpn", "SiamRPN++", "1.60"), ("siammask", "SiamMask", "1.73"))


def ratio(above: float | None, below: float | None) -> str:
    """A run that failed, or had no meter, lacks some figures."""
    return f"{above / below:.2f}" if above and below else "-"


rows = {row["name"]: row["metrics"] for row in json.loads(Path(sys.argv[1]).read_text())["rows"]}

print(f"{'':10}{'speed':>8}{'joules':>8}{'parameters':>12}{'MACs':>8}{'speed in the paper':>20}")
for name, title, claim in TRACKERS:
    skynet, resnet = rows[f"{name}-skynet"], rows[f"{name}-resnet50"]
    speed = ratio(skynet.get("fps"), resnet.get("fps"))
    joules, size, macs = (
        ratio(resnet.get(key), skynet.get(key)) for key in ("energy_per_frame_j", "parameters", "macs")
    )
    print(f"{title:10}{speed:>8}{joules:>8}{size:>12}{macs:>8}{claim:>20}")
print("The paper's factor for parameters is 37.20, of the backbone alone.")
