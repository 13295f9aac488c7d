"""Making `.envrc`, `.vscode` and similar files read-only inside, and reporting new ones."""

from secdev.features.protected_files.tracker import ChangeTracker, format_changes
from secdev.plugins import Extension, Mount, Requirements, StatusSection


class ProtectedFilesExtension(Extension):
    def prepare_start(self) -> list[str]:
        return ChangeTracker(self.project).record_baseline()

    def get_requirements(self) -> Requirements:
        paths = (
            self.project.root / path for path in ChangeTracker(self.project).list_mountable_paths()
        )
        # Not `required`: saving an editor's settings must not stop a run of several days.
        return Requirements(mounts=tuple(Mount(path, path) for path in paths))

    def clean_up(self) -> None:
        ChangeTracker(self.project).scan_changes(is_final=True)

    def get_status(self, running: bool) -> StatusSection | None:
        changes = ChangeTracker(self.project).scan_changes()
        data = {path: change.kind for path, change in changes.items()}
        brief = "files that your tools run have changed" if changes else ""
        return StatusSection("host_files", data, tuple(format_changes(changes)), brief)
