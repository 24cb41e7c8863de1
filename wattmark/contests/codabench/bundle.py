"""`export codabench`: the zip that an organiser uploads to create the competition, with its pages and its logo."""

import shutil
import sys
from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from importlib import metadata
from pathlib import Path

import msgspec
import yaml
from PIL import Image, ImageDraw

from wattmark.contests.codabench.reference import copy_truth
from wattmark.contests.codabench.uploads import SETTINGS_FILE, Settings, column_keys
from wattmark.core.errors import InputError, missing_extra
from wattmark.core.rules import AnyPath, ReadOptions, Rules
from wattmark.files.writing import new_zip, require_new_zip
from wattmark.harness.judge import Judge, open_judge
from wattmark.ranking.formulas import formula_keys, glossary_of
from wattmark.ranking.ranks import check_field
from wattmark.reports.tables import markdown_text
from wattmark.tasks.registry import choose_rules, loaded_plug_ins

# The same Python as here, so that the pinned packages have wheels for it.
DEFAULT_IMAGE = f"python:{sys.version_info.major}.{sys.version_info.minor}-slim"

_PACKAGE = Path(__file__).parents[2]
_LAYERS_CARRIED = ("core", "files", "datasets", "scorers", "records", "ranking", "harness", "tasks", "contests")
_REQUIREMENTS = ("filelock", "msgspec", "numpy", "pillow", "pyyaml")
_CLASS_NAMES = "class-names"

PROGRAM_FOLDER = "scoring_program"
REFERENCE_FOLDER = "reference_data"

_DATE = "%Y-%m-%d %H:%M:%S"
_UPLOADS_A_DAY = 5
_UPLOADS = 100
_TERMS = """# Terms

- Upload only results that your own model produced.
- Do not label the test data by hand, or try to recover the hidden truth from scores.
- Use one account a team.
"""


@dataclass(frozen=True)
class Bundle:
    path: str
    rules: str
    columns: tuple[str, ...]
    """The first one ranks."""
    docker_image: str
    warnings: tuple[str, ...]


@dataclass(frozen=True)
class Competition:
    title: str
    docker_image: str
    start: datetime
    end: datetime | None


def export_codabench(
    rules: str,
    truth: AnyPath,
    out: AnyPath,
    *,
    title: str | None = None,
    start: datetime | None = None,
    end: date | None = None,
    docker_image: str | None = None,
    iou: float | None = None,
    rank_self_reported: bool = False,
    mean_energy_j: float | None = None,
    options: ReadOptions | None = None,
) -> Bundle:
    """Write `out`, which must be new. It holds the truth, so it is for the platform's eyes only. Dates are in UTC."""
    chosen, out, options = choose_rules(rules, iou=iou), Path(out), options or ReadOptions()
    start = start or datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0, tzinfo=None)
    closing = end if end is None or isinstance(end, datetime) else datetime.combine(end, time(23, 59, 59))
    competition = Competition(title or f"Wattmark {chosen.name}", docker_image or DEFAULT_IMAGE, start, closing)
    _check_request(chosen, out, competition, rank_self_reported, mean_energy_j)
    with open_judge(chosen, Path(truth), options) as judge:
        if getattr(judge.truth, "withheld", False):
            raise InputError(
                f"{truth}: this split's truth is withheld, so no upload could be scored; choose another split"
            )
        settings = Settings(
            rules=chosen.name,
            truth=f"truth/{judge.path.resolve().name}",
            split=options.split,
            truth_format=options.truth_format,
            results_format=options.results_format,
            class_names=_CLASS_NAMES + options.class_names.suffix if options.class_names else None,
            iou=iou,
            rank_self_reported=rank_self_reported,
            mean_energy_j=mean_energy_j,
        )
        with new_zip(out) as folder:
            _write_program(folder / PROGRAM_FOLDER, chosen, settings)
            _write_reference(folder / REFERENCE_FOLDER, judge, settings)
            write_description(folder, chosen, settings, competition)
    columns = tuple(column_keys(chosen, rank_self_reported))
    return Bundle(str(out), chosen.name, columns, competition.docker_image, tuple(judge.warnings))


