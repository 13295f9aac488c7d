"""research-deadend"""

from secdev.guest.command import Parser, entry_point, get_project_root
from secdev_newton.record import fields, files
from secdev_newton.record.problems import DeadEnd, add_dead_end

_DESCRIPTION = "Record an abandoned approach in PROBLEMS.md, so that nobody tries it again blindly."

_EXAMPLE = """\
research-deadend "Dense diagonalisation beyond L=14" --tried "numpy.linalg.eigh at L=16" \\
    --why "needs 34 GB; see entry 3fa9c1d2" --reopen "a node with 64 GB\""""


@entry_point
def main() -> None:
    parser = Parser("research-deadend", _DESCRIPTION, _EXAMPLE)
    add = parser.add_argument
    add("title", nargs="?", metavar="TITLE", help="the approach (default: the start of --tried)")
    add("--tried", required=True, metavar="TEXT", help="what was tried")
    add("--why", required=True, metavar="TEXT", help="why it failed, with the evidence")
    add("--reopen", required=True, metavar="TEXT", help="what would make it worth another try")
    args = parser.parse_args()
    for name in ("tried", "why", "reopen"):
        if not getattr(args, name).strip():
            parser.error(f"--{name} is empty")
    title = args.title or fields.clip_text(args.tried, 80)
    add_dead_end(get_project_root(), DeadEnd(title, args.tried, args.why, args.reopen))
    print(f"Recorded in {files.PROBLEMS}: {fields.flatten_text(title)}")
