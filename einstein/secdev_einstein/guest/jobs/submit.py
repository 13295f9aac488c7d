"""Submitting a job exactly once, with its files and its log entry."""

import hashlib
import json
import os
import re
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import msgspec

from secdev.common.errors import SecdevError
from secdev.common.retry import Backoff, call_with_retry
from secdev.common.storage import hold_file_lock, write_atomically
from secdev.guest.command import get_project_root
from secdev.guest.daemon_client import DaemonUnavailableError
from secdev.guest.snapshots import request_snapshot
from secdev.guest.waiting import AGENT_VARIABLE, declare_wait
from secdev_einstein.common.errors import UsageError
from secdev_einstein.common.job_models import CheckResponse, JobDetails, SubmitRequest
from secdev_einstein.common.job_options import describe_ignored_options, validate_options
from secdev_einstein.guest.jobs import client, log_entry, provenance, upload
from secdev_einstein.guest.jobs.project_index import open_project_index
from secdev_einstein.guest.jobs.remote_session import remove_job_directory
from secdev_einstein.guest.jobs.script import JobScript
from secdev_einstein.guest.jobs.state import get_state_path
from secdev_newton.record.files import require_writable

_CONFIRMATION_TIMEOUT_SECONDS = 300


def submit_script(
    script: JobScript, inputs: Sequence[str], print_id: Callable[[JobDetails], None]
) -> JobDetails:
    """Until `print_id` has returned, a repeat of the same submission finds the same job."""
    require_writable(get_project_root())
    provenance.leave_enclosing_trace()
    request = _build_request(script)
    for notice in describe_ignored_options(script.options):
        client.print_notice(notice)
    with open_project_index() as index:
        bundle = upload.create_bundle(index, inputs, script.text, script.arguments)
        digest = _hash_submission(request, bundle, inputs)
        token_path = get_state_path(f"{digest[:32]}.pending")
        with (
            hold_file_lock(get_state_path(f"submit-{digest[0]}.lock")),
            declare_wait("a job's submission"),
        ):
            request, response = _assign_token(request, token_path)
            if job := response.job:
                client.print_notice(
                    "this repeats an interrupted submission, so it is the same job."
                )
            else:
                upload.select_newest_inputs(index, bundle, response.dependency_tokens)
                metadata = log_entry.collect_metadata(script.command_line, request)
                upload.send_bundle(index, bundle, request.token)
                provenance.save_submission(script, request, bundle)
                job = _send_submission(msgspec.structs.replace(request, metadata=metadata))
            job = _wait_for_job_id(job)
            log_entry.open_entry(job)
            print_id(job)
            token_path.unlink()
    request_snapshot("run")  # keeps the inputs for a replay
    return job


def _build_request(script: JobScript) -> SubmitRequest:
    root = get_project_root()
    if not Path.cwd().is_relative_to(root):
        raise SecdevError("Jobs are submitted from within the project.", f"cd {root}")
    return SubmitRequest(
        token="",
        options=validate_options(script.options),
        script=script.text,
        working_directory="/".join(Path.cwd().relative_to(root).parts),
        arguments=script.arguments,
        environment=_parse_export_option(script.options.get("export", "")),
        agent=os.environ.get(AGENT_VARIABLE, ""),
    )


def _parse_export_option(text: str) -> dict[str, str]:
    """ALL adds nothing: the sandbox's own variables would be wrong on the cluster."""
    environment = {}
    for item in text.split(","):
        if item not in ("", "ALL", "NONE"):
            name, separator, value = item.partition("=")
            if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
                message = f"--export cannot set {name!r}."
                raise UsageError(message, "Write it like ALL,SIZE=12.")
            environment[name] = value if separator else os.environ.get(name, "")
    return environment


def _hash_submission(
    request: SubmitRequest, bundle: upload.JobBundle, inputs: Sequence[str]
) -> str:
    """Results on the cluster are excluded, since the interrupted job may have changed them."""
    fields = msgspec.to_builtins(request)
    del fields["token"], fields["note"]
    key = json.dumps([fields, bundle.digests, bundle.links, inputs], sort_keys=True)
    return hashlib.sha256(key.encode()).hexdigest()


def _assign_token(request: SubmitRequest, token_path: Path) -> tuple[SubmitRequest, CheckResponse]:
    """Reuse the token in `token_path`, unless its job is already fetched; else store a new one."""
    if token_path.exists():
        request = msgspec.structs.replace(request, token=token_path.read_text())
        response = client.check_submission(request)
        if not response.job or not response.job.is_fetched:
            return request, response
    request = msgspec.structs.replace(request, token=os.urandom(6).hex())
    response = client.check_submission(request)
    write_atomically(token_path, request.token)
    return request, response


def _send_submission(request: SubmitRequest) -> JobDetails:
    try:
        return _retry_while_unavailable(lambda: client.submit_job(request))
    except client.JobRefusedError:
        remove_job_directory(request.token)
        provenance.get_submission_path(request.token).unlink(missing_ok=True)
        raise


def _retry_while_unavailable[T](function: Callable[[], T]) -> T:
    try:
        return function()
    except DaemonUnavailableError as error:
        client.print_notice(f"{error.message} Waiting for it.")
    try:
        timeout = _CONFIRMATION_TIMEOUT_SECONDS
        return call_with_retry(function, DaemonUnavailableError, Backoff(0.2, 1), timeout=timeout)
    except DaemonUnavailableError as error:
        hint = "Repeat this command later; it will not create a second job."
        raise SecdevError(error.message, hint) from None


def _wait_for_job_id(job: JobDetails) -> JobDetails:
    token, deadline = job.token, time.monotonic() + _CONFIRMATION_TIMEOUT_SECONDS
    if not job.id:
        client.print_notice(
            f"no confirmation yet ({job.reason or 'no response'}). Searching the queue."
        )
    while not job.id:
        if job.ended_at:
            raise SecdevError(f"The job was not submitted: {job.reason or 'it was cancelled'}.")
        if time.monotonic() > deadline:
            raise SecdevError(
                f"The cluster has not confirmed the job. It is stored as {token}, and the daemon "
                "will find it or submit it again.",
                f"`cluster wait {token}` waits for it, and `cluster cancel {token}` withdraws it.",
                exit_status=os.EX_TEMPFAIL,
            )
        if not _retry_while_unavailable(lambda: client.wait_for_change([token], 2)).has_waited:
            time.sleep(0.2)
        job = _retry_while_unavailable(lambda: client.get_job(token))
    return job
