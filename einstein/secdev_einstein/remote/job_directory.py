"""A job's directory in the project's remote directory: populating it, and listing its outputs.

This runs confined, since the agent controls all of these files. The request comes on stdin.
"""

import fcntl
import json
import os
import shutil
import signal
import sys
from contextlib import suppress

from . import bundle, input_usage, protocol, storage
from .bundle import METADATA_DIRECTORY, encode_path
from .protocol import Message

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from .bundle import Listing

MIRROR_DIRECTORY = ".mirror"  # the project's files as they were last sent
PACKAGES_DIRECTORY = ".packages"
_MAX_WATCH_COUNT = 200_000  # for all tasks of an array, since each is a request to the disk
_MAX_LOG_READ_BYTES = 1024**2


def main(request: Message) -> None:
    """`folder` is the job's directory, and `logs` is the directory of its logs."""
    actions = {
        "fill": populate_directory,
        "inherit": inherit_outputs,
        "seal": record_outputs,
        "watch": watch_inputs,
        "usage": describe_usage,
        "results": list_outputs,
        "read": read_logs,
        "remove": remove_directory,
        "sweep": collect_garbage,
    }
    if "action" not in request:
        request = {**json.loads(sys.stdin.buffer.read().decode()), **request}
    reply = actions[os.environ.get("SECDEV_JOB_ACTION") or request["action"]](request)
    if reply is not None:
        print(json.dumps(reply))


def _load_listing(directory: str, name: str) -> "Listing | None":
    return storage.read_record(encode_path(directory, METADATA_DIRECTORY, name)).get("files")


def _save_listing(directory: str, name: str, listing: "Listing") -> None:
    path = encode_path(directory, METADATA_DIRECTORY, name)
    storage.write_record(path, {"version": 2, "files": listing})


def _find_outputs(
    directory: str, *listing_names: str
) -> "tuple[dict[str, os.stat_result], list[str]]":
    listings = (_load_listing(directory, name) or {} for name in listing_names)
    return bundle.find_outputs(directory, *listings)


def _update_mirror_index(request: Message) -> "list[str]":
    """Record the `transferred` files. Return the files of which the mirror has another version."""
    os.makedirs(encode_path(MIRROR_DIRECTORY, METADATA_DIRECTORY), exist_ok=True)
    index, transferred = _load_listing(MIRROR_DIRECTORY, "index") or {}, set(request["transferred"])
    stale_names = []
    for name, version in request["files"].items():
        try:
            entry = [version, *bundle.get_fingerprint(os.stat(encode_path(MIRROR_DIRECTORY, name)))]
        except (FileNotFoundError, NotADirectoryError):
            stale_names.append(name)
            continue
        if name in transferred:
            storage.sync_path(encode_path(MIRROR_DIRECTORY, name))
            index[name] = entry
        elif index.get(name) != entry:
            stale_names.append(name)
    if transferred:
        _save_listing(MIRROR_DIRECTORY, "index", index)
    return stale_names


def populate_directory(request: Message) -> Message:
    """Copy from the mirror, so that later transfers leave this job as it is.

    `files` maps names to versions, which start with the SHA-256 and are None if unknown. `results`
    maps names to outputs of earlier jobs. Nothing is copied if the reply lists `stale` files.
    """
    directory, stale_names = request["folder"], _update_mirror_index(request)
    if stale_names:
        return {"stale": stale_names}
    for name in (METADATA_DIRECTORY, "data", *request["folders"]):
        os.makedirs(encode_path(directory, name), exist_ok=True)
    shared, sent = set(request["shared"]), {}
    for name, version in request["files"].items():
        source, target = encode_path(MIRROR_DIRECTORY, name), encode_path(directory, name)
        digest = version and version.partition(":")[0]
        sent[name] = bundle.provide_file(source, target, name in shared, digest)
    for name, result_path in request["results"].items():
        source, target = encode_path(result_path), encode_path(directory, name)
        sent[name] = bundle.provide_file(source, target, name in shared)
    links = {name: os.path.abspath(source) for name, source in request["links"].items()}
    for path in links.values():
        if not os.path.exists(encode_path(path)):
            raise protocol.RefusalError(f"{path} is not on the cluster.")
    if os.path.isdir(PACKAGES_DIRECTORY + "/current"):
        links[METADATA_DIRECTORY + "/python"] = os.path.realpath(PACKAGES_DIRECTORY + "/current")
    for name, path in links.items():
        os.makedirs(os.path.dirname(encode_path(directory, name)), exist_ok=True)
        for link_name in _create_symlinks(path, directory, name):
            status = os.lstat(encode_path(directory, link_name))
            sent[link_name] = [status.st_size, status.st_mtime_ns]
    if request.get("origins"):
        origins = {name: [time] for name, time in request["origins"].items()}
        _save_listing(directory, "origins", origins)
    if request["results"]:
        sources = {name: [path] for name, path in request["results"].items()}
        _save_listing(directory, "sources", sources)
    _save_listing(directory, "sent", sent)
    return {"stale": []}


