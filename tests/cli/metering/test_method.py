import json
import statistics

import pytest

STEADY = "while :; do echo 5; sleep 0.02; done"


def test_idle_power_is_shown_beside_the_energy_and_not_taken_off_it(bench, machine):
    file = machine.hwmon("ina260_u14", "1-0040", power1_input=2_000_000) / "power1_input"
    # The warm-up call raises the power, and the sensor has time to show it.
    action = f"if self.calls == 1: write({str(file)!r}, 7_000_000); time.sleep(0.5)"
    metrics = bench.run("--warm-up", 1, idle_s=0.3, action=action)["metrics"]
    assert (metrics["idle_power_w"], metrics["power_w"], metrics["frames"]) == pytest.approx((2, 7, 12))


def test_repeats_show_their_spread_and_cool_down_off_the_clock(bench):
    result = bench.run("--meter", bench.shell_meter(STEADY), "--repeats", 3, "--cool-down", 0.4, call_s=0.03)
    repeats = [[call for call in bench.calls if call["repetition"] == index] for index in range(3)]
    joules = [5 * sum(call["end_s"] - call["start_s"] for call in calls) for calls in repeats]
    assert result["metrics"]["energy_j"] == pytest.approx(statistics.median(joules))
    assert result["spread"]["energy_j"] == pytest.approx(
        {"mean": statistics.mean(joules), "stdev": statistics.stdev(joules), "min": min(joules), "max": max(joules)}
    )
    assert all(repeats[index + 1][0]["start_s"] - repeats[index][-1]["end_s"] > 0.4 for index in range(2))
    shown = repeats[joules.index(statistics.median(joules))]
    metrics = result["metrics"]
    assert metrics["timed_share"] == pytest.approx(metrics["seconds"] / (shown[-1]["end_s"] - shown[0]["start_s"]))


def test_temperature_and_power_mode_are_recorded_and_throttling_is_reported(bench, machine):
    zone = machine.write("class/thermal/thermal_zone0", type="CPU-therm", temp=41_000)
    machine.program("nvpmodel", "echo 'NV Power Mode: MAXN'")
    action = f"if self.calls > 8: write({str(zone / 'temp')!r}, 88_000); time.sleep(0.3)"
    result = bench.run(action=action, call_s=0)
    before, after = bench.session["before"], bench.session["after"]
    assert (before["temperature_c"], after["temperature_c"], before["power_mode"]) == (41, 88, "MAXN")
    assert any("from 41 to 88 °C, which suggests throttling" in warning for warning in result["warnings"])


def test_without_a_sensor_energy_follows_the_documented_model_and_is_called_estimated(bench):
    result = bench.run(action="sum(range(300_000))", call_s=0.01, idle_s=1)
    cpu_seconds = sum(call["cpu_seconds"] for call in bench.calls)
    assert cpu_seconds > 0
    assert result["metrics"]["energy_j"] == pytest.approx(2 * result["metrics"]["seconds"] + 3 * cpu_seconds)
    assert result["meter"] == {"name": "estimate", "kind": "estimated", "scope": "cpu"}
    assert result["metrics"]["idle_power_w"] is None
    about_energy = [line for line in bench.score().out.splitlines() if "(J" in line or "(W" in line]
    assert len(about_energy) >= 3
    assert all("estimated" in line for line in about_energy)


def hold_contest(bench, meter, *submissions):
    settings = {"rules": "dac-sdc-2019-gpu", "dataset": str(bench.frames), "isolation": "none", "idle": 0}
    lines = [f"{key} = {json.dumps(value)}" for key, value in {**settings, "meter": meter}.items()]
    lines += [f"[[submission]]\nsource = {json.dumps(str(folder))}" for folder in submissions]
    (bench.folder / "contest.toml").write_text("\n".join(lines))
    done = bench.cli("contest", bench.folder / "contest.toml", "--out", bench.folder / "out")
    assert done.status == 0, done.err
    return done, bench.folder / "out/site"


def test_a_contest_calls_estimated_energy_so_in_every_file(bench):
    done, site = hold_contest(bench, "auto", *(bench.submission(name, call_s=0) for name in "AB"))
    texts = {path.name: path.read_text() for path in site.rglob("*") if path.suffix in (".html", ".csv", ".json")}
    assert {"index.html", "leaderboard.csv", "leaderboard.json"} < set(texts)
    for name, text in {**texts, "terminal": done.out}.items():
        assert "estimated" in text, name
        assert "J, measured" not in text, name


def test_an_entry_without_energy_is_listed_unranked_and_not_first(bench):
    flag = bench.folder / "flag"
    meter = bench.shell_meter(f"until [ -e '{flag}' ]; do echo 5; sleep 0.02; done; rm '{flag}'")
    unmetered = bench.submission("A", action=f"if self.calls == 1: write({str(flag)!r})", call_s=0.03)
    _, site = hold_contest(bench, meter, unmetered, bench.submission("B"), bench.submission("C"))
    *ranked, last = json.loads((site / "leaderboard.json").read_text())["rows"]
    assert ([row["rank"] for row in ranked], last["name"], last["rank"]) == ([1, 2], "A", None)
    assert "energy" in last["reason"]
    assert last["metrics"]["iou"] == ranked[0]["metrics"]["iou"]
