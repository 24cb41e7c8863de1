from datetime import datetime

import pytest


def ramp(origin_s, seconds):
    """10 W at the origin and 2 W more each second, ten readings a second."""
    return [(origin_s + tenth / 10, 10 + tenth / 5) for tenth in range(int(seconds * 10))]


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
    bench.run(call_s=0.1)
    return int(bench.session["started_at"]) - 3


def scored(bench, lines, *options):
    (bench.folder / "meter.log").write_text("\n".join(lines) + "\n")
    return bench.score("--json", "--power-log", bench.folder / "meter.log", *options)


def ramp_energy_j(bench, origin_s):
    return sum((end_s - start_s) * (10 + start_s + end_s - 2 * origin_s) for start_s, end_s in bench.unix_windows_s)


def test_a_dated_log_takes_the_place_of_the_estimate_and_leaves_the_record_alone(bench, origin_s):
    before = bench.score("--json").json
    for name, (header, line, scope) in FORMS.items():
        result = scored(bench, [header, *(line(*reading) for reading in ramp(origin_s, 120))]).json
        assert result["meter"] == {"name": f"{name} log", "kind": "measured", "scope": scope}
        assert result["metrics"]["energy_j"] == pytest.approx(ramp_energy_j(bench, origin_s), rel=1e-4)
        assert result["metrics"]["iou"] == before["metrics"]["iou"]
    assert bench.score("--json").json == before


def test_a_log_on_another_clock_needs_an_offset_and_one_that_ends_early_gives_no_energy(bench, origin_s):
    def lines(origin_s, seconds):
        return ["time_s,power_w", *(f"{at_s:.3f},{watts}" for at_s, watts in ramp(origin_s, seconds))]

    exact_j = pytest.approx(ramp_energy_j(bench, origin_s), rel=1e-4)
    an_hour_ahead = lines(origin_s + 3600, 120)
    lost = scored(bench, an_hour_ahead).json
    assert lost["metrics"]["energy_j"] is None
    assert any("--power-offset" in warning for warning in lost["warnings"])
    found = scored(bench, an_hour_ahead, "--power-offset", -3600, "--power-scope", "board").json
    assert (found["metrics"]["energy_j"], found["meter"]["scope"]) == (exact_j, "board")

    undated = scored(bench, lines(0, 120))
    assert (undated.status, "--power-offset" in undated.err) == (2, True)
    offset_s = origin_s - bench.session["started_at"]
    assert scored(bench, lines(0, 120), "--power-offset", offset_s).json["metrics"]["energy_j"] == exact_j

    untimed = [f"RAM 1/2MB VDD_IN {round(watts * 1000)}/1" for _, watts in ramp(0, 120)]
    assert "--power-interval" in scored(bench, untimed, "--power-offset", offset_s).err
    placed = scored(bench, untimed, "--power-offset", offset_s, "--power-interval", 0.1).json
    assert (placed["metrics"]["energy_j"], placed["meter"]["scope"]) == (exact_j, "module")

    cut = scored(bench, lines(origin_s, bench.unix_windows_s[5][0] - origin_s)).json
    assert (cut["status"], cut["metrics"]["energy_j"]) == ("ok", None)
    assert any("the readings stop" in warning for warning in cut["warnings"])
