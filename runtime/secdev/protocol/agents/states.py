"""The agent states that `secdev status` shows."""

from enum import StrEnum

# Part of the format of status.json: the reason of an agent whose CLI failed begins with one.
EXIT_REASON_PREFIX = "it exited"
SIGNAL_REASON_PREFIX = "it was killed"


class AgentState(StrEnum):
    STARTING = "starting"
    WORKING = "working"
    IDLE = "idle"
    WAITING = "waiting"  # for a job or an answer
    LIMITED = "waiting for a reset"
    NEEDS_USER = "needs a human"
    PAUSED = "paused"
    UNMONITORED = "running"
    ENDED = "ended"
    STOPPED = "stopped"  # with its sandbox; derived on the host if an agent has no monitor
