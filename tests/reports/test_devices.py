from dataclasses import replace

import msgspec

from tests.reports.boards import make_board, plain_entry, ranked
from wattmark.core.runs import Identity
from wattmark.reports.standings import device_table


def test_one_target_needs_no_table():
    assert device_table(ranked([plain_entry("a", map=0.5), plain_entry("uploaded", target=None, map=0.4)])) is None


def test_teams_of_one_name_keep_their_own_results(tmp_path):
    run = make_board(tmp_path, "dronet").rows[0].entry.run

    def twin(files, target, accuracy):
        facts = msgspec.structs.replace(run.facts, submission=Identity("twin", files))
        return replace(plain_entry("twin", target=target, map=accuracy), run=replace(run, facts=facts))

    entries = [twin("1", "a", 0.9), twin("2", "a", 0.8), twin("2", "b", 0.7), twin("1", "b", 0.6)]
    table = device_table(ranked([*entries, plain_entry("lone", target="b", map=0.1)]))
    assert [(name, [row and row.entry.metrics["map"] for row in rows]) for name, rows in table.rows] == [
        ("twin", [0.9, 0.6]),
        ("twin", [0.8, 0.7]),
        ("lone", [None, 0.1]),
    ]
