"""The machines that run submissions, this one or one reached through the user's own ssh, and the link to them.

The agent's code travels over the link, so a target installs nothing.
"""

import base64
import io
import json
import marshal
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from importlib.machinery import SourceFileLoader
from importlib.util import MAGIC_NUMBER
from pathlib import Path, PurePosixPath
from typing import IO, Any, Self

import msgspec

from wattmark.core.errors import InputError, SetupError
from wattmark.core.runs import Machine
from wattmark.harness.agent.environment import is_secret

LOCAL = "local"

_SSH = re.compile(r"ssh://(?:(?P<user>\w[\w.@-]*)@)?(?P<host>\w[\w.-]*|\[[0-9A-Fa-f:.%\w]+\])(?::(?P<port>\d{1,5}))?/?")
# No terminal; no agent or display for a stranger's code to borrow; and a dead link is noticed within a minute.
_SSH_OPTIONS = ("-T", "-a", "-x", "-oConnectTimeout=20", "-oServerAliveInterval=15", "-oServerAliveCountMax=4")
# In a bare locale, Python 3.6 can open no file with a letter beyond ASCII in its name.
_IN_UTF8 = ("env", "LC_ALL=C.UTF-8")
_VARIABLE = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_HOME, _OWN_HOME = re.compile(r"~[\w.-]*/"), '"$HOME"/'
LOGIN_SCRIPTS = "/etc/profile.d"
# PYNQ sets its variables and its Python in login scripts, which ssh and sudo do not read. They are written for bash.
_AS_PYNQ_LOGS_IN = """
scripts=$(grep -lsE 'XILINX_XRT|pynq-venv|export BOARD=' "$0"/*.sh 2>/dev/null);
[ -z "$scripts" ] || exec bash -c 'for script in $0; do . "$script"; done </dev/null >&2; exec "$@"' "$scripts" "$@";
exec "$@"
""".replace("\n", " ")
# What ssh or the shell says when the agent does not start, and the remedy.
_REMEDIES = {
    "Permission denied \\(": "give it your key with ssh-copy-id",
    "Host key verification failed": "log in once with ssh, to check and accept its key",
    "^env: .*No such file": "name its Python with --python, or install one there with: sudo apt install python3",
}

Message = dict[str, Any]

_HELLO = b'{"wattmark_agent"'
_CLEARING_UP_S = 30
# The header of a .pyc file that is not compared with its source, as in PEP 552.
_UNCHECKED_BYTECODE = MAGIC_NUMBER + b"\1\0\0\0" + bytes(8)
_FIRST_LINE = "import sys; exec(sys.stdin.buffer.readline())"
_BOOTSTRAP = """
import base64, io, shutil, sys, tempfile, zipfile
if sys.version_info < (3, 6):
    sys.exit("Wattmark needs Python 3.6 or later on the target")
sys.dont_write_bytecode = True
sys.path[0] = tempfile.mkdtemp(prefix="wattmark-agent-")
try:
    zipfile.ZipFile(io.BytesIO(base64.b64decode(%r))).extractall(sys.path[0])
    from wattmark_agent.main import main
    main()
finally:
    shutil.rmtree(sys.path[0])
"""


