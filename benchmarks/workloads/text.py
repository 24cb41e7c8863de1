"""The files and pieces of XML that several workloads share."""

from collections.abc import Iterable, Sequence
from pathlib import Path

BNDBOX = (
    "\t\t<bndbox>\n\t\t\t<xmin>{}</xmin>\n\t\t\t<ymin>{}</ymin>\n\t\t\t<xmax>{}</xmax>\n\t\t\t<ymax>{}</ymax>\n"
    "\t\t</bndbox>\n"
)


def save(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")


def annotation(name: str, wh: Sequence[int], objects: Iterable[str]) -> str:
    """A label file in VOC's style, around the bodies of its objects."""
    body = "".join(f"\t<object>\n{item}\t</object>\n" for item in objects)
    return (
        f"<annotation>\n\t<folder>synthetic</folder>\n\t<filename>{name}</filename>\n"
        "\t<source>\n\t\t<database>synthetic</database>\n\t</source>\n"
        f"\t<size>\n\t\t<width>{wh[0]}</width>\n\t\t<height>{wh[1]}</height>\n\t\t<depth>3</depth>\n\t</size>\n"
        f"{body}</annotation>\n"
    )


def save_contest(folder: Path, rules: str, dataset: str, results: str) -> None:
    save(
        folder / "contest.toml", f'rules = "{rules}"\ndataset = "{dataset}"\n\n[[submission]]\nresults = "{results}"\n'
    )
