"""Sysfs trees, programs and a GPU driver that stand in for boards."""

import json
import subprocess
import sys
import types
from contextlib import closing, contextmanager
from pathlib import Path

import msgspec
import numpy as np

from wattmark.core.runs import Calls, MeterFacts, Session, Trace
from wattmark.records.energy import measure_energy


class FakeMachine:
    def __init__(self, root):
        self.sysfs, self.bin = Path(root, "sys"), Path(root, "bin")
        self.sysfs.mkdir()
        self.bin.mkdir()

    def write(self, folder, **files):
        path = self.sysfs / folder
        path.mkdir(parents=True, exist_ok=True)
        for name, value in files.items():
            (path / name).write_text(f"{value}\n")
        return path

    def hwmon(self, driver, address, **files):
        """A chip as the kernel lays it out: one folder under devices, and links to it from its class and driver."""
        classes = self.write("class/hwmon")
        device, name = self.write(f"devices/i2c/{address}"), f"hwmon{len(list(classes.iterdir()))}"
        folder = self.write(device / "hwmon" / name, **{"name": driver, **files})
        (folder / "device").symlink_to(device)
        (classes / name).symlink_to(folder)
        (self.write(f"bus/i2c/drivers/{driver}") / address).symlink_to(device)
        return folder

    def ina3221_iio(self, address, milliwatts, folder="iio:device0"):
        for channel, (rail, value) in enumerate(milliwatts.items()):
            files = {f"rail_name_{channel}": rail, f"in_power{channel}_input": value}
            path = self.write(f"bus/i2c/drivers/ina3221x/{address}/{folder}", **files)
        return path

    def ina3221_hwmon(self, address, millivolts_and_milliamperes, **files):
        for channel, (rail, (voltage, current)) in enumerate(millivolts_and_milliamperes.items(), start=1):
            files |= {f"in{channel}_label": rail, f"in{channel}_input": voltage, f"curr{channel}_input": current}
        return self.hwmon("ina3221", address, in7_label="sum of shunt voltages", in7_input=4000, in4_input=900, **files)

    def rapl(self, zone, name, energy_uj=0, range_uj=262_143_328_850):
        return self.write(f"class/powercap/{zone}", name=name, energy_uj=energy_uj, max_energy_range_uj=range_uj)

    def program(self, name, script):
        path = self.bin / name
        path.write_text(f"#!/bin/sh\n{script}\n")
        path.chmod(0o755)
        return path


class NVMLError(Exception):
    pass


def install_nvml(monkeypatch, *gpus):
    """Each GPU is a dict of `uuid`, `minor`, `power_mw` and `energy_mj`; what is left out is not supported."""

    def query(key):
        def read(gpu):
            if key not in gpu:
                raise NVMLError("Not Supported")
            return gpu[key]() if callable(gpu[key]) else gpu[key]

        return read

    sessions = []
    nvml = types.SimpleNamespace(
        sessions=sessions,
        NVMLError=NVMLError,
        nvmlInit=lambda: sessions.append("open"),
        nvmlShutdown=sessions.pop,
        nvmlDeviceGetCount=lambda: len(gpus),
        nvmlDeviceGetHandleByIndex=gpus.__getitem__,
        nvmlDeviceGetUUID=query("uuid"),
        nvmlDeviceGetMinorNumber=query("minor"),
        nvmlDeviceGetPowerUsage=query("power_mw"),
        nvmlDeviceGetTotalEnergyConsumption=query("energy_mj"),
    )
    monkeypatch.setitem(sys.modules, "pynvml", nvml)
    return nvml


@contextmanager
def jtop_service(folder, power):
    """A fake service that sends this `power` over the socket `folder/socket`."""
    source = folder / "power.json"
    source.write_text(json.dumps(power))
    arguments = [sys.executable, Path(__file__).with_name("jtop_service.py"), folder / "socket", source]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout.readline() == b"ready\n"
            yield types.SimpleNamespace(stall=source.unlink, die=process.kill, process=process)
        finally:
            process.kill()


def first_reading(meter):
    with closing(meter.readings()) as readings:
        return next(readings)


def total_w(meter):
    reading = first_reading(meter)
    return sum(reading[rail] for rail in meter.total)


def energy_of(meter, windows):
    """What the host makes of a stopped meter's samples."""
    samples = meter.take()
    values = np.array([values for _, values in samples], dtype=float).reshape(-1, len(meter.rails))
    trace = Trace(np.array([time_s for time_s, _ in samples]), dict(zip(meter.rails, values.T, strict=True)))
    start_s, end_s = np.array(windows, dtype=float).T
    calls = Calls(start_s, end_s, np.ones(len(windows), int), np.zeros(len(windows), int))
    facts = msgspec.convert(meter.facts(), MeterFacts)
    return measure_energy(trace, facts, calls, [Session(0, 0, meter_fault=meter.fault)])
