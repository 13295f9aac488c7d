"""Init's loop. It has one thread, so it still responds when the agent has used up all processes.

The daemon sends it a listening socket whose path exists on the host alone. No agent code has run
by then, and init cannot be traced or signalled from inside, so the host can trust its responses.
"""

import os
import selectors
import signal
import socket
import time
from contextlib import suppress

from secdev.common import mount_table, rpc
from secdev.common.errors import SecdevError
from secdev.common.schema import decode_message
from secdev.guest import limits
from secdev.guest.init import confinement, environment, kernel, processes, writers
from secdev.guest.init.sessions import GRACE_SECONDS, Sessions
from secdev.protocol import layout
from secdev.protocol.init_requests import (
    BusyPeriodsRequest,
    ListenRequest,
    RunRequest,
    SignalRequest,
    SuspendWritersRequest,
    WrittenFilesRequest,
)


class Init:
    def __init__(
        self, listener: socket.socket, required_mounts: dict[str, bool], sessions: Sessions
    ) -> None:
        self._listener = listener
        self._required_mounts = required_mounts
        self._sessions = sessions
        self._suspender = writers.WriterSuspender()
        self._selector = selectors.DefaultSelector()

    def serve_forever(self) -> None:
        signals, wakeup_socket = socket.socketpair()
        wakeup_socket.setblocking(False)
        signal.set_wakeup_fd(wakeup_socket.fileno(), warn_on_full_buffer=False)
        # PID 1 gets only the signals that it handles, so a stray `pkill python` is harmless.
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        signal.signal(signal.SIGPWR, lambda *_: self._shut_down(GRACE_SECONDS))
        for source in (signals, self._listener):
            self._selector.register(source, selectors.EVENT_READ)
        while True:
            for key, _ in self._selector.select(0.02 if self._sessions.is_terminating else None):
                if key.fileobj is signals:
                    signals.recv(4096)
                elif key.fileobj is self._listener:
                    with suppress(OSError):
                        client = rpc.Channel(self._listener.accept()[0])
                        self._selector.register(client.socket, selectors.EVENT_READ, client)
                else:
                    self._serve_request(key.data)
            self._sessions.reap_children()

    def _serve_request(self, client: rpc.Channel) -> None:
        try:
            try:
                self._dispatch_request(client, client.receive(5))
            except SecdevError as error:
                client.send_error(error)
        except OSError:
            self._sessions.disconnect_client(client)
            self._selector.unregister(client.socket)
            client.close()

    def _dispatch_request(self, client: rpc.Channel, request: rpc.Message) -> None:
        match request["op"]:
            case RunRequest.operation:
                self._sessions.start_session(
                    client, decode_message(request, RunRequest, "The request")
                )
            case SignalRequest.operation:
                signal_request = decode_message(request, SignalRequest, "The request")
                self._sessions.forward_signal(client, signal_request.number)
            case ListenRequest.operation:
                port = decode_message(request, ListenRequest, "The request").port
                with socket.create_server(("127.0.0.1", port), backlog=512) as listener:
                    # Where BBR is the default, its pacing costs a third of loopback's throughput.
                    with suppress(OSError):
                        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_CONGESTION, b"reno")
                    client.send({}, [listener.fileno()])
            case "namespace":
                with open("/proc/self/ns/mnt", "rb") as namespace:
                    client.send({}, [namespace.fileno()])
            case "gaps":
                client.send(
                    {
                        "gaps": confinement.find_mount_violations(
                            self._required_mounts, mount_table.read_mounts()
                        )
                    }
                )
            case "activity":
                names = sorted({process.name for process in processes.list_live_processes()})
                client.send({"processes": names[:20]})
            case BusyPeriodsRequest.operation:
                client.send({"periods": self._sessions.busy_periods})
            case WrittenFilesRequest.operation:
                client.send({"paths": writers.list_written_files()})
            case SuspendWritersRequest.operation:
                if decode_message(request, SuspendWritersRequest, "The request").is_enabled:
                    self._suspender.suspend_writers()
                else:
                    self._suspender.continue_writers()
                client.send({})
            case "shut down":
                self._shut_down(GRACE_SECONDS if request["gently"] else 0)
            case unknown:
                raise SecdevError(f"This sandbox is too old for {unknown!r}.", "Run `secdev stop`.")

    def _shut_down(self, grace_seconds: float) -> None:
        """Give everything a moment to save its work; init's exit then ends what is left."""
        for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGCONT):
            processes.send_signal([-1], number)
        deadline = time.monotonic() + grace_seconds
        while processes.list_live_processes() and time.monotonic() < deadline:
            time.sleep(0.01)
        os._exit(0)


def main() -> None:
    kernel.set_traceable(False)
    with rpc.connect(layout.DAEMON_DIRECTORY / layout.HANDOVER_SOCKET) as daemon:
        config = daemon.receive(60)
        listener = socket.socket(fileno=daemon.take_descriptors()[0])
        try:
            confinement.verify_confinement(config["mounts"])
        except SecdevError as error:
            daemon.send_error(error)
            raise SystemExit(1) from None
        cgroup = limits.Cgroup.find_current()
        environment.apply_limits(cgroup, config["uncontrolled"])
        environment.populate_home()
        daemon.send({})
    required_mounts = {target: config["mounts"][target] for target in config["vital"]}
    Init(listener, required_mounts, Sessions(cgroup)).serve_forever()


if __name__ == "__main__":
    main()
