"""A seccomp filter that refuses the kernel's keyrings. Without a user namespace, a sandbox would share root's."""

import errno
import struct

# By the kernel's code for an architecture: the number of `add_key`, which `request_key` and `keyctl` follow.
_FIRST_CALL = {0xC000003E: 248, 0x40000003: 286, 0xC00000B7: 217, 0x40000028: 309, 0xC00000F3: 217}
_X32_BIT = 0x40000000
_LOAD, _AND, _IF_EQUAL, _IF_ABOVE, _IF_AT_LEAST, _RETURN = 0x20, 0x54, 0x15, 0x25, 0x35, 0x06
_CALL_AT, _ARCHITECTURE_AT = 0, 4
_ALLOW, _REFUSE = 0x7FFF0000, 0x00050000 | errno.EPERM


def filter_program() -> bytes:
    """Each step is an operation, how many steps to skip if true and if false, and a value."""
    steps = [(_LOAD, 0, 0, _ARCHITECTURE_AT)]
    for architecture, first in _FIRST_CALL.items():
        steps += [
            (_IF_EQUAL, 0, 6, architecture),
            (_LOAD, 0, 0, _CALL_AT),
            (_AND, 0, 0, _X32_BIT - 1),
            (_IF_AT_LEAST, 0, 2, first),
            (_IF_ABOVE, 1, 0, first + 2),
            (_RETURN, 0, 0, _REFUSE),
            (_RETURN, 0, 0, _ALLOW),
        ]
    # On any other architecture nothing starts, and so there is no such sandbox.
    return b"".join(struct.pack("HBBI", *step) for step in [*steps, (_RETURN, 0, 0, _REFUSE)])
