"""The common part of process 1 in an isolated container.

Nothing in the container can signal or trace process 1. It exits when the host's socket closes,
and the kernel then ends the container.
"""

import os
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

from secdev.common import rpc
from secdev.common.errors import SecdevError
from secdev.guest.init import confinement, environment, kernel
from secdev.guest.limits import Cgroup
from secdev_newton.isolation import CONTROL_SOCKET

CHILD_OOM_SCORE = "1000"  # when memory runs out, the kernel picks the child


def run_init(serve_requests: Callable[[rpc.Channel, str, Cgroup], None]) -> NoReturn:
    """Verify the confinement, then call `serve_requests(channel, role, cgroup)`.

    That function first sends an empty message, to report that the container is ready.
    """
    if os.getpid() != 1:
        sys.exit("This is the init of an isolated container; it runs only as process 1.")
    kernel.set_traceable(False)
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # only signals with a handler reach process 1
    with suppress(OSError), rpc.connect(CONTROL_SOCKET) as channel:
        try:
            config, cgroup = channel.receive(), Cgroup.find_current()
            confinement.verify_confinement(config["mounts"])
            environment.apply_limits(cgroup, config["uncontrolled"])
            serve_requests(channel, config["role"], cgroup)
        except SecdevError as error:
            channel.send_error(error)
    os._exit(0)


def signal_all_processes(signal_number: int) -> None:
    """Signal every other process in this container."""
    with suppress(ProcessLookupError):
        os.kill(-1, signal_number)


def reap_all_processes() -> None:
    with suppress(ChildProcessError):
        while True:
            os.wait()
