"""The machines that run submissions: this one, or one reached through the user's own ssh."""

import hashlib
import re
import shlex
import sys
from dataclasses import dataclass
from pathlib import Path

from wattmark.core.errors import InputError, SetupError

LOCAL = "local"

_SSH = re.compile(r"ssh://(?:(?P<user>\w[\w.@-]*)@)?(?P<host>\w[\w.-]*|\[[0-9A-Fa-f:.%\w]+\])(?::(?P<port>\d{1,5}))?/?")
# No terminal; no agent or display for a stranger's code to borrow; and a dead link is noticed within a minute.
_SSH_OPTIONS = ("-T", "-a", "-x", "-oConnectTimeout=20", "-oServerAliveInterval=15", "-oServerAliveCountMax=4")
# In a bare locale, Python 3.6 can open no file with a letter beyond ASCII in its name.
_IN_UTF8 = ("env", "LC_ALL=C.UTF-8")


@dataclass(frozen=True)
class Target:
    address: str = LOCAL
    python: str | None = None
    """The interpreter for the agent, and for submissions that name none."""
    label: str | None = None
    folder: Path | None = None
    """What relative paths start from on the local machine, where that is not the working folder."""

    def __post_init__(self) -> None:
        if not self.is_local and not _SSH.fullmatch(self.address):
            raise InputError(f"the target {self.address!r} should be local or ssh://[user@]host[:port]")

    @property
    def is_local(self) -> bool:
        return self.address == LOCAL

    @property
    def name(self) -> str:
        """What records and messages call it, without the user's name."""
        return self.label or self.address.removeprefix("ssh://").rpartition("@")[2].rstrip("/")

    @property
    def public_name(self) -> str:
        """A plain host's name. An address that could be reached from outside is cut short, and told apart by a hash."""
        if re.fullmatch(r"[\w-]+", self.name):
            return self.name
        start = re.match(r"[^\W\d][\w-]*", self.name)
        return f"{start[0] if start else 'board'}-{hashlib.sha256(self.name.encode()).hexdigest()[:4]}"

    def command(self, script: str) -> list[str]:
        """The command that runs a line of Python there."""
        match = _SSH.fullmatch(self.address)
        if match is None:
            if sys.platform != "linux":
                raise SetupError("running needs Linux on the target; name one with --target ssh://HOST")
            return [*_IN_UTF8, self.python or sys.executable, "-c", script]
        user = ["-l", match["user"]] if match["user"] else []
        port = ["-p", match["port"]] if match["port"] else []
        remote = shlex.join([*_IN_UTF8, self.python or "python3", "-c", script])
        return ["ssh", *_SSH_OPTIONS, *user, *port, "--", match["host"].strip("[]"), remote]