@dataclass(frozen=True)
class Target:
    address: str = LOCAL
    python: str | None = None
    """The interpreter for the agent, and for submissions that name none."""
    label: str | None = None
    folder: Path | None = None
    """What relative paths start from on the local machine, where that is not the working folder."""
    env: tuple[tuple[str, str], ...] = ()
    """Variables for the agent and for submissions, by name."""

    @classmethod
    def of(cls, address: str, python: str | None, env: Mapping[str, object] | None) -> Self:
        return cls(address, python, env=tuple(sorted((name, str(value)) for name, value in (env or {}).items())))

    def __post_init__(self) -> None:
        if not self.is_local and not _SSH.fullmatch(self.address):
            raise InputError(f"the target {self.address!r} should be local or ssh://[user@]host[:port]")
        for name, value in self.env:
            if not _VARIABLE.fullmatch(name) or "\0" in value:
                raise InputError(
                    f"cannot set the variable {name!r}: its name may have only letters, digits and _, and its "
                    "value must not contain a NUL character"
                )

    @property
    def is_local(self) -> bool:
        return self.address == LOCAL

    @property
    def name(self) -> str:
        """What records and messages call it, without the user's name."""
        return self.label or self.host

    @property
    def host(self) -> str:
        return self.address.removeprefix("ssh://").rpartition("@")[2].rstrip("/")

    def secrets_line(self) -> bytes:
        """Python that sets the secret variables. Every user of a machine can read a command line."""
        secrets = [(os.fsencode(name), os.fsencode(value)) for name, value in self.env if is_secret(name)]
        return f"import os; os.environb.update((k, os.path.expanduser(v)) for k, v in {secrets!r}); ".encode()

    def command(self, script: str) -> list[str]:
        """The command that runs a line of Python there."""
        match, login = _SSH.fullmatch(self.address), ["sh", "-c", _AS_PYNQ_LOGS_IN, LOGIN_SCRIPTS]
        shown = [(name, value) for name, value in self.env if not is_secret(name)]
        if match is None:
            if sys.platform != "linux":
                raise SetupError("running needs Linux on the target; name one with --target ssh://HOST")
            variables = (f"{name}={os.path.expanduser(value)}" for name, value in shown)
            python = os.path.expanduser(self.python or sys.executable)
            return [*([] if "XILINX_XRT" in os.environ else login), *_IN_UTF8, *variables, python, "-c", script]
        user = ["-l", match["user"]] if match["user"] else []
        port = ["-p", match["port"]] if match["port"] else []
        # Only bash expands a tilde after an equals sign.
        variables = (f"{name}={re.sub('^~/', _OWN_HOME, _quoted(value))}" for name, value in shown)
        python = _quoted(self.python or "python3")
        remote = " ".join([shlex.join([*login, *_IN_UTF8]), *variables, python, "-c", shlex.quote(script)])
        return ["ssh", *_SSH_OPTIONS, *user, *port, "--", match["host"].strip("[]"), remote]


def _quoted(word: str) -> str:
    """For the target's shell, which alone knows where a home is."""
    home = _HOME.match(word)
    return home[0] + shlex.quote(word[home.end() :]) if home else shlex.quote(word)


class LinkLostError(SetupError):
    """The agent or the connection to it ended, or the target could not go on."""


@cache
def _agent_program(*, compiled: bool) -> bytes:
    """`compiled` adds this Python's bytecode, which saves a tenth of a second for each agent that it starts."""
    folder, packed = Path(__file__).with_name("agent"), io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_STORED if compiled else zipfile.ZIP_DEFLATED) as archive:
        for path in sorted(folder.rglob("*.py")):
            name = PurePosixPath("wattmark_agent", path.relative_to(folder).as_posix())
            archive.writestr(str(name), path.read_bytes())
            if compiled:
                code = marshal.dumps(SourceFileLoader(path.stem, str(path)).get_code(path.stem))
                cached = name.parent / "__pycache__" / f"{name.stem}.{sys.implementation.cache_tag}.pyc"
                archive.writestr(str(cached), _UNCHECKED_BYTECODE + code)
    return f"exec({_BOOTSTRAP % base64.b64encode(packed.getvalue())!r})\n".encode()


