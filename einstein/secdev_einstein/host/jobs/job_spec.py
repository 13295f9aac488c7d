"""Turning an untrusted SubmitRequest into a job, and into the files that run it confined."""

import json
import re
import shlex

import msgspec

from secdev.common.errors import SecdevError, ValidationError
from secdev.common.rpc import Message
from secdev_einstein.common.job_models import MAX_SCRIPT_BYTES, SubmitRequest
from secdev_einstein.common.job_options import Options, validate_options
from secdev_einstein.host.confinement import JOB_VARIABLES, ConfinementSpec
from secdev_einstein.host.jobs.job import Job, Task
from secdev_einstein.host.jobs.resources import Resources, build_batch_script, resolve_resources
from secdev_einstein.host.jobs.store import JobStore
from secdev_einstein.host.remote_host import RemoteHost, RemotePaths
from secdev_einstein.host.site import SlurmSettings
from secdev_einstein.remote.job_srun import MULTI_NODE_MPI_MESSAGE

_MAX_ARGUMENT_BYTES = 16_000  # including the exported variables
_MAX_METADATA_BYTES = 64_000
_OUTPUT_LISTING_TIME_LIMIT_SECONDS = 300
_MPI_PATTERN = re.compile(r"^[^#\n]*?(\bmpirun\b|\bmpiexec\b|--mpi[= ](?:pmi|cray)\w*)", re.M)


def create_job(
    request: SubmitRequest, site: SlurmSettings, paths: RemotePaths, label: str, store: JobStore
) -> Job:
    token = request.token
    if not re.fullmatch("[0-9a-f]{12}", token):
        raise ValidationError("A job's token must be 12 hexadecimal digits.")
    if len(json.dumps(msgspec.to_builtins(request.metadata))) > _MAX_METADATA_BYTES:
        raise ValidationError("The job's metadata is over 64 kB.")
    options = validate_options(request.options)
    resources = resolve_resources(options, site)
    name, agent = options.get("job-name", "job"), request.agent[:100] or None
    parts = (re.sub(r"[^\w-]+", "_", part, flags=re.A)[:32] for part in (agent or "shell", name))
    return Job(
        token=token,
        name=name,
        slurm_name=".".join([label, *parts, token]),
        agent=agent,
        resources=resources,
        directory=f"{paths.directory}/jobs/{token}",
        control_directory=f"{paths.control}/jobs/{token}",
        status_directory=f"{paths.control}/marks",
        has_error_log=options.get("error", options.get("output")) != options.get("output"),
        submitted_at=store.get_submission_time(),
        metadata=request.metadata,
        tasks={index: Task() for index in resources.array_indices or ["0"]},
        dependency_tokens=[job.token for _, job in _parse_dependencies(options, store)],
    )


def _parse_dependencies(options: Options, store: JobStore) -> list[tuple[str, Job]]:
    """Return each dependency's type, such as `afterok`, and its job."""
    parts = (part.split(":") for part in options.get("dependency", "").split(",") if part)
    return [(kind, store.find_job(job_id)) for kind, *job_ids in parts for job_id in job_ids]


def _format_dependency_option(options: Options, store: JobStore) -> str:
    """Name only live jobs: Slurm may have purged the others, or reused their ids."""
    dependencies = _parse_dependencies(options, store)
    for kind, job in dependencies:
        if job.is_expired:
            raise SecdevError(
                f"Job {job.id} was fetched long ago, so the cluster no longer has its files.",
                "Name the files that this job needs with --input.",
            )
        if job.ended_at and kind == ("afternotok" if job.state == "COMPLETED" else "afterok"):
            raise SecdevError(
                f"Job {job.id} ended as {job.state}, so this job would never start.",
                f"To run it regardless: --dependency afterany:{job.id}",
            )
    return ",".join(f"{kind}:{job.id}" for kind, job in dependencies if not job.ended_at)


def _check_multi_node_mpi(request: SubmitRequest, resources: Resources, remote: RemoteHost) -> bool:
    """Return whether the job uses MPI between nodes. Raise if the site's confinement forbids it."""
    node_count = resources.node_count
    text = f"{request.script}\n{' '.join(request.arguments)}"
    match = node_count > 1 and _MPI_PATTERN.search(text)
    if match and remote.host.confinement == "full":
        message = f"The job has {node_count} nodes and uses {match[1][:40]}."
        raise SecdevError(message, MULTI_NODE_MPI_MESSAGE)
    return bool(match)


