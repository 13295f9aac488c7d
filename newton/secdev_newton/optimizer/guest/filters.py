"""The optimizer evaluates and restores stored blobs, so each must equal its working file."""

from pathlib import Path

from secdev.common.errors import SecdevError
from secdev.common.text import escape_line
from secdev_newton.git import list_paths, run_git
from secdev_newton.optimizer import OPTIMIZER


def reject_filtered_files(root: Path) -> None:
    """Raise if an active clean filter, Git LFS included, applies to a file of the optimizer."""
    paths = run_git(
        root, "ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", OPTIMIZER
    )
    fields = list_paths(run_git(root, "check-attr", "-z", "--stdin", "filter", stdin=paths))
    for driver, path in dict(zip(fields[2::3], fields[::3], strict=True)).items():
        # In the sandbox, each active driver is required and no other is.
        key = f"filter.{driver}.required"
        if run_git(root, "config", "--type=bool", "--get", key, accept=(0, 1)) == b"true\n":
            raise SecdevError(
                f"{escape_line(path)} has the git filter `{escape_line(driver)}`, so an evaluation "
                "would not get its content.",
                f"Move it out of {OPTIMIZER}/, or have the user exempt it in .gitattributes.",
            )