def _check_request(
    rules: Rules, out: Path, competition: Competition, rank_self_reported: bool, mean_energy_j: float | None
) -> None:
    if rules.name in loaded_plug_ins().rules:
        raise InputError(f"{rules.name} comes from a plug-in, and a bundle carries only Wattmark's own scorers")
    check_field(rules, mean_energy_j, has_baseline=False)
    require_new_zip(out)
    if competition.end and competition.end <= competition.start:
        raise InputError(f"the competition must end after its start, {competition.start:%Y-%m-%d %H:%M:%S}")
    if not rank_self_reported:
        if mean_energy_j is not None:
            raise InputError(
                "--mean-energy is used only in the total; add --rank-self-reported, or leave out --mean-energy"
            )
    elif rules.formula is None:
        raise InputError(f"{rules.name} ranks on accuracy alone; leave out --rank-self-reported")
    elif formula_keys(rules, "mean") and mean_energy_j is None:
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
    names = [*_REQUIREMENTS, *rules.packages]
    try:
        return "".join(f"{name}=={metadata.version(name)}\n" for name in names)
    except metadata.PackageNotFoundError:
        raise missing_extra("opencv", f"A bundle for {rules.name}") from None


def _write_reference(folder: Path, judge: Judge, settings: Settings) -> None:
    folder.mkdir()
    if judge.reading.class_names and settings.class_names:
        shutil.copyfile(judge.reading.class_names, folder / settings.class_names)
    copy_truth(judge, folder / settings.truth, settings.read_options(folder))


def write_description(folder: Path, rules: Rules, settings: Settings, competition: Competition) -> None:
    texts = {
        "competition.yaml": yaml.safe_dump(_outline(rules, settings, competition), sort_keys=False),
        "overview.md": _overview(rules, settings, competition.title),
        "terms.md": _TERMS,
    }
    for name, text in texts.items():
        (folder / name).write_text(text, encoding="utf-8")
    logo = Image.new("RGB", (256, 256), "#14213d")
    bolt = [(148, 28), (68, 144), (120, 144), (104, 228), (188, 108), (134, 108)]
    ImageDraw.Draw(logo).polygon(bolt, fill="#fca311")
    logo.save(folder / "logo.png")


def _outline(rules: Rules, settings: Settings, competition: Competition) -> dict[str, object]:
    glossary = glossary_of(rules)
    columns = [
        {
            "title": glossary[key].heading() + ("" if key in rules.accuracy_keys else ", self-reported"),
            "key": key,
            "index": index,
            "sorting": "asc" if glossary[key].better == "lower" else "desc",
            "precision": glossary[key].decimals,
        }
        for index, key in enumerate(column_keys(rules, settings.rank_self_reported))
    ]
    phase = {
        "index": 0,
        "name": "Evaluation",
        "description": "Upload result files, which are scored against hidden truth.",
        "start": competition.start.strftime(_DATE),
        **({"end": competition.end.strftime(_DATE)} if competition.end else {}),
        "tasks": [0],
        "accepts_only_result_submissions": True,
        "max_submissions_per_day": _UPLOADS_A_DAY,
        "max_submissions": _UPLOADS,
        "execution_time_limit": 600,
    }
    task = {
        "index": 0,
        "name": rules.name,
        "description": rules.description,
        "scoring_program": PROGRAM_FOLDER,
        "reference_data": REFERENCE_FOLDER,
    }
    return {
        "version": 2,
        "title": competition.title,
        "description": f"Results scored by Wattmark under {rules.name}.",
        "image": "logo.png",
        "terms": "terms.md",
        "docker_image": competition.docker_image,
        "pages": [{"title": "Overview", "file": "overview.md"}],
        "phases": [phase],
        "tasks": [task],
        "leaderboards": [{"title": "Results", "key": "main", "submission_rule": "Force_Last", "columns": columns}],
    }


def _overview(rules: Rules, settings: Settings, title: str) -> str:
    accuracy, upload = glossary_of(rules)[rules.accuracy].label, rules.formats.upload
    assert upload
    if settings.rank_self_reported:
        ranking = "Entries rank by their total, from the time and energy that they report. Nobody checks those here."
    else:
        ranking = f"Entries rank by {accuracy} alone. Nothing is run here, so speed and energy do not count."
    chosen = {"IoU threshold": settings.iou, "Mean energy (J)": settings.mean_energy_j}
    paragraphs = [
        f"# {markdown_text(title)}",
        f"The rules are `{rules.name}`. {markdown_text(rules.description)}",
        *(f"{name}: {value:g}." for name, value in chosen.items() if value is not None),
        ranking,
        "## What to upload",
        f"A zip that holds {upload.content}",
        *([f"```\n{upload.sample}\n```"] if upload.sample else []),
        f"You have {_UPLOADS_A_DAY} uploads a day and {_UPLOADS} in all. The log says why an upload was refused.",
        f"To check your files first, score them on public data: `wattmark score {rules.name} DATASET RESULTS`.",
    ]
    return "\n\n".join(paragraphs) + "\n"
