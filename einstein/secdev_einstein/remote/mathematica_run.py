"""One confined Mathematica run: receive the inputs, run the script, send back the outputs.

sshd does not detect a connection that stops responding, so the caller sends heartbeats, and the
kernel is terminated when they stop. A running sandbox keeps the code that it started with, so the
frames' kinds and fields are fixed.

From the caller:
    orders      script, start (the working directory), folders (to create), results (remote inputs),
                shelf (the directory for large outputs), silence (the heartbeat timeout), variables
    file, beat
To the caller:
    ready, stdout, stderr, file
    no licence  said (the kernel's output), pause (the delay before the retry)
    problem     what (the message), remedy (the hint)
    end         ending, status, limit, said, left (the sizes of the outputs that stay on this host),
                used (the inputs that the kernel used), digests (of remote files, by path in $HOME)
"""

import os
import shutil
import signal
import sys
from collections import deque
from contextlib import suppress

from . import bundle, frames, input_usage, mathematica_kernel, protocol, storage
from .protocol import Message
from .threads import start_thread

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .bundle import Listing
    from .frames import Frames


def main(settings: Message) -> None:
    for signal_number in (signal.SIGHUP, signal.SIGTERM, signal.SIGALRM):
        signal.signal(signal_number, _raise_disconnected)
    status = 0
    try:
        frames.send_frame(sys.stdout.buffer, "ready")
        _serve_run(settings)
    except (_CallerDisconnected, EOFError, BrokenPipeError):
        status = 128 + signal.SIGHUP
    except (protocol.RefusalError, OSError) as error:
        hint = getattr(error, "hint", "")
        frames.send_frame(sys.stdout.buffer, "problem", what=str(error), remedy=hint)
    os._exit(status)  # a thread is still reading stdin


class _CallerDisconnected(BaseException):
    pass


def _raise_disconnected(*_: object) -> None:
    raise _CallerDisconnected


def _reset_alarm_per_frame(incoming: "Frames", timeout_seconds: int) -> "Frames":
    for frame in incoming:
        signal.alarm(timeout_seconds)
        yield frame


def _discard_frames(incoming: "Frames") -> None:
    with suppress(EOFError):
        deque(incoming, maxlen=0)


def _serve_run(settings: Message) -> None:
    incoming = frames.read_frames(sys.stdin.buffer)
    request = next(incoming)[0]
    incoming = _reset_alarm_per_frame(incoming, request["silence"])
    run_directory = os.environ["TMPDIR"] + "/run"
    project_copy = run_directory + "/project"
    for name in request["folders"]:
        os.makedirs(bundle.encode_path(project_copy, name), exist_ok=True)
    listing = {}
    for header, _ in incoming:
        if header["kind"] != "file":
            break
        path = os.path.normpath(bundle.encode_path(project_copy, header["name"]))
        os.makedirs(os.path.dirname(path), exist_ok=True)
        frames.receive_file(incoming, path)
        listing[header["name"]] = bundle.record_input(path)
    start_thread(_discard_frames, incoming)
    for name, source in request["results"].items():
        path = bundle.encode_path(project_copy, name)
        bundle.provide_file(bundle.encode_path(os.environ["HOME"], source), path)
        listing[name] = bundle.record_input(path)
    os.chdir(bundle.encode_path(project_copy, request["start"]))
    script_path = os.path.normpath(os.path.join(project_copy, request["script"]))
    variables = dict(request["variables"], script=script_path)
    argv = mathematica_kernel.prepare_command(settings["kernel"], run_directory, variables)
    watcher = input_usage.InputWatcher(project_copy, _add_digests(project_copy, listing))
    outcome = mathematica_kernel.run_kernel(
        argv, run_directory, settings["timeout"], settings["licence_wait"]
    )
    used_names = outcome["used"] = watcher.list_used_names()
    remote_sizes = _send_outputs(project_copy, request["shelf"], listing)
    paths = [path for name, path in request["results"].items() if name in used_names]
    paths += [f"{request['shelf']}/{name}" for name in remote_sizes]
    home_paths = {path: os.path.join(os.environ["HOME"], path) for path in paths}
    outcome["digests"] = input_usage.compute_digests(home_paths, {})
    frames.send_frame(sys.stdout.buffer, "end", b"", left=remote_sizes, **outcome)


def _add_digests(project_copy: str, listing: "Listing") -> "Listing":
    """The watcher tells by them whether a file that grew was appended to."""
    return {
        name: [
            *entry[:4],
            bundle.hash_file(os.path.normpath(bundle.encode_path(project_copy, name))),
        ]
        if entry[0] <= bundle.MAX_FILE_BYTES
        else entry
        for name, entry in listing.items()
    }


def _send_outputs(project_copy: str, output_directory: str, listing: "Listing") -> "dict[str, int]":
    """Move the outputs over the limits to `output_directory` in $HOME, and return their sizes."""
    files, symlinks = bundle.find_outputs(project_copy, listing)
    paths = {name: bundle.encode_path(project_copy, name) for name in (*files, *symlinks)}
    sizes = {name: os.path.getsize(path) for name, path in paths.items() if os.path.isfile(path)}
    remote_sizes, small_names = {}, bundle.select_small_outputs(sizes)
    for name in sorted(sizes, key=lambda name: (sizes[name], name)):
        if name in small_names:
            with open(paths[name], "rb") as source:
                frames.send_file(sys.stdout.buffer, name, source)
        else:
            target = bundle.encode_path(os.environ["HOME"], output_directory, name)
            os.makedirs(os.path.dirname(target), exist_ok=True)
            shutil.move(os.fsdecode(paths[name]), os.fsdecode(target))
            for depth in range(name.count("/") + output_directory.count("/") + 3):  # up to $HOME
                storage.sync_path(os.path.normpath(target + b"/.." * depth))
            remote_sizes[name] = sizes[name]
    return remote_sizes
