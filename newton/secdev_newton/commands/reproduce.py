"""`research-reproduce`: has the daemon replay the runs behind results."""

import json
import os
import sys

import msgspec

from secdev.common import rpc
from secdev.common.text import escape_line
from secdev.common.units import parse_duration
from secdev.guest.command import Parser, entry_point, get_project_root
from secdev.guest.daemon_client import DaemonUnavailableError
from secdev.guest.waiting import declare_wait
from secdev.protocol import layout
from secdev_newton.provenance import replay_report
from secdev_newton.provenance.replay_report import ReplayRequest, ReplayResult
from secdev_newton.record import protection


def _request_replay(request: ReplayRequest) -> list[ReplayResult]:
    results = []
    try:
        with rpc.connect(layout.DAEMON_DIRECTORY / layout.DAEMON_SOCKET) as channel:
            channel.send(request.to_message())
            while message := channel.receive_response():
                if "result" in message:
                    results.append(msgspec.convert(message["result"], ReplayResult))
                else:
                    print(escape_line(message["progress"]), file=sys.stderr, flush=True)
    except OSError as error:
        raise DaemonUnavailableError(error.strerror or error) from None
    return results


@entry_point
def main() -> int:
    parser = Parser(
        "research-reproduce", replay_report.DESCRIPTION, "research-reproduce data/gap.csv"
    )
    parser.add_argument("targets", nargs="*", metavar="PATH|ID")
    parser.add_argument("--timeout", metavar="DURATION", help=replay_report.TIMEOUT_HELP)
    parser.add_argument("--force", action="store_true", help=replay_report.FORCE_HELP)
    parser.add_argument("--cluster", action="store_true", help=replay_report.CLUSTER_HELP)
    parser.add_argument("--json", action="store_true", help="Print JSON.")
    args = parser.parse_intermixed_args()
    request = ReplayRequest(
        targets=tuple(args.targets),
        directory=os.getcwd(),
        timeout_seconds=parse_duration(args.timeout, require_unit=True) if args.timeout else None,
        force=args.force,
        with_jobs=args.cluster,
    )
    protection.synchronize_record(get_project_root())
    with declare_wait("a replay"):
        results = _request_replay(request)
    if args.json:
        print(json.dumps(replay_report.build_json_report(results), indent=2))
    else:
        print(replay_report.format_report(results))
    return replay_report.get_exit_status(results, request)
