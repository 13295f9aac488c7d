"""A job's manifest: its submission is kept in the home, and completed by the first fetch."""

import os
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

import msgspec

from secdev.common.errors import SecdevError
from secdev.common.rpc import Message
from secdev.common.storage import load_record, save_record
from secdev.guest.command import get_project_root
from secdev.guest.file_digests import compute_file_digests
from secdev_einstein.common.job_models import JobDetails, SubmitRequest
from secdev_einstein.guest.jobs import logs, remote_session
from secdev_einstein.guest.jobs.fetch import FetchResult
from secdev_einstein.guest.jobs.project_index import open_project_index
from secdev_einstein.guest.jobs.script import JobScript
from secdev_einstein.guest.jobs.state import get_state_path
from secdev_einstein.guest.jobs.upload import JobBundle
from secdev_einstein.guest.transfer import provenance
from secdev_newton.provenance.guest.enclosing_run import DeclareRemoteWork, EnclosingRun
from secdev_newton.provenance.guest.manifest_store import store_manifest
from secdev_newton.provenance.guest.trace import replace_invalid_bytes
from secdev_newton.provenance.guest.variables import select_exported_variables
from secdev_newton.provenance.models import RunManifest

# Runs a script that is no file of the project, whatever its interpreter.
_INLINE_LAUNCHER = 'printf %s "$0" >"$TMPDIR/job"; chmod +x "$TMPDIR/job"; exec "$TMPDIR/job" "$@"'
_MAX_INPUT_FLAG_COUNT = 100  # beyond it, directories are named


class _Submission(msgspec.Struct):
    options: list[str]
    command: list[str]
    sent_digests: dict[str, str]
    script_name: str | None
    has_links: bool
    withheld_variables: list[str]
    image: str


@cache
def leave_enclosing_trace() -> EnclosingRun | None:
    """Under `research-run`, keep the job's files out of that run. The cache keeps it connected."""
    if enclosing_run := EnclosingRun.connect():
        gaps = ["it used a cluster job, which has a manifest of its own"]
        enclosing_run.send_request(DeclareRemoteWork(is_mathematica=False, gaps=gaps))
    return enclosing_run


def get_submission_path(token: str) -> Path:
    return get_state_path(f"{token}.submission")


def save_submission(script: JobScript, request: SubmitRequest, bundle: JobBundle) -> None:
    """A repeated job gets its dependencies' results through --input, and starts at once."""
    options = {
        name: value
        for name, value in request.options.items()
        if name not in ("dependency", "begin", "export")
    }
    variables, withheld_names = select_exported_variables(request.environment)
    if request.environment:
        options["export"] = ",".join([*map("=".join, variables.items()), *withheld_names])
    script_name = script.path and bundle.get_name(script.path)
    is_inline = not script.words or (script.path and script_name not in bundle.files)
    inline_command = ["--", "bash", "-c", _INLINE_LAUNCHER, script.text, *script.arguments]
    submission = _Submission(
        [f"--{name}={value}" if value else f"--{name}" for name, value in options.items()],
        inline_command if is_inline else list(script.words),
        provenance.get_sent_digests(bundle),
        script_name or None,
        bool(bundle.links),
        withheld_names,
        os.environ.get("SECDEV_IMAGE", "unknown"),
    )
    save_record(get_submission_path(request.token), msgspec.structs.asdict(submission))


def _request_usage(job: JobDetails, remote_names: Sequence[str], gaps: list[str]) -> Message:
    tasks = [index for index, task in job.tasks.items() if task.node]
    try:
        if not job.is_expired:
            return remote_session.call_job_directory(
                job.token, "usage", tasks=tasks, outputs=remote_names
            )
    except remote_session.ConnectionLostError:
        raise
    except SecdevError as error:
        gaps.append(error.message)
    return {"used": None, "inputs": {}, "outputs": {}}


def _build_input_flags(names: Sequence[str], job: JobDetails) -> list[str]:
    """Files outside data/ are sent anyway."""
    paths = {name for name in names if name.startswith("data/")}
    if len(paths) > _MAX_INPUT_FLAG_COUNT:
        paths = set(map(os.path.dirname, paths))
    directory = job.metadata.working_directory or "."
    return [f"--input={os.path.relpath(path, directory)}" for path in sorted(paths)]


def _select_inputs(
    submission: _Submission, usage: Message, outputs: Mapping[str, str], gaps: list[str]
) -> dict[str, str]:
    sent_digests = submission.sent_digests
    if usage["used"] is None:
        gaps.append(
            "the files that the job opened are unknown, so its inputs are all that it received "
            "and did not overwrite"
        )
        used_names = sent_digests.keys() - outputs.keys()
    else:
        used_names = sent_digests.keys() & {*usage["used"], submission.script_name or ""}
    if submission.has_links:
        gaps.append("its inputs from ~/remote are not recorded")
    if usage.get("has_private_inputs"):
        gaps.append("what it inherited from other jobs outside data/ is not recorded")
    inputs = {name: sent_digests[name] for name in used_names} | usage["inputs"]
    return provenance.select_recordable(inputs, gaps)


def save_manifest(job: JobDetails, fetched: FetchResult) -> str:
    """Return its checksum; empty for a job that never ran, or that an earlier version submitted."""
    record = load_record(get_submission_path(job.token))
    if not (record and job.id and job.ended_at):
        return ""
    root, submission, gaps = get_project_root(), _Submission(**record), list[str]()
    with open_project_index() as index:
        results = index.get_results(job.token)
    usage = _request_usage(job, list(fetched.remote), gaps)
    remote_outputs = {results[n].path: usage["outputs"].get(n, "") for n in fetched.remote}
    fetched_results = (result for result in results.values() if result.location in fetched.files)
    outputs = provenance.get_fetched_digests(root, fetched_results) | remote_outputs
    outputs = provenance.select_recordable(outputs, gaps)
    inputs = _select_inputs(submission, usage, outputs, gaps)
    inherited_names = usage["inputs"].keys() & inputs.keys()
    local_digests = compute_file_digests(root / name for name in inherited_names)
    remote_inputs = {n for n in inherited_names if local_digests[root / n] != inputs[n]}
    if fetched.missing:
        gaps.append("some outputs were missing from the cluster")
    log_paths = (results[name].location for name in logs.map_log_names(job) if name in results)
    argv = ["cluster", "submit", "--wait", *submission.options]
    argv += [*_build_input_flags(list(inputs), job), *submission.command]
    manifest = RunManifest(
        id=job.token[:8],
        kind="job",
        title=replace_invalid_bytes(job.name),
        argv=list(map(replace_invalid_bytes, argv)),
        directory=replace_invalid_bytes(job.metadata.working_directory or "."),
        root=replace_invalid_bytes(str(root)),
        withheld_variables=submission.withheld_variables,
        image=submission.image,
        started=job.submitted_at,
        ended=job.ended_at,
        exit_status=job.exit_status or 0,
        inputs=inputs,
        outputs=outputs,
        log_path=next((path for path in log_paths if path in outputs), None) or "",
        executable_inputs=[name for name in inputs if os.access(root / name, os.X_OK)],
        required_directories=sorted(
            {os.path.dirname(n) for n in outputs if not n.startswith("data/jobs/")} - {""}
        ),
        remote_paths=sorted(remote_inputs | (remote_outputs.keys() & outputs.keys())),
        incomplete_reason=replace_invalid_bytes("; ".join(gaps)),
    )
    return store_manifest(root, manifest)
