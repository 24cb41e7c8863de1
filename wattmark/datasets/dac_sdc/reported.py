"""The time and energy that a team reports beside its boxes."""

import re
from dataclasses import dataclass
from pathlib import Path

from wattmark.core.errors import InputError
from wattmark.core.files import child, read_text, subfolders

_RUN = re.compile(
    r"(?P<team>.*?)Frames per second:\s*(?P<fps>\S+?)(\s*,\s*imgNum:\s*(?P<images>[0-9]{1,12})\s*,\s*runtime:.*)?",
    re.IGNORECASE,
)
_LONGEST_LINE = 1000
_LARGEST_FIGURE = 1e9


def reported_figure(value: str | float | None, what: str, place: Path | str, warnings: list[str]) -> float | None:
    """A positive figure. The official templates write 0 where nothing was measured, so that is no error."""
    if value is None or not str(value).strip():
        return None
    try:
        figure = float(value)
    except (ValueError, OverflowError):
        raise InputError(f"{place}: {what} {value!r} is not a number; write a decimal point and no unit") from None
    if 1 / _LARGEST_FIGURE < figure < _LARGEST_FIGURE:
        return figure
    warnings.append(f"the reported {what} of {figure:g} cannot be a measurement, and is taken as missing")
    return None


@dataclass(frozen=True)
class _Run:
    place: str
    team: str
    fps: str
    images: int | None


def logged_fps(folder: Path, images: int, warnings: list[str]) -> float | None:
    """The speed that `time/TEAM.txt` or `time/alltime.txt` gives for the per-image files in `xml/TEAM`."""
    folder = folder.resolve()
    xml = next((place for place in (folder, folder.parent) if place.name.lower() == "xml"), None)
    time = xml and child(xml.parent, "time")
    log = time and (child(time, f"{folder.name}.txt") or child(time, "alltime.txt"))
    if not xml or not log:
        return None
    runs = _runs(log)
    # A log that can only be this team's counts whatever the team called itself in it.
    only_team = len({run.team for run in runs}) == 1 and len(subfolders(xml)) <= 1
    if not only_team and log.stem.casefold() != folder.name.casefold():
        runs = [run for run in runs if run.team == folder.name.casefold()]
    if not runs:
        warnings.append(f"{log.name} has no line for {folder.name}, so the speed is unknown")
        return None
    last = runs[-1]
    if len(runs) > 1:
        warnings.append(f"{log.name} lists {len(runs):,} runs; the speed is the last one's")
    if last.images not in (None, images):
        warnings.append(f"{log.name} timed {last.images:,} images, and the results hold {images:,}")
    return reported_figure(last.fps, "speed", last.place, warnings)


def _runs(log: Path) -> list[_Run]:
    runs = []
    for number, line in enumerate(read_text(log).splitlines(), start=1):
        place = f"{log}, line {number}"
        if len(line) <= _LONGEST_LINE and (found := _RUN.fullmatch(line.strip())):
            images = int(found["images"]) if found["images"] else None
            runs.append(_Run(place, found["team"].strip().casefold(), found["fps"], images))
        elif "frames per" in line.lower():
            raise InputError(f"{place}: expected 'TEAM Frames per second: 24.5', found {line[:80]!r}")
    return runs
