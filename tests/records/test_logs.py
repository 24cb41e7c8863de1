import json
import time
from datetime import UTC, datetime

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wattmark.core.errors import InputError
from wattmark.core.runs import Calls, PowerLog, Session
from wattmark.records.energy import measure_energy
from wattmark.records.logs import aligned_log, read_power_log, summarise


@pytest.fixture(autouse=True)
def zone():
    """Sets this machine's time zone, which is UTC until a test says otherwise."""
    with pytest.MonkeyPatch.context() as patch:

        def use(name):
            patch.setenv("TZ", name)
            time.tzset()

        use("UTC0")
        yield use
    time.tzset()


@pytest.fixture
def data(shared):
    return shared / "power/data"


@pytest.fixture
def log(tmp_path):
    def write(text, encoding="utf-8"):
        (tmp_path / "power.log").write_bytes(text.encode(encoding))
        return tmp_path / "power.log"

    return write


def unix_s(*moment):
    return datetime(*moment, tzinfo=UTC).timestamp()


def aligned_energy(path, sessions, windows, **options):
    start_s, end_s = np.array(windows, float).T
    calls = Calls(start_s, end_s, np.ones(len(windows), int), np.zeros(len(windows), int))
    log = aligned_log(PowerLog(path, **options), sessions)
    return measure_energy(log.trace, log.meter, calls, sessions)


@pytest.mark.parametrize(
    ("name", "seconds"),
    [("agx_orin_4rails", 313), ("tx2_short_names", 599), ("tx2_vdd_sys_names", 431), ("xavier_nx", 105)],
)
def test_real_tegrastats_logs(data, name, seconds):
    expected = json.loads((data / "tegrastats/expected.json").read_text())["logs"][f"{name}.log"]
    recording = read_power_log(data / f"tegrastats/{name}.log", interval_s=None if "first_stamp" in expected else 1)
    summary = summarise(recording)
    assert {rail: round(watts[0] * 1000) for rail, watts in recording.trace.rails.items()} == expected["first_rails_mw"]
    assert summary.samples == expected["samples"]
    assert [watts * 1000 for watts in vars(summary.total).values()] == pytest.approx(
        [expected[f"{figure}_total_mw"] for figure in ("mean", "min", "max")], abs=1e-3
    )
    assert summary.seconds == pytest.approx(seconds, abs=0.5)
    assert summary.power_w == pytest.approx(expected["mean_total_mw"] / 1000, rel=0.005)


@pytest.mark.parametrize("gpu", ["A100", "3090", "4090"])
def test_real_nvidia_smi_logs(data, gpu):
    expected = json.loads((data / "nvidia-smi/expected.json").read_text())[gpu]
    for heading in (key for key in expected if key.startswith("power.draw")):
        total = None if heading == "power.draw [W]" else heading.removesuffix(" [W]")
        summary = summarise(read_power_log(data / f"nvidia-smi/{gpu}_step_gpudata.csv", total=total))
        assert (summary.samples, summary.seconds) == (expected["rows"], pytest.approx(expected["span_s"]))
        assert summary.energy.energy_j == pytest.approx(expected[heading]["trapezoid_J_whole_file"], abs=0.051)


def test_units_in_cells_and_errors_in_other_columns(data):
    assert summarise(read_power_log(data / "nvidia-smi/units_and_error_cells.csv")).power_w == pytest.approx(46.19)


def test_a_real_wall_meter_gives_mlperfs_energy_over_its_window(data):
    path = data / "meters/mlperf_orin_retinanet_spl.txt"
    expected = json.loads((data / "meters/mlperf_orin_retinanet_expected.json").read_text())
    summary = summarise(read_power_log(path))
    assert summary.samples == expected["rows"]
    assert summary.total.mean_w == pytest.approx(expected["mean_W_whole_file"], abs=1e-4)
    sessions = [Session(unix_s(2023, 2, 21, 6, 30, 24, 203_000), 50)]
    energy = aligned_energy(path, sessions, [(50, 50 + expected["duration_s"])])
    assert energy.energy_j == pytest.approx(expected["energy_J"], rel=1e-3)
    assert aligned_log(PowerLog(path), sessions).meter.provenance.scope == "wall"


def test_day_first_dates(data):
    trace = read_power_log(data / "meters/ptd_spl_3rows.txt").trace
    assert trace.time_s[0] == unix_s(2020, 12, 28, 15, 21, 14, 682_000)
    assert trace.rails["power"].tolist() == [22.95, 23.08, 22.99]


def test_a_real_log_in_another_zone_needs_that_zone_or_an_offset(data, zone):
    path = data / "nvidia-smi/A100_step_gpudata.csv"
    load_on_s = int((data / "nvidia-smi/A100_step_timestamps.csv").read_text().split()[1]) / 1e6
    sessions, loaded = [Session(load_on_s, 0)], [(1, 5)]
    assert "time zone" in aligned_energy(path, sessions, loaded).reason
    assert aligned_energy(path, sessions, loaded, offset_s=-3600).energy_j == pytest.approx(4 * 189.93, rel=0.01)
    zone("BST-1")
    assert aligned_energy(path, sessions, loaded).energy_j == pytest.approx(4 * 189.93, rel=0.01)