def _create_symlinks(source: str, directory: str, name: str) -> "Iterator[str]":
    """Link `name` to `source`, or merge them if both are directories. Yield each link's name."""
    source_path, target = encode_path(source), encode_path(directory, name)
    if not os.path.lexists(target):
        os.symlink(source_path, target)
        yield name
    elif os.path.isdir(source_path) and os.path.isdir(target):
        for raw_child in () if os.path.islink(target) else os.listdir(source_path):
            child = raw_child.decode("utf-8", "surrogateescape")
            yield from _create_symlinks(f"{source}/{child}", directory, f"{name}/{child}")
    elif os.path.isfile(source_path) and not (
        os.path.isfile(target) and bundle.hash_file(source_path) == bundle.hash_file(target)
    ):
        raise protocol.RefusalError(
            f"The input {name} is ambiguous: the project's {name} differs from {source}.",
            "Rename one of them.",
        )


def inherit_outputs(request: Message) -> None:
    """Copy the outputs of the job's dependencies into its directory. Only the first task does so.

    `earlier` maps their directories to their submission times. The listing `origins` has that time
    for the job that wrote each file, since a dependency may only have inherited it.
    """
    directory = request["folder"]
    with open(encode_path(directory, METADATA_DIRECTORY, "lock"), "w") as lock:
        with suppress(OSError):
            fcntl.flock(lock, fcntl.LOCK_EX)
        if _load_listing(directory, "inherited") is not None:
            return
        inherited, origins = {}, _load_listing(directory, "origins") or {}
        sources = _load_listing(directory, "sources") or {}
        for dependency, submitted in request["earlier"].items():
            log_names = _load_listing(dependency, "logs") or {}
            dependency_origins = _load_listing(dependency, "origins") or {}
            written_files = _find_outputs(dependency, "sent", "inherited")[0]
            for name in _find_outputs(dependency, "sent")[0].keys() - log_names:
                is_own = name in written_files or name not in dependency_origins
                origin = [submitted] if is_own else dependency_origins[name]
                if origin >= origins.get(name, origin):
                    origins[name] = origin
                    source, target = encode_path(dependency, name), encode_path(directory, name)
                    inherited[name] = bundle.provide_file(source, target)
                    sources[name] = [f"{dependency}/{name}"]
        _save_listing(directory, "sources", sources)
        _save_listing(directory, "origins", origins)
        _save_listing(directory, "inherited", inherited)


def record_outputs(request: Message) -> None:
    """Record the outputs as this node sees them. A shared disk may show them to others later."""
    directory = request["folder"]
    files, _ = _find_outputs(directory, "sent", "inherited")
    listing = {name: [status.st_size, status.st_mtime_ns] for name, status in files.items()}
    _save_listing(directory, "outputs." + os.environ["SECDEV_TASK"], listing)


