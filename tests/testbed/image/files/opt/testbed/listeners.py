"""Serves sshd on listeners that the host opened on its loopback and sent to the container.

Each account has one, so that a test can break its own connections and no others.
"""

import json
import os
import signal
import socket
import subprocess
import threading
from contextlib import suppress


class SshListener:
    def __init__(self, listener):
        self.state = "up"
        self.connections = {}  # each connection's sshd, if it got one
        threading.Thread(target=self.accept_connections, args=(listener,), daemon=True).start()

    def accept_connections(self, listener):
        while True:
            connection = listener.accept()[0]
            if self.state == "up":
                threading.Thread(
                    target=self.serve_connection, args=(connection,), daemon=True
                ).start()
            elif self.state == "frozen":
                self.connections[connection] = None
            else:
                connection.close()

    def serve_connection(self, connection):
        with connection:
            sshd = subprocess.Popen(
                ["/usr/sbin/sshd", "-i", "-E", "/var/log/sshd.log"],
                stdin=connection,
                stdout=connection,
                start_new_session=True,
            )
            self.connections[connection] = sshd
            sshd.wait()
            self.connections.pop(connection, None)

    def set_state(self, state):
        """`down` resets connections; `frozen` leaves them open and unresponsive."""
        self.state = state
        for connection, sshd in list(self.connections.items()):
            if sshd:
                with suppress(ProcessLookupError):
                    os.killpg(sshd.pid, signal.SIGSTOP if state == "frozen" else signal.SIGKILL)
            elif state != "frozen":
                connection.close()
                del self.connections[connection]


def main():
    listeners = {}
    control = socket.create_server("/door/control.sock.tmp", family=socket.AF_UNIX)
    os.chmod("/door/control.sock.tmp", 0o666)  # the directory on the host is private
    os.rename("/door/control.sock.tmp", "/door/control.sock")
    while True:
        with control.accept()[0] as host_connection, suppress(OSError, ValueError):
            frame, descriptors, _, _ = socket.recv_fds(host_connection, 4096, 1)
            request = json.loads(frame[4:])  # secdev.common.rpc's format
            if descriptors:
                listeners[request["door"]] = SshListener(socket.socket(fileno=descriptors[0]))
            else:
                listeners[request["door"]].set_state(request["state"])
            host_connection.sendall((2).to_bytes(4) + b"{}")


main()
