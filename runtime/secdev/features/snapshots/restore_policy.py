"""Where the host must not write a restored file (P1, P5, P7)."""

from collections.abc import Container
from pathlib import Path

from secdev.features.protected_files.scanner import load_protected_names
from secdev.images.manifest import load_images
from secdev.launcher.launch import plan_sandbox
from secdev.protocol import layout
from secdev.sandbox import run_record
from secdev.sandbox.options import Options
from secdev.sandbox.project import Project

# With these, git takes a directory for a repository, and runs what its config names.
_REPOSITORY_NAMES = (".git", "HEAD", "commondir")


class RestorePolicy:
    """A restore must not put what the agent wrote where the agent itself may not write."""

    def __init__(self, project: Project) -> None:
        self._project = project
        images = load_images()
        name = run_record.load_identity(project).image or run_record.load_last_exit(project).get(
            "image"
        )
        image = images.get(name or "", images["base"])
        mounts = plan_sandbox(project, image, Options.load(project), None).mounts
        self._is_shared = {
            mount.target.parts: mount.writable and mount.source == mount.target for mount in mounts
        }
        self._protected_names = load_protected_names() | set(_REPOSITORY_NAMES)

    def find_rejection_reason(
        self, path: Path, deleted_paths: Container[Path], *, is_users: bool
    ) -> str | None:
        """`is_users` is whether the content to write is certainly the user's. `deleted_paths`
        are all that the restore deletes."""
        root_parts, parts = self._project.root.parts, path.parts
        if parts[: len(root_parts)] == root_parts and (names := parts[len(root_parts) :]):
            if names[0] in (layout.PLAN_DIRECTORY, ".git"):
                return "It is not restored from snapshots"
            is_plan_file = len(names) == 1 and path.name in layout.USER_FILES
            if is_plan_file and (
                not is_users or (path.parent / layout.PLAN_DIRECTORY / path.name).exists()
            ):
                return "It is one of your files, which `secdev plan log` has the versions of"
        depths = range(len(parts), 0, -1)
        mount_depth = next((depth for depth in depths if parts[:depth] in self._is_shared), 0)
        if is_users or not mount_depth:
            return None
        if not self._is_shared[parts[:mount_depth]]:
            return "The agent may have written it, and it is read-only inside"
        for index in range(mount_depth, len(parts)):
            # Deleting all of a nested `.git` is safe; deleting a part of it is not.
            if parts[index] in self._protected_names:
                if Path(*parts[: index + 1]) in deleted_paths:
                    break
                return "The agent may have written it, and your tools may run it"
        return None
