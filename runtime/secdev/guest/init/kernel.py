"""System calls that Python's `os` lacks."""

import ctypes
import os

_libc = ctypes.CDLL(None)
_PR_SET_DUMPABLE = 4
_CLONE_NEWUSER = 0x10000000


def set_traceable(traceable: bool) -> None:
    """Whether processes of the same user may read this one's memory and descriptors."""
    _libc.prctl(_PR_SET_DUMPABLE, int(traceable), 0, 0, 0)


def can_create_user_namespace() -> bool:
    child = os.fork()
    if child == 0:
        os._exit(_libc.unshare(_CLONE_NEWUSER) != 0)
    return os.waitpid(child, 0)[1] == 0
