"""Power logs that are tables. Unless a case says otherwise, the meter shows 5 W for 20 s."""

import random
from datetime import datetime

import pytest

from wattmark.core.errors import InputError
from wattmark.core.runs import PowerLog, Session
from wattmark.records.log_times import stamped_times_s
from wattmark.records.logs import aligned_log, read_power_log, summarise

STAMP = "2025-03-04 10:00:{t:02}"


@pytest.fixture
def read(tmp_path):
    def metrics(header, *rows, tail="", seconds=21, **options):
        lines = [row.format(t=t, ms=2000 + 1000 * t, odd=t % 2) for t in range(seconds) for row in rows]
        (tmp_path / "log.csv").write_text("\n".join([header, *lines, tail]).lstrip(), encoding="utf-8")
        return summarise(read_power_log(tmp_path / "log.csv", **options)).metrics

    return metrics


@pytest.mark.parametrize(
    ("header", "row", "options"),
    [
        ("Elapsed [ms];Board power [\u00b5W]", "{ms};5000000", {}),
        ("Bench log of power over time\nRate,1\nmillis,power_mW", "{ms},5000", {}),
        ("time_s power_w", "{t}  5.0", {}),
        ("Time,Power\nms,mW", "{ms},5000", {}),
        ("Elapsed;Voltage;Draw\n[s];[V];[W]", "{t};12,1;5,0", {}),
        ("time_s,Outlet 10 (12V) power (W)", "{t},5", {}),
        ("# time_s power_w", "{t} 5.0", {}),
        ("elapsedMilliSeconds,PowerMilliWatts", "{ms},5000", {}),
        ("time_s,Power (micro-watts)", "{t},5000000", {}),
        ("note,time_s,power_w", "batch = 4,{t},5", {}),
        ("time_s,uptime,Power draw", "{t},{ms},5 W", {}),
        ("t (s),ActivePower (kW),Power limit (W)", "{t},0.005,300", {}),
        ("timestamp,power", "{t},5000 mW", {}),
        ("time_s;power_w", "{t};5,0 W", {}),
        ("when,watts", "3/4/2025 1:00:{t:02} PM,5", {}),
        ("when,watts", '"3/4/25, 12:00:{t:02}\u202fa.m.",5', {}),
        ("time,watts", "Tue Mar  4 10:00:{t:02} UTC 2025,5", {}),
        ("Date,Time,Watts", "04.03.2025,10:00:{t:02},5", {}),
        ("time,power_w", "9:00:{t:02}.5 AM,5", {}),
        ("time,uptime,GPU,Power VDD_CPU_GPU_CV,Power VDD_SOC,Power TOT", STAMP + ",0:10:00,{odd},900,1100,5000", {}),
        ("time_s,power_w,current,cpu", "{t},5,100{odd},1{odd}", {}),
        ("timestamp,voltage,power", "{ms},5.1,5000", {"unit": "mW", "time_unit": "ms"}),
        ("Zeit;Leistung", "{ms};5000", {"total": "Leistung", "unit": "mW", "time_column": "Zeit", "time_unit": "ms"}),
        ("time_s,CPU (W),GPU (mW),note", "{t},2,3000,", {"total": "CPU+GPU (mW)"}),
        ("", "{t},5", {"total": "2", "unit": "W", "time_column": "1"}),
        ("", "5000000", {"interval_s": 1, "unit": "uW"}),
        ("", "5.0 W", {"interval_s": 1}),
    ],
)
def test_a_table_of_any_shape(read, header, row, options):
    found = read(header, row, **options)
    assert found == pytest.approx({"power_w": 5, "energy_j": 100, "seconds": 20})


def test_power_gadgets_packages_are_added_and_its_closing_lines_passed_over(read):
    header = "System Time,Processor Power_0(Watt),IA Power_0(Watt),Package Power Limit_0(Watt),Processor Power_1(Watt)"
    tail = "\nTotal Elapsed Time (sec) = 20.0\nAverage Processor Power_0 (Watt) = 2.0\n"
    assert read(header, "10:00:{t:02}:100, 2.000, 1.000, 45.000, 3.000", tail=tail)["energy_j"] == pytest.approx(100)


