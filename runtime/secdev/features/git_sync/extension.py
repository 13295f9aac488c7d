"""Giving the sandbox a private git directory, and protecting the user's git."""

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from copy import copy
from pathlib import Path

from secdev.common import safe_path
from secdev.common.errors import SecdevError
from secdev.common.git import fingerprints
from secdev.common.git.command import run_git
from secdev.common.git.head_update import recover_head_update
from secdev.common.storage import write_atomically
from secdev.common.text import escape_line
from secdev.features.git_sync import nested_repositories, status
from secdev.features.git_sync.config_scan import ConfigScan
from secdev.features.git_sync.filters import FilterConfig
from secdev.features.git_sync.host_repository import HostRepository
from secdev.features.git_sync.lfs import LfsStore
from secdev.features.git_sync.state import SyncPaths, SyncState
from secdev.features.plan import links
from secdev.plugins import Extension, Mount, Requirements, StatusSection
from secdev.protocol import git_sync
from secdev.sandbox.project import Project
from secdev.sandbox.spec import list_writable_directories
lazy from secdev.sandbox.path_mapping import PathMapping, StateEdit

# In a subdirectory, git first tries the directory itself as a bare repository, with its config.
# That fails if `commondir` cannot be read, so a read-only directory of that name prevents it.
_GUARD = "commondir"
_GUARD_TEXT = (
    "# While a sandbox runs, secdev's guard keeps git from trusting this project's files.\n*\n"
)


