import math
import shlex
import subprocess
import sys
import time

import psutil
import pytest

from tests.harness.agent.meters.fakes import energy_of
from wattmark.harness.agent.channel import MeterUnavailableError
from wattmark.harness.agent.meters import meter
from wattmark.harness.agent.meters.choice import choose_meter


def shell_meter(script, settings=""):
    return choose_meter(f"command{settings}:sh -c {shlex.quote(script)}", None)


def measured(meter, seconds):
    meter.start()
    start_s = time.monotonic()
    time.sleep(seconds)
    end_s = time.monotonic()
    meter.stop()
    return energy_of(meter, [(start_s, end_s)]), start_s, end_s


def gone(pid):
    for _ in range(500):
        try:
            if psutil.Process(pid).status() == psutil.STATUS_ZOMBIE:
                return True
        except psutil.NoSuchProcess:
            return True
        time.sleep(0.01)
    return False


def test_a_constant_gives_watts_times_seconds_on_a_short_run():
    energy, start_s, end_s = measured(shell_meter("while :; do echo 5.0; sleep 0.02; done"), 0.3)
    assert energy.energy_j == pytest.approx(5 * (end_s - start_s), rel=1e-9)


def test_a_known_waveform_from_a_program_that_never_flushes(tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    origin_s = time.monotonic()
    script = tmp_path / "a wave.py"
    script.write_text(
        f"import math, time\nwhile True: print(10 + 3 * math.sin(time.monotonic() - {origin_s!r})); time.sleep(0.01)\n"
    )
    energy, start_s, end_s = measured(choose_meter(f"command:{shlex.join([sys.executable, str(script)])}", None), 2)
    exact_j = 10 * (end_s - start_s) + 3 * (math.cos(start_s - origin_s) - math.cos(end_s - origin_s))
    assert energy.energy_j == pytest.approx(exact_j, rel=0.01)


def test_headings_units_and_line_ends_are_read_and_nonsense_is_no_reading():
    meter = shell_meter(r"printf 'Watts\n\n 1.5 W\r\n2e0\nnan\noops\n-3\n'; sleep 60")
    meter.start()
    meter.stopping.wait(0.3)
    meter.fault = "stop without waiting"
    meter.stop()
    assert [values for _, values in meter.take()] == [[1.5], [2.0], [None], [None], [-3.0]]
    assert meter.take() == []


def test_no_shell_reads_the_text(tmp_path):
    meter = choose_meter(f"command:echo 5 > {tmp_path}/written", None)
    meter.start()
    meter.stop()
    assert not (tmp_path / "written").exists()
    assert "which is not a number of watts" in meter.fault


def test_a_program_that_dies_voids_the_energy_with_its_last_words():
    energy, _, _ = measured(shell_meter("echo 5; sleep 0.02; echo 5; echo unplugged >&2; exit 3"), 1)
    assert energy.energy_j is None
    assert "sh ended with status 3: unplugged" in energy.reason


@pytest.mark.parametrize("script", ["sleep 60", "echo 5; sleep 60"])
def test_a_silent_program_is_given_up_on(script, monkeypatch):
    monkeypatch.setattr(meter, "FIRST_READING_WITHIN_S", 0.2)
    monkeypatch.setattr(meter, "LAST_READING_WITHIN_S", 0.2)
    energy, _, _ = measured(shell_meter(script), 0.05)
    assert energy.energy_j is None
    assert "no reading came within 0.2 s" in energy.reason


def test_stopping_ends_even_children_that_ignore_requests():
    meter = shell_meter("trap '' TERM HUP; sleep 60 & while :; do echo $!; echo $$; sleep 0.02; done")
    meter.start()
    meter.stop()
    pids = {int(values[0]) for _, values in meter.take()}
    assert len(pids) == 2
    assert all(gone(pid) for pid in pids)


def test_the_program_ends_when_the_agent_is_killed():
    script = (
        "import os; from wattmark.harness.agent.meters.choice import choose_meter\n"
        "meter = choose_meter(\"command:sh -c 'echo $$; exec sleep 60'\", None); meter.start()\n"
        "print(int(meter.take()[0][1][0]), flush=True); os.kill(os.getpid(), 9)"
    )
    assert gone(int(subprocess.run([sys.executable, "-c", script], capture_output=True).stdout))


def test_a_meter_can_be_started_again():
    meter = shell_meter("while :; do echo 2; sleep 0.01; done")
    for _ in range(2):
        energy, start_s, end_s = measured(meter, 0.3)
        assert energy.energy_j == pytest.approx(2 * (end_s - start_s))


def test_the_scope_is_unknown_unless_stated():
    assert shell_meter("true").facts()["provenance"] == {"name": "command", "kind": "measured", "scope": None}
    assert shell_meter("echo a:b,c", ", scope=Wall").scope == "wall"


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("command", "name a program"),
        ("command: ", "name a program"),
        ("command:no-such-meter -v", "no program no-such-meter"),
        ("command:echo 'open", "No closing quotation"),
    ],
)
def test_a_bad_command_is_refused_before_the_run(spec, message):
    with pytest.raises(MeterUnavailableError, match=message):
        choose_meter(spec, None)
