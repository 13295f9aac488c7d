"""research-audit"""

import gc
import json
from collections import Counter

from secdev.common.text import escape_line, format_count
from secdev.guest.command import Parser, entry_point, get_project_root
from secdev_newton.audit import checks
from secdev_newton.audit_context import AuditContext
from secdev_newton.record import protection

_MAX_SHOWN_PER_CHECK = 25

_DESCRIPTION = """\
Check the record: the user's files are protected, the scaffold is complete, no large file is
tracked, entries are well formed and closed ones unaltered, their paths exist, claims are graded and
backed, manifests are intact, no result is stale, a clone has the evidence, citations resolve and
have cards, figures come from scripts, and the numbers in the paper are traced.
Silent if all is well. Exits 1 on errors."""


@entry_point
def main() -> int:
    parser = Parser("research-audit", _DESCRIPTION, "research-audit --build")
    for name, check in checks.ON_REQUEST.items():
        parser.add_argument(f"--{name}", dest=name, action="store_true", help=check.__doc__)
    parser.add_argument("--json", action="store_true", help="print all findings as JSON")
    args = vars(parser.parse_args())
    gc.disable()  # all parsed data stays in use, so a collection would only cost time
    root = get_project_root()
    protection.synchronize_record(root)
    findings = checks.run_checks(
        AuditContext(root), [name for name in checks.ON_REQUEST if args[name]]
    )
    error_count = sum(finding["severity"] == "error" for finding in findings)
    warning_count = len(findings) - error_count
    if args["json"]:
        counts = {"errors": error_count, "warnings": warning_count}
        print(json.dumps({**counts, "findings": findings}, indent=2))
    elif findings:
        count_by_check: Counter[str] = Counter()
        for finding in sorted(findings, key=lambda finding: finding["severity"]):
            count_by_check[finding["check"]] += 1
            if count_by_check[finding["check"]] <= _MAX_SHOWN_PER_CHECK:
                print(
                    escape_line("{file}:{line}: {severity}: {message} [{check}]".format(**finding))
                )
                print(f"    {escape_line(finding['remedy'])}")
        hidden_count = sum(
            max(0, count - _MAX_SHOWN_PER_CHECK) for count in count_by_check.values()
        )
        hidden_note = f"; {hidden_count:,} of them are only in --json" if hidden_count else ""
        totals = (format_count(error_count, "error"), format_count(warning_count, "warning"))
        print(", ".join(totals) + hidden_note)
    return 1 if error_count else 0
