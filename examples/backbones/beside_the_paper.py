"""Prints SkyNet's gain over ResNet-50, from the contest's leaderboard.json, beside the gain that its paper reports."""

import json
import sys
from pathlib import Path

from wattmark.ranking.published import published_table

rows = {row["name"]: row["metrics"] for row in json.loads(Path(sys.argv[1]).read_text())["rows"]}
claims = {row.cells["tracker"]: row.cells["value"] for row in published_table("skynet-tracking").rows}

print(f"{'':10}{'speed':>8}{'joules':>8}{'parameters':>12}{'MACs':>8}{'speed in the paper':>20}")
for name, title in (("siamrpn", "SiamRPN++"), ("siammask", "SiamMask")):
    skynet, resnet = rows[f"{name}-skynet"], rows[f"{name}-resnet50"]
    joules, parameters, macs = (resnet[key] / skynet[key] for key in ("energy_per_frame_j", "parameters", "macs"))
    speed, claim = skynet["fps"] / resnet["fps"], claims[f"{title} with SkyNet"]
    print(f"{title:10}{speed:8.2f}{joules:8.2f}{parameters:12.2f}{macs:8.2f}{claim:>20}")
print(f"The paper's factor for parameters is {claims['SkyNet backbone']}, of the backbone alone.")
