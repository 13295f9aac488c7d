"""The host's records of a project's site, label and identity."""

import json
import os
import socket
from collections.abc import Iterable, Iterator
from pathlib import Path

from secdev.common.errors import SecdevError
from secdev.common.rpc import Message
from secdev.common.storage import hold_file_lock, load_record, load_struct, save_struct
from secdev.common.yaml_file import load_mapping
from secdev.protocol.plan_header import check_label, parse_header
from secdev.sandbox.options import Options
from secdev.sandbox.project import Project
from secdev.sandbox.spec import list_user_mounts
from secdev_einstein.host import site_file
from secdev_einstein.host.site import Site
lazy from secdev.features.plan.store import PlanStore
lazy from secdev_einstein.host.records import IdentityRecord, LabelRecord, SiteRecord

LABEL_FILES = ("PLAN.md", "CONTRACT.md")


class SiteBinding:
    def __init__(self, project: Project) -> None:
        self.project = project
        self.directory = project.state / "remote"
        self.site_path = self.directory / "site.json"
        self.label_path = self.directory / "label.json"

    def find_manifest(self, writable_directories: Iterable[Path] = ()) -> Path | None:
        """Return the manifest that a start would use now. Raise if an agent could change it."""
        record = load_struct(self.site_path, SiteRecord)
        path = site_file.find_manifest(Path(record.source) if record else None)
        for directory in (*writable_directories, *_list_agent_writable_directories()):
            if path and any(
                prefix.resolve().is_relative_to(directory) for prefix in (path, *path.parents)
            ):
                raise SecdevError(
                    f"The site manifest {path} lies in {directory}, where an agent can change it.",
                    "Move it out of there, for example to ~/.config/secdev/site.yaml.",
                )
        return path

    def is_outdated(self) -> bool:
        """Whether a start would now use other site settings than the last start did.

        Every command that enters the sandbox calls this, so an unchanged manifest is recognized
        without importing msgspec.
        """
        try:
            record = load_record(self.site_path)
            path = site_file.find_manifest(Path(record["source"]) if record else None)
            if not path:
                return bool(record)
            content = load_mapping(path)
            # Compared as JSON, because True == 1.
            if json.dumps(record) == json.dumps({"source": str(path), "content": content}):
                return False
            return site_file.parse_site(content, path) != self.load_site()
        except SecdevError:
            return True

    def bind_site(self, manifest_path: Path | None) -> Site | None:
        """Store the manifest's current content, which the daemon also uses after a restart."""
        self.directory.mkdir(exist_ok=True, mode=0o700)
        if not manifest_path:
            self.site_path.unlink(missing_ok=True)
            return None
        content = load_mapping(manifest_path)
        site = site_file.parse_site(content, manifest_path)
        save_struct(self.site_path, SiteRecord(str(manifest_path), content))
        return site

    def load_site(self) -> Site | None:
        """Return the site as it was at the sandbox's last start."""
        record = load_struct(self.site_path, SiteRecord)
        return site_file.parse_site(record.content, Path(record.source)) if record else None

    def read_planned_label(self) -> str | None:
        store = PlanStore(self.project)
        for name in LABEL_FILES:
            if (label := parse_header(store.read_file(name) or b"", name).get("label")) is not None:
                return check_label(label)
        return None

    def load_bound_label(self) -> str | None:
        record = load_struct(self.label_path, LabelRecord)
        return record.label if record else None

    def get_label(self) -> str:
        """Return the label of first use. A later label in the plan applies once it is adopted."""
        if label := self.load_bound_label() or self.read_planned_label():
            return label
        raise SecdevError(
            "This project has no label yet, which names its remote directory.",
            "Run `research-init`, or have the user put `label: NAME` in PLAN.md's header.",
        )

    def bind_label(self, label: str) -> None:
        if label != self.load_bound_label():
            save_struct(self.label_path, LabelRecord(label))

    def get_identity(self) -> Message:
        """The token identifies this project, even among projects at the same path elsewhere."""
        path = self.directory / "identity.json"
        with hold_file_lock(self.directory / "identity.lock"):
            if not (record := load_struct(path, IdentityRecord)):
                save_struct(path, record := IdentityRecord(os.urandom(16).hex()))
        root = str(self.project.root)
        return {"token": record.token, "machine": socket.gethostname(), "root": root}


def _list_agent_writable_directories() -> Iterator[Path]:
    for project in Project.list_all():
        yield project.root
        yield from (
            mount.source for mount in list_user_mounts(Options.load(project)) if mount.writable
        )
