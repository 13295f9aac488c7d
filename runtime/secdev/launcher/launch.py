"""Making sure that a project has the sandbox that its options describe."""

import os
import socket
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from secdev.common import console, safe_path
from secdev.common.errors import SecdevError
from secdev.common.rpc import Message
from secdev.common.storage import create_directory, hold_file_lock
from secdev.engine.base import ContainerEngine
from secdev.engine.selection import find_engine, is_engine_allowed
from secdev.images import store
from secdev.images.manifest import Image
from secdev.launcher.extensions import load_available_extensions, load_extensions
from secdev.launcher.flags import Flags, format_flags
from secdev.launcher.python_upgrade import upgrade_home
from secdev.plugins import Extension
from secdev.protocol.daemon_requests import ActivityRequest, EnterRequest
from secdev.sandbox import daemon_client, daemon_process, host_probe, mount_policy, run_record
from secdev.sandbox.config import load_caps
from secdev.sandbox.options import Options
from secdev.sandbox.plugin_ids import get_plugin_id
from secdev.sandbox.project import Project, get_state_root
from secdev.sandbox.run_record import RunRecord
from secdev.sandbox.spec import (
    SandboxSpec,
    build_sandbox_spec,
    list_user_mounts,
    list_writable_directories,
)
lazy from secdev.launcher import host_checks, move_detection, relocation
lazy from secdev.sandbox import container_spec


def ensure_sandbox(project: Project, image: Image, flags: Flags) -> Options:
    """Start the sandbox or check the running one, and remember the flags if that works."""
    mount_policy.check_project(project)
    mount_policy.check_new_project(project)
    options = flags.apply_to(Options.load(project))  # validates them before any state is created
    if not project.was_started:
        move_detection.check_undetected_move(project, options, accepts_new=flags.reset)
    project.register()
    with daemon_client.hold_start_lock(project):
        stored_options = Options.load(project)
        options = flags.apply_to(stored_options)
        if not (
            daemon_client.check_running_locked(project)
            and _reuse_running_sandbox(project, image, options)
        ):
            _start_sandbox(project, image, options)
            if options == stored_options != Options():
                console.print_notice(
                    f"Using the remembered {format_flags(options)} (--reset forgets them)."
                )
            elif options != flags.apply_to(Options()):
                console.print_notice(f"With the remembered flags: {format_flags(options)}")
        if options != stored_options:
            with Options.lock_for_update(project) as latest_options:
                flags.apply_to(latest_options).save(project)
            # The services apply the new options before the command runs.
            daemon_client.send_request(project, EnterRequest())
    return options


def plan_sandbox(
    project: Project, image: Image, options: Options, engine: ContainerEngine | None
) -> SandboxSpec:
    mount_policy.check_project(project)
    mount_policy.check_new_project(project)
    mount_policy.check_image(project, image.name, image.extensions)
    for mount in list_user_mounts(options):
        mount_policy.check_mount(project, mount)
    requirements = [
        extension.get_requirements()
        for extension in _load_configured_extensions(project, image, options)
    ]
    requirements.append(
        mount_policy.protect_other_projects(project, list_writable_directories(project, options))
    )
    host = host_probe.probe_host(project, engine)
    return build_sandbox_spec(
        project, image.name, store.get_reference(image), options, host, requirements
    )


def _load_configured_extensions(
    project: Project, image: Image, options: Options
) -> list[Extension]:
    extensions = load_extensions(project, image.extensions)
    for extension in extensions:
        extension.options = options
    return extensions


def _format_fixed_flags(options: Options) -> str:
    return format_flags(replace(options, env=(), allow=(), network=Options.network))


def _reuse_running_sandbox(project: Project, image: Image, options: Options) -> bool:
    """Whether the running sandbox serves this call. An idle one that differs is stopped."""
    record = RunRecord.load(project)
    if not record:
        return False
    extensions, load_errors = load_available_extensions(project, record.drift_extensions)
    for extension in extensions:
        for line in extension.prepare_entry():
            console.print_notice(line)
    conflict, drift = None, _describe_drift(project, image, record, extensions)
    if load_errors:
        drift = drift or "has an extension that can no longer be loaded"
    if record.image != image.name:
        conflict = f"is {record.image}, not {image.name}"
    elif not is_engine_allowed(record.engine):
        conflict = f"runs on {record.engine.name}, not {find_engine().name}"
    elif record.fixed_flags != (flags := _format_fixed_flags(options)):
        conflict = f"has {record.fixed_flags or 'the defaults'}, not {flags or 'the defaults'}"
    if not (conflict or drift):
        response = daemon_client.send_request(project, EnterRequest())
        _print_problems(record, response)
        return bool(response["running"])
    response = daemon_client.send_request(project, ActivityRequest())
    if busy_reason := response["busy"]:
        _print_problems(record, response)
        hint = "`secdev stop` ends it; the next start applies the change."
        if record.image != image.name:
            hint = f"Enter it with `secdev {record.image}`, or end it first: secdev stop"
        if conflict:
            raise SecdevError(f"The running sandbox {conflict}, and is busy ({busy_reason}).", hint)
        console.print_notice(f"The running sandbox {drift}. {hint}")
        return True
    plan_sandbox(project, image, options, record.engine)  # raises if a new one cannot start
    console.print_notice(f"Restarting the idle sandbox, which {conflict or drift}.")
    daemon_client.stop_sandbox(project, "It was restarted with other settings.")
    return False


