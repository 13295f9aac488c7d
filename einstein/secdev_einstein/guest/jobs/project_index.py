"""Opening the project's version index, and migrating old fetch records.

Format version 1 had `TOKEN.json` for each fetched job, and `remote.json` for results left on the
cluster.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from secdev.common.storage import hold_file_lock, load_record, sync_directory
from secdev.guest.command import get_project_root
from secdev_einstein.guest.jobs import client, outputs
from secdev_einstein.guest.jobs.state import get_state_path
from secdev_einstein.guest.transfer.index import Producer, Result, VersionIndex, open_index
from secdev_einstein.remote.bundle import MAX_FILE_BYTES

_RECORD_PATTERN = "[0-9a-f]" * 12 + ".json"


@contextmanager
def open_project_index() -> Iterator[VersionIndex]:
    database_path = get_state_path("versions.sqlite")
    with open_index(get_project_root(), database_path) as index:
        if any(database_path.parent.glob(_RECORD_PATTERN)):
            with hold_file_lock(get_state_path("migration.lock")):
                _migrate_records(index, database_path.parent)
        yield index


def _migrate_records(index: VersionIndex, directory: Path) -> None:
    remote_results: dict[str, list[tuple[str, str, str]]] = {}
    for path, remote_path in load_record(directory / "remote.json").get("files", {}).items():
        if match := re.fullmatch(r"(.*?/jobs/([0-9a-f]{12}))/(.+)", remote_path, re.S):
            remote_results.setdefault(match[2], []).append((match[1], match[3], path))
    known_tokens = {job.token for job in client.list_jobs(recent_count=client.ALL_JOBS).jobs}
    record_paths = list(directory.glob(_RECORD_PATTERN))
    with index.hold_lock():
        for record_path in record_paths:
            if record_path.stem in known_tokens:
                _migrate_job(index, record_path)
            else:
                _migrate_forgotten_job(index, record_path, remote_results.get(record_path.stem, []))
    for record_path in [*record_paths, directory / "remote.json"]:
        record_path.unlink(missing_ok=True)
    sync_directory(directory)


def _migrate_job(index: VersionIndex, record_path: Path) -> None:
    job = client.get_job(record_path.stem)
    producer = outputs.create_producer(job)
    # remote.json kept one version of each path, in fetch order, so the cluster is asked again.
    index.save_producer(producer, is_listed=job.is_fully_fetched)
    for name, (location, ctime_ns) in load_record(record_path)["placed"].items():
        path = outputs.get_project_path(job, name, is_successful=not job.exit_status)
        local_path = index.root / location
        size = local_path.stat().st_size if local_path.exists() else 0
        backup_path = f"{outputs.get_job_directory(job)}/replaced/{name}"
        backup = backup_path if (index.root / backup_path).exists() else None
        index.save_results([Result(producer, name, path, size, None, location, backup, ctime_ns)])


def _migrate_forgotten_job(
    index: VersionIndex, record_path: Path, remote_results: list[tuple[str, str, str]]
) -> None:
    """After `secdev clean --forget`, only the time of the fetch is known, and no size."""
    token, status, placed = record_path.stem, record_path.stat(), load_record(record_path)["placed"]
    for directory, name, path in remote_results:
        if name not in placed:
            times = (status.st_mtime, status.st_mtime_ns)
            producer = Producer(token, f"job {token}", "cluster", directory, *times)
            index.save_producer(producer, is_listed=True)
            index.save_results([Result(producer, name, path, MAX_FILE_BYTES + 1)])
