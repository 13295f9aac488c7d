"""`secdev calibrate`, by which the user seals a corpus that the sandbox has never seen."""

import os
from pathlib import Path
from typing import Annotated

import typer

from secdev.common.console import print_result
from secdev.common.errors import SecdevError
from secdev.sandbox.mount_policy import paths_overlap
from secdev.sandbox.options import Options
from secdev.sandbox.project import Project
from secdev.sandbox.spec import list_user_mounts
from secdev_newton.calibration import corpus
from secdev_newton.calibration.host.label_store import LabelStore


def calibrate(
    name: Annotated[str, typer.Argument(help="A name for the trial.")],
    directory: Annotated[Path, typer.Argument(help="The corpus, outside the project.")],
) -> None:
    """Seal a corpus for research-calibrate, so that no agent can have seen its labels.

    Example: secdev calibrate critics ~/corpora/methods
    """
    project = Project.find_registered()
    spellings = directory.resolve(), Path(os.path.abspath(directory))  # the agent may plant a link
    mounts = list_user_mounts(Options.load(project))
    visible_paths = [project.root, *(mount.source for mount in mounts)]
    if any(paths_overlap(path, visible) for path in spellings for visible in visible_paths):
        raise SecdevError(
            f"{directory} lies in the project or a mount, where agents can read it.",
            f"Seal it from inside: research-calibrate seal {name} DIRECTORY",
        )
    seal = LabelStore(project, name).seal_corpus(corpus.load_corpus(directory), "host").seal
    print_result(
        f"Sealed {len(seal.cases)} cases. Inside, go on with: research-calibrate freeze {name}"
    )
