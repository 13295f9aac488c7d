"""`snapshot`: restore files from the snapshots that the host keeps."""

import json
import os
import stat
import sys
from datetime import datetime

from secdev.common.content.tree_writer import RestoreStep, apply_steps
from secdev.common.schema import decode_message
from secdev.common.text import escape_line, format_count, format_table
from secdev.guest.command import Parser, entry_point
from secdev.guest.daemon_client import open_request, send_request
from secdev.protocol import snapshots

_DESCRIPTION = """\
The host takes snapshots of the project and its writable mounts: after each turn, run and job
fetch, and within a minute of any other change. You can restore from them, but not change them."""
_EXAMPLE = """\
snapshot restore data/fit.csv          # its latest version that differs from the present one
snapshot list data/fit.csv
snapshot restore figures --at 12       # as in snapshot 12; newer files there are deleted"""


@entry_point
def main() -> int:
    parser = Parser("snapshot", _DESCRIPTION, _EXAMPLE)
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("create", help="take a snapshot now, as before a risky step")
    list_parser = commands.add_parser("list", help="list the snapshots that changed PATH")
    list_parser.add_argument("path", metavar="PATH", nargs="?", default=".")
    list_parser.add_argument("--json", action="store_true")
    restore_parser = commands.add_parser("restore", help="bring back files or directories")
    restore_parser.add_argument("paths", metavar="PATH", nargs="+")
    restore_parser.add_argument("--at", metavar="TIME|ID", help="such as 12 or 2h")
    arguments = parser.parse_args()
    if arguments.command == "create":
        _take_snapshot("request")
        return 0
    if arguments.command == "list":
        _print_snapshots(arguments.path, as_json=arguments.json)
        return 0
    return _restore_paths(arguments.paths, arguments.at)


def _encode_path(path: str) -> bytes:
    return os.fsencode(os.path.abspath(path))


def _take_snapshot(reason: str) -> None:
    with open_request(snapshots.TakeSnapshotRequest(reason=reason)) as channel:
        while "progress" in channel.receive_response():
            pass


def _print_snapshots(path: str, *, as_json: bool) -> None:
    _take_snapshot("request")
    rows = send_request(snapshots.ListVersionsRequest(path=_encode_path(path)), timeout=None)[
        "rows"
    ]
    if as_json:
        print(json.dumps(rows, indent=1))
        return
    for row in rows:
        row["time"] = datetime.fromtimestamp(row["time"]).astimezone().isoformat(timespec="seconds")
    columns = ("id", "time", "added", "changed", "deleted", "reason")
    print(format_table([map(str.upper, columns), *(map(row.get, columns) for row in rows)]), end="")


def _restore_paths(paths: list[str], at: str | None) -> int:
    _take_snapshot("restore")
    steps: list[RestoreStep] = []
    with open_request(
        snapshots.PlanRestoreRequest(paths=list(map(_encode_path, paths)), at=at)
    ) as channel:
        while (response := channel.receive_response())["steps"]:
            steps += decode_message(response["steps"], list[RestoreStep], "The daemon's response")
    errors = response["errors"] | apply_steps(steps, _write_content)
    _take_snapshot("restored")
    for path, reason in errors.items():
        print(f"snapshot: not restored: {escape_line(path)}: {reason}", file=sys.stderr)
    count = sum(not stat.S_ISDIR(step.mode or 0) and step.full_path not in errors for step in steps)
    print(f"Restored {format_count(count, 'file')}.")
    return int(bool(errors))


def _write_content(step: RestoreStep, descriptor: int) -> None:
    request = snapshots.ReadContentRequest(path=os.fsencode(step.full_path), digest=step.digest)
    send_request(request, timeout=None, descriptors=[descriptor])
