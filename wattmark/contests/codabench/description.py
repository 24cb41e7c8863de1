"""What the platform shows of a competition: `competition.yaml`, its pages and its logo."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import yaml
from PIL import Image, ImageDraw

from wattmark.contests.codabench.uploads import Settings, column_keys
from wattmark.core.rules import Family, Rules
from wattmark.reports.metric_names import heading, metric_name
from wattmark.reports.tables import markdown_text

PROGRAM_FOLDER = "scoring_program"
REFERENCE_FOLDER = "reference_data"

_DATE = "%Y-%m-%d %H:%M:%S"
_UPLOADS_A_DAY = 5
_UPLOADS = 100
_TRACKS = "a folder for each sequence with `NAME_001.txt`, or `NAME.txt`: one `x,y,width,height` row a frame"
_RESULT_FILES: dict[Family, str] = {
    "detection": "your detections: a COCO results file, VOC `comp` files, or one text file an image",
    "drone": "`results.xml`, or one XML file an image, as the contest's starter kit writes them",
    "road": "`results.json`, as the contest's starter kit writes it",
    "got10k": _TRACKS,
    "otb": _TRACKS,
    "dronet": "one CSV file with the columns `sequence`, `file`, `steering` and `collision`",
}
_SAMPLES: dict[Family, str] = {
    "drone": """<results>
  <runtime>25.0</runtime><energy>90.0</energy>
  <image>
    <filename>0.jpg</filename>
    <object><bndbox><xmin>50</xmin><xmax>90</xmax><ymin>70</ymin><ymax>130</ymax></bndbox></object>
  </image>
</results>""",
    "road": """{"runtime": 25.0, "objects": {"00001.jpg": [
  {"type": 1, "x": 50, "y": 70, "width": 40, "height": 60},
  {"type": 8, "segmentation": [[10, 700, 30, 700, 300, 400]]}
]}}""",
}
_TERMS = """# Terms

- Upload only results that your own model produced.
- Do not label the test data by hand, or try to recover the hidden truth from scores.
- Use one account a team.
"""


@dataclass(frozen=True)
class Competition:
    title: str
    docker_image: str
    start: datetime
    end: datetime | None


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
    columns = [
        {
            "title": heading(key) if key in rules.metrics else f"{heading(key)}, self-reported",
            "key": key,
            "index": index,
            "sorting": "asc" if metric_name(key).lower_is_better else "desc",
            "precision": metric_name(key).decimals,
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
        "description": rules.summary,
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
    if settings.rank_self_reported:
        ranking = "Entries rank by their total, from the time and energy that they report. Nobody checks those here."
    else:
        ranking = (
            f"Entries rank by {heading(rules.accuracy)} alone. Nothing is run here, so speed and energy do not count."
        )
    completeness = "Every sequence and frame must be there." if rules.task == "track" else "A left-out image is a miss."
    chosen = {"IoU threshold": settings.iou, "Mean energy (J)": settings.mean_energy_j}
    paragraphs = [
        f"# {markdown_text(title)}",
        f"The rules are `{rules.name}`. {markdown_text(rules.summary)}",
        *(f"{name}: {value:g}." for name, value in chosen.items() if value is not None),
        ranking,
        "## What to upload",
        f"A zip that holds {_RESULT_FILES[rules.family]}. {completeness}",
        *([f"```\n{_SAMPLES[rules.family]}\n```"] if rules.family in _SAMPLES else []),
        f"You have {_UPLOADS_A_DAY} uploads a day and {_UPLOADS} in all. The log says why an upload was refused.",
        f"To check your files first, score them on public data: `wattmark score {rules.name} DATASET RESULTS`.",
    ]
    return "\n\n".join(paragraphs) + "\n"
