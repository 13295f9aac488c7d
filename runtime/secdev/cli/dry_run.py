"""`--dry-run`: the sandbox that a call would start. Nothing is changed."""

import json
import shlex
from dataclasses import asdict
from typing import Any

from secdev.common import console
from secdev.common.errors import SecdevError
from secdev.common.text import format_labelled_rows
from secdev.common.units import format_size
from secdev.engine.base import ContainerEngine
from secdev.engine.selection import find_engine
from secdev.images.manifest import Image
from secdev.launcher.flags import Flags
from secdev.launcher.launch import plan_sandbox
from secdev.sandbox.container_spec import build_sandbox_container
from secdev.sandbox.options import Options
from secdev.sandbox.project import Project


def print_dry_run(image: Image, flags: Flags, *, as_json: bool) -> None:
    project = Project.from_cwd()
    options = flags.apply_to(Options.load(project))
    engine: ContainerEngine | None = None
    try:
        engine = find_engine()
    except SecdevError as error:
        console.print_notice(error.message)
    sandbox = plan_sandbox(project, image, options, engine)
    command = (
        engine.build_start_command(build_sandbox_container(sandbox, project)) if engine else []
    )
    if as_json:
        description: dict[str, Any] = asdict(sandbox) | {
            "passed_variables": options.env,
            "command": command,
        }
        for mount in description["mounts"]:
            mount["vital"] = mount.pop("required")
        description |= {"network": options.network, "allow": options.allow}
        console.print_json(json.loads(json.dumps(description, default=str)))
        return
    cpus = f"{sandbox.cpus:g}" if sandbox.cpus else "all"
    rows = [
        ("Image", sandbox.reference),
        ("Project", str(sandbox.project)),
        ("User", f"{sandbox.uid}:{sandbox.gid}, with no capabilities"),
        ("Limits", f"{cpus} CPUs, {format_size(sandbox.memory)}, {sandbox.processes} processes"),
        ("GPUs", sandbox.gpus or "none"),
        ("Network", " ".join([options.network, *options.allow])),
    ]
    for mount in sandbox.mounts:
        source_note = "" if mount.source == mount.target else f"  from {mount.source}"
        rows.append(("Writable" if mount.writable else "Read-only", f"{mount.target}{source_note}"))
    rows += [("Variable", f"{name}={value}") for name, value in sandbox.environment.items()]
    rows += [("Variable", f"{name}, from the caller") for name in options.env]
    if command:
        rows.append(("Command", shlex.join(command)))
    console.print_result(format_labelled_rows(rows))
