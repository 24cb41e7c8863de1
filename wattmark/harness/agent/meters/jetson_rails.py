"""Which of a Jetson's rails make its total, and how tegrastats prints them. Logs are read by the same rules."""

import re
from typing import Dict, Optional, Sequence, Tuple

SCOPE = "module"
NOT_CONNECTED = "NC"
# Each feeds all the other rails of its module.
INPUT_RAILS = ("VIN", "VDD_IN", "POM_5V_IN")
# Modules without an input rail: the rails to add up, and those that lie inside one of them.
SUMS = (
    (("GPU", "CPU", "SOC", "CV", "VDDRQ", "SYS5V"), ()),  # AGX Xavier
    (("VDD_GPU_SOC", "VDD_CPU_CV", "VIN_SYS_5V0"), ("VDDQ_VDD2_1V8AO",)),  # AGX Orin
)

# `VDD_IN 3056/3056`, `VDD_IN 5542mW/5542mW`, with a third figure, or `VIN 28548mW`. Only the first is instantaneous.
_RAIL = re.compile(r"(?<!\S)(?!I?RAM\b|SWAP\b)([A-Za-z]\w*)\s+(-?[0-9]{1,9})(?:mW(?:/\S*)?|/-?[0-9]+)(?!\S)")
_STATUS = re.compile(r"\bRAM\s+[0-9]+/")


def jetson_total(rails: Sequence[str]) -> Optional[Tuple[str, ...]]:
    """None where the names match no known module exactly: a guess could count a rail twice or miss one."""
    for rail in INPUT_RAILS:
        if rail in rails:
            return (rail,)
    return next((added for added, inside in SUMS if set(rails) - set(inside) == set(added)), None)


def tegrastats_rails_w(line: str) -> Optional[Dict[str, float]]:
    """The rails on a line, of which there may be none; None where it is no line of tegrastats."""
    rails = {name: int(milliwatts) / 1000 for name, milliwatts in _RAIL.findall(line) if name != NOT_CONNECTED}
    return rails if _STATUS.search(line) or jetson_total(list(rails)) else None
