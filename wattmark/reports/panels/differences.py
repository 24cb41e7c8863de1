"""Two entries frame by frame: on how many each is the better, and the frames on which they differ most."""

from collections.abc import Callable, Iterator

import numpy as np

from wattmark.core.columns import Floats, Indices
from wattmark.core.errors import counted
from wattmark.reports.panels.parts import Bar, Bars, Panel
from wattmark.reports.panels.pictures import Gallery, Picture

EACH_WAY = 4
_ROUNDING = 1e-9


def counts_panel(gain: Floats, names: tuple[str, str], unit: str, basis: str) -> Panel:
    """`gain` has a value a unit: above 0 where the first is the better, and NaN where that is not scored."""
    scored = gain[~np.isnan(gain)]
    ahead, behind = int((scored > _ROUNDING).sum()), int((scored < -_ROUNDING).sum())
    counts = [
        (f"{names[0]} is better", ahead),
        (f"{names[1]} is better", behind),
        ("Level", len(scored) - ahead - behind),
    ]
    bars = Bars([Bar(label, count / max(1, len(scored)), f"{count:,}") for label, count in counts])
    return Panel(f"Which is better, {unit} by {unit}", bars, f"Of {counted(len(scored), unit)}, by {basis}.")


def largest_differences(
    gain: Floats, names: tuple[str, str], picture: Callable[[int], Picture], video: Indices | None = None
) -> Iterator[Panel]:
    """A gallery for each way round. Frames of one `video` are alike, so it gives only one."""
    for name, signed in zip(names, (gain, -gain), strict=True):
        won = np.flatnonzero(signed > _ROUNDING)
        order = won[np.argsort(-signed[won], kind="stable")]
        if video is not None:
            order = order[np.sort(np.unique(video[order], return_index=True)[1])]
        if shown := order[:EACH_WAY].tolist():
            note = f"The {len(shown)} largest of {len(won):,}{', one a sequence at most' * (video is not None)}."
            gallery = Gallery(list(map(picture, shown)), {"prediction": names[0], "rival": names[1]})
            yield Panel(f"Where {name} is better", gallery, note, wide=True)
