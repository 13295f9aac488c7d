"""Run a gate command, and write the names of the files that it read and left unchanged.

Usage: python -m MODULE REPORT_PATH COMMAND [ARG...], in the project's root. It is a process of its
own because a process can have one tracer, for one command.
"""

import json
import subprocess
import sys
from pathlib import Path

from secdev_newton.provenance.guest.tracer import TracingUnavailableError, create_tracer


def main() -> int:
    report_path, *argv = sys.argv[1:]
    tracer = create_tracer(Path.cwd())
    tracer.start_tracing([])
    exit_status = subprocess.call(argv, preexec_fn=tracer.attach_child)
    try:
        trace = tracer.finish_trace()
    except TracingUnavailableError as error:
        report: dict[str, object] = {"error": str(error)}
    else:
        report = {"inputs": [name for name in trace.inputs if name not in trace.outputs]}
    Path(report_path).write_text(json.dumps(report))
    return exit_status if exit_status >= 0 else 128 - exit_status


if __name__ == "__main__":
    sys.exit(main())
