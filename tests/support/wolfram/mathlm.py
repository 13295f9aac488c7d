"""A fake licence server, on the test bed. A licence is held while its connection is open.

It sends the responses in the file `responses` first, and then grants every request. `held/` has a
file per held licence, and `requests` a line per request. It prints its port and daemonizes.
"""

import os
import socketserver
from pathlib import Path


class LicenceHandler(socketserver.BaseRequestHandler):
    def handle(self):
        response, *remaining_responses = Path("responses").read_text().split() or ["granted"]
        Path("responses").write_text(" ".join(remaining_responses))
        with open("requests", "a") as log:
            print(response, file=log)
        held_path = Path("held", str(self.client_address[1]))
        held_path.touch()
        try:
            self.request.sendall(response.encode())
            self.request.recv(1)
        finally:
            held_path.unlink()


Path("held").mkdir()
Path("responses").touch()
server = socketserver.ThreadingTCPServer(("127.0.0.1", 0), LicenceHandler)
print(server.server_address[1], flush=True)
if not os.fork():
    os.setsid()
    for descriptor in range(3):
        os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)
    server.serve_forever()