def _print_problems(record: RunRecord, response: Message) -> None:
    for line in record.describe_problems(response):
        console.print_notice(line)


def _describe_drift(
    project: Project, image: Image, record: RunRecord, extensions: list[Extension]
) -> str | None:
    if record.reference != store.get_reference(image):
        return "has an outdated image"
    for directory in host_probe.list_program_directories(project):
        is_writable = any(directory.is_relative_to(root) for root in record.writable)
        if is_writable and str(directory) not in record.init_config["vital"]:
            return f"can write to {directory}, from which the host now runs programs"
    return next(filter(None, (extension.describe_drift() for extension in extensions)), None)


def _start_sandbox(project: Project, image: Image, options: Options) -> None:
    engine = find_engine()
    for mount in list_user_mounts(options):
        mount_policy.check_mount(project, mount)
    host_checks.check_before_start(engine, options, project.root)
    store.ensure_image(engine, image)
    last_exit = run_record.load_last_exit(project)
    if last_exit and not last_exit["expected"]:
        console.print_notice(f"The last sandbox ended early. {last_exit['reason']}")
    writable = list_writable_directories(project, options)
    move_detection.follow_nested_projects(writable)
    extensions = _load_configured_extensions(project, image, options)
    with daemon_process.hold_daemon_lock(project) as lock_fd:
        _claim_directories(project, writable)
        try:
            for extension in extensions:
                for line in extension.prepare_start():
                    console.print_notice(line)
            sandbox = plan_sandbox(project, image, options, engine)
            for name, content in container_spec.render_generated_files(sandbox).items():
                (project.run_directory / name).write_text(content)
                (project.run_directory / name).chmod(0o644)
            record = RunRecord(
                image=image.name,
                reference=sandbox.reference,
                engine_config=engine.config,
                machine=socket.gethostname(),
                started=time.time(),
                idle_seconds=load_caps().idle,
                fixed_flags=_format_fixed_flags(options),
                writable=list(map(str, writable)),
                created_mount_points=_create_mount_points(sandbox),
                services=list(map(get_plugin_id, image.services)),
                extensions=list(map(get_plugin_id, image.extensions)),
                container_spec=container_spec.build_sandbox_container(sandbox, project),
                init_config=container_spec.build_init_config(sandbox, engine),
                drift_extensions=[
                    get_plugin_id(name)
                    for name, extension in zip(image.extensions, extensions, strict=True)
                    if type(extension).describe_drift is not Extension.describe_drift
                    or type(extension).prepare_entry is not Extension.prepare_entry
                ],
            )
            record.save(project)
        except BaseException:
            for extension in reversed(extensions):
                with suppress(SecdevError, OSError):  # may fail for the same reason
                    extension.clean_up()
            safe_path.remove_tree(project.run_directory)
            raise
        channel = daemon_process.spawn_daemon(project, record, lock_fd, fresh=True)
    daemon_client.wait_until_ready(project, channel)
    if project.pending_moves_file.exists():
        relocation.update_home(project)
    upgrade_home(project, image)
    if missing_controllers := record.init_config["uncontrolled"].keys() & {"cpu", "memory"}:
        _warn_about_missing_cgroups(options, missing_controllers)


def _claim_directories(project: Project, writable: list[Path]) -> None:
    """Reserve the `writable` directories for this sandbox, and create a new run directory."""
    if project.run_directory.exists():
        safe_path.remove_tree(project.run_directory)
    with hold_file_lock(get_state_root() / "claims.lock"):
        for other_project in Project.list_all():
            try:
                claim = (other_project.run_directory / "claim").read_bytes()
            except FileNotFoundError:  # it has no sandbox, or has just stopped
                continue
            if daemon_client.is_alive(other_project):
                claimed_paths = [Path(os.fsdecode(path)) for path in claim.split(b"\0")]
                mount_policy.check_neighbour(writable, other_project, claimed_paths)
        create_directory(project.home)
        create_directory(project.run_directory)
        project.daemon_directory.mkdir()
        project.guest_directory.mkdir()
        (project.run_directory / "claim").write_bytes(b"\0".join(map(os.fsencode, writable)))


def _create_mount_points(sandbox: SandboxSpec) -> list[str]:
    """Create the missing directories on PATH, which the agent could otherwise create."""
    created_paths = []
    for mount in sandbox.mounts:
        if mount.source == mount.target and not os.path.lexists(mount.source):
            mount.source.mkdir()
            created_paths.append(str(mount.source))
    return created_paths


def _warn_about_missing_cgroups(options: Options, missing_controllers: set[str]) -> None:
    if (options.memory and "memory" in missing_controllers) or (
        options.cpus and "cpu" in missing_controllers
    ):
        console.print_notice(
            "This host gives you no cgroups, so --memory applies per process and --cpus is an "
            "affinity. `secdev doctor` says how to get full limits."
        )