def build_submission(
    job: Job, request: SubmitRequest, remote: RemoteHost, store: JobStore
) -> Message:
    """Return the request for remote/job_slurm.py. Slurm sees only the validated options."""
    resources, script = job.resources, request.script
    if len(script) > MAX_SCRIPT_BYTES or "\0" in script or not script.startswith("#!"):
        raise ValidationError("The script must be text of at most 1 MiB that begins with #!.")
    uses_mpi = _check_multi_node_mpi(request, resources, remote)
    allocation = {
        "nodes": resources.node_count,
        "tasks": resources.task_count,
        "cpus": resources.cpus_per_task,
        "mpi": uses_mpi,
    }
    listing_spec = ConfinementSpec(setup=False, time_limit=_OUTPUT_LISTING_TIME_LIMIT_SECONDS)
    listing_command = _build_directory_command(remote, job, "seal")
    run_config = {
        **allocation,
        "token": job.token,
        "marks": job.status_directory,
        "count": len(job.tasks),
        "cores": resources.core_count,
        "limit": resources.time_limit,
        "step_signal": resources.step_signal,
        "orders": _build_script_request(job, request, remote, store, uses_mpi),
        "seal": _build_node_request(remote, listing_command, remote.bind_programs(listing_spec)),
    }
    srun_config = {**allocation, "gpus_per_task": resources.directives.get("gpus-per-task", "")}
    wrappers = {"srun": f'exec {remote.build_command_line("job_srun", srun_config)} "$@"'}
    if resources.node_count > 1 and not uses_mpi:
        # Called from another file, mpirun would start all ranks on the first node.
        refusal = f"echo {shlex.quote(MULTI_NODE_MPI_MESSAGE)} >&2; exit 125"
        wrappers["mpirun"] = wrappers["mpiexec"] = refusal
    command = remote.build_command_line("job_run", {"folder": job.control_directory})
    return {
        "name": job.slurm_name,
        "folder": job.control_directory,
        "marks": job.status_directory,
        "batch": build_batch_script(_build_directives(job, request.options, store), command),
        "run": run_config,
        "script": script,
        "programs": wrappers,
    }


def _build_directives(job: Job, options: Options, store: JobStore) -> Options:
    log_name = "%a" if job.resources.array_indices else "0"
    log_stem = f"{job.control_directory.replace('%', '%%')}/logs/{log_name}"
    directives = {"job-name": job.slurm_name, **job.resources.directives, "open-mode": "append"}
    directives |= {"chdir": job.control_directory, "output": f"{log_stem}.out"}
    if job.has_error_log:
        directives["error"] = f"{log_stem}.err"
    if dependency := _format_dependency_option(options, store):
        directives |= {"dependency": dependency, "kill-on-invalid-dep": "yes"}
    return directives


def _build_node_request(remote: RemoteHost, command: str, spec: ConfinementSpec) -> Message:
    """Return the request with which remote/job_run.py confines `command` on a compute node."""
    return remote.build_confinement_request(command, spec) | {"token": None, "framed": False}


def _build_directory_command(remote: RemoteHost, job: Job, action: str, **fields: object) -> str:
    request = {"action": action, "folder": job.directory, **fields}
    return remote.build_command_line("job_directory", request)


def _build_script_request(
    job: Job, request: SubmitRequest, remote: RemoteHost, store: JobStore, uses_mpi: bool
) -> Message:
    exported = request.environment
    texts = [*request.arguments, *exported, *exported.values(), request.working_directory]
    if any("\0" in text for text in texts):
        raise ValidationError("Arguments and variables must be text without NUL.")
    if len(json.dumps(texts)) > _MAX_ARGUMENT_BYTES:
        raise ValidationError("The arguments and variables are over 16 kB.", "Put them in a file.")
    script_directory = f"{job.control_directory}/given"
    environment = {
        **exported,
        "SECDEV_JOB": job.directory,
        "SECDEV_GIVEN": script_directory,
        "SECDEV_MPI": "slurm" if uses_mpi else "here",
        "SLURM_SUBMIT_DIR": f"{job.directory}/{request.working_directory}".rstrip("/"),
        "SLURM_JOB_NAME": job.name,
    }
    commands = [shlex.join(["set", "--", *request.arguments])]
    if job.dependency_tokens:
        submission_times = {
            other.directory: other.submitted_at
            for other in store.jobs.values()
            if other.token in job.dependency_tokens
        }
        commands.append(_build_directory_command(remote, job, "inherit", earlier=submission_times))
    programs_directory = remote.installation["programs"]
    commands.append(shlex.join([".", f"{programs_directory}/secdev_remote/job_start.sh"]))
    spec = ConfinementSpec(
        devices=True,
        inherit=JOB_VARIABLES,
        environment=environment,
        levels=("files", "none") if uses_mpi else None,
    )
    spec = remote.bind_programs(spec, script_directory)
    return _build_node_request(remote, " && ".join(commands), spec)
