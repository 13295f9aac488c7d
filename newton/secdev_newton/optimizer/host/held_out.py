"""Seeds and data for `secdev optimize verify`, which the sandbox must never have seen."""

import hashlib
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from secdev.common.errors import SecdevError
from secdev.common.git.repository import encode_lines
from secdev.features.git_sync.host_repository import HostRepository
from secdev.features.git_sync.lfs import LfsStore, Pointer
from secdev.sandbox.options import Options
from secdev.sandbox.spec import list_user_mounts
from secdev_newton.optimizer.description import MAX_SEEDS, SEED_RANGE, Description, parse_seeds
from secdev_newton.optimizer.host import freezing
from secdev_newton.optimizer.host.extension import check_not_mounted
from secdev_newton.optimizer.host.records import HeldOutConfig
from secdev_newton.optimizer.host.run import Run

SEEDS_FILE = Path("seeds.txt")
DATA_DIRECTORY = "data"  # in the evaluator's directory


def store_held_out_data(run: Run, description: Description, source: Path | None) -> None:
    """Call after freezing the evaluator. `verify` uses it with `source` overlaid on its data."""
    seeds: set[int] = set()
    if source:
        _check_unseen(run, source)
        shutil.copytree(run.evaluator, run.held_out_data, copy_function=os.link)
        freezing.copy_read_only(source, Path(), run.held_out_data / DATA_DIRECTORY)
        if (source / SEEDS_FILE).exists():
            seeds = _read_seeds(source / SEEDS_FILE, description)
    if not seeds:
        while len(seeds) < description.held_out_seeds:
            seeds |= {secrets.randbelow(SEED_RANGE)} - set(description.seeds)
    run.save_held_out_config(HeldOutConfig(sorted(seeds), str(source) if source else None))


def _read_seeds(path: Path, description: Description) -> set[int]:
    lines = path.read_text("utf-8-sig", errors="replace").replace(",", " ").splitlines()
    try:
        seeds = parse_seeds([word for line in lines for word in line.split("#")[0].split()])
    except ValueError:
        raise SecdevError(
            f"{path} is not a list of seeds.",
            f"Give 1 to {MAX_SEEDS} different integers below 2^32, one on each line.",
        ) from None
    if shared := set(seeds) & set(description.seeds):
        raise SecdevError(f"The seed {min(shared)} of {path} is also the run's.", "Choose another.")
    return set(seeds)


def _check_unseen(run: Run, source: Path) -> None:
    root = run.project.root
    mounts = list_user_mounts(Options.load(run.project))
    check_not_mounted(source, [root, run.project.home, *(mount.source for mount in mounts)])
    origin = HostRepository.find_for_project(root)
    algorithm = origin.object_format if origin else "sha1"
    sizes = {
        path: (source / path).stat().st_size for path in freezing.list_regular_files(source, Path())
    }
    path_by_blob_id = {
        freezing.compute_blob_id(source, path, algorithm): path for path in sizes if sizes[path]
    }
    if not path_by_blob_id:
        raise SecdevError(f"{source} holds no data.", "Fill it, or leave --held-out out.")
    hint = "Hold out only what the agent has never been able to read."
    for path in _find_files_by_size(root, set(sizes.values())):
        with suppress(OSError):
            if duplicate := path_by_blob_id.get(freezing.compute_blob_id(root, path, algorithm)):
                raise SecdevError(
                    f"The project holds a copy of {source / duplicate}: {path}.", hint
                )
    if origin:
        for row in origin.repository.read_lines(
            "cat-file", "--batch-check", stdin=encode_lines(path_by_blob_id)
        ):
            if not row.endswith("missing"):
                duplicate = path_by_blob_id[row.split()[0]]
                raise SecdevError(f"The project's git history holds {source / duplicate}.", hint)
        lfs_store = LfsStore(origin)
        for path in path_by_blob_id.values():
            with open(source / path, "rb") as file:
                oid = hashlib.file_digest(file, "sha256").hexdigest()
            if lfs_store.has_object(Pointer(oid, sizes[path])):
                raise SecdevError(f"The project's Git LFS store holds {source / path}.", hint)


def _find_files_by_size(root: Path, sizes: set[int]) -> Iterator[Path]:
    for directory, subdirectories, files in os.walk(root):
        subdirectories[:] = [name for name in subdirectories if name != ".git"]
        for path in (Path(directory, name) for name in files):
            with suppress(OSError):
                if path.lstat().st_size in sizes:
                    yield path.relative_to(root)
