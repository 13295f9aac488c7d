"""Running Slurm's commands, unconfined and without a shell, with arguments from the daemon."""

import fcntl
import json
import os
import pwd
import re
import shutil
import signal
import subprocess
import sys
import time

from . import job_status, protocol, shell, storage
from .protocol import Message

SUBMIT_TIMEOUT_SECONDS = 180  # on a busy controller sbatch itself retries for two minutes
QUERY_TIMEOUT_SECONDS = 60
_SIGNAL_BATCH_SIZE = 8  # scancel has ten threads
WITHDRAWN_ID = "0"  # in the owner file of a job that was cancelled before its id was known
_PIPE = subprocess.PIPE  # Python 3.6 has no `capture_output`

# These variables would override the #SBATCH directives, or filter the listings.
_DROPPED_VARIABLE_PREFIXES = (
    *("SBATCH_", "SQUEUE_", "SACCT_", "SCANCEL_", "SINFO_"),
    "SLURM_TIME_FORMAT",
)
_JOB_ID_PATTERN = re.compile(
    r"^(?:Submitted batch job )?(\d+)(?:(?:;| on cluster )([\w.-]+))?\s*$", re.M
)
_AMBIGUOUS_ERROR_PATTERN = re.compile(
    r"timed out|timeout|unable to contact|zero bytes|unexpected m|temporarily|connection"
    r"|communication|standby|backoff",
    re.I,
)


def main(request: Message) -> Message:
    """The fields of the `action` come on stdin. A response with `failed` reports an error."""
    signal.signal(signal.SIGHUP, signal.SIG_IGN)  # a lost connection must not abort a submission
    fields = json.loads(sys.stdin.buffer.read().decode())
    os.chdir(request["directory"])
    error = _apply_setup(request["setup"])
    if error:
        return {"failed": error}
    return _ACTIONS[request["action"]](fields)


def _apply_setup(setup: "list[str]") -> str:
    """Adopt the environment and umask that the site's `setup` sets. Return its error, if any."""
    words = shell.build_argv("printf '\\0'; umask; /usr/bin/env -0", setup)
    argv = [protocol.encode_text(word) for word in words]
    process = subprocess.run(argv, input=b"", stdout=_PIPE, stderr=_PIPE)
    if process.returncode or b"\0" not in process.stdout:
        return process.stderr.decode(errors="replace").strip()[-1000:] or "the site's setup failed"
    umask, _, variables = process.stdout.partition(b"\0")[2].partition(b"\n")
    os.umask(int(umask, 8))
    os.environ.clear()
    for variable in variables.split(b"\0"):
        name, separator, value = variable.partition(b"=")
        if name and separator and not os.fsdecode(name).startswith(_DROPPED_VARIABLE_PREFIXES):
            os.environb[name] = value
    os.environ["SLURM_BITSTR_LEN"] = "0"  # or long lists of tasks are truncated
    return ""


def _run_command(
    argv: "list[str]", timeout: float = QUERY_TIMEOUT_SECONDS
) -> "tuple[int, str, str]":
    try:
        process = subprocess.run(argv, input=b"", stdout=_PIPE, stderr=_PIPE, timeout=timeout)
    except subprocess.TimeoutExpired:
        return -1, "", f"{argv[0]} timed out"
    except FileNotFoundError:
        return 127, "", f"{argv[0]} is not on the PATH; the site manifest's `setup` must load it"
    stderr_text = process.stderr.decode(errors="replace").strip()[-1000:]
    return process.returncode, process.stdout.decode(errors="replace"), stderr_text


def _get_user_name() -> str:
    return pwd.getpwuid(os.getuid()).pw_name


def _format_cluster_flags(cluster: "str | None") -> "list[str]":
    return [f"--clusters={cluster}"] if cluster else []


