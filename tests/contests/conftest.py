import pytest

from tests import lab
from tests.contests.seasons import Organiser


@pytest.fixture
def hold(cli, tmp_path):
    """`wattmark contest --json` on the tiny drone set."""
    lab.drone_set(tmp_path / "data")

    def call(*submissions, pages=False, **keys):
        file = lab.contest_file(tmp_path, *submissions, **keys)
        return cli("contest", file, "--out", tmp_path / "out", "--json", *["--no-pages"] * (not pages))

    return call


@pytest.fixture
def organiser(cli, tmp_path):
    return Organiser(cli, tmp_path)