@pytest.mark.parametrize(
    ("header", "row", "message"),
    [
        ("time,Power", "{ms},5", "(?s)--unit.*--time-unit"),
        ("time,power_w", "{t}0,5", "--time-unit"),
        ("time,power_w", "20{t:02}000000,5", "--time-unit"),
        ("Zeit,Leistung", "{t},5", r"zeit \(0\), leistung \(5\).*--total.*--time-column"),
        ("time_s,gpu0_w,gpu1_w", "{t},2,3", "which of gpu0_w, gpu1_w make the total"),
        ("timestamp, power.limit [W]", STAMP + ", 300", "no column is known to be power"),
        ("", "2025/03/04 10:00:{t:02}.000, 5.00 W, 300.00 W", "which of 2, 3"),
        ("", "5000", "--unit"),
        ("time_s,Power TOT", "{t},5", "--unit"),
        ("time_s,Power (0.1 W)", "{t},50", "has a multiplier"),
        ("time_s,Power W/1000", "{t},5000", "has a multiplier"),
        ("Time [x10 ms],power_w", "{t}00,5", "--time-column"),
        ("time_s,volts,power_w", "{t},3.3,2.5\n{t}.5,5.0,2.5", "--channel-column volts"),
        ("time_s,uptime,Power draw", "{t},{ms},5", "power_draw states no unit"),
    ],
)
def test_a_doubt_is_refused_with_the_option_that_settles_it(read, header, row, message):
    with pytest.raises(InputError, match=message):
        read(header, row)


@pytest.mark.parametrize("moments", [("{t}", "{t}"), ("{t}.001", "{t}.004"), ("{t}", "{t}.5"), (STAMP, STAMP)])
@pytest.mark.parametrize("names", [("0", "1"), ("left", "right"), ("64", "65")])
def test_a_column_of_channels_is_noticed_whatever_its_name(read, moments, names):
    rows = [f"{moment},{name},{watts}" for moment, name, watts in zip(moments, names, (2, 3), strict=True)]
    with pytest.raises(InputError, match="--channel-column quelle"):
        read("time,Quelle,power_w", *rows)
    assert read("time,Quelle,power_w", *rows, channel_column="Quelle")["energy_j"] == pytest.approx(100)
    assert read("time,Quelle,power_w", *rows, channel_column="Quelle", total=names[1])["power_w"] == pytest.approx(3)


def test_channels_that_report_in_any_order_or_one_after_the_other(read):
    chance = random.Random(0)
    rows = sorted((t + chance.random(), plug) for t in range(40) for plug in "abc")
    for order in (rows, sorted(rows, key=lambda row: row[1])):
        text = "time_s,topic,power_w\n" + "\n".join(f"{t:.4f},{plug},{'_ab_c'.index(plug)}" for t, plug in order)
        with pytest.raises(InputError, match="more than one topic"):
            read(text)
        assert read(text, channel_column="topic")["power_w"] == pytest.approx(7)


def test_a_channel_that_falls_silent_leaves_no_energy(read):
    tail = "\n".join(f"{t},a,2" for t in range(21, 40))
    assert read("time_s,id,power_w", "{t},a,2", "{t},b,3", tail=tail, channel_column="id")["energy_j"] is None


def test_rows_that_share_a_second_are_one_meters_unless_their_powers_take_turns(read):
    assert read("time,power_w", STAMP + ",5", STAMP + ",5")["power_w"] == pytest.approx(5)
    with pytest.raises(InputError, match="several channels"):
        read("time,power_w", STAMP + ",4", STAMP + ",6")
    assert read("time,power_w", STAMP + ",4", STAMP + ",6", channel_column="none")["power_w"] == pytest.approx(5)


def test_a_plugs_reading_holds_until_it_reports_a_change(read):
    text = "time_s,power_w\n0,2\n60,2\n120,2\n180,2\n220,10\n221,10\n222,10\n282,10"
    assert read(text)["energy_j"] == pytest.approx(219 * 2 + 6 + 62 * 10)
    assert read(text + "\n2000,10")["energy_j"] is None


def test_times_without_dates_pass_midnight_and_lie_on_the_day_of_the_run(tmp_path):
    (tmp_path / "log.csv").write_text("time,power_w\n11:59:58 PM,5\n11:59:59 PM,5\n12:00:00 AM,5\n12:00:01 AM,5\n")
    trace = aligned_log(PowerLog(tmp_path / "log.csv"), [Session(datetime(2025, 3, 5).timestamp(), 10)]).trace
    assert trace.time_s.tolist() == [8, 9, 10, 11]


def test_channels_within_channels_are_noticed_too(read):
    rows = "{t},a,0,1", "{t},a,1,2", "{t},b,0,3", "{t},b,1,4"
    with pytest.raises(InputError, match=r"--channel-column host\+card"):
        read("time_s,host,card,power_w", *rows, channel_column="host")
    assert read("time_s,host,card,power_w", *rows, channel_column="host+card")["power_w"] == pytest.approx(10)


