"""`export codabench`: the zip that an organiser uploads to create the competition."""

import shutil
import sys
import tempfile
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from importlib import metadata
from os import PathLike
from pathlib import Path

import msgspec

from wattmark.contests.benchmark import Benchmark, open_benchmark
from wattmark.contests.codabench.description import PROGRAM_FOLDER, REFERENCE_FOLDER, Competition, write_description
from wattmark.contests.codabench.uploads import SETTINGS_FILE, Settings, column_keys
from wattmark.core.errors import InputError, missing_extra
from wattmark.core.files import IMAGE_SUFFIXES, is_clutter
from wattmark.core.rules import Rules
from wattmark.core.writing import require_new_zip
from wattmark.datasets.family import ReadOptions
from wattmark.scorers.ranking import check_pinned_mean
from wattmark.scorers.rules import find_rules

# The same Python as here, so that the pinned packages have wheels for it.
DEFAULT_IMAGE = f"python:{sys.version_info.major}.{sys.version_info.minor}-slim"

_PACKAGE = Path(__file__).parents[2]
_LAYERS_CARRIED = ("core", "datasets", "scorers", "submissions", "harness", "contests")
_REQUIREMENTS = ("msgspec", "numpy", "pillow", "pyyaml")
_OPENCV = "opencv-contrib-python-headless"
_CLASS_NAMES = "class-names"


@dataclass(frozen=True)
class Bundle:
    path: str
    rules: str
    columns: tuple[str, ...]
    """The first one ranks."""
    docker_image: str
    warnings: tuple[str, ...]


def export_codabench(
    rules: str,
    truth: str | PathLike[str],
    out: str | PathLike[str],
    *,
    title: str | None = None,
    start: datetime | None = None,
    end: datetime | None = None,
    docker_image: str | None = None,
    iou: float | None = None,
    rank_self_reported: bool = False,
    mean_energy_j: float | None = None,
    options: ReadOptions | None = None,
) -> Bundle:
    """Write `out`, which must be new. It holds the truth, so it is for the platform's eyes only. Dates are in UTC."""
    chosen, out, options = find_rules(rules), Path(out), options or ReadOptions()
    start = start or datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0, tzinfo=None)
    competition = Competition(title or f"Wattmark {chosen.name}", docker_image or DEFAULT_IMAGE, start, end)
    _check_request(chosen, out, competition, rank_self_reported, mean_energy_j)
    with open_benchmark(chosen, Path(truth), options, iou) as benchmark:
        if getattr(benchmark.truth, "withheld", False):
            raise InputError(f"{truth}: this split's truth is withheld, so no upload could be scored; choose another")
        settings = Settings(
            rules=chosen.name,
            truth=f"truth/{benchmark.path.resolve().name}",
            split=options.split,
            truth_format=options.truth_format,
            results_format=options.results_format,
            class_names=_CLASS_NAMES + options.class_names.suffix if options.class_names else None,
            iou=iou,
            rank_self_reported=rank_self_reported,
            mean_energy_j=mean_energy_j,
        )
        out.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=f".{out.name}.", dir=out.parent) as holder:
            folder = Path(holder, "bundle")
            _write_program(folder / PROGRAM_FOLDER, chosen, settings)
            _write_reference(folder / REFERENCE_FOLDER, benchmark, settings)
            write_description(folder, chosen, settings, competition)
            Path(shutil.make_archive(str(folder), "zip", folder)).rename(out)
    columns = tuple(column_keys(chosen, rank_self_reported))
    return Bundle(str(out), chosen.name, columns, competition.docker_image, tuple(benchmark.truth.warnings))


def _check_request(
    rules: Rules, out: Path, competition: Competition, rank_self_reported: bool, mean_energy_j: float | None
) -> None:
    check_pinned_mean(rules, mean_energy_j)
    require_new_zip(out)
    if competition.end and competition.end <= competition.start:
        raise InputError(f"the competition must end after its start, {competition.start:%Y-%m-%d %H:%M:%S}")
    if not rank_self_reported:
        if mean_energy_j is not None:
            raise InputError("a mean energy matters only to the total; add --rank-self-reported, or leave it out")
    elif rules.formula is None:
        raise InputError(f"{rules.name} ranks on accuracy alone; leave out --rank-self-reported")
    elif rules.formula.uses_field and mean_energy_j is None:
        raise InputError(f"the platform scores each upload alone, so the total of {rules.name} needs --mean-energy")


def _write_program(folder: Path, rules: Rules, settings: Settings) -> None:
    """Wattmark is on no package index, so the program carries the layers that scoring uses."""
    sources = [
        _PACKAGE / "__init__.py",
        *(file for layer in _LAYERS_CARRIED for file in (_PACKAGE / layer).rglob("*.py")),
    ]
    for source in sources:
        copy = folder / source.relative_to(_PACKAGE.parent)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, copy)
    shutil.copyfile(Path(__file__).with_name("launcher.py"), folder / "score.py")
    texts = {
        "metadata.yaml": "command: python3 score.py $input $output\n",
        SETTINGS_FILE: msgspec.json.format(msgspec.json.encode(settings)).decode() + "\n",
        "requirements.txt": _pinned_requirements(rules),
        "Dockerfile": f"FROM {DEFAULT_IMAGE}\nCOPY requirements.txt .\nRUN pip install -r requirements.txt\n",
        "LICENSE": metadata.distribution("wattmark").read_text("licenses/LICENSE") or "",
    }
    for name, text in texts.items():
        (folder / name).write_text(text, encoding="utf-8")


def _pinned_requirements(rules: Rules) -> str:
    """The versions in use here, so that the platform gives the scores that the organiser has seen."""
    names = [*_REQUIREMENTS, *([_OPENCV] if "miou" in rules.metrics else [])]
    try:
        return "".join(f"{name}=={metadata.version(name)}\n" for name in names)
    except metadata.PackageNotFoundError:
        raise missing_extra("opencv", f"A bundle for {rules.name}") from None


def _write_reference(folder: Path, benchmark: Benchmark, settings: Settings) -> None:
    """Images are left out unless the truth reads differently without them, as where they give its sizes."""
    folder.mkdir()
    if benchmark.read_options.class_names and settings.class_names:
        shutil.copyfile(benchmark.read_options.class_names, folder / settings.class_names)
    copy = folder / settings.truth
    for unwanted in (tuple(IMAGE_SUFFIXES), ()):
        _copy(benchmark.path, copy, unwanted)
        if _reads_the_same(benchmark, copy, settings.read_options(folder)):
            return
    raise InputError(f"{benchmark.path}: this truth needs files from outside it; name the dataset's top folder")


def _copy(source: Path, copy: Path, unwanted_suffixes: tuple[str, ...]) -> None:
    def unwanted(_: str, names: list[str]) -> list[str]:
        return [name for name in names if is_clutter(name) or name.lower().endswith(unwanted_suffixes)]

    copy.parent.mkdir(exist_ok=True)
    if source.is_dir():
        shutil.copytree(source, copy, ignore=unwanted, copy_function=shutil.copyfile, dirs_exist_ok=True)
        # The copy must be removable, even where the dataset is read-only.
        for inside in (copy, *(path for path in copy.rglob("*") if path.is_dir())):
            inside.chmod(0o755)
    else:
        shutil.copyfile(source, copy)


def _reads_the_same(benchmark: Benchmark, copy: Path, options: ReadOptions) -> bool:
    try:
        truth = benchmark.reader.read_truth(copy, options)
    except InputError:
        return False
    return replace(benchmark, truth=truth).identity() == benchmark.identity()
