"""The data behind a deliverable, which its hash covers: file by file, or through one listing."""

import os
import re
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

from secdev.common.errors import SecdevError
from secdev.common.storage import create_directory, write_atomically
from secdev_newton.provenance.claims import MAX_LISTING_BYTES, encode_listing
from secdev_newton.provenance.graph import FileVersion
from secdev_newton.provenance.guest.results import ProjectResults
from secdev_newton.provenance.models import RunManifest
from secdev_newton.team.state import LISTING_DIRECTORY

# Each status hashes the files that are covered one by one, on the host too.
MAX_DIRECT_FILES = 500
MAX_DIRECT_BYTES = 128 * 1024**2


def _list_script_runs(results: ProjectResults, scripts: Collection[str]) -> list[RunManifest]:
    """Return the latest success of each command line that names one of `scripts`."""
    runs = {}
    for run in results.graph.runs.values():
        if not run.exit_status and run.id not in results.checker.withdrawn_run_ids:
            words = set(re.split(r"[\s./'\":;]+", " ".join(run.argv)))
            if any(name in run.inputs and Path(name).stem in words for name in scripts):
                runs[run.directory, *run.argv] = run
    return list(runs.values())


def list_run_inputs(
    results: ProjectResults, versions: Iterable[FileVersion], scripts: Collection[str]
) -> set[str]:
    """Return what was read by the runs behind `versions`, and by the runs of `scripts`."""
    runs = _list_script_runs(results, scripts)
    input_versions = [FileVersion(*item) for run in runs for item in run.inputs.items()]
    runs += results.graph.list_chain([*versions, *input_versions])
    return {name for run in runs for name in run.inputs}


def _is_small_and_plain(root: Path, names: Collection[str]) -> bool:
    if len(names) > MAX_DIRECT_FILES:
        return False
    with suppress(OSError):
        return sum(os.path.getsize(root / name) for name in names) <= MAX_DIRECT_BYTES and all(
            os.path.realpath(root / name) == f"{root.resolve()}/{name}" for name in names
        )
    return False


def cover_data_files(results: ProjectResults, names: Collection[str]) -> list[str]:
    """Return the existing `names`, or the path of a listing with their digests, which it writes."""
    results.files.prefetch_digests(names)
    digests = {name: digest for name in names if (digest := results.files.get_digest(name))}
    results.files.save_digests()
    if _is_small_and_plain(results.root, digests):
        return sorted(digests)
    digest, content = encode_listing(digests)
    if len(content) > MAX_LISTING_BYTES:
        raise SecdevError(
            f"A listing of the deliverable's {len(digests):,} data files would be over 64 MiB.",
            "Combine them into fewer files.",
        )
    create_directory(results.root / LISTING_DIRECTORY)
    write_atomically(results.root / (path := f"{LISTING_DIRECTORY}/{digest}.json"), content)
    return [path]
