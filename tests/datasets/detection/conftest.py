import pytest


@pytest.fixture
def score(cli):
    """The JSON of a `score` that must succeed."""

    def call(truth, results, *options, rules="voc2010"):
        done = cli("score", rules, truth, results, *options, "--json")
        assert done.status == 0, done.err
        return done.json

    return call


@pytest.fixture
def refusal(cli):
    """The message of a `score` that must be refused as bad input."""

    def call(truth, results, *options, rules="voc2010"):
        done = cli("score", rules, truth, results, *options, "--json")
        assert (done.status, done.out) == (2, "")
        return done.err

    return call
