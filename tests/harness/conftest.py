import pytest

from tests import lab


@pytest.fixture
def data(tmp_path):
    return lab.drone_set(tmp_path / "data")


@pytest.fixture
def record(tmp_path):
    return tmp_path / "record"


@pytest.fixture
def run(cli, data, record):
    """`wattmark run --json` on the tiny drone set, into `record`. Its first call is scored, unless `warm_up`."""

    def call(submission, *options, rules=lab.RULES, dataset=data, out=record, warm_up=False):
        usual = ("--out", out, "--meter", "estimate", "--json", *(() if warm_up else ("--warm-up", 0)))
        return cli("run", rules, dataset, submission, *usual, *options)

    return call