@pytest.mark.parametrize("month_and_day", [(3, 4), (4, 3)])
def test_a_date_that_reads_both_ways_is_settled_by_the_run(log, month_and_day):
    path = log("".join(f"Time,03-04-2025 10:00:0{second}.000,Watts,6.0,Volts,230\n" for second in range(9)))
    sessions = [Session(unix_s(2025, *month_and_day, 10), 0)]
    assert aligned_energy(path, sessions, [(1, 8)]).energy_j == pytest.approx(42)


@pytest.mark.parametrize(
    "form",
    [
        "Time,{},Watts,6.5,Volts,230",
        '"Time","{}","Watts","6.5E+00","Volts","230"',
        "Time, {}, Watts, 6.5, Volts, 230",
        "Time;{};Watts;6,5;Volts;230",
    ],
)
def test_a_ptdaemon_log_that_went_through_a_spreadsheet_and_was_cut_off(log, form):
    lines = [form.format(f"01-13-2025 10:00:0{second}.000") for second in range(3)]
    path = log("\r\n".join([*lines, "Time,01-13-2025 10:00:03.000,Watts,6"]))
    assert summarise(read_power_log(path)).energy.energy_j == pytest.approx(13)


def test_midnight_is_no_leap_of_a_month(log):
    path = log("Time,03-04-2025 23:59:59.5,Watts,6\nTime,04-04-2025 00:00:00.5,Watts,6\n")
    assert summarise(read_power_log(path)).seconds == 1


def test_a_log_without_dates_is_placed_only_by_an_offset(log):
    path, sessions = log("time_s,power_w\n" + "".join(f"{t},{t}\n" for t in range(30))), [Session(1.7e9, 100)]
    with pytest.raises(InputError, match=r"started at 2023-11-14 22:13:20\.000\+00:00"):
        aligned_log(PowerLog(path), sessions)
    assert aligned_energy(path, sessions, [(100, 104)], offset_s=-12).energy_j == pytest.approx(4 * 14)
    assert aligned_log(PowerLog(path, 0, scope="Board"), sessions).meter.provenance.scope == "board"
    assert "stop 3.000 s before" in aligned_energy(path, sessions, [(100, 120)], offset_s=-12).reason


def test_a_log_is_held_to_its_sensors_limits_under_load_but_may_rest_as_a_whole(log, data):
    sessions, options = [Session(1.7e9, 0)], {"interval_s": 1, "offset_s": 0}
    path = log("RAM 1/2MB VDD_IN 2000/1\n" * 61)
    assert "is frozen" in aligned_energy(path, sessions, [(0, 40)], **options).reason
    assert summarise(read_power_log(path, interval_s=1)).energy.energy_j == pytest.approx(120)
    sessions = [Session(unix_s(2023, 7, 8, 19, 27, 37), 0)]
    assert "needs 1 s" in aligned_energy(data / "nvidia-smi/3090_step_gpudata.csv", sessions, [(0, 0.5)]).reason


def test_each_session_of_a_resumed_run_takes_its_own_stretch(log):
    path = log("time_s,power_w\n" + "".join(f"{1_700_000_000 + t},{2 if t < 50 else 7}\n" for t in range(100)))
    windows = [(1, 9.9), (10.1, 20)]
    sessions = [Session(1_700_000_000.5, 0), Session(1_700_000_070.5, 10)]
    assert aligned_energy(path, sessions, windows).energy_j == pytest.approx(8.9 * 2 + 9.9 * 7)
    assert aligned_energy(path, [sessions[0], Session(1_700_000_170, 10)], windows).energy_j is None


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("time_s,power_w\n0,2\n1,4\n3.5,4", "utf-8"),
        ("Power\r\n\r\nPower (W);Time (s)\r\n2,0;0\r\n;\r\n4,0;1\r\n4,0;3,5\r\n", "utf-8-sig"),
        ("time_s,power_w\n45730 s,2 w\n45731s,4W\n45733.5,4", "utf-8"),
        ("Time (ms)\tPower (mW)\n0\t2000\n1000\t4000\n3500\t4000\n", "utf-16"),
        ("#time,current,voltage,power,charge,energy\n0,1,2,2,0,0\n1,2,2,4,1,3\n3.5,2,2,4,6,13\n", "utf-8"),
        ("timestamp,watts\n2025-01-01T09:00:00Z,2\n2025-01-01 10:00:01+01:00,4\n2025-01-01 9:00:03.5,4 W\n", "utf-8"),
    ],
)
def test_a_csv_as_people_save_it(log, text, encoding):
    assert summarise(read_power_log(log(text, encoding))).metrics == pytest.approx(
        {"power_w": 13 / 3.5, "energy_j": 13, "seconds": 3.5}
    )


