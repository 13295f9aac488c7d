"""What the host and the init of a replay's container agree on.

A replay may use an older image, so these names must stay.
"""

import msgspec

from secdev.protocol import layout

LOG_DIRECTORY = layout.RUN / "output"
LOG_NAME = "log"  # the command's stdout and stderr
STREAM_NAMES = ("stdout", "stderr")  # each of the two alone; an older image does not write them
REQUEST_DIRECTORY = layout.RUN / "request"
JOB_NOT_RUN_STATUS = 125  # as from `cluster wait`: the cluster failed the job, or refused it


class CommandRequest(msgspec.Struct, frozen=True):
    argv: list[str]
    directory: str = "/"
    environment: dict[str, str] = {}
    grace_seconds: float = 0  # between SIGTERM and the container's end, if the host disconnects


class CommandResult(msgspec.Struct, frozen=True):
    exit_status: int  # as a shell reports it
    is_out_of_memory: bool = False
