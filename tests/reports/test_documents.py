import json

import msgspec
import numpy as np
import pytest

from tests.reports.boards import MEASURED, SECRET, make_board, plain_entry
from wattmark.reports.documents import entry_document, leaderboard_document


@pytest.fixture(scope="module")
def board(tmp_path_factory):
    return make_board(tmp_path_factory.mktemp("data"), "got10k", meter=MEASURED, warnings=(SECRET,))


def test_rows_have_the_designed_keys(board):
    document = leaderboard_document(board, private=False)
    assert document["rules"] == "got10k"
    assert [(row["rank"], row["name"], row["status"]) for row in document["rows"]] == [
        (1, "Alpha", "ok"),
        (2, "Beta", "ok"),
        (3, "Gamma", "ok"),
        (None, "Greedy", "out_of_memory"),
    ]
    first, *_, failed = document["rows"]
    assert first["metrics"]["ao"] == board.rows[0].entry.metrics["ao"]
    assert (first["meter"], first["target"]) == (
        {"name": "command", "kind": "measured", "scope": "board"},
        "board",
    )
    assert failed["reason"] == "it needed more than 512 MiB"


@pytest.mark.parametrize("private", [True, False])
def test_only_a_private_document_holds_secrets(board, private):
    entries = (entry_document(row.entry, private=private) for row in board.rows)
    for document in (leaderboard_document(board, private=private), *entries):
        assert (SECRET in json.dumps(document)) is private


def test_an_entry_has_only_the_keys_that_apply_and_plain_numbers():
    entry = plain_entry("a", None, None, map=np.float64(0.5), fps=float("nan"), frames=3)
    assert json.loads(msgspec.json.encode(entry_document(entry, private=True))) == {
        "rules": "rules",
        "name": "a",
        "status": "ok",
        "metrics": {"map": 0.5, "fps": None, "frames": 3},
        "per_class": {},
        "warnings": [],
    }