@given(st.lists(st.floats(0.001, 5000), min_size=2, max_size=40), st.sampled_from([0.02, 1, 60]))
def test_any_even_csv_gives_numpys_trapezoid(tmp_path_factory, power_w, interval_s):
    path = tmp_path_factory.getbasetemp() / "even.csv"
    path.write_text("time_s,power_w\n" + "".join(f"{i * interval_s!r},{w!r}\n" for i, w in enumerate(power_w)))
    assert summarise(read_power_log(path)).energy.energy_j == pytest.approx(np.trapezoid(power_w, dx=interval_s))


def gpu_rows(with_index):
    header = "timestamp, " + "index, " * with_index + "power.draw [W]\n"
    return header + "".join(
        f"2025/01/01 10:00:{second:02}.00{gpu}, {f'{gpu}, ' * with_index}{watts} W\n"
        for second in range(11)
        for gpu, watts in enumerate([50, 200])
    )


def test_several_gpus_are_added_and_never_averaged(log):
    assert summarise(read_power_log(log(gpu_rows(True)))).energy.energy_j == pytest.approx(2500)
    with pytest.raises(InputError, match="several GPUs"):
        read_power_log(log(gpu_rows(False)))


def test_a_last_line_that_was_cut_off_is_left_out(log):
    path = log("RAM 1/2MB VDD_IN 2000/1\nRAM 1/2MB VDD_IN 4000/1\nRAM 1/2MB VDD_IN 40")
    assert summarise(read_power_log(path, interval_s=2)).energy.energy_j == pytest.approx(6)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("time_s,power_w\n" + "".join(f"{t},5\n" for t in [*range(20), *range(60, 80)]), "1 gap of 41.0 s"),
        ("time_s,power_w\n0,5\n1,5\n2,5\n999,5\n1000,5\n", "1 gap of 997.0 s"),
        ("time_s,power_w\n0,5\n1,\n2,5\n", "missing"),
        ("time_s,power_w\n0,5\n1,NaN\n2,5\n", "missing"),
        ("timestamp, power.draw [W]\n2025/01/01 10:00:00.1, [N/A]\n2025/01/01 10:00:00.2, [N/A]\n", "missing"),
        ("Time,01-13-2025 10:00:00.0,Watts,6\nTime,01-13-2025 10:00:01.0,Watts,-1.000000,Volts,-1\n", "negative"),
    ],
)
def test_a_log_with_holes_has_no_energy(log, text, reason):
    summary = summarise(read_power_log(log(text)))
    assert (summary.energy.energy_j, summary.power_w) == (None, None)
    assert reason in summary.energy.reason


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "not a power log"),
        pytest.param("\n" * 10_000_001, "limit of 10,000,000 lines", id="too long"),
        ("0,5\n1,5\n", "the header time_s,power_w"),
        ("time_s,power_w\n", "no readings"),
        ("time_s,power_w\n0,5\n1,five\n,5\n", "(?s)line 3: power_w 'five'.*line 4: the reading has no time_s"),
        ("time_s,power_w\n0,5\n2,5\n1,5\n", "line 4: the time runs backwards"),
        ("timestamp,power_w\n45730.625,5\n45730.625012,5\n", "line 2: timestamp 45730.625 could be .* days"),
        ("time_s,power_w\n0 ms,5\n1,5 mW\n", "(?s)time_s '0 ms' is not.*power_w '5 mW' is not"),
        ("time,power\n1700000000000,5\n", "time_ms"),
        ("time,power\n2025-02-30 10:00:00,5\n", "line 2: expected a date"),
        ("Time,01-13-2025 10:00:00.0,Watts,6\nTime,01-13-2025 10:00:01.0,Wat\n", "line 2: expected Time"),
        ("RAM 1/2MB VDD_IN 5/5\n", "--interval"),
        ("time_s,channel,power_w\n0,usb,2\n0,dc,10\n1,usb,2\n", "more than one channel .usb, dc."),
        ("name, power.draw [W]\nA, 50 W\nB, 250 W\nA, 50 W\n", "add timestamp and index"),
        ("RAM 1/2MB GPU@23C\n", "no power rails"),
        ("RAM 1/2MB LEFT 5/5 RIGHT 6/6\n", "make the total: found LEFT, RIGHT"),
    ],
)
def test_a_bad_log_is_refused_with_the_cause(log, text, message):
    with pytest.raises(InputError, match=message):
        read_power_log(log(text))


def test_a_thors_log_covers_its_board_as_its_meter_does(tmp_path):
    (log := tmp_path / "thor.log").write_text("RAM 1/2MB VDD_GPU 5mW/5mW VIN 9000mW/9000mW\n" * 3)
    assert read_power_log(log, interval_s=1).meter.provenance.scope == "board"
