"""The seccomp profile of containers that run untrusted code.

Podman's default profile allows user namespaces, in which a read-only mount can be made writable.
"""

import errno
import json
from pathlib import Path

_NAMESPACE_FLAGS = 0x7E020000  # every CLONE_NEW* bit that clone(2) takes
_SOCKET_FAMILIES = {"unix": 1, "inet": 2, "inet6": 10, "netlink": 16}


def render_seccomp_profile() -> str:
    lines = Path(__file__).with_name("syscalls.txt").read_text().splitlines()
    rules = [
        {
            "names": [name for line in lines for name in line.partition("#")[0].split()],
            "action": "SCMP_ACT_ALLOW",
        },
        _build_rule("clone", "SCMP_CMP_MASKED_EQ", _NAMESPACE_FLAGS),
        *(_build_rule("socket", "SCMP_CMP_EQ", family) for family in _SOCKET_FAMILIES.values()),
        # A filter cannot read clone3's flags, which are in memory. On ENOSYS, libc uses clone.
        {"names": ["clone3"], "action": "SCMP_ACT_ERRNO", "errnoRet": errno.ENOSYS},
    ]
    return json.dumps(
        {"defaultAction": "SCMP_ACT_ERRNO", "defaultErrnoRet": errno.EPERM, "syscalls": rules}
    )


def _build_rule(syscall: str, comparison: str, value: int) -> dict[str, object]:
    """Allow `syscall` if its first argument matches."""
    condition = {"index": 0, "op": comparison, "value": value, "valueTwo": 0}
    return {"names": [syscall], "action": "SCMP_ACT_ALLOW", "args": [condition]}
