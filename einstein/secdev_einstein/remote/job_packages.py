"""Building a Python environment for jobs, confined.

The request is the first line on stdin. After that, stdin and stdout are a tunnel to the sandbox's
proxy, so the build reaches the project's allowed hosts and no others.
"""

import base64
import json
import os
import socket
import subprocess
import sys
from contextlib import suppress

from . import shell
from .protocol import Message
from .threads import start_server, start_thread
from .tunnel import Tunnel


def main(_: Message) -> None:
    request = json.loads(sys.stdin.buffer.readline().decode())
    tunnel = Tunnel(sys.stdin.buffer, sys.stdout.buffer)
    listener = socket.socket()
    listener.bind(("127.0.0.1", 0))
    listener.listen(128)
    # Below full confinement this is the host's loopback, which other users share.
    password = "build:" + os.urandom(16).hex()
    proxy_url = f"http://{password}@127.0.0.1:{listener.getsockname()[1]}"

    def authenticate_client(client: socket.socket) -> None:
        with suppress(OSError):
            first_chunk = client.recv(65536)
            if base64.b64encode(password.encode()) in first_chunk:
                tunnel.add_connection(client, first_chunk)

    start_server(listener, authenticate_client)
    start_thread(tunnel.run_until_closed)
    proxy_variables = ("http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY")
    environment = {
        **os.environ,
        **request["environment"],
        **dict.fromkeys(proxy_variables, proxy_url),
    }
    argv = [shell.find_shell(), os.path.join(os.path.dirname(__file__), "job_packages.sh")]
    os._exit(subprocess.call(argv, env=environment, stdin=subprocess.DEVNULL, stdout=2))
