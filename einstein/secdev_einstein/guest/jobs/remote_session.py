"""Running secdev's programs on the cluster through the daemon, and transferring files by rsync."""

import json
import os
import subprocess
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO, NamedTuple

from secdev.common import rpc
from secdev.common.errors import SecdevError
from secdev.common.process import get_error_output
from secdev.common.retry import Backoff
from secdev.common.rpc import Message
from secdev.guest.daemon_client import DaemonUnavailableError
from secdev.protocol import layout
from secdev_einstein.remote.threads import start_thread
lazy from secdev.protocol.requests import RpcRequest
lazy from secdev_einstein.common.job_models import DirectorySessionRequest

_RSYNC_CONNECTION_STATUSES = (10, 12, 30, 35, 255)
_MAX_TRANSFER_RETRY_COUNT = 3


class ConnectionLostError(SecdevError):
    """The connection to the cluster or the daemon failed. The operation can be retried."""


class RemoteSession(NamedTuple):
    stdin: BinaryIO
    stdout: BinaryIO
    stderr: BinaryIO
    channel: rpc.Channel

    def wait_for_exit(self) -> int:
        try:
            return int(self.channel.receive_response()["status"])
        except (SecdevError, OSError) as error:
            reason = str(error).splitlines()[0]
            raise ConnectionLostError(f"The session on the cluster failed: {reason}") from None


@contextmanager
def open_session(request: RpcRequest) -> Iterator[RemoteSession]:
    try:
        channel = rpc.connect(layout.DAEMON_DIRECTORY / layout.DAEMON_SOCKET)
    except OSError as error:
        raise DaemonUnavailableError(error.strerror) from None
    with channel:
        try:
            channel.send(request.to_message())
            stream_names = channel.receive_response()["streams"]
            descriptors = dict(zip(stream_names, channel.take_descriptors(), strict=True))
        except OSError as error:
            raise DaemonUnavailableError(error.strerror or error) from None
        except SecdevError as error:
            raise ConnectionLostError(error.message, error.hint) from None
        with (
            open(descriptors["stdout"], "rb") as stdout,
            open(descriptors["stderr"], "rb") as stderr,
        ):
            stdin = open(descriptors["stdin"], "wb")  # noqa: SIM115
            try:
                yield RemoteSession(stdin, stdout, stderr, channel)
            finally:
                with suppress(BrokenPipeError):
                    stdin.close()


def call_job_directory(token: str, action: str, **fields: object) -> Message:
    """Run `action` of remote/job_directory.py on the directory of the job `token`."""
    request = json.dumps({"action": action, "folder": f"jobs/{token}", **fields}).encode()
    with open_session(DirectorySessionRequest(token=token)) as session:

        def write_request() -> None:
            with suppress(OSError, ValueError), session.stdin:
                session.stdin.write(request)

        start_thread(write_request)
        output, error_output = session.stdout.read(), session.stderr.read()
        if session.wait_for_exit():
            last_line = error_output.decode(errors="replace").strip().rpartition("\n")[2]
            raise SecdevError(f"On the cluster: {last_line.removeprefix('secdev: ')}")
    response: Message = json.loads(output.partition(b"\n")[0])
    return response


def remove_job_directory(token: str) -> None:
    """Clean up after a failed submission. Errors are ignored, since they would hide its cause."""
    with suppress(SecdevError):
        call_job_directory(token, "remove")


def run_rsync(names: Iterable[str], source: str, target: str, *flags: str) -> None:
    """Each file appears atomically, and an interrupted transfer resumes."""
    argv = ["rsync", "--times", "--perms", "--partial-dir=.secdev-partial", "--protect-args"]
    argv += [*flags, "--from0", "--files-from=-", source, target]
    # The prefix keeps rsync from reading a name that starts with # as a comment.
    file_list = b"".join(b"./" + os.fsencode(name) + b"\0" for name in names)
    backoff = Backoff(1, 3)
    while (process := subprocess.run(argv, input=file_list, capture_output=True)).returncode:
        reason = get_error_output(process).partition("\n")[0]
        if process.returncode not in _RSYNC_CONNECTION_STATUSES:
            raise SecdevError(f"The transfer failed: {reason}")
        if backoff.attempt_count == _MAX_TRANSFER_RETRY_COUNT:
            raise ConnectionLostError(
                f"The transfer was interrupted: {reason}", "Repeat to resume."
            )
        time.sleep(backoff.next_delay())
