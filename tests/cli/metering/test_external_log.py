import shutil
from datetime import datetime

import pytest


def readings(bench, origin_s, seconds):
    """Ten a second, counted from the origin: 12 W in the timed calls, and 3 W at other times."""
    start_s, end_s = bench.unix_windows_s[0][0] - origin_s, bench.unix_windows_s[-1][1] - origin_s
    return [(tenth / 10, 12 if start_s < tenth / 10 < end_s else 3) for tenth in range(int(seconds * 10))]


def local(unix_s, form):
    return datetime.fromtimestamp(unix_s).strftime(form)[:-3]


FORMS = {
    "csv": ("time_s,power_w", lambda at_s, watts: f"{at_s:.3f},{watts}", None),
    "ptdaemon": (
        "",
        lambda at_s, watts: f"Time,{local(at_s + 1e-4, '%m-%d-%Y %X.%f')},Watts,{watts},Volts,230",
        "wall",
    ),
    "nvidia-smi": (
        "timestamp, power.draw [W]",
        lambda at_s, watts: f"{local(at_s + 1e-4, '%Y/%m/%d %X.%f')}, {watts} W",
        "gpu",
    ),
}


@pytest.fixture
def origin_s(bench):
    """Makes a record, and gives a whole second shortly before it began."""
    bench.run(call_s=0.4)
    return int(bench.session["started_at"]) - 3


def scored(bench, lines, *options):
    (bench.folder / "meter.log").write_text("\n".join(lines) + "\n")
    return bench.score("--json", "--power-log", bench.folder / "meter.log", *options)


def test_a_dated_log_takes_the_place_of_the_estimate_and_leaves_the_record_alone(bench, origin_s):
    before = bench.score("--json").json
    for name, (header, line, scope) in FORMS.items():
        lines = [line(origin_s + at_s, watts) for at_s, watts in readings(bench, origin_s, 120)]
        result = scored(bench, [header, *lines]).json
        assert result["meter"] == {"name": f"{name} log", "kind": "measured", "scope": scope}
        assert result["metrics"]["power_w"] == pytest.approx(12, rel=0.01)
        assert result["metrics"]["iou"] == before["metrics"]["iou"]
    assert bench.score("--json").json == before


def test_a_log_on_another_clock_needs_an_offset_and_one_that_ends_early_gives_no_energy(bench, origin_s):
    def lines(from_s, seconds):
        return [
            "time_s,power_w",
            *(f"{from_s + at_s:.3f},{watts}" for at_s, watts in readings(bench, origin_s, seconds)),
        ]

    right_w = pytest.approx(12, rel=0.01)
    an_hour_ahead = lines(origin_s + 3600, 120)
    lost = scored(bench, an_hour_ahead).json
    assert lost["metrics"]["energy_j"] is None
    assert any("--power-offset" in warning for warning in lost["warnings"])
    found = scored(bench, an_hour_ahead, "--power-offset", -3600, "--power-scope", "board").json
    assert (found["metrics"]["power_w"], found["meter"]["scope"]) == (right_w, "board")
    assert scored(bench, lines(origin_s + 0.8, 120)).json["metrics"]["power_w"] == right_w

    undated = scored(bench, lines(0, 120))
    assert (undated.status, "--power-offset" in undated.err) == (2, True)
    offset_s = origin_s - bench.session["started_at"]
    assert scored(bench, lines(0, 120), "--power-offset", offset_s).json["metrics"]["power_w"] == right_w

    untimed = [f"RAM 1/2MB VDD_IN {watts * 1000}/1" for _, watts in readings(bench, origin_s, 120)]
    assert "--power-interval" in scored(bench, untimed, "--power-offset", offset_s).err
    placed = scored(bench, untimed, "--power-offset", offset_s, "--power-interval", 0.1).json
    assert (placed["metrics"]["power_w"], placed["meter"]["scope"]) == (right_w, "module")

    cut = scored(bench, lines(origin_s, bench.unix_windows_s[5][0] - origin_s)).json
    assert (cut["status"], cut["metrics"]["energy_j"]) == ("ok", None)
    assert any("the readings stop" in warning for warning in cut["warnings"])


def test_a_run_too_short_for_a_log_needs_the_meter_external(bench):
    def with_log():
        busy = [(work["start_s"], work["end_s"]) for work in bench.phases("steady")]
        busy.append((bench.calls[0]["start_s"], bench.calls[-1]["end_s"]))
        watts = [(n / 10, 3 + 9 * any(start < n / 10 < end for start, end in busy)) for n in range(-50, 900)]
        return scored(bench, ["time_s,power_w", *(f"{at_s},{w}" for at_s, w in watts)], "--power-offset", 0).json

    bench.run(call_s=0.005)
    short = with_log()
    assert short["metrics"]["energy_j"] is None
    assert any("--meter external" in warning for warning in short["warnings"])
    shutil.rmtree(bench.folder / "Whole")
    assert bench.run("--meter", "external,interval=0.1", "--overwrite", call_s=0.005)["meter"]["kind"] == "estimated"
    assert with_log()["metrics"]["power_w"] == pytest.approx(12, rel=0.05)


def test_what_is_assumed_of_a_log_is_said_with_the_score(bench, origin_s):
    lines = ["time,power_w", *(f"{at_s:.3f},{watts}" for at_s, watts in readings(bench, origin_s, 120))]
    assert "time is taken as seconds" in scored(bench, lines, "--power-offset", -3).err