class Link:
    def __init__(self, target: Target, process: "subprocess.Popen[bytes]", complaints: IO[bytes]) -> None:
        assert process.stdin
        assert process.stdout
        self.target = target
        self._process, self._orders, self._replies, self._complaints = (
            process,
            process.stdin,
            process.stdout,
            complaints,
        )
        with suppress(BrokenPipeError):
            self._orders.write(target.secrets_line() + _agent_program(compiled=target.is_local and not target.python))
            self._orders.flush()
        # A login script may print before the agent does.
        hello = next((line[line.index(_HELLO) :] for line in self._replies if _HELLO in line), None)
        if hello is None:
            complaint = self._last_complaint()
            remedies = [remedy for pattern, remedy in _REMEDIES.items() if re.search(pattern, complaint)]
            raise SetupError("; ".join([f"could not start on the target {target.name}: {complaint}", *remedies]))
        self.machine = msgspec.convert(json.loads(hello)["wattmark_agent"], Machine)

    def ask(self, do: str, **order: Any) -> Message:
        with suppress(BrokenPipeError):  # The reply, or its absence, says why.
            self._send(do, order)
            self._orders.flush()
        line = self._replies.readline()
        if not line.endswith(b"\n"):
            raise LinkLostError(f"lost the target {self.target.name}: {self._last_complaint()}")
        reply: Message = json.loads(line)
        if "error" in reply:
            raise LinkLostError(f"on the target {self.target.name}: {reply['error']}")
        return reply

    def place(self, files: Iterable[tuple[Path, str]]) -> Iterator[str]:
        """Where the target finds each (file, SHA-256). A remote one is sent whatever its cache lacks."""
        if self.target.is_local:
            yield from (str(path.absolute()) for path, _ in files)
            return
        files = list(files)
        sizes = {sha256: path.stat().st_size for path, sha256 in files}
        reply = self.ask("missing", files=list(sizes.items()))
        missing = set(reply["missing"])
        for path, sha256 in files:
            if sha256 in missing:
                missing.remove(sha256)
                self._store(path, sha256)
            yield f"{reply['folder']}/{sha256}"
        self.ask("clock")

    def _store(self, path: Path, sha256: str) -> None:
        try:
            with open(path, "rb") as file:
                self._send("store", {"sha256": sha256, "bytes": path.stat().st_size})
                shutil.copyfileobj(file, self._orders)
        except BrokenPipeError:
            self.ask("clock")

    def _send(self, do: str, order: Message) -> None:
        # The standard encoder, since file names may hold bytes that are not UTF-8.
        self._orders.write(json.dumps({"do": do, **order}).encode() + b"\n")

    def _last_complaint(self) -> str:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(2)
        self._complaints.seek(0)
        return self._complaints.read().decode(errors="replace").strip().rpartition("\n")[2] or "the connection ended"


@contextmanager
def connect(target: Target) -> Iterator[Link]:
    """An agent on the target. Hanging up is its order to end every process and remove every file of the run."""
    with tempfile.TemporaryFile() as complaints:
        command = target.command(_FIRST_LINE)
        try:
            # A local agent outlives a kill of our process group, to clear up. ssh keeps the terminal, to ask passwords.
            process = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=complaints,
                start_new_session=target.is_local,
                cwd=target.folder if target.is_local else None,
            )
        except OSError as error:
            raise SetupError(f"cannot start {command[0]} for the target {target.name}: {error.strerror}") from None
        try:
            yield Link(target, process, complaints)
        finally:
            for pipe in filter(None, (process.stdin, process.stdout)):
                with suppress(BrokenPipeError):
                    pipe.close()
            with suppress(subprocess.TimeoutExpired):
                process.wait(_CLEARING_UP_S)
            process.kill()
            process.wait()


class Connection:
    """One agent on a target for run after run, so that ssh logs in once. It starts when first needed."""

    def __init__(self, target: Target) -> None:
        self.target = target
        self._held = ExitStack()
        self._link: Link | None = None

    @contextmanager
    def link(self) -> Iterator[Link]:
        """For one run. Afterwards the agent lets go of the device; after an error it is hung up on."""
        if self._link is None or not self._released(self._link):
            self._link = self._held.enter_context(connect(self.target))
        try:
            yield self._link
        except BaseException:
            self.close()
            raise
        self._released(self._link)

    def survey(self, *, isolation_only: bool = False, exposed: Sequence[str] = ()) -> Message:
        """What the target is and what it offers: `machine`, `isolation`, `meters` and `runtimes`."""
        with self.link() as link:
            found = link.ask(
                "survey", isolation_only=isolation_only, exposed=exposed, named=list(dict(self.target.env))
            )
            return {"machine": link.machine, **found}

    def close(self) -> None:
        self._link = None
        self._held.close()

    def _released(self, link: Link) -> bool:
        """Whether the agent is still there, and now as if it had just started."""
        try:
            link.ask("release")
        except LinkLostError:
            self.close()
        return self._link is not None
