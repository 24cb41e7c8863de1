"""Uploads for a contest, and reading what it leaves."""

from tests import lab


def by_name(held):
    assert held.status == 0, held.err
    return {row["name"]: row for row in held.json["rows"]}


def records(tmp_path):
    return {path.parent.name: path.read_bytes() for path in tmp_path.glob("out/records/*/record.json")}


def results_xml(path, frames=6, shift=0, seconds=0.1, energy_j=1.0):
    path.parent.mkdir(parents=True, exist_ok=True)
    boxes = ((number, *lab.mark(number)) for number in range(frames))
    images = "".join(
        f"<image><filename>{number}</filename><object><bndbox><xmin>{xmin + shift}</xmin><ymin>{ymin}</ymin>"
        f"<xmax>{xmax + shift}</xmax><ymax>{ymax}</ymax></bndbox></object></image>"
        for number, xmin, ymin, xmax, ymax in boxes
    )
    path.write_text(f"<results><runtime>{seconds}</runtime><energy>{energy_j}</energy>{images}</results>")
