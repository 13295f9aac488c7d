"""Taking a snapshot before any command runs, and making read-only what does not fit into it."""

import os
from collections.abc import Iterator
from pathlib import Path

from secdev.common import rpc
from secdev.common.errors import SecdevError, StoredDataError
from secdev.common.text import escape_line
from secdev.features.snapshots import session
from secdev.features.snapshots.summary import (
    AlertState,
    Summary,
)
from secdev.plugins import CheckResult, Extension, Mount, Requirements, StatusSection
from secdev.protocol.snapshots import ENTRY_REASON, TakeSnapshotRequest
from secdev.sandbox.options import Options
from secdev.sandbox.run_record import RunRecord
from secdev.sandbox.spec import list_writable_directories
lazy from secdev.features.snapshots.disk_guard import LOW_SPACE_HINT, describe_low_space
lazy from secdev.features.snapshots.listing import format_time
lazy from secdev.features.snapshots.relocation import plan_key_changes
lazy from secdev.features.snapshots.scope import (
    compute_quota,
    format_key,
    load_exclusions,
    save_sandbox_mounts,
)
lazy from secdev.sandbox.path_mapping import PathMapping, StateEdit

_MAX_MOUNTS = 50


class SnapshotExtension(Extension):
    def prepare_start(self) -> list[str]:
        save_sandbox_mounts(self.project, self.options)
        with session.open_history(self.project) as history:
            session.capture_present(history, "start", self.options)
        summary = Summary.load(self.project)
        lines = summary.format_unprotected()
        if mounts := self.get_requirements().mounts:
            names = (
                os.path.relpath(mount.target, self.project.root)
                if mount.target.is_relative_to(self.project.root)
                else str(mount.target)
                for mount in mounts
            )
            lines.insert(1, f"So these are read-only inside: {escape_line(', '.join(names))}.")
        return lines

    def get_requirements(self) -> Requirements:
        roots = list_writable_directories(self.project, self.options)
        paths = {
            path for path in self._list_exposed_paths() if any(map(path.is_relative_to, roots))
        }
        # A mount needs a path without a newline, and a directory stands in for a symlink.
        while blocked_paths := {
            path for path in paths if "\n" in str(path) or path.resolve() != path
        }:
            paths = paths - blocked_paths | {path.parent for path in blocked_paths}
        while len(paths) > _MAX_MOUNTS and (inner_paths := paths.difference(roots)):
            depth = max(len(path.parts) for path in inner_paths)
            paths = {
                path.parent if path in inner_paths and len(path.parts) == depth else path
                for path in paths
            }
        if self.project.root in paths:
            lines = Summary.load(self.project).format_unprotected()
            raise SecdevError(f"The project cannot be protected. {lines[0]}", lines[1])
        outermost_paths = sorted(path for path in paths if paths.isdisjoint(path.parents))
        return Requirements(tuple(Mount(path, path) for path in outermost_paths))

    def _list_exposed_paths(self) -> Iterator[Path]:
        """What may be the user's, and has no copy."""
        for entry in Summary.load(self.project).unprotected:
            if not entry.is_agents and os.path.lexists(
                path := self.project.root / os.fsdecode(entry.path)
            ):
                yield path

    def prepare_entry(self) -> list[str]:
        try:
            with (
                rpc.connect(self.project.control_socket) as channel,
                session.ProgressLine() as progress,
            ):
                channel.send(TakeSnapshotRequest(reason=ENTRY_REASON).to_message())
                while "progress" in (response := channel.receive_response()):
                    progress.show(response["progress"])
        except OSError, SecdevError:  # the service is down; a failure of the store recurs here
            return self._capture_without_daemon()
        return []

    def _capture_without_daemon(self) -> list[str]:
        """On a full disk, the user can still enter unless that would expose a file of theirs."""
        try:
            with session.open_history(self.project) as history:
                session.capture_present(history, ENTRY_REASON)
        except StoredDataError as error:
            with session.open_history(self.project) as history:
                if session.has_unsaved_user_file(history):
                    raise
            return [f"{error.message} The sandbox's latest changes are in no snapshot."]
        return []

    def describe_drift(self) -> str | None:
        paths = list(self._list_exposed_paths())
        record = RunRecord.load(self.project)
        assert record
        mounts = record.init_config["mounts"]
        read_only_paths = {Path(target) for target in mounts if not mounts[target]}
        for path in paths:
            if read_only_paths.isdisjoint((path, *path.parents)):
                return f"can write to {escape_line(str(path))}, which no snapshot holds"
        return None

    def plan_move(self, mapping: PathMapping) -> Iterator[StateEdit]:
        return plan_key_changes(self.project, self.options, mapping)

    def get_status(self, running: bool) -> StatusSection | None:
        summary, stashes = Summary.load(self.project), AlertState.load(self.project).stashes
        if summary.latest_time is None:
            return None
        loss_lines = summary.format_losses(stashes)
        exclusions = [format_key(pattern) for pattern in load_exclusions(self.project)]
        directories = list_writable_directories(self.project, Options.load(self.project))
        low_space = describe_low_space([*directories, self.project.state]) if running else None
        latest = format_time(summary.latest_time)
        lines = [
            f"{summary.format_usage(self.project)}; the latest is from {latest}",
            *loss_lines,
            *summary.format_unprotected(),
            *([f"Excluded: {escape_line(', '.join(exclusions))}"] if exclusions else []),
            *([f"{low_space} {LOW_SPACE_HINT}"] if low_space else []),
        ]
        data = {
            "count": summary.snapshot_count,
            "latest": summary.latest_time,
            "bytes": summary.disk_bytes,
            "quota": compute_quota(self.project, summary.disk_bytes),
            "lost": {
                kind: {"count": sample.count, "paths": sample.paths}
                for kind, sample in (
                    ("deleted", summary.deleted_user_files),
                    ("overwritten", summary.overwritten_user_files),
                    ("other", summary.other_lost_files),
                )
            },
            "stashes": stashes if loss_lines else [],
            "unprotected": [
                {"path": os.fsdecode(entry.path), "reason": entry.reason}
                for entry in summary.unprotected
            ],
            "excluded": exclusions,
            "disk_nearly_full": bool(low_space),
        }
        briefs = {
            "the disk is nearly full": low_space,
            "files were deleted or overwritten": loss_lines,
            "files are in no snapshot": summary.list_unprotected_paths(),
        }
        brief = next((text for text, applies in briefs.items() if applies), "")
        return StatusSection("snapshots", data, tuple(lines), brief)

    def run_checks(self) -> Iterator[CheckResult]:
        if (summary := Summary.load(self.project)).latest_time is None:
            return
        if lines := summary.format_unprotected():
            yield CheckResult("snapshots", "warn", *lines)
        else:
            detail = (
                f"{summary.format_usage(self.project)}. `secdev doctor --verify` reads them all."
            )
            yield CheckResult("snapshots", "ok", detail)

    def describe_unsaved_state(self) -> str | None:
        if Summary.load(self.project).deleted_user_files.count and self.project.root.exists():
            return "Deleted files of yours exist only in the snapshots: see `secdev status`."
        return None
