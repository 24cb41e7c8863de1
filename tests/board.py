"""Boards to run on: a real OpenSSH server on loopback, and this machine with other devices and settings."""

import os
import shlex
import socket
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest


@dataclass
class Board:
    options: list[str]
    cache: Path
    port: int
    home: Path


def script(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as holder:
        return holder.getsockname()[1]


@pytest.fixture
def board(program, tmp_path, monkeypatch):
    """A server, and an `ssh` on the PATH that reads only this test's configuration, in which it is `board`."""
    sshd, ssh, keygen, port = program("sshd"), program("ssh"), program("ssh-keygen"), free_port()
    if os.geteuid() == 0 and not Path("/run/sshd").is_dir():
        pytest.skip("sshd needs /run/sshd")
    (home := tmp_path / "board").mkdir()
    for key in ("host", "user"):
        subprocess.run([keygen, "-q", "-t", "ed25519", "-N", "", "-f", home / key], check=True)
    (home / "sshd_config").write_text(
        f"ListenAddress 127.0.0.1:{port}\nHostKey {home}/host\nAuthorizedKeysFile {home}/user.pub\n"
        "UsePAM no\nStrictModes no\nPidFile none\nPasswordAuthentication no\n"
        f"SetEnv XDG_CACHE_HOME={home}/cache WATTMARK_LOCK={home}/lock HOME={home}\n"
    )
    (home / ".bashrc").write_text("echo Welcome to the board; printf 'no newline'\n")
    (home / "known_hosts").write_text(f"[127.0.0.1]:{port} {(home / 'host.pub').read_text()}")
    (home / "config").write_text(
        f"Host board\n  HostName 127.0.0.1\n  Port {port}\n"
        f"Host *\n  IdentityFile {home}/user\n  UserKnownHostsFile {home}/known_hosts\n  BatchMode yes\n"
    )
    script(home / "ssh", f'exec {ssh} -F {home}/config "$@"')
    monkeypatch.setenv("PATH", f"{home}{os.pathsep}{os.environ['PATH']}")
    with subprocess.Popen([sshd, "-D", "-e", "-f", home / "sshd_config"], stderr=subprocess.PIPE) as server:
        assert b"listening" in server.stderr.readline()
        yield Board(["--target", "ssh://board", "--python", sys.executable], home / "cache/wattmark/copied", port, home)
        server.terminate()


@pytest.fixture
def disguised(program, tmp_path):
    """Gives a Python that sees this machine with an empty /dev, and with these further mounts of bubblewrap's."""

    def python(*mounts):
        words = [program("bwrap"), "--dev-bind", "/", "/", "--dev", "/dev", *map(str, mounts), sys.executable]
        return script(tmp_path / "disguised", f'exec {shlex.join(words)} "$@"')

    return python


@pytest.fixture
def on_path(tmp_path, monkeypatch):
    """Puts a shell script of this name first on the PATH."""
    monkeypatch.setenv("PATH", f"{tmp_path / 'programs'}{os.pathsep}{os.environ['PATH']}")
    return lambda name, text: script(tmp_path / "programs" / name, text)


@pytest.fixture
def old_board(board):
    """Gives the options for a board with the oldest stack: Ubuntu 18.04's packages, or those and onnxruntime."""
    stack = Path(os.environ.get("WATTMARK_TEST_OLDEST") or Path(__file__).parents[1] / "build/oldest").absolute()
    if not (stack / "bin/bwrap").exists():
        pytest.skip("needs the oldest stack, which .ci/oldest builds")

    def options(networks):
        path = f"{stack}/{'networks' if networks else 'ubuntu'}/bin:{stack}/bin:{os.defpath}"
        return "--target", "ssh://board", "--env", f"PATH={path}"

    return options