class GitSyncExtension(Extension):
    def __init__(self, project: Project) -> None:
        super().__init__(project)
        self._paths = SyncPaths(project)
        self._dot_git = project.root / ".git"

    def prepare_start(self) -> list[str]:
        lines, host = [], HostRepository.find_for_project(self.project.root)
        if not host:
            host = self._create_repository()
            lines.append(f"Made a git repository in {self.project.root}, for the agent's commits.")
        state = SyncState.load(self.project)
        stored_state = copy(state)
        if not self._is_same_repository(state, host):
            lines += self._archive_state(state)
            state = self._initialize_state(host)
        state.repository_record = host.to_record()
        self._remove_stale_locks()
        # Even without LFS, since the user may set it up while the sandbox runs.
        self._locate_lfs_objects(host).mkdir(parents=True, exist_ok=True)
        if host.prefix:
            self._create_guard()
        scan = self._scan_config(host)
        warnings = scan.warnings + [
            f"{scan.format_path(directory)} is read-only inside, since your git uses it ({reason})."
            for directory, reason in scan.protected_directories.items()
        ]
        filters = FilterConfig(host).sandbox_setup
        if filters.patterns:
            warnings.append(
                "Your git filters do not run inside, so the agent can edit their files but only "
                f"you can commit them ({escape_line(', '.join(filters.host_drivers))})."
            )
        lines += [
            warning for warning in dict.fromkeys(warnings) if warning not in state.shown_warnings
        ]
        state.shown_warnings = warnings
        if state != stored_state:
            state.save(self.project)
        return lines

    def _create_repository(self) -> HostRepository:
        has_default_branch = run_git("config", "init.defaultBranch", accept=None).returncode == 0
        options = [] if has_default_branch else ["--initial-branch=main"]
        run_git("init", "--quiet", *options, self.project.root)
        host = HostRepository.find_for_project(self.project.root)
        assert host
        return host

    def _get_token_path(self, host: HostRepository) -> Path:
        return host.git_dir / f"secdev-{self.project.state.name}"

    def _is_same_repository(self, state: SyncState, host: HostRepository) -> bool:
        if not state.repository_record or state.host.prefix != host.prefix:
            return False
        with suppress(FileNotFoundError):
            return self._get_token_path(host).read_text().strip() == state.token
        return False

    def _archive_state(self, state: SyncState) -> list[str]:
        """Archive the state of a former repository at this path, or delete it if it has no work."""
        if not self._paths.root.exists():
            return []
        if not state.imported_refs and not self._describe_unsaved_work(state):
            safe_path.remove_tree(self._paths.root)
            return []
        archive_directory = self._paths.root.with_name(f"git-until-{time.time_ns()}")
        self._paths.root.rename(archive_directory)
        return [
            "This is another repository than last time. "
            f"The agent's old one is in {archive_directory}."
        ]

    def _initialize_state(self, host: HostRepository) -> SyncState:
        for directory in (self._paths.private_git_dir, self._paths.empty_directory):
            directory.mkdir(parents=True)
        write_atomically(self._paths.gitfile, f"gitdir: {git_sync.PRIVATE_GIT_DIR}\n")
        if not host.shares_objects:
            options = ("--quiet", "--bare", "--template=", f"--object-format={host.object_format}")
            run_git("init", *options, self._paths.mirror)
        state = SyncState(token=os.urandom(8).hex())
        write_atomically(self._get_token_path(host), state.token + "\n")
        return state

    def _remove_stale_locks(self) -> None:
        """No git runs inside now, so these locks are from one that was killed."""
        git_dir = self._paths.private_git_dir
        candidate_paths = [*git_dir.glob("*.lock"), git_dir / "refs"]
        for path, file_status in fingerprints.walk_paths(candidate_paths):
            # A hard-linked lock belongs to `update_head`, which has its own recovery.
            if path.endswith(".lock") and file_status.st_nlink == 1:
                with suppress(OSError):
                    os.unlink(path)

    def _create_guard(self) -> None:
        guard = self.project.root / _GUARD
        if guard.is_symlink() or guard.is_file():
            raise SecdevError(f"Git would treat {guard} as part of a repository.", "Rename it.")
        self._dot_git.mkdir(exist_ok=True)
        with suppress(FileExistsError):
            guard.mkdir()
            write_atomically(guard / ".gitignore", _GUARD_TEXT)  # so that `git clean` leaves it

    def _scan_config(self, host: HostRepository) -> ConfigScan:
        writable_paths = list_writable_directories(self.project, self.options)
        scan = ConfigScan(host, self.project.root, writable_paths)
        if scan.errors:
            raise scan.errors[0]
        return scan

    def _locate_lfs_objects(self, host: HostRepository) -> Path:
        store = LfsStore(host)
        return store.objects_directory if store.is_project_only else self._paths.lfs_export

    def get_requirements(self) -> Requirements:
        root, paths = self.project.root, self._paths
        host = HostRepository.find_for_project(root) or HostRepository(
            root, self._dot_git, self._dot_git, "", "sha1"
        )
        uses_mirror = paths.mirror.exists() if paths.root.exists() else not host.shares_objects
        history = paths.mirror / "objects" if uses_mirror else host.objects_directory
        mounts = [Mount(history, git_sync.HISTORY_OBJECTS)]
        mounts.append(Mount(self._locate_lfs_objects(host), git_sync.LFS_OBJECTS))
        if self._dot_git.is_file():
            mounts.append(Mount(paths.gitfile, self._dot_git, required=True))
            mounts.append(Mount(paths.private_git_dir, git_sync.PRIVATE_GIT_DIR, writable=True))
        else:
            mounts.append(Mount(paths.private_git_dir, self._dot_git, writable=True, required=True))
        if host.prefix:
            mounts.append(Mount(root / _GUARD, root / _GUARD, required=True))
        directories = self._scan_config(host).protected_directories if host.git_dir.exists() else ()
        for directory in directories:
            is_hidden = directory in (host.git_dir, host.common_dir) and root in directory.parents
            if not any(parent in (host.git_dir, host.common_dir) for parent in directory.parents):
                source = paths.empty_directory if is_hidden else directory
                mounts.append(Mount(source, directory, required=True))
        return Requirements(mounts=tuple(mounts))

    def clean_up(self) -> None:
        state = SyncState.load(self.project)
        if not state.repository_record or not state.host.git_dir.exists():
            return
        recover_head_update(state.host.repository)
        nested_repositories.disable_repositories(self.project)
        if state.host.prefix and self.project.root.is_dir():
            head, guard = self.project.root / "HEAD", self.project.root / _GUARD
            if head.is_symlink() or not head.is_dir():
                links.move_aside(head)  # if this raises, the guard stays
            with suppress(OSError):
                if (guard / ".gitignore").read_text() == _GUARD_TEXT:
                    (guard / ".gitignore").unlink()
                    guard.rmdir()
            with suppress(OSError):
                self._dot_git.rmdir()

    def plan_move(self, mapping: PathMapping) -> Iterator[StateEdit]:
        return mapping.translate_field(self._paths.state_file, "place")

    def get_status(self, running: bool) -> StatusSection | None:
        state = SyncState.load(self.project)
        if not state.branch_status.state and not state.error:
            return None
        lines = status.format_summary(state)
        pending = state.has_sandbox_changed(self.project) or state.has_host_changed()
        if pending:
            lines = [*status.format_problems(state), "There may be commits to sync: secdev sync"]
        brief = "commits need attention" if status.format_problems(state) else ""
        data = status.to_json(state) | {"pending": pending}
        return StatusSection("git", data, tuple(lines), brief)

    def describe_unsaved_state(self) -> str | None:
        return self._describe_unsaved_work(SyncState.load(self.project))

    def _describe_unsaved_work(self, state: SyncState) -> str | None:
        if not (self._paths.private_git_dir / "HEAD").exists():
            return None
        if state.error or state.has_sandbox_changed(self.project):
            return "The sandbox may have commits that your repository lacks: run `secdev sync`."
        if state.rejection_reasons:
            return "Rejected commits exist only in the sandbox: see `secdev sync`."
        if state.has_stash:
            return "The agent has stashed changes: see `git stash list` in the sandbox."
        return None
