"""Bundling and uploading a job's files: the code, the inputs, and links to remote data."""

import math
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from secdev.common.errors import SecdevError
from secdev.common.storage import hold_file_lock
from secdev.common.units import format_size
from secdev.protocol import layout
from secdev_einstein.common.home_paths import GUEST_MOUNT_ROOT
from secdev_einstein.guest.jobs import client, outputs, remote_session
from secdev_einstein.guest.jobs.state import get_state_path
from secdev_einstein.guest.transfer.bundle import FileBundle, is_within
from secdev_einstein.guest.transfer.index import Producer, VersionIndex
from secdev_einstein.guest.transfer.local_files import (
    get_fingerprint,
    list_unignored_files,
    walk_files,
)
from secdev_einstein.remote.bundle import MAX_TOTAL_BYTES
from secdev_einstein.remote.job_directory import MIRROR_DIRECTORY
from secdev_newton.record import files

MAX_CODE_BYTES = 512 * 1024**2
MAX_FILE_COUNT = 100_000
_MAX_DIRECTORY_COUNT = 200
_MAX_COPIED_INPUT_BYTES = 64 * 1024**2
_NON_CODE_PATHS = (
    *("data", "draft", "paper", ".record", layout.PLAN_DIRECTORY, *layout.USER_FILES),
    *(files.LOG, files.TASKS, files.PROBLEMS, files.LITERATURE, files.REFERENCES),
)
_DIRECTORY_PATTERNS = ("data/*/", "[!.]*/", "data/*/*/", "[!.]*/[!.]*/")
_EXCLUDED_DIRECTORIES = (files.RUNS, files.SOURCES, "data/jobs")


@dataclass
class JobBundle(FileBundle):
    links: dict[str, str] = field(default_factory=dict)  # to paths on the cluster
    # By input: the submission time before which no job's version may replace it.
    origins: dict[str, float] = field(default_factory=dict)


def list_code_files(root: Path) -> dict[str, os.stat_result]:
    """Return the files that git does not ignore, committed or not, except `_NON_CODE_PATHS`."""
    excludes = (f"--exclude=/{name}" for name in _NON_CODE_PATHS)
    names = list_unignored_files(root, *excludes, "--", *(f":!{name}" for name in _NON_CODE_PATHS))
    code_files = dict(pair for name in names for pair in walk_files(root, name.rstrip("/")))
    if (size := sum(status.st_size for status in code_files.values())) > MAX_CODE_BYTES:
        largest = max(code_files, key=lambda name: code_files[name].st_size)
        raise SecdevError(
            f"The project's code has {format_size(size)}, and the limit is "
            f"{format_size(MAX_CODE_BYTES)}. Its largest file is {largest}.",
            "Move data to data/ and name it with --input, or list it in .gitignore.",
        )
    return code_files


def create_bundle(
    index: VersionIndex, inputs: Sequence[str], script: str, arguments: Sequence[str]
) -> JobBundle:
    """Bundle the code, `inputs`, and the project files that `script` or `arguments` name."""
    bundle = JobBundle(index.root, MAX_FILE_COUNT, list_code_files(index.root))
    bundle.add_directories(_DIRECTORY_PATTERNS, _MAX_DIRECTORY_COUNT, _EXCLUDED_DIRECTORIES)
    commands = re.sub(r"(?m)^[ \t]*#.*", "", script)
    words = re.findall(r"[\w./+@-]+", " ".join([commands, *arguments]))
    for word in {*words, *arguments, *(argument.rpartition("=")[2] for argument in arguments)}:
        bundle.add_mentioned_path(word)
    for word in inputs:
        _add_input(bundle, word)
    if len(bundle.files) > MAX_FILE_COUNT:
        raise SecdevError(
            f"A job can receive at most {MAX_FILE_COUNT:,} files.", "Pack small ones with tar."
        )
    bundle.hash_files(index)
    return bundle


def _add_input(bundle: JobBundle, word: str) -> None:
    path = Path(os.path.abspath(word))
    if GUEST_MOUNT_ROOT in path.parent.parents:  # below ~/remote/LABEL
        name = "/".join(path.relative_to(GUEST_MOUNT_ROOT).parts[1:])
        bundle.links[name] = name
    elif bundle.root in path.parents:
        bundle.add_input(str(path.relative_to(bundle.root)))
    else:
        raise SecdevError(
            f"The input {word} is neither in the project nor in ~/remote.",
            "Copy it to data/. A file on the cluster needs no --input: use its path there.",
        )


