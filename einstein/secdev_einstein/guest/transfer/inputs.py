"""Choosing the newest version of each input: the local file, or a result on a remote host."""

import os
import shlex
import subprocess
from collections.abc import Collection, Sequence

from secdev.common.errors import SecdevError
from secdev.common.process import get_error_output
from secdev.common.text import escape_line
from secdev.common.units import format_size
from secdev_einstein.guest.transfer.index import Result, VersionIndex

_EXISTENCE_COMMAND = '[ -f "$path" ] && echo yes || echo no'
_DIGEST_COMMAND = 'sha256sum <"$path"'


def select_remote_inputs(
    index: VersionIndex, host: str, mentioned_paths: Collection[str], input_paths: Collection[str]
) -> dict[str, Result]:
    """Return the inputs whose newest version is a result on `host`, by project path.

    `mentioned_paths` may be named by the script; `input_paths` are the values of `--input`.
    Raises a SecdevError if the newest version is ambiguous, deleted, or on another host.
    """
    latest_results = {
        path: result
        for path in {*mentioned_paths, *input_paths}
        if (result := index.get_latest_result(path))
    }
    for path in input_paths:
        latest_results |= index.get_latest_results_below(path)
    candidates = []
    for _, result in sorted(latest_results.items()):
        if _is_remote_input(index, result, input_paths):
            candidates.append(result)
        else:
            _check_fetched_result(index, result)
    deleted_results = _find_deleted_results(candidates)
    if deleted_results:
        _forget_deleted_results(index, deleted_results, input_paths)
    deleted_paths = {result.path for result in deleted_results}
    selected = {}
    for result in candidates:
        if result.path not in deleted_paths and _is_newer_than_local_file(index, result):
            if result.producer.host != host:
                raise SecdevError(
                    f"The newest version of {escape_line(result.path)} is "
                    f"{_describe_result(result)}, which the {host} host cannot read.",
                    f"Fetch it first: {_format_fetch_command(result)}",
                )
            selected[result.path] = result
    return selected


def _is_remote_input(index: VersionIndex, result: Result, input_paths: Collection[str]) -> bool:
    """A fetched result that was deleted here counts only if --input names its exact path."""
    is_requested = result.path in input_paths and not (index.root / result.path).exists()
    return is_requested or not result.location


def _check_fetched_result(index: VersionIndex, result: Result) -> None:
    """Refuse an earlier job's output at `result.path` while `result` is stored elsewhere."""
    path, location = result.path, result.location
    if (
        location
        and location != path
        and all((index.root / name).is_file() for name in (path, location))
    ):
        placed_results = index.find_placed_results(path)
        if placed_results and index.get_digest(path) != index.get_digest(location):
            raise SecdevError(
                f"The input {escape_line(path)} is ambiguous: the local file is from "
                f"{placed_results[-1].producer.label}, and {result.producer.label} wrote "
                f"{escape_line(location)}.",
                f"Move the second over the first to use it, or out of {os.path.dirname(location)}.",
            )


def _find_deleted_results(results: Sequence[Result]) -> list[Result]:
    deleted_results = []
    for host in {result.producer.host for result in results}:
        on_host = [result for result in results if result.producer.host == host]
        replies = _run_per_result(host, _EXISTENCE_COMMAND, on_host)
        deleted_results += [
            result for result, reply in zip(on_host, replies, strict=True) if reply == "no"
        ]
    return deleted_results


def _forget_deleted_results(
    index: VersionIndex, results: Sequence[Result], input_paths: Collection[str]
) -> None:
    """Refuse once if an older version would silently be used instead."""
    unfetched_results = [result for result in results if not result.location]
    index.delete_results(unfetched_results)
    descriptions = [
        f"The newest version of {escape_line(result.path)}, {_describe_result(result)}, "
        "was deleted."
        for result in unfetched_results
        if _has_older_version(index, result, input_paths)
    ]
    if descriptions:
        raise SecdevError("\n".join(descriptions), "Repeat the command to use the older version.")


def _has_older_version(index: VersionIndex, result: Result, input_paths: Collection[str]) -> bool:
    if (index.root / result.path).exists() and _is_conflicting(index, result):
        return False  # the local file is newer
    older_result = index.get_latest_result(result.path)
    if older_result and _is_remote_input(index, older_result, input_paths):
        return True
    return (index.root / result.path).exists()


def _is_conflicting(index: VersionIndex, result: Result) -> bool:
    is_file = (index.root / result.path).is_file()
    return not is_file or index.is_edited_since(result.path, result.producer)


def _is_newer_than_local_file(index: VersionIndex, result: Result) -> bool:
    local_path, host = index.root / result.path, result.producer.host
    if not local_path.exists() or not _is_conflicting(index, result):
        return True
    local_size = local_path.stat().st_size
    if local_path.is_file() and local_size == result.size:
        remote_digest = _run_per_result(host, _DIGEST_COMMAND, [result])[0].split()[0]
        if remote_digest == index.get_digest(result.path):  # the user has copied it here
            result.digest, result.location = remote_digest, result.path
            index.save_results([result])
            return False
    remove_command = shlex.join(["ssh", host, shlex.join(["rm", "-f", result.remote_path])])
    raise SecdevError(
        f"The input {escape_line(result.path)} is ambiguous: the local file "
        f"({format_size(local_size)}) changed after the submission that wrote "
        f"{_describe_result(result)}.",
        f"To use the remote version, move the local file away. To use the local one, "
        f"delete the other: {escape_line(remove_command)}",
    )


def _describe_result(result: Result) -> str:
    location = escape_line(f"{result.producer.host}:{result.remote_path}")
    return f"{location} ({format_size(result.size)}, from {result.producer.label})"


def _format_fetch_command(result: Result) -> str:
    producer = result.producer
    if producer.host == "cluster":
        return escape_line(shlex.join(["cluster", "fetch", producer.token, result.path]))
    return escape_line(shlex.join(["rsync", f"{producer.host}:{result.remote_path}", result.path]))


def _run_per_result(host: str, command: str, results: Sequence[Result]) -> list[str]:
    """Run `command` on `host` with each remote path as `$path`. It must print one line."""
    loop = f"for path; do {command} || exit 1; done"
    process = subprocess.run(
        ["ssh", host, "echo; " + shlex.join(["xargs", "-0", "sh", "-c", loop, "sh"])],
        input=b"".join(os.fsencode(result.remote_path) + b"\0" for result in results),
        capture_output=True,
    )
    if process.returncode:
        raise SecdevError(
            f"Checking the inputs on the {host} host failed: {get_error_output(process)}"
        )
    # The site's setup commands may print lines first.
    return process.stdout.decode(errors="replace").splitlines()[-len(results) :]
