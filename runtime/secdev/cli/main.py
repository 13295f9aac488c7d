"""The `secdev` command's entry point."""

import os
import signal
import sys

from secdev.cli.command_table import get_sandbox_images
from secdev.common import console
from secdev.common.errors import SecdevError
from secdev.images.manifest import load_images, load_readable_images
lazy from secdev.cli.app import dispatch_command
lazy from secdev.launcher.flags import Flags
lazy from secdev.launcher.move_detection import follow_move
lazy from secdev.launcher.session import run_in_sandbox

LAUNCH_FAILURE_STATUS = (
    125  # as with env and timeout, distinct from the statuses of the user's command
)
_MAINTENANCE_COMMANDS = {
    "ls",
    "status",
    "stop",
    "attach",
    "logs",
    "pause",
    "inbox",
    "doctor",
    "--version",
}
# `move` must find the state at its old path, and `stop` follows only the project that it stops.
_COMMANDS_WITHOUT_PROJECT = {"move", "stop", "build", "image", "--help", "--version"}


def main() -> None:
    # If the caller closed a standard stream, no file that secdev opens may take its number.
    while (descriptor := os.open(os.devnull, os.O_RDWR)) < 3:
        pass
    os.close(descriptor)
    arguments = sys.argv[1:]
    failure_status = None
    try:
        images = (
            load_readable_images()
            if _MAINTENANCE_COMMANDS.intersection(arguments[:1])
            else load_images()
        )
        if arguments and arguments[0] in get_sandbox_images(images):
            failure_status = LAUNCH_FAILURE_STATUS
        if arguments and arguments[0] not in _COMMANDS_WITHOUT_PROJECT:
            follow_move()
        if failure_status and arguments[1:2] in ([], ["--"]):
            # The most common call has no flags, and typer takes longer to import than the rest.

            status = run_in_sandbox(images[arguments[0]], Flags(), arguments[2:])
        else:
            status = dispatch_command(images, arguments)
    except BrokenPipeError:
        status = -signal.SIGPIPE
    except (SecdevError, OSError) as error:
        console.print_notice(str(error))
        status = failure_status or getattr(error, "exit_status", 1)
    except KeyboardInterrupt:
        status = -signal.SIGINT
    if status == -signal.SIGINT:  # a shell breaks out of its loop only for a real SIGINT
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        os.kill(os.getpid(), signal.SIGINT)
    if status == -signal.SIGPIPE:
        os._exit(128 - status)
    sys.exit(128 - status if status < 0 else status)
