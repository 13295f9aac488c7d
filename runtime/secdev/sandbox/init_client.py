"""Running a command in the sandbox as if it were local.

It goes straight to the sandbox's init. An engine's `exec` is slower, forwards no signals, leaves
the command running when its caller dies, and shows secrets to whoever may inspect the container.
"""

import os
import selectors
import signal
import subprocess
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress

from secdev.common import console, rpc, streams
from secdev.common.errors import SecdevError
from secdev.protocol.daemon_requests import ExitRequest
from secdev.protocol.init_requests import RunRequest, SignalRequest, TerminalSettings
from secdev.protocol.requests import RpcRequest
from secdev.sandbox import daemon_client, run_record
from secdev.sandbox.options import Options
from secdev.sandbox.project import Project

_TERMINAL_VARIABLES = ("TERM", "COLORTERM", "NO_COLOR")
_FORWARDED_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGQUIT, signal.SIGHUP)
_MAX_CAPTURE_BYTES = 16 * 1024**2


def run_attached(
    project: Project, argv: Sequence[str], env: Mapping[str, str] | None = None
) -> int:
    """Run `argv`, or a shell, on the caller's streams. A death by signal gives minus its number."""
    stream_settings = streams.describe_streams()
    try:
        with rpc.connect(project.init_socket) as init:
            descriptors = _start_command(project, init, argv, env, stream_settings)
            # Signals are forwarded before any output shows, and no longer once the command ends.
            with ExitStack() as stream_relay, _forward_signals(init):
                stream_relay.enter_context(
                    streams.relay_streams(stream_settings["streams"], descriptors)
                )
                result = init.receive_response()
    except ConnectionError, FileNotFoundError:
        raise _build_sandbox_ended_error(project) from None
    for note in result["notes"]:
        console.print_notice(note)
    return int(result["status"])


def capture_output(
    project: Project,
    argv: Sequence[str],
    env: Mapping[str, str] | None = None,
    *,
    timeout: float = 60,
) -> subprocess.CompletedProcess[bytes]:
    """Run `argv` with no input and collect its output, which is untrusted."""
    output = {"stdout": bytearray(), "stderr": bytearray()}
    deadline, status = time.monotonic() + timeout, None
    with rpc.connect(project.init_socket) as init, selectors.DefaultSelector() as selector:
        descriptors = _start_command(project, init, argv, env, {"streams": ["stdin", *output]})
        os.close(descriptors.pop("stdin"))
        try:
            selector.register(init.socket, selectors.EVENT_READ)
            for name, descriptor in descriptors.items():
                selector.register(descriptor, selectors.EVENT_READ, output[name])
            while (ready := selector.select(timeout if status is None else 0)) or status is None:
                if (
                    time.monotonic() > deadline
                    or sum(map(len, output.values())) > _MAX_CAPTURE_BYTES
                ):
                    raise SecdevError(
                        f"{argv[0]} in the sandbox exceeded its timeout or output limit."
                    )
                for key, _ in ready:
                    if key.data is None:
                        status = init.receive_response(timeout)["status"]
                    elif data := os.read(key.fd, 65536):
                        key.data.extend(data)
                        continue
                    selector.unregister(key.fileobj)
        finally:
            for descriptor in descriptors.values():
                os.close(descriptor)
    return subprocess.CompletedProcess(argv, status, *map(bytes, output.values()))


def send_init_request(project: Project, request: RpcRequest) -> rpc.Message:
    with rpc.connect(project.init_socket) as init:
        init.send(request.to_message())
        return init.receive_response(10)


def _start_command(
    project: Project,
    init: rpc.Channel,
    argv: Sequence[str],
    env: Mapping[str, str] | None,
    stream_settings: rpc.Message,
) -> dict[str, int]:
    names = (*_TERMINAL_VARIABLES, *Options.load(project).list_forwarded_variables(os.environ))
    with open("/proc/self/status") as status:  # os.umask can only be read by changing it
        umask = next(int(line.split()[1], 8) for line in status if line.startswith("Umask:"))
    forwarded_variables = {name: os.environ[name] for name in names if name in os.environ}
    terminal = stream_settings.get("terminal")
    run_request = RunRequest(
        argv=list(argv or ["bash", "-l"]),
        env=forwarded_variables | dict(env or {}),
        umask=umask,
        is_shell=not argv,
        streams=stream_settings["streams"],
        terminal=terminal and TerminalSettings(**terminal),
    )
    init.send(run_request.to_message())
    try:
        return dict(zip(init.receive_response(60)["streams"], init.take_descriptors(), strict=True))
    except TimeoutError:
        raise SecdevError("The sandbox does not respond.", "End it: secdev stop") from None


@contextmanager
def _forward_signals(init: rpc.Channel) -> Iterator[None]:
    def forward_signal(number: int, _: object) -> None:
        if number == signal.SIGHUP:
            os._exit(128 + number)  # init treats the disconnection as a hang-up
        with suppress(OSError):
            init.send(SignalRequest(number=number).to_message())

    handled_signals = [
        number for number in _FORWARDED_SIGNALS if signal.getsignal(number) != signal.SIG_IGN
    ]
    previous_handlers = {
        number: signal.signal(number, forward_signal) for number in handled_signals
    }
    try:
        yield
    finally:
        for number, handler in previous_handlers.items():
            signal.signal(number, handler)


def _build_sandbox_ended_error(project: Project) -> SecdevError:
    deadline = time.monotonic() + 5
    with suppress(SecdevError):
        while daemon_client.check_running(project) and time.monotonic() < deadline:
            time.sleep(0.05)  # until the daemon has noticed, and found the cause
    reason = (
        ""
        if project.run_directory.exists()
        else run_record.load_last_exit(project).get("reason", "")
    )
    return SecdevError(
        f"The sandbox ended while the command ran. {reason}".strip(), "Start it again."
    )


def report_exit(project: Project) -> None:
    """Wait for the services' `on_exit`, and print their notices."""
    try:
        lines = (
            daemon_client.send_request(project, ExitRequest())["lines"]
            if daemon_client.check_running(project)
            else []
        )
    except (OSError, SecdevError) as error:
        lines = [f"The daemon could not check the project: {error}"]
    for line in lines:
        console.print_notice(line)
