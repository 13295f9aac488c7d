"""Reporting changed protected files when the user's shell or command exits."""

import os

from secdev.common.text import escape_line
from secdev.features.git_sync.nested_repositories import disable_repositories
from secdev.features.protected_files.scanner import DOT_GIT
from secdev.features.protected_files.tracker import MAX_LISTED_PATHS, ChangeTracker, format_changes
from secdev.plugins import Service, ServiceContext


class ProtectedFilesService(Service):
    def __init__(self, context: ServiceContext) -> None:
        super().__init__(context)
        self._tracker = ChangeTracker(context.project)

    def on_exit(self) -> list[str]:
        changes = self._tracker.scan_changes(report=True)
        roots = {os.path.dirname(path) for path in changes if os.path.basename(path) == DOT_GIT}
        disabled_paths = disable_repositories(self.context.project, roots) if roots else []
        for path in disabled_paths:
            del changes[f"{path}/{DOT_GIT}"]
        return format_changes(changes) + [
            f"A repository replaced your tracked file {escape_line(path)}. Its .git was "
            "renamed, so that `git commit -a` does not stage it."
            for path in disabled_paths[:MAX_LISTED_PATHS]
        ]
