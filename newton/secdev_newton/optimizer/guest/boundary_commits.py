"""The commits that open and close a run. `secdev optimize` runs this inside the sandbox."""

import json
import sys
from pathlib import Path

from secdev.guest.command import entry_point, get_project_root
from secdev_newton.optimizer import EVALUATOR, LOG_FILE, OPTIMIZER
from secdev_newton.optimizer.experiment_log import ExperimentLog
from secdev_newton.optimizer.guest.history import History

_MAX_COMMITTED_BYTES = 5 * 1024**2  # larger evaluator files are frozen, but not committed


@entry_point
def main() -> None:
    step, directory, root = sys.argv[1], Path(sys.argv[2]), get_project_root()
    history = History(root)
    if step == "open":
        exclusions = [
            f":(exclude,literal){path.relative_to(root)}"
            for path in (root / EVALUATOR).rglob("*")
            if path.lstat().st_size > _MAX_COMMITTED_BYTES
        ]
        commit = history.commit_paths(f"Open {directory.name}", OPTIMIZER, EVALUATOR, *exclusions)
        print(json.dumps({"commit": commit, "objects": history.read_snapshot(commit).objects}))
    else:
        log = ExperimentLog.load(root / directory / LOG_FILE)
        history.reconcile_with_log(log)
        if history.restore_best(log):
            print("untried changes")
        history.commit_notes(f"Close {directory.name}", directory, str(directory / LOG_FILE))


if __name__ == "__main__":
    main()
