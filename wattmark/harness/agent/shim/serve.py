"""Builds the submission's class and answers the agent's requests with it."""

import builtins
import importlib
import json
import os
import sys
import traceback
from contextlib import suppress
from functools import reduce
from typing import IO, Any, Dict

from ..keeper import ANSWERS_FD, PIECE_BYTES, REQUESTS_FD, SLOTS_FD
from . import dac_sdc, got10k, toolkits
from .frames import Frames
from .handlers import ByClip, ByFrame, ContractError, Handler, Request
from .runtimes import libraries_in_use

_OUT_OF_MEMORY = ("out of memory", "failed to allocate memory", "bad_alloc")


def _plain(value: Any) -> Any:
    """Arrays, tensors and their scalars as JSON. A network gives one number as an array of one."""
    if hasattr(value, "tolist"):
        return value.item() if set(getattr(value, "shape", ())) == {1} else value.tolist()
    raise TypeError(f"a {type(value).__name__} is not a number, string, list or dict")


# JSONEncoder.encode builds this anew for every answer, which would be on the clock.
_pieces = vars(json.encoder)["c_make_encoder"](
    None, _plain, json.encoder.encode_basestring_ascii, None, ":", ",", False, False, False
)


def _encode(value: Any) -> bytes:
    try:
        return "".join(_pieces(value, 0)).encode()
    except ValueError:
        raise ContractError("the answer holds NaN or infinity") from None
    except (TypeError, RecursionError) as error:
        raise ContractError(f"the answer cannot be sent: {error}") from None


def _write(line: bytes) -> None:
    sent = 0
    while sent < len(line):
        sent += os.write(ANSWERS_FD, line[sent : sent + PIECE_BYTES])


def _send(message: Dict[str, Any]) -> None:
    _write(_encode(message) + b"\n")


def _load(settings: Dict[str, Any]) -> Handler:
    sys.path[0] = os.getcwd()
    del sys.argv[1:]
    if settings["adapter"] == "dac-sdc":
        sys.modules["dac_sdc"] = dac_sdc
    delivery = settings["delivery"]
    if delivery["first_method"]:
        got10k.provide_if_absent()
    for file in os.listdir():
        if file.endswith(".py") and file[:-3] in sys.modules and file[:-3] not in ("dac_sdc", "__main__"):
            sys.stderr.write(f"{file} cannot be imported, since a module of that name is loaded already; rename it\n")
    module, _, name = settings["entry"].partition(":")
    entry: Any = reduce(getattr, name.split("."), importlib.import_module(module))
    if settings["adapter"] == "dac-sdc":
        return dac_sdc.Callback(entry, delivery)
    if settings["adapter"]:
        return ByClip(toolkits.ADAPTERS[settings["adapter"]](entry, settings["arguments"]), delivery)
    return (ByClip if delivery["first_method"] else ByFrame)(entry(**settings["arguments"]), delivery)


def _serve(settings: Dict[str, Any], requests: IO[bytes]) -> None:
    frames = Frames(settings["delivery"], settings["as_paths"], settings["adapter"])
    handler = _load(settings)
    deterministic = bool(getattr(handler.model, "is_deterministic", False))
    own_loop = got10k.overrides_track(handler.model)
    _send({"ready": True, "batches": handler.batches, "deterministic": deterministic, "own_loop": own_loop})
    known, warming_up = b"", True
    for line in requests:
        if line != known:
            known, request = line, json.loads(line.decode())
        if request["op"] == "_reserve":
            frames.reserve(request["slot_bytes"], request["slots"])
            _send({})
        elif request["op"] == "_describe":
            warming_up = False
            _send({"libraries": libraries_in_use()})
        else:
            _answer(handler, frames, request, requests, warming_up)


def _answer(handler: Handler, frames: Frames, request: Request, requests: IO[bytes], warming_up: bool) -> None:
    """The clock starts with the request's id, which comes once the frames are in place."""
    views = frames.views(request)
    token = requests.readline()[:-1]
    try:
        answers = _encode(handler.answer(request, frames.images(request, views)))
    except Exception as error:
        if not warming_up:
            raise
        sys.stderr.write(f"the warm-up's generated frame raised {type(error).__name__}\n")
        answers = b"null"
    del views
    _write(b'{"id":%b,"answers":%b,"slot":%d}\n' % (token, answers, frames.next_slot()))


def _describe(error: BaseException) -> Dict[str, str]:
    message = str(error)[:1000].encode(errors="backslashreplace").decode()
    if isinstance(error, ContractError):
        return {"status": "invalid", "kind": "", "message": message}
    exhausted = isinstance(error, MemoryError) or any(words in message.lower() for words in _OUT_OF_MEMORY)
    kind = next(kind.__name__ for kind in type(error).__mro__ if getattr(builtins, kind.__name__, None) is kind)
    message = f"{type(error).__name__}: {message}"
    return {"status": "out_of_memory" if exhausted else "crashed", "kind": kind, "message": message}


def main() -> None:
    settings = json.loads(sys.argv[1])
    for descriptor in (REQUESTS_FD, ANSWERS_FD, SLOTS_FD):
        os.set_inheritable(descriptor, False)
    # The agent pauses whole groups, and need not wake the sandbox's own processes to do so.
    with suppress(PermissionError):
        os.setpgid(0, 0)
    # No print may crash the submission, whatever its letters and the target's locale.
    for name, descriptor in (("stdout", 1), ("stderr", 2)):
        setattr(sys, name, os.fdopen(descriptor, "w", 1, "utf-8", "backslashreplace", closefd=False))
    requests = os.fdopen(REQUESTS_FD, "rb", 1 << 16)
    if settings["command"]:
        from .relay import relay

        return relay(settings["command"], settings["delivery"]["colour"], requests)
    try:
        _serve(settings, requests)
    except BaseException as error:
        traceback.print_exc()
        sys.stdout.flush()
        _send({"error": _describe(error)})
        os._exit(1)
