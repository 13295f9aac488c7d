"""Collecting a project's status from its run record, its daemon and the extensions."""

import time
from typing import Any, NamedTuple

from secdev.common import rpc
from secdev.common.errors import SecdevError
from secdev.common.text import format_labelled_rows
from secdev.common.units import format_duration
from secdev.images.manifest import Image, load_readable_images
from secdev.images.store import get_reference
from secdev.launcher.extensions import load_available_extensions
from secdev.launcher.flags import format_flags
from secdev.plugins import Extension, StatusSection
from secdev.protocol.daemon_requests import ActivityRequest
from secdev.sandbox import daemon_client, run_record
from secdev.sandbox.options import Options
from secdev.sandbox.project import Project


class ProjectStatus(NamedTuple):
    fields: dict[str, Any]  # by their `--json` keys
    sections: list[StatusSection]

    def to_json(self) -> dict[str, Any]:
        return self.fields | {section.key: section.data for section in self.sections}

    def describe_state(self) -> str:
        fields = self.fields
        if not fields["running"]:
            return "stopped" if fields["exists"] else "directory is gone"
        if "started" in fields:
            return f"running for {format_duration(round(time.time() - fields['started']))}"
        return f"running on {fields['machine']}" if fields["machine"] else "running"


def describe_pending_items(project: Project) -> str:
    """The part of a stopped project's status that needs the user."""
    sections = load_project_status(project, load_readable_images()).sections
    return format_sections([], [section for section in sections if section.brief])


def format_sections(rows: list[tuple[str, str]], sections: list[StatusSection]) -> str:
    rows = rows + [
        (section.key.replace("_", " ").capitalize(), "\n".join(section.lines))
        for section in sections
    ]
    return format_labelled_rows([(label, text) for label, text in rows if text])


def load_project_status(project: Project, images: dict[str, Image]) -> ProjectStatus:
    fields: dict[str, Any] = {
        "project": str(project.root),
        "exists": not project.is_displaced,
        "flags": format_flags(Options.load(project)),
        "last_stop": None,
        "state_folder": str(project.state),
    }
    try:
        record, activity = _query_sandbox(project)
    except (SecdevError, OSError) as error:
        # No sections: they may write state that another machine or version is using.
        identity = run_record.load_identity(project)
        is_remote = run_record.get_remote_machine(project) is not None
        fields |= {
            "image": identity.image or None,
            "running": is_remote or rpc.is_listening(project.init_socket),
            "machine": identity.machine,
            "problems": str(error).splitlines(),
        }
        return ProjectStatus(fields, [])
    last_exit = run_record.load_last_exit(project)
    name = record.image if record else last_exit.get("image")
    image = images.get(name or "base")
    names = record.extensions if record else image.extensions if image else ()
    extensions, problems = load_available_extensions(project, names)
    fields |= {"image": name, "running": record is not None, "problems": problems}
    if record:
        fields |= {
            "machine": record.machine,
            "engine": record.engine.name,
            "container": project.container_name,
            "reference": record.reference,
            "outdated": image is not None and get_reference(image) != record.reference,
            "started": record.started,
            "busy": activity["busy"],
            "problems": problems + record.describe_problems(activity),
        }
    else:
        fields["last_stop"] = last_exit.get("reason")
    sections = [
        extension.get_status(record is not None) for extension in extensions if fields["exists"]
    ]
    if fields["exists"]:
        sections += _get_sections_of_other_images(project, images, extensions)
    return ProjectStatus(fields, [section for section in sections if section])


def _get_sections_of_other_images(
    project: Project, images: dict[str, Image], own_extensions: list[Extension]
) -> list[StatusSection | None]:
    """Work that another image left in the host's state, such as unfetched cluster jobs."""
    names = dict.fromkeys(name for image in images.values() for name in image.extensions)
    extensions, _ = load_available_extensions(project, names)
    own_types = {type(extension) for extension in own_extensions}
    return [
        extension.get_status(running=False)
        for extension in extensions
        if type(extension) not in own_types and extension.describe_unsaved_state()
    ]


def _query_sandbox(project: Project) -> tuple[run_record.RunRecord | None, rpc.Message]:
    """The run record and the daemon's `activity` response; `(None, {})` without a sandbox."""

    def query_once() -> tuple[run_record.RunRecord | None, rpc.Message]:
        record = (
            run_record.RunRecord.load(project) if daemon_client.check_running(project) else None
        )
        return record, daemon_client.send_request(project, ActivityRequest()) if record else {}

    try:
        return query_once()
    except FileNotFoundError, ConnectionError:  # it stopped, or its daemon crashed, just now
        return query_once()