def select_newest_inputs(
    index: VersionIndex, bundle: JobBundle, dependencies: Sequence[str]
) -> None:
    """Replace the local files of `bundle` that are older than a result on the cluster."""
    paths = {*bundle.mentioned_paths, *bundle.input_paths}
    if "data" in bundle.input_paths or any(path.startswith("data/") for path in paths):
        outputs.register_unfetched_outputs(index)
    if missing_paths := bundle.select_newest_inputs(index, "cluster"):
        raise SecdevError(f"The input {missing_paths[0]} does not exist.")
    if dependencies:
        _record_origins(index, bundle, _list_ancestors(dependencies))


def _list_ancestors(dependencies: Sequence[str]) -> list[Producer]:
    """Return the direct and indirect dependencies, latest first. A job inherits from all."""
    producers: dict[str, Producer] = {}
    pending_tokens = list(dependencies)
    while pending_tokens:
        if (token := pending_tokens.pop()) not in producers:
            job = client.get_job(token)
            producers[token] = outputs.create_producer(job)
            pending_tokens += job.dependency_tokens
    return sorted(producers.values(), key=lambda producer: -producer.submitted)


def _record_origins(index: VersionIndex, bundle: JobBundle, ancestors: Sequence[Producer]) -> None:
    """Keep the outputs of `ancestors` from replacing the inputs that are newer."""
    for name in (*bundle.files, *bundle.results):
        if latest := index.get_latest_result(name):
            bundle.origins[name] = latest.producer.submitted
    for name, status in bundle.files.items():
        for producer in ancestors:
            if status.st_ctime_ns >= producer.started_ns and index.is_edited_since(name, producer):
                edit_time = math.nextafter(producer.submitted, math.inf)
                bundle.origins[name] = max(edit_time, bundle.origins.get(name, 0))
                break


def _select_shared_inputs(bundle: JobBundle) -> list[str]:
    """Return the --input files that are too large to copy. Jobs share them read-only."""
    sizes = {name: status.st_size for name, status in bundle.files.items()}
    shared_names = [name for name, size in sizes.items() if size > _MAX_COPIED_INPUT_BYTES]
    remaining_bytes = MAX_TOTAL_BYTES
    for result in sorted(bundle.results.values(), key=lambda result: result.size):
        remaining_bytes -= result.size
        if result.size > _MAX_COPIED_INPUT_BYTES or remaining_bytes < 0:
            shared_names.append(result.path)
    return [
        name for name in shared_names if any(is_within(name, path) for path in bundle.input_paths)
    ]


def send_bundle(index: VersionIndex, bundle: JobBundle, token: str) -> None:
    """Update the mirror with the files that it lacks, and fill the job's directory from it."""
    versions: dict[str, str | None] = {
        name: f"{bundle.digests[name]}:{status.st_mode:o}:{status.st_mtime_ns}"
        for name, status in bundle.files.items()
    }
    fields = {
        "results": {name: result.remote_path for name, result in bundle.results.items()},
        "shared": _select_shared_inputs(bundle),
        "links": bundle.links,
        "origins": bundle.origins,
        "folders": [bundle.working_directory, *bundle.directories],
    }
    with hold_file_lock(get_state_path("mirror.lock")):
        # The local record only saves a round trip: the cluster checks the mirror's own index.
        mirror_versions = index.get_mirror_versions()
        stale_names = [name for name in versions if mirror_versions.get(name) != versions[name]]
        transferred_names: list[str] = []
        for _ in range(2):
            versions |= dict.fromkeys(_transfer_files(index.root, bundle, stale_names))
            transferred_names += stale_names
            update = {"files": versions, "transferred": transferred_names}
            try:
                response = remote_session.call_job_directory(token, "fill", **update, **fields)
            except SecdevError:
                remote_session.remove_job_directory(token)
                raise
            if not (stale_names := response["stale"]):
                break
        else:
            raise SecdevError(
                f"{MIRROR_DIRECTORY}/{stale_names[0]} changed on the cluster.", "Try again."
            )
        with index.hold_lock():
            index.save_mirror_versions({name: versions[name] for name in transferred_names})
            index.save_baselines(token, bundle.digests)
            index.flush_digests()


def _transfer_files(root: Path, bundle: JobBundle, names: Sequence[str]) -> list[str]:
    """Return the names of files that changed after hashing, so that their version is unknown."""
    if names:
        flags = ("--copy-links", "--force", "--ignore-times")
        remote_session.run_rsync(names, f"{root}/", f"cluster:{MIRROR_DIRECTORY}/", *flags)
    return [
        name
        for name in names
        if get_fingerprint(os.stat(root / name)) != get_fingerprint(bundle.files[name])
    ]
