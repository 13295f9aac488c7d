"""Preparing `.plan/` before a start, and cleaning up after a stop."""

import os
import stat
from contextlib import suppress

from secdev.common import safe_path
from secdev.common.errors import SecdevError
from secdev.common.storage import create_directory, write_atomically
from secdev.features.plan import links
from secdev.features.plan.store import FILE_MODE, MAX_FILE_BYTES, PlanStore
from secdev.plugins import Extension, Mount, Requirements, StatusSection
from secdev.protocol import layout
from secdev.sandbox.project import Project

_PLACEHOLDER_NAME = ".gitignore"
_PLACEHOLDER_TEXT = """\
# secdev mounts this directory read-only. While it holds an ignored file, git never removes it.
/.*
"""


class PlanExtension(Extension):
    def __init__(self, project: Project) -> None:
        super().__init__(project)
        self._store = PlanStore(project)

    def get_requirements(self) -> Requirements:
        return Requirements(
            mounts=(Mount(self._store.directory, self._store.directory, required=True),)
        )

    def prepare_start(self) -> list[str]:
        store = self._store
        with suppress(FileExistsError):
            create_directory(store.directory)
        if not stat.S_ISDIR(store.directory.lstat().st_mode):
            raise SecdevError(
                f"{store.directory} is a file or a symlink, so it cannot be protected.",
                "Replace it with a directory, or move it away.",
            )
        with store.hold_lock():
            if not os.path.lexists(store.directory / _PLACEHOLDER_NAME):
                write_atomically(
                    store.directory / _PLACEHOLDER_NAME, _PLACEHOLDER_TEXT, mode=FILE_MODE
                )
            for name in layout.USER_FILES:
                self._protect_file(name)
            if store.is_sealed:
                store.mark_sealed()  # persists if a commit without a contract is checked out
            lines = self._adopt_plan()
            self._reconcile_files()
            return lines + links.format_notices(store)

    def _protect_file(self, name: str) -> None:
        if (content := self._store.read_file(name)) is not None:
            status = (self._store.directory / name).stat()
            # Another hard link could be in a writable directory. Git does not store the mode.
            if status.st_nlink > 1 or stat.S_IMODE(status.st_mode) != FILE_MODE:
                self._store.write_file(name, content)
                (self._store.directory / name).chmod(FILE_MODE)

    def _adopt_plan(self) -> list[str]:
        store, top_level_path = self._store, self.project.root / "PLAN.md"
        if store.read_file("PLAN.md") is not None or not top_level_path.exists():
            return []
        try:
            content = safe_path.read_file(self.project.root, top_level_path.name, MAX_FILE_BYTES)
        except OSError as error:
            raise SecdevError(
                f"{top_level_path} cannot be protected: {error.strerror}.",
                "Make it a regular file of at most 4 MiB.",
            ) from None
        if store.is_sealed and not store.has_version(top_level_path.name, content):
            links.move_aside(top_level_path)  # the agent may have written it
            return []
        store.write_file(top_level_path.name, content)
        return ["PLAN.md is now a link to .plan/PLAN.md, which the sandbox cannot change."]

    def _reconcile_files(self) -> None:
        self._store.record_versions()
        links.restore_links(self._store)
        links.collect_proposals(self._store)

    def clean_up(self) -> None:
        directory = self._store.directory
        if directory.is_dir() and not directory.is_symlink():
            with self._store.hold_lock(), suppress(SecdevError):
                self._reconcile_files()
            if os.listdir(directory) in ([], [_PLACEHOLDER_NAME]):
                (directory / _PLACEHOLDER_NAME).unlink(missing_ok=True)
                directory.rmdir()

    def get_status(self, running: bool) -> StatusSection | None:
        proposals = [
            {"id": revision.id, "file": revision.name} for revision in self._store.proposals
        ]
        brief = "a proposal for the plan is pending" if proposals else ""
        return StatusSection(
            "plan", {"proposals": proposals}, tuple(links.format_notices(self._store)), brief
        )

    def describe_unsaved_state(self) -> str | None:
        if any(self._store.proposals):
            return "A proposal for the plan is still pending: see `secdev plan accept`."
        return None
