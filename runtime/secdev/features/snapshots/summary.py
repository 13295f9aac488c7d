"""What the latest snapshot has to report. It is a file of its own, so reading it never waits."""

import shlex
from contextlib import suppress
from pathlib import Path

import msgspec

from secdev.common.storage import load_struct, save_struct
from secdev.common.text import escape_line, format_count
from secdev.common.units import format_size
from secdev.sandbox.project import Project
lazy from secdev.features.snapshots.scope import compute_quota

MAX_LISTED_PATHS = 5
# Why a path is in no snapshot.
STILL_CHANGING = "changing while it is read"
OVER_QUOTA = "over the quota"
DISK_FULL = "the disk is nearly full"
UNREADABLE = "unreadable"  # the system's message follows
TOO_DEEP = "nested too deeply"
_HINTS = {
    STILL_CHANGING: "It is stored once its writer pauses.",
    OVER_QUOTA: "Raise snapshots.quota in config.yaml, or use `secdev snapshot forget`.",
    DISK_FULL: "Free some disk space.",
    UNREADABLE: "Make it readable, as with `chmod u+rX`.",
    TOO_DEEP: "Move it to a shorter path.",
}


class PathSample(msgspec.Struct, frozen=True):
    count: int = 0
    paths: list[str] = []  # the first few, escaped for display

    def format_paths(self) -> str:
        remaining_count = self.count - len(self.paths)
        return ", ".join(self.paths) + f" and {remaining_count:,} more" * (remaining_count > 0)


class UnprotectedPath(msgspec.Struct, frozen=True):
    path: bytes  # relative to the project, or absolute
    reason: str
    size: int
    is_agents: bool

    def format_entry(self) -> str:
        size = f"{format_size(self.size)}, " if self.size else ""
        return f"{escape_line(self.path.decode(errors='replace'))} ({size}{self.reason})"


class Summary(msgspec.Struct, frozen=True):
    snapshot_count: int = 0
    latest_time: float | None = None
    disk_bytes: int = 0
    unprotected: list[UnprotectedPath] = []
    deleted_user_files: PathSample = PathSample()
    overwritten_user_files: PathSample = PathSample()
    other_lost_files: PathSample = PathSample()  # many at once
    latest_loss: int = 0  # the id of the snapshot that found it

    @classmethod
    def load(cls, project: Project) -> Summary:
        return load_struct(get_store_directory(project) / "summary.json", cls) or cls()

    def save(self, project: Project) -> None:
        with suppress(OSError):  # the disk may be full
            save_struct(get_store_directory(project) / "summary.json", self)

    def format_losses(self, stashes: list[str]) -> list[str]:
        samples = {
            "Your files were deleted": self.deleted_user_files,
            "Your files were overwritten": self.overwritten_user_files,
            "Many files were deleted or overwritten": self.other_lost_files,
        }
        lines = [
            f"{heading} while the sandbox was busy: {sample.format_paths()}"
            for heading, sample in samples.items()
            if sample.count
        ]
        if not lines:
            return []
        if self.deleted_user_files.count or self.overwritten_user_files.count:
            lines += [
                f"The agent's stash {stash} holds changes of yours (`git stash apply` inside)."
                for stash in stashes
            ]
        return [
            *lines,
            "`secdev restore --lost` brings them back; `secdev snapshot dismiss` ends this report.",
        ]

    def list_unprotected_paths(self) -> list[bytes]:
        """Without those that the next snapshot will try again."""
        return [entry.path for entry in self.unprotected if entry.reason != STILL_CHANGING]

    def format_unprotected(self) -> list[str]:
        if not (entries := self.unprotected):
            return []
        texts = [entry.format_entry() for entry in entries[:MAX_LISTED_PATHS]]
        example = shlex.quote(escape_line(entries[0].path.decode(errors="replace")))
        hint = _HINTS[entries[0].reason.partition(":")[0]]
        return [
            f"No snapshot holds {PathSample(len(entries), texts).format_paths()}.",
            f"{hint} To go without: secdev snapshot exclude {example}",
        ]

    def format_usage(self, project: Project) -> str:
        quota = compute_quota(project, self.disk_bytes)
        usage = f"{format_size(self.disk_bytes)} of {format_size(quota)}"
        return f"{format_count(self.snapshot_count, 'snapshot')}, {usage}"


class AlertState(msgspec.Struct):
    """What the user has been told, by medium: `terminal` or `channel`."""

    reported_losses: dict[str, int] = {}
    reported_paths: dict[str, list[bytes]] = {}
    call_time: float = 0
    stashes: list[str] = []
    stashes_checked_at: int = 0  # the `latest_loss` of that time

    @classmethod
    def load(cls, project: Project) -> AlertState:
        return load_struct(get_store_directory(project) / "alerts.json", cls) or cls()

    def save(self, project: Project) -> None:
        with suppress(OSError):
            save_struct(get_store_directory(project) / "alerts.json", self)


def get_store_directory(project: Project) -> Path:
    return project.state / "snapshots"
