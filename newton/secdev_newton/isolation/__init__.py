"""Isolated execution: containers with no network and no path that the agent can write."""

from pathlib import Path

CONTROL_SOCKET = Path("/run/secdev/door.d/door.sock")