def submit_job(request: Message) -> Message:
    """Return `id`, `refused` or `unknown`. sbatch runs a second time only with `may_resubmit`."""
    directory = request["folder"]
    for path in (directory + "/logs", directory + "/given/bin", request["marks"]):
        os.makedirs(path, exist_ok=True)  # before 23.02, Slurm creates no log directory
    with open(directory + "/lock", "w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return {"unknown": "an earlier sbatch is still running"}
        except OSError:
            pass  # a disk without locks; the owner file still lets one job run
        owner = storage.read_record(directory + "/owner")
        if owner:
            return owner
        attempt_path = directory + "/tried"
        if os.path.exists(attempt_path):
            search_result = _find_submitted_job(request)
            if "id" in search_result or not request["may_resubmit"] or search_result["unknown"]:
                return search_result
        else:
            _write_job_files(request)
        storage.write_atomically(protocol.encode_text(attempt_path), b"")
        storage.sync_path(os.path.dirname(directory))
        result = _run_sbatch(request)
        if "refused" in result and not request["may_resubmit"]:
            os.unlink(attempt_path)  # no job exists, so a repeat need not search for one
        return result


def _write_job_files(request: Message) -> None:
    files = {
        "batch": request["batch"],
        "job.json": json.dumps(request["run"]),
        "given/script": request["script"],
    }
    for name, command in request["programs"].items():
        files["given/bin/" + name] = f"#!/bin/sh\n{command}\n"
    for name, text in files.items():
        path = protocol.encode_text(os.path.join(request["folder"], name))
        storage.write_atomically(path, protocol.encode_text(text), 0o700)


def _run_sbatch(request: Message) -> Message:
    status, output, stderr_text = _run_command(
        ["sbatch", "--parsable", request["folder"] + "/batch"], SUBMIT_TIMEOUT_SECONDS
    )
    accepted_jobs = set(_JOB_ID_PATTERN.findall(output))
    if status == 0 and len(accepted_jobs) == 1:  # regardless of stderr
        job_id, cluster = accepted_jobs.pop()
        return _claim_ownership(request, job_id, cluster)
    search_result = _find_submitted_job(request)
    if "id" in search_result:
        return search_result
    if status <= 0 or not stderr_text or _AMBIGUOUS_ERROR_PATTERN.search(stderr_text):
        return {"unknown": stderr_text or "sbatch printed no job id"}
    return {"refused": stderr_text}


def _claim_ownership(request: Message, job_id: str, cluster: "str | None" = None) -> Message:
    """Write `job_id` to the owner file, unless another id is there. Return the owner."""
    record = {"id": job_id, "cluster": cluster}
    owner = job_status.write_once(request["folder"] + "/owner", record)
    return record if owner.get("id", job_id) == job_id else owner


def _find_submitted_job(request: Message) -> Message:
    """An empty `unknown` means that the queue was read and does not contain the job."""
    response = read_queue({"names": [request["name"]], "cluster": None})
    if response.get("rows"):
        return _claim_ownership(request, min((row["id"] for row in response["rows"]), key=int))
    owner = storage.read_record(request["folder"] + "/owner")
    return owner or {"unknown": response.get("failed", "")}


def _read_rows(argv: "list[str]", fields: "list[str]", names: "list[str]") -> Message:
    """Return only the rows of the jobs `names`, since Slurm may have reused an id."""
    status, output, stderr_text = _run_command(argv)
    if status or (not output.strip() and "error" in stderr_text):
        return {"failed": stderr_text or f"{argv[0]} failed with status {status}"}
    lines = (line.strip().split("|", len(fields) - 1) for line in output.splitlines())
    own_names = set(names)
    rows = (dict(zip(fields, line)) for line in lines if len(line) == len(fields))
    return {"rows": [row for row in rows if row["name"] in own_names]}


def read_queue(request: Message) -> Message:
    """Select by user, since a purged id is an error, and in all partitions, since jobs can move."""
    argv = ["squeue", f"--user={_get_user_name()}", "--all", "--states=all"]
    argv += ["--noheader", "--array"]
    argv += ["--format=%F|%K|%T|%M|%P|%N|%r|%j", *_format_cluster_flags(request["cluster"])]
    fields = ["id", "task", "state", "elapsed", "partition", "node", "reason", "name"]
    return _read_rows(argv, fields, request["names"])


def read_accounting(request: Message) -> Message:
    # Without a start time, sacct looks back to the epoch, or only to midnight. The extra day covers
    # differences in clocks and time zones.
    since = time.strftime("%Y-%m-%dT%H:%M:%S", time.localtime(request["since"] - 86400))
    argv = ["sacct", "--noheader", "--parsable2", "--allocations", f"--starttime={since}"]
    argv += ["--jobs=" + ",".join(request["ids"]), *_format_cluster_flags(request["cluster"])]
    argv += ["--format=JobID,State,ExitCode,Elapsed,NodeList,JobName"]
    fields = ["id", "state", "exit", "elapsed", "node", "name"]
    response = _read_rows(argv, fields, request["names"])
    is_disabled = "storage is disabled" in response.get("failed", "")
    return {**response, "no_accounting": is_disabled or not shutil.which("sacct")}


def _build_scancel_argv(request: Message) -> "list[str]":
    """The name guards against a reused id, and selects a job whose id is unknown."""
    filters = [f"--user={_get_user_name()}", f"--name={request['name']}"]
    return ["scancel", *filters, *_format_cluster_flags(request["cluster"])]


def send_signal(request: Message) -> Message:
    """While an array has pending tasks, Slurm delivers a signal and yet tells scancel to retry."""
    argv = [*_build_scancel_argv(request), "--verbose", "--state=RUNNING", "--batch"]
    argv.append(f"--signal={request['signal']}")
    for start in range(0, len(request["targets"]), _SIGNAL_BATCH_SIZE):
        targets = request["targets"][start : start + _SIGNAL_BATCH_SIZE]
        with subprocess.Popen([*argv, *targets], stderr=subprocess.PIPE) as scancel:
            for line in scancel.stderr or ():
                if b"transitional state" in line:
                    time.sleep(0.5)  # for its other threads; the retry comes after 5 s
                    scancel.kill()
                    break
        if scancel.returncode > 0:
            return {"failed": f"scancel failed with status {scancel.returncode}"}
    return {}


def cancel_job(request: Message) -> Message:
    if request["withdraw"]:
        os.makedirs(request["folder"], exist_ok=True)
        _claim_ownership(request, WITHDRAWN_ID)
    status, _, stderr_text = _run_command([*_build_scancel_argv(request), *request["targets"]])
    if status and not re.search("Invalid job id|already completing", stderr_text):
        return {"failed": stderr_text or f"scancel failed with status {status}"}
    if not os.path.isdir(request["marks"]):
        return {"status_files": []}
    names = job_status.list_status_files(request["marks"], request["token"])
    status_files = (job_status.read_status_file(request["marks"], name) for name in sorted(names))
    return {"status_files": [status_file for status_file in status_files if status_file]}


def delete_directories(request: Message) -> Message:
    """Delete the control directories of expired jobs, with their batch scripts and logs."""
    for directory in request["directories"]:
        shutil.rmtree(directory, ignore_errors=True)
    return {}


def run_sinfo(request: Message) -> Message:
    status, output, stderr_text = _run_command(["sinfo", *request["arguments"]])
    return {"failed": stderr_text or "sinfo failed"} if status else {"text": output}


_ACTIONS = {
    "submit": submit_job,
    "read_queue": read_queue,
    "read_accounting": read_accounting,
    "cancel": cancel_job,
    "send_signal": send_signal,
    "run_sinfo": run_sinfo,
    "delete_directories": delete_directories,
}
