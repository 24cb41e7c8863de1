"""A real OpenSSH server on loopback, as a board to run on."""

import os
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
    (home / "ssh").write_text(f'#!/bin/sh\nexec {ssh} -F {home}/config "$@"\n')
    (home / "ssh").chmod(0o755)
    monkeypatch.setenv("PATH", f"{home}{os.pathsep}{os.environ['PATH']}")
    with subprocess.Popen([sshd, "-D", "-e", "-f", home / "sshd_config"], stderr=subprocess.PIPE) as server:
        assert b"listening" in server.stderr.readline()
        yield Board(["--target", "ssh://board", "--python", sys.executable], home / "cache/wattmark/copied", port, home)
        server.terminate()