def watch_inputs(request: Message) -> None:
    """Print a line once the inputs are watched. A line on stdin says that the task has ended, and
    is `seal` if the outputs are to be recorded too."""
    directory, task_count = request["folder"], int(os.environ["SECDEV_TASK_COUNT"])
    sent = _load_listing(directory, "sent")
    if sent is None:
        raise SystemExit(1)
    max_file_count = min(input_usage.MAX_WATCHED_FILES, _MAX_WATCH_COUNT // task_count)
    watcher = input_usage.InputWatcher(directory, sent, max_file_count)
    # It stays empty if this attempt is killed, so that no later attempt passes for the whole task.
    name = f"used.{os.environ['SECDEV_TASK']}.{os.urandom(4).hex()}"
    open(encode_path(directory, METADATA_DIRECTORY, name), "w").close()
    print(flush=True)
    should_seal = sys.stdin.readline() == "seal\n"
    signal.alarm(int(os.environ["SECDEV_TIME_LIMIT"]))
    _save_listing(directory, name, {name: [] for name in watcher.list_used_names()})
    if should_seal:
        record_outputs(request)


def describe_usage(request: Message) -> Message:
    """`used` has the sent files that `tasks` used, or None if that is unknown. `inputs` has digests
    of the inputs from other jobs, and `outputs` those of the requested outputs."""
    directory = request["folder"]
    names = os.listdir(os.path.join(directory, METADATA_DIRECTORY))
    listings = {name: _load_listing(directory, name) for name in names if name.startswith("used.")}
    has_all_tasks = set(request["tasks"]) <= {name.split(".")[1] for name in listings}
    is_known = has_all_tasks and None not in listings.values()
    used_names = {name for listing in listings.values() for name in listing or ()}
    inherited = _load_listing(directory, "inherited") or {}
    sources = {
        name: entry[0]
        for name, entry in (_load_listing(directory, "sources") or {}).items()
        if name.startswith("data/") and (name in used_names or name in inherited or not is_known)
    }
    cache = _load_listing(MIRROR_DIRECTORY, "digests") or {}
    old_cache, output_paths = dict(cache), {n: f"{directory}/{n}" for n in request["outputs"]}
    reply = {
        "used": sorted(used_names) if is_known else None,
        "inputs": {**dict.fromkeys(sources, ""), **input_usage.compute_digests(sources, cache)},
        "outputs": input_usage.compute_digests(output_paths, cache),
        "has_private_inputs": any(not name.startswith("data/") for name in inherited),
    }
    if cache != old_cache:
        cache = {path: entry for path, entry in cache.items() if os.path.exists(encode_path(path))}
        _save_listing(MIRROR_DIRECTORY, "digests", cache)
    return reply


def list_outputs(request: Message) -> Message:
    """`files` has each output's size and ctime. `awaited` lists the outputs that the task `sealed`
    recorded and that are not yet complete on this host.
    """
    directory = request["folder"]
    os.makedirs(encode_path(directory, METADATA_DIRECTORY), exist_ok=True)
    _copy_logs(request)
    outputs, symlinks = _find_outputs(directory, "sent", "inherited")
    files = {name: [status.st_size, status.st_ctime] for name, status in outputs.items()}
    awaited = []
    if request["sealed"] is not None:
        listing_name = f"outputs.{request['sealed']}"
        recorded = _load_listing(directory, listing_name)
        if recorded is None:
            recorded = {f"{METADATA_DIRECTORY}/{listing_name}": [0, 0]}
        awaited = [name for name, (size, _) in recorded.items() if files.get(name, [-1])[0] < size]
    return {"files": files, "awaited": awaited, "symlinks": symlinks}


def _copy_logs(request: Message) -> None:
    """Copy the logs to the names from --output and --error. Logs with one name are concatenated."""
    directory = request["folder"]
    copied = _load_listing(directory, "logs") or {}
    for name, log_names in request["names"].items():
        log_paths = (encode_path(request["logs"], log_name) for log_name in log_names)
        sources = list(filter(os.path.exists, log_paths))
        size, target = sum(map(os.path.getsize, sources)), encode_path(directory, name)
        if not sources or (copied.get(name) == [size] and os.path.exists(target)):
            continue
        os.makedirs(os.path.dirname(target), exist_ok=True)
        with suppress(FileNotFoundError):
            os.unlink(target)
        with open(target, "wb") as copy:
            for source in sources:
                with open(source, "rb") as log:
                    shutil.copyfileobj(log, copy)
        copied[name] = [size]
    _save_listing(directory, "logs", copied)


def read_logs(request: Message) -> Message:
    """Return each log's text from its offset (from the end if negative), and the next offset."""
    chunks = {}
    for name, offset in request["offsets"].items():
        with suppress(FileNotFoundError), open(encode_path(request["logs"], name), "rb") as log:
            size = os.fstat(log.fileno()).st_size
            log.seek(max(0, size + offset) if offset < 0 else min(offset, size))
            text = log.read(_MAX_LOG_READ_BYTES).decode("utf-8", "surrogateescape")
            chunks[name] = [text, log.tell()]
    return chunks


def remove_directory(request: Message) -> Message:
    shutil.rmtree(encode_path(request["folder"]), ignore_errors=True)
    return {}


def collect_garbage(request: Message) -> None:
    """Delete each directory if its scope is `all`, and otherwise its unchanged inputs."""
    for directory, scope in request["folders"].items():
        if scope == "all":
            remove_directory({"folder": directory})
            continue
        sent = _load_listing(directory, "sent") or {}
        for name, status in bundle.walk_files(directory):
            if bundle.is_unchanged(encode_path(directory, name), status, sent.get(name)):
                with suppress(OSError):
                    os.unlink(encode_path(directory, name))