@pytest.mark.parametrize("header", ["", "power.draw [W]"])
def test_gpus_without_times_show_in_their_powers(read, header):
    assert read(header, "4{odd}.00 W", interval_s=1)["power_w"] == pytest.approx(40.5)
    with pytest.raises(InputError, match="several GPUs"):
        read(header, "40.00 W", "140.00 W", interval_s=1)


@pytest.mark.parametrize("stamp", ["2025-03-04 10:{t:02}", "10:{t:02} PM"])
def test_a_reading_a_minute_needs_no_seconds(read, stamp):
    assert read("time,power_w", stamp + ",5")["energy_j"] == pytest.approx(6000)


@pytest.mark.parametrize(
    ("column", "rows"),
    [
        ("card", [(t / 2, t % 2) for t in range(80) if t != 31]),
        ("card", [(t / 2, (t + t // 6) % 2) for t in range(80)]),
        ("plug", sorted([(t, "a") for t in range(40)] + [(2 * t + 0.4, "b") for t in range(20)])),
        ("load", [(t / 2, 1 + t % 2) for t in range(80)]),
        ("power_rail", [(t / 2, "ab"[t % 2]) for t in range(80)]),
    ],
    ids=["a row is lost", "in any order", "at two rates", "named as a measure", "named as a power"],
)
def test_channels_of_equal_power_are_noticed(read, column, rows):
    text = "\n".join([f"time_s,{column},power_w", *(f"{t},{name},150" for t, name in rows)])
    with pytest.raises(InputError, match=f"--channel-column {column}"):
        read(text)
    assert read(text, channel_column=column)["power_w"] == pytest.approx(300)


@pytest.mark.parametrize(
    ("header", "cells", "late_s"),
    [
        ("timestamp,power.draw [W],utilization.gpu [%]", ("0 %", "100 %"), 0.7),
        ("time_s,power_w,mA", (800, 1600), 0.7),
        ("time_s,power_w,phase", ("idle", "busy"), 0),
        ("time_s,power_w,detections", (0, 1), 0),
    ],
)
def test_a_column_that_the_power_follows_names_no_channel(read, header, cells, late_s):
    chance = random.Random(0)
    busy = chance.sample([0, 1] * 150, 300)
    rows = (f"{t + late_s * chance.random():.3f},{4 + 4 * on},{cells[on]}" for t, on in enumerate(busy))
    assert read("\n".join([header, *rows]))["power_w"] == pytest.approx(6, abs=0.1)


def test_channels_in_blocks_are_noticed_without_times(read, tmp_path):
    log = tmp_path / "blocks.csv"
    log.write_text("where,power_w\n" + "left,2\n" * 21 + "right,3\n" * 21)
    with pytest.raises(InputError, match="--channel-column where"):
        read_power_log(log, interval_s=1)
    assert summarise(read_power_log(log, interval_s=1, channel_column="where")).metrics["energy_j"] == 100
    log.write_text("phase,power_w\n" + "idle,5\n" * 4 + "run,5\n" * 17)
    assert summarise(read_power_log(log, interval_s=1)).metrics["energy_j"] == 100


@pytest.mark.parametrize(("tail", "energy_j"), [("21,1", 2400), ("21,12", 2400), ("21,12\n", 2466), ("21,30", 2475)])
def test_a_last_number_that_was_cut_short_is_left_out(read, tail, energy_j):
    assert read("time_s,power_w", "{t},120.0", tail=tail)["energy_j"] == energy_j


@pytest.mark.parametrize(
    "stamp", ["2025-03-04 10:00:{t:02}.250", "2025/03/04 10:00:{t:02}", "2025-03-04T10:00:{t:02}Z"]
)
def test_the_quick_way_with_stamps_agrees_with_the_general_one(stamp):
    stamps = [stamp.format(t=t) for t in range(3)]
    short = [stamp.replace("03", "3", 1) for stamp in stamps]
    assert stamped_times_s(stamps, None)[0].tolist() == stamped_times_s(short, None)[0].tolist()


def test_a_row_of_units_that_the_headings_state_already_changes_no_name(tmp_path):
    (tmp_path / "log.csv").write_text("time_s,power_w\ns,W\n0,5\n1,5\n")
    assert read_power_log(tmp_path / "log.csv").meter.total == ("power",)
