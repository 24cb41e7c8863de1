"""`demo`: a contest for each task on generated data, with no network."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from wattmark.contests.contest_file import read_contest
from wattmark.contests.holding import hold_contest
from wattmark.contests.schedule import run_here
from wattmark.core.errors import InputError
from wattmark.core.leaderboard import Leaderboard
from wattmark.core.progress import Progress, silent
from wattmark.core.rules import AnyPath
from wattmark.datasets.generated.drones import write_drone_scenes
from wattmark.datasets.generated.sequences import write_navigation_scenes, write_tracking_scenes
from wattmark.files.outputs import check_site_place, site_draft
from wattmark.files.writing import new_folder, write_atomically
from wattmark.ranking.published import standings
from wattmark.reports.site import write_site
from wattmark.tasks.registry import find_rules

SEED = 0
DRONE_SCENES = 100
DRONE_RULES = "dac-sdc-2019-fpga"


@dataclass(frozen=True)
class _Part:
    name: str
    title: str
    rules: str
    write_data: Callable[[Path], object]
    submissions: tuple[str, ...]
    """The last is the baseline."""
    site: str

    def contest_file(self) -> str:
        head = (
            f'title = "{self.title}"\nrules = "{self.rules}"\ndataset = "data/{self.name}"\n'
            f'baseline = "{self.submissions[-1]}"\npublic_data = true\n'
            '# A real sensor would add its rests and a steady pass to every run.\nmeter = "estimate"\n'
        )
        return head + "".join(f'\n[[submission]]\nsource = "{name}"\n' for name in self.submissions)


_PARTS = (
    _Part(
        "detection",
        "Small targets in generated drone scenes",
        DRONE_RULES,
        lambda folder: write_drone_scenes(folder, DRONE_SCENES, SEED),
        ("skynet-mini", "centre-box", "saliency"),
        site="",
    ),
    _Part(
        "tracking",
        "Tracking in generated videos",
        "got10k",
        lambda folder: write_tracking_scenes(folder, SEED),
        ("siam-mini", "template", "static"),
        site="tracking/",
    ),
    _Part(
        "navigation",
        "Navigation on generated roads",
        "dronet",
        lambda folder: write_navigation_scenes(folder, SEED),
        ("centroid", "constant"),
        site="navigation/",
    ),
)


@dataclass(frozen=True)
class Demo:
    boards: dict[str, Leaderboard]
    """By task."""
    published: Leaderboard
    page: Path


def demo(out: AnyPath, *, progress: Progress = silent) -> Demo:
    """Each contest is an ordinary file in `out`, to change and run again with `wattmark contest`."""
    out = Path(out)
    check_site_place(out / "site")
    for part in _PARTS:
        _prepare(part, out, progress)
    boards, published = {}, standings(find_rules(DRONE_RULES))
    with site_draft(out / "site") as draft:
        for part in _PARTS:
            contest = read_contest(out / f"{part.name}.toml", out)
            with hold_contest(contest, out, partial(run_here, progress=progress), progress) as season:
                board = season.rounds[0].board
                progress("Writing the site", 0, 0)
                up = "../" if part.site else ""
                links = [(other.name.capitalize(), f"{up}{other.site}index.html") for other in _PARTS]
                write_site(board, draft / part.site, published=None if part.site else published, links=links)
            boards[part.name] = board
    return Demo(boards, published, out / "site" / "index.html")


def _prepare(part: _Part, out: Path, progress: Progress) -> None:
    file, data = out / f"{part.name}.toml", out / "data" / part.name
    if not file.exists():
        if data.exists():
            raise InputError(f"{data}: exists, and the demo did not write it; choose another folder with --out")
        out.mkdir(parents=True, exist_ok=True)
        write_atomically(file, part.contest_file().encode())
    if not data.exists():
        progress(f"Generating {part.name} data", 0, 0)
        with new_folder(data) as draft:
            part.write_data(draft)
