"""Names that the host and the sandbox agree on. The project keeps its host path inside."""

from pathlib import Path

USER = "secdev"
HOME = Path("/home/secdev")

# The read-only environment of secdev's code; the agent's packages never enter it.
RUNTIME = Path("/opt/secdev")
# The image's interpreters. No host has this path, so it identifies what was made inside.
INTERPRETERS = Path("/opt/secdev-python")
AGENT_PYTHON = INTERPRETERS / "bin/python3"

RUN = Path("/run/secdev")
# Written by the daemon, read-only inside: its socket and whatever its services publish.
DAEMON_DIRECTORY = RUN / "warden"
DAEMON_SOCKET = "warden.sock"
HANDOVER_SOCKET = "handover.sock"
# Written inside, emptied at each start.
GUEST_DIRECTORY = RUN / "guest"

PROXY_PORT = 3128
PROJECT_VARIABLE = "SECDEV_PROJECT"
# The launcher's limits, for hosts where no cgroup enforces them.
CPUS_VARIABLE = "SECDEV_CPUS"
MEMORY_VARIABLE = "SECDEV_MEMORY"

PLAN_DIRECTORY = ".plan"
USER_FILES = ("PLAN.md", "CONTRACT.md", "ROLES.md", "HANDOFF.md")
