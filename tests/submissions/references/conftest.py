import shutil
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).resolve().parents[3] / "examples"


@pytest.fixture
def example_contest(cli, assets, tmp_path):
    """Holds an example's contest on a dataset, without idling or pages. Gives each row, with its `record`, by name."""

    def hold(name, dataset):
        file, out = tmp_path / "contest.toml", tmp_path / "out"
        file.write_text("idle = 0\n" + (EXAMPLES / name / "contest.toml").read_text())
        done = cli("contest", file, "--dataset", dataset, "--out", out, "--no-pages", "--json")
        assert done.status == 0, done.err
        records = {path.name.rpartition("-")[0]: path for path in (out / "records").iterdir()}
        return {row["name"]: row | {"record": records[row["name"]]} for row in done.json["rows"]}

    return hold


@pytest.fixture(scope="session")
def real_sequences(shared, tmp_path_factory):
    """Copies the first frames of the two real sequences, with as much of their truth and of the toolkit's results."""

    def first(count):
        real, short = shared / "tracking/data/got10k_realframes", tmp_path_factory.mktemp("sequences")
        for file in filter(Path.is_file, real.rglob("*")):
            copy = short / file.relative_to(real)
            copy.parent.mkdir(parents=True, exist_ok=True)
            if file.suffix in (".txt", ".label"):
                copy.write_bytes(b"".join(file.read_bytes().splitlines(keepends=True)[:count]))
            elif file.suffix != ".jpg" or int(file.stem) <= count:
                shutil.copyfile(file, copy)
        return short

    return first
