"""research-status"""

import argparse
import gc
import json
from pathlib import Path

from secdev.common.errors import SecdevError
from secdev.common.storage import write_atomically
from secdev.common.text import escape_controls
from secdev.guest.command import Parser, entry_point, get_project_root
from secdev_newton.record import runs
from secdev_newton.record.log import Log
from secdev_newton.record.log_index import LogIndex, open_index
from secdev_newton.status import summary
lazy from secdev_newton.status import page, search

_DEFAULT_PAGE_NAME = "research-status.html"

_DESCRIPTION = """\
Print where the project stands: plan, tasks, open questions, dead ends, claims, stale results,
the latest entries and what is still open. The length is bounded, however old the project is."""

_EXAMPLE = """\
research-status
research-status --search lanczos memory
research-status --html"""


def _write_page(root: Path, index: LogIndex, path: Path) -> None:
    if path.suffix.lower() not in (".html", ".htm"):
        raise SecdevError(f"{path} is not an HTML file name.", "End it in .html.", exit_status=2)
    if not path.parent.is_dir():
        raise SecdevError(f"There is no directory {path.parent}.", "Make it, or choose another.")
    write_atomically(path, page.render_page(root, index), sync=False)
    print(escape_controls(f"Wrote {path}"))


def _print_status(root: Path, index: LogIndex, args: argparse.Namespace) -> None:
    if args.html is not None:
        _write_page(root, index, Path(args.html or root / _DEFAULT_PAGE_NAME))
        return
    if args.search:
        content = search.search_record(root, Log.read(root), " ".join(args.search))
    else:
        content = summary.build_summary(root, index)
    if args.json:
        print(json.dumps(content, indent=2))
    else:
        text = search.format_matches(content) if args.search else summary.format_summary(content)
        print(escape_controls(text))


@entry_point
def main() -> None:
    parser = Parser("research-status", _DESCRIPTION, _EXAMPLE)
    add = parser.add_argument
    add("--search", nargs="+", metavar="WORD", help="find all these words, or show an entry by id")
    add("--json", action="store_true", help="print JSON")
    add(
        "--html",
        nargs="?",
        const="",
        metavar="FILE",
        help=f"write one page (default: {_DEFAULT_PAGE_NAME})",
    )
    args = parser.parse_args()
    if args.html is not None and (args.search or args.json):
        parser.error("--html goes with neither --search nor --json")
    if args.search and not "".join(args.search).strip():
        parser.error("--search needs a word")
    gc.disable()  # all parsed data stays in use, so a collection would only cost time
    root = get_project_root()
    with open_index(root) as index:
        if not runs.close_ended_runs(root, index.notable_log.open_entries):
            return _print_status(root, index, args)
    with open_index(root) as index:
        return _print_status(root, index, args)
