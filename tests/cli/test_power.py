import pytest


@pytest.fixture
def ramp(tmp_path):
    (tmp_path / "ramp.csv").write_text("time_s,power_w\n" + "".join(f"{t},{2 + t}\n" for t in range(11)))
    return tmp_path / "ramp.csv"


def test_json_holds_the_metrics_and_the_plot_is_drawn(cli, ramp, tmp_path):
    done = cli("power", ramp, "--json", "--plot", tmp_path / "ramp.svg")
    assert done.status == 0
    assert done.json["metrics"] == {"power_w": 7, "energy_j": 70, "seconds": 10}
    assert done.json["meter"] == {"name": "csv log", "kind": "measured", "scope": None}
    assert "<svg" in (tmp_path / "ramp.svg").read_text()


def test_the_table_shows_which_rails_make_the_total(cli, tmp_path):
    (tmp_path / "log").write_text("RAM 1/2MB LEFT 1500/1 RIGHT 2500/1 FAN 700/1\n" * 3)
    rows = [
        line.split()
        for line in cli("power", tmp_path / "log", "--interval", 5, "--total", "LEFT+RIGHT").out.split("\n")
    ]
    assert ["4.00", "40.00", "10.00"] in rows
    assert [row[:2] for row in rows if len(row) == 5] == [["LEFT", "yes"], ["RIGHT", "yes"], ["FAN", "no"]]


def test_one_reading_has_a_power_but_no_energy(cli, tmp_path):
    (tmp_path / "log").write_text("RAM 1/2MB VDD_IN 3056/1\n")
    done = cli("power", tmp_path / "log", "--interval", 1, "--json")
    assert done.json["metrics"] == {"power_w": 3.056, "energy_j": None, "seconds": 0}
    assert "too few to integrate" in done.err


@pytest.mark.parametrize("options", [("--interval", 0), ("--interval", "nan"), ("--total", "x"), ("--plot", "a.doc")])
def test_a_bad_option_is_bad_input(cli, ramp, options, monkeypatch):
    monkeypatch.chdir(ramp.parent)
    done = cli("power", ramp, "--json", *options)
    assert (done.status, done.out) == (2, "")
    assert done.err.startswith("error: ")
