import time
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.harness.agent.meters.fakes import energy_of, first_reading, install_nvml
from wattmark.harness.agent.channel import MeterUnavailableError
from wattmark.harness.agent.meters.choice import choose_meter
from wattmark.harness.agent.meters.rapl import Counter


def counted_j(folder, microjoules):
    """What the meter reports for package-0 as its file takes these values."""
    with closing(choose_meter("rapl,interval=0.001", None).readings()) as readings:
        for value in microjoules:
            (folder / "energy_uj").write_text(f"{value}\n")
            yield next(readings)["package-0_j"]


def test_rapl_keeps_every_domain_and_totals_only_the_packages(machine):
    zones = {"0": "package-0", "0:0": "core", "0:1": "dram", "1": "psys", "2": "package-1", "2:0": "core"}
    for zone, name in zones.items():
        machine.rapl(f"intel-rapl:{zone}", name)
    machine.rapl("intel-rapl-mmio:0", "package-0")
    machine.write("class/powercap/intel-rapl", enabled=1)
    meter = choose_meter("auto", None)
    assert (meter.name, meter.scope, meter.total) == ("rapl", "cpu", ["package-0_j", "package-1_j"])
    assert set(meter.rails) - set(meter.total) == {"package-0.core_j", "package-0.dram_j", "psys_j", "package-1.core_j"}


def test_psys_serves_where_there_is_no_package(machine):
    machine.rapl("intel-rapl:0", "psys")
    meter = choose_meter("rapl", None)
    assert (meter.scope, meter.total) == ("platform", ["psys_j"])


def test_a_wrap_adds_the_domains_own_range(machine):
    folder = machine.rapl("intel-rapl:0", "package-0", range_uj=100_000_000)
    machine.rapl("intel-rapl:0:0", "dram", range_uj=7)
    assert list(counted_j(folder, [90_000_000, 99_000_000, 4_000_000, "", 6_000_000])) == pytest.approx(
        [0, 9, 14, None, 16]
    )


def test_a_wrap_without_a_range_is_flagged_and_neither_negative_nor_zero(machine):
    folder = machine.rapl("intel-rapl:0", "package-0")
    (folder / "max_energy_range_uj").unlink()
    assert "range of the counter package-0_j" in choose_meter("rapl", None).warnings[0]
    assert list(counted_j(folder, [90_000_000, 99_000_000, 4_000_000])) == pytest.approx([0, 9, None])


def test_a_reset_is_not_taken_for_a_wrap():
    counter = Counter(262_143.0)
    assert [counter.advance(raw_j) for raw_j in (500.0, 510.0, 0.0)] == [0, 10, None]


@given(st.integers(0, 999), st.lists(st.integers(0, 500)))
def test_any_number_of_wraps_loses_nothing(start, steps):
    counter = Counter(1000)
    totals = [counter.advance((start + sum(steps[:count])) % 1000) for count in range(len(steps) + 1)]
    assert totals[-1] == sum(steps)


def test_nvml_prefers_each_gpus_counter_and_counts_every_gpu(monkeypatch):
    install_nvml(monkeypatch, {"power_mw": 56_380, "energy_mj": 9_000_500}, {"power_mw": 20_000})
    meter = choose_meter("nvml", None)
    assert first_reading(meter) == {"gpu0_j": 9000.5, "gpu0": 56.38, "gpu1": 20.0}
    assert (meter.total, meter.scope, meter.frozen_after_s) == (["gpu0_j", "gpu1"], "gpu", 2)


@pytest.mark.parametrize("gpu", ["1", "GPU-bb"])
def test_one_gpu_is_chosen_by_index_or_uuid(monkeypatch, gpu):
    install_nvml(monkeypatch, {"uuid": "GPU-aa"}, {"uuid": b"GPU-bb", "power_mw": 20_000})
    assert first_reading(choose_meter(f"nvml,gpu={gpu}", None)) == {"gpu1": 20.0}
    with pytest.raises(MeterUnavailableError, match=r"no GPU 2; found 0 \(GPU-aa\), 1 \(GPU-bb\)"):
        choose_meter("nvml,gpu=2", None)
    with pytest.raises(MeterUnavailableError, match="gpu0 reports no power"):
        choose_meter("nvml", None)


def test_nvml_refuses_a_short_run_and_warns_where_its_two_methods_disagree(monkeypatch):
    nvml = install_nvml(monkeypatch, {"power_mw": 65_400, "energy_mj": lambda: int(37_400 * time.monotonic())})
    energies = []
    for seconds in (0.05, 1.05):
        meter = choose_meter("nvml", None)
        meter.start()
        start_s = time.monotonic()
        time.sleep(seconds)
        meter.stop()
        energies.append(energy_of(meter, [(start_s, start_s + seconds)]))
    short, long = energies
    assert "too short for this meter, which needs 1 s" in short.reason
    assert long.energy_j == pytest.approx(37.4 * 1.05, rel=0.1)
    assert "power readings integrate to 68.7 J" in long.warnings[0]
    assert "GPU alone" in long.warnings[1]
    assert nvml.sessions == []
