"""A Dask scheduler and workers with TLS, set up as docs/cluster.md says, on the loopback of a private network.

Dask looks for its own route by aiming a socket at a public address. So each scene here plays inside bubblewrap, where
there is no other interface, and where every process ends with the scene.
"""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

from tests import lab

ADDRESS = "tls://127.0.0.1:8786"
_DASK = [sys.executable, "-m", "dask"]
_CONFIG = """
distributed:
  comm:
    require-encryption: true
    tls:
      ca-file: {0}
      scheduler: {{cert: {0}}}
      worker: {{cert: {0}}}
      client: {{cert: {0}}}
"""


def play(bwrap, scene, folder):
    """What the function of this name returns, having run in a network and a process table of its own."""
    private = ["--dev-bind", "/", "/", "--unshare-net", "--unshare-pid", "--proc", "/proc", "--die-with-parent"]
    command = [bwrap, *private, sys.executable, "-m", __name__, scene, folder]
    done = subprocess.run(command, cwd=Path(__file__).parents[3], capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def configuration(folder, name):
    pem, config = folder / f"{name}.pem", folder / f"{name}.yaml"
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"]
    request = ["openssl", "req", "-x509", *key, "-subj", "/CN=wattmark", "-keyout", pem, "-out", pem]
    subprocess.run(request, check=True, capture_output=True)
    config.write_text(_CONFIG.format(pem))
    return str(config)


class Farm:
    def __init__(self, folder):
        self.folder = folder
        os.environ["DASK_CONFIG"] = configuration(folder, "farm")
        listen = ["--host", "127.0.0.1", "--protocol", "tls", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        self._start("scheduler", "scheduler", *listen)

    def worker(self, name, resources="local=1"):
        """A machine of its own, as far as locks and caches go."""
        home = self.folder / name
        listen = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0", "--no-nanny"]
        machine = {"BOARD": name, "XDG_CACHE_HOME": str(home), "WATTMARK_LOCK": f"{home}.lock"}
        arguments = ["worker", ADDRESS, *listen, "--nthreads", "1", "--local-directory", home]
        process = self._start(name, *arguments, "--resources", resources, **machine)
        lab.until(lambda: "Registered to" in (self.folder / f"{name}.log").read_text())
        return process

    def contest(self, **environment):
        arguments = ["contest", self.folder / "contest.toml", "--out", self.folder / "out", "--no-pages", "--json"]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return lab.started(*arguments, "--scheduler", ADDRESS, env=os.environ | environment, **pipes)

    def _start(self, name, *arguments, **environment):
        with open(self.folder / f"{name}.log", "w") as log:
            return subprocess.Popen([*_DASK, *arguments], stdout=log, stderr=log, env=os.environ | environment)


def ended(process):
    out, err = process.communicate()
    return {"status": process.returncode, "json": json.loads(out or "null"), "err": err}


def a_worker_dies(folder):
    farm = Farm(folder)
    workers = {name: farm.worker(name) for name in ("left", "right")}
    contest = farm.contest()
    busy = lab.until(lambda: [path.name.removeprefix("stalled-") for path in folder.glob("stalled-*")])
    workers[busy[0]].send_signal(signal.SIGKILL)
    first = ended(contest)
    stranger = ended(farm.contest(DASK_CONFIG=configuration(folder, "stranger")))
    return {"killed": busy[0], "first": first, "again": stranger}


def it_is_held_twice(folder):
    farm = Farm(folder)
    farm.worker("left")
    first = ended(farm.contest())
    made = sorted(map(str, folder.rglob("record.json")))
    return {"first": first, "again": ended(farm.contest()), "made": made}


def a_stranger_calls(folder):
    farm = Farm(folder)
    farm.worker("left")
    return ended(farm.contest(DASK_CONFIG=configuration(folder, "stranger")))


def no_worker_has_the_board(folder):
    from wattmark import SetupError, contest
    from wattmark.contests.cluster import dispatch

    Farm(folder).worker("left", "ssh://another=1")
    dispatch.WORKER_PATIENCE_S = 0
    try:
        contest(folder / "contest.toml", folder / "out", scheduler=ADDRESS)
    except SetupError as error:
        return str(error)


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](Path(sys.argv[2]))))
