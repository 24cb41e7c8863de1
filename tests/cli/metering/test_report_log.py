import shutil

import pytest

from tests.cli.metering.test_external_log import readings


def test_a_report_takes_a_power_log_as_score_does(bench, cli, tmp_path):
    bench.run(call_s=0.4)
    origin_s, logs = int(bench.session["started_at"]) - 3, []
    for factor in (1, 2):
        lines = [f"{origin_s + at_s:.1f},{factor * watts}" for at_s, watts in readings(bench, origin_s, 120)]
        (tmp_path / f"{factor}.csv").write_text("\n".join(["time_s,power_w", *lines, ""]))
        logs += ["--power-log", tmp_path / f"{factor}.csv"]
    records = [shutil.copytree(bench.record, tmp_path / name) for name in "ab"]
    report = ("report", bench.frames, *records, "--out", tmp_path / "out", "--power-scope", "wall", "--json")
    rows = sorted(cli(*report, *logs).json["rows"], key=lambda row: row["name"])
    assert [row["meter"] for row in rows] == [{"name": "csv log", "kind": "measured", "scope": "wall"}] * 2
    assert [row["metrics"]["power_w"] for row in rows] == pytest.approx([12, 24], rel=0.01)
    assert rows[0]["metrics"]["energy_j"] == bench.score("--json", *logs[:2]).json["metrics"]["energy_j"]
    assert "3 power logs for 2 records" in cli(*report, *logs, *logs[:2]).err
    assert cli(*report).status == 2
