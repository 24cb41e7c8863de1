import json
import statistics

import pytest

from tests import lab

STEADY = "while :; do echo 5; sleep 0.02; done"


def test_idle_power_is_shown_beside_the_energy_and_not_taken_off_it(bench, machine):
    file = machine.hwmon("ina260_u14", "1-0040", power1_input=2_000_000) / "power1_input"
    # The warm-up call raises the power, and the sensor has time to show it.
    action = f"if self.calls == 1: write({str(file)!r}, 7_000_000); time.sleep(0.5)"
    metrics = bench.run(idle_s=0.3, action=action)["metrics"]
    assert (metrics["idle_power_w"], metrics["power_w"], metrics["frames"]) == pytest.approx((2, 7, 12))


def test_repeats_show_their_spread_and_cool_down_off_the_clock(bench):
    result = bench.run("--meter", bench.shell_meter(STEADY), "--repeats", 3, "--cool-down", 0.4, call_s=0.05)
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


def test_a_run_too_short_for_its_meter_gets_a_steady_pass_that_changes_no_other_figure(bench):
    action = "if self.calls == 14: self.held = b'x' * (300 << 20)"
    metrics = bench.run("--meter", bench.shell_meter(STEADY, ",interval=0.1"), action=action, call_s=0)["metrics"]
    assert (metrics["power_w"], metrics["frames"], len(bench.calls)) == (pytest.approx(5), 12, 12)
    assert metrics["peak_memory_bytes"] < 300 << 20
    first = bench.phases("steady")[0]
    assert first["end_s"] - first["start_s"] >= 12 * 0.1


def test_a_submission_that_remembers_its_answers_and_sleeps_is_caught(bench):
    action = """
self.seen = getattr(self, "seen", set())
if image.tobytes() in self.seen:
    time.sleep(0.01)
else:
    self.seen.add(image.tobytes())
    until = time.process_time() + 0.01
    while time.process_time() < until: pass
"""
    meter = bench.shell_meter("while :; do echo 5; sleep 0.2; done")
    result = bench.run("--meter", meter, action=action, call_s=0, rules="dac-sdc-2022-fpga")
    assert result["metrics"]["energy_j"] is None
    assert any("of the CPU time; a submission must not remember" in warning for warning in result["warnings"])


def test_a_crash_on_frames_that_are_shown_again_does_not_fail_the_run(bench):
    result = bench.run("--meter", bench.shell_meter(STEADY), action="assert self.calls < 14")
    assert (result["status"], result["metrics"]["power_w"]) == ("ok", pytest.approx(5))
    assert any("when frames were shown again" in warning for warning in result["warnings"])


def test_a_run_that_is_killed_before_its_steady_pass_gets_one_when_it_is_resumed(bench):
    options = ("--out", bench.record, "--isolation", "none", "--meter", bench.shell_meter(STEADY), "--json")
    command = ("run", "dac-sdc-2019-gpu", bench.frames, bench.submission("A", call_s=0), *options)
    host = lab.started(*command)
    lab.until(lambda: (bench.record / "calls.jsonl").exists() and len(bench.calls) == 12)
    lab.until(lambda: len(bench.phases("rest")) == 2)
    host.kill()
    host.wait()
    metrics = bench.cli(*command).json["metrics"]
    assert (metrics["power_w"], metrics["frames"], len(bench.phases("load"))) == (pytest.approx(5), 12, 2)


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
    assert (result["metrics"]["idle_power_w"], bench.phases("rest"), bench.phases("steady")) == (None, [], [])
    assert 0 < result["metrics"]["energy_uncertainty"] < 1
    about_energy = [line for line in bench.score().out.splitlines() if "(J" in line or "(W" in line]
    assert len(about_energy) >= 3
    assert all("estimated" in line for line in about_energy)


def hold_contest(bench, meter, *submissions):
    settings = {"rules": "dac-sdc-2019-gpu", "dataset": str(bench.frames), "isolation": "none", "idle": 0}
    lines = [f"{key} = {json.dumps(value)}" for key, value in {**settings, "meter": meter, "repeats": 1}.items()]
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
    unmetered = bench.submission("A", action=f"if self.calls == 2: write({str(flag)!r})", call_s=0.03)
    _, site = hold_contest(bench, meter, unmetered, bench.submission("B"), bench.submission("C"))
    *ranked, last = json.loads((site / "leaderboard.json").read_text())["rows"]
    assert ([row["rank"] for row in ranked], last["name"], last["rank"]) == ([1, 2], "A", None)
    assert "energy" in last["reason"]
    assert last["metrics"]["iou"] == ranked[0]["metrics"]["iou"]
