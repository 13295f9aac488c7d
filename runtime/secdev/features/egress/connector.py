"""Outbound connections to addresses that the policy has approved."""

import os
import select
import socket
import time
from collections.abc import Sequence
from contextlib import ExitStack
from itertools import chain, zip_longest

from secdev.common.errors import SecdevError
from secdev.protocol.destinations import Address

CONNECT_TIMEOUT_SECONDS = 30
_ATTEMPT_DELAY_SECONDS = 0.25
_MAX_ADDRESSES = 8


class UnreachableError(SecdevError):
    """The message is sent to the sandbox, so it must not contain upstream proxy credentials."""


def connect_to_first(addresses: Sequence[Address], port: int) -> socket.socket:
    """Return the first connection that succeeds.

    Attempts are staggered and alternate between address families (RFC 8305), so that a broken IPv6
    route adds little latency.
    """
    families = [
        [address for address in addresses if address.version == version] for version in (4, 6)
    ]
    families.sort(key=lambda family: addresses[0] not in family)
    untried = [address for address in chain(*zip_longest(*families)) if address][:_MAX_ADDRESSES]
    deadline, poller = time.monotonic() + CONNECT_TIMEOUT_SECONDS, select.poll()
    pending_by_fd: dict[int, socket.socket] = {}
    last_error: OSError = TimeoutError("timed out")
    with ExitStack() as attempts:
        while (untried or pending_by_fd) and (remaining_seconds := deadline - time.monotonic()) > 0:
            if untried:
                try:
                    attempt = attempts.enter_context(_start_connecting(untried.pop(0), port))
                except OSError as error:
                    last_error = error
                    continue
                pending_by_fd[attempt.fileno()] = attempt
                poller.register(attempt, select.POLLOUT)
            timeout = _ATTEMPT_DELAY_SECONDS if untried else remaining_seconds
            for descriptor, _ in poller.poll(1000 * timeout):
                poller.unregister(descriptor)
                attempt = pending_by_fd.pop(descriptor)
                if not (error_number := attempt.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR)):
                    attempt.setblocking(True)
                    return socket.socket(fileno=attempt.detach())
                last_error = OSError(error_number, os.strerror(error_number))
    raise last_error


def _start_connecting(address: Address, port: int) -> socket.socket:
    attempt = socket.socket(socket.AF_INET if address.version == 4 else socket.AF_INET6)
    attempt.setblocking(False)
    try:
        attempt.connect((str(address), port))
    except BlockingIOError:
        pass
    except OSError:
        attempt.close()
        raise
    return attempt
