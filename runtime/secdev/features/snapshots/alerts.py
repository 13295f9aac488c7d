"""Telling the user of losses and unprotected files: on leaving, and through the channel."""

import os
import threading
import time
from contextlib import suppress

from secdev.common.errors import SecdevError
from secdev.features.snapshots import losses
from secdev.features.snapshots.history import Author, History
from secdev.features.snapshots.scope import format_key
from secdev.features.snapshots.summary import AlertState, Summary
from secdev.plugins import ServiceContext
from secdev.sandbox.init_client import capture_output

_CALL_INTERVAL_SECONDS = 900  # later losses are collected into one call
_MAX_STASHES = 20
_STASH_COMMAND = f"""for hash in $(git stash list -n {_MAX_STASHES} --format=%h); do
    printf '\\0\\0%s\\0' "$hash"; git stash show --include-untracked --name-only -z "$hash"; done"""


class AlertSender:
    def __init__(self, context: ServiceContext) -> None:
        self._context, self._project = context, context.project
        self._lock = threading.Lock()

    def take_exit_notices(self) -> list[str]:
        """What the terminal has not shown yet."""
        with self._lock:
            summary = Summary.load(self._project)
            state = self._load_state(summary.latest_loss)
            lines = self._format_unreported(summary, state, "terminal")
            self._mark_reported(summary, state, "terminal")
        return lines

    def call_user(self) -> None:
        with self._lock:
            summary = Summary.load(self._project)
            state = self._load_state(summary.latest_loss)
            if abs(time.time() - state.call_time) < _CALL_INTERVAL_SECONDS:
                return
            if lines := self._format_unreported(summary, state, "channel"):
                state.call_time = time.time()
                state.save(self._project)
        if lines and self._context.notify_user("\n".join(lines)):
            with self._lock:
                self._mark_reported(summary, AlertState.load(self._project), "channel")

    def _load_state(self, latest_loss: int) -> AlertState:
        state = AlertState.load(self._project)
        if latest_loss > state.stashes_checked_at:
            state.stashes_checked_at, state.stashes = latest_loss, self._find_stashes()
            state.save(self._project)
        return state

    def _find_stashes(self) -> list[str]:
        """The sandbox's stashes that hold a lost file of the user's."""
        with suppress(OSError, SecdevError):
            output = capture_output(self._project, ["sh", "-c", _STASH_COMMAND], timeout=10).stdout
            if not output:
                return []
            with History.open(self._project) as history:
                versions = losses.list_lost_versions(history)
            paths = {
                os.fsencode(format_key(version.key))
                for version in versions
                if version.author == Author.USER
            }
            stashes = (part.strip(b"\0").split(b"\0") for part in output.split(b"\0\0"))
            return [
                stash[0].decode()
                for stash in stashes
                if stash[0].isalnum() and not paths.isdisjoint(stash[1:])
            ]
        return []

    def _format_unreported(self, summary: Summary, state: AlertState, medium: str) -> list[str]:
        lines = []
        if summary.latest_loss > state.reported_losses.get(medium, 0):
            lines += summary.format_losses(state.stashes)
        if not set(state.reported_paths.get(medium, ())).issuperset(
            summary.list_unprotected_paths()
        ):
            lines += summary.format_unprotected()
        return lines

    def _mark_reported(self, summary: Summary, state: AlertState, medium: str) -> None:
        reported = summary.latest_loss, summary.list_unprotected_paths()
        if reported != (state.reported_losses.get(medium, 0), state.reported_paths.get(medium, [])):
            state.reported_losses[medium], state.reported_paths[medium] = reported
            state.save(self._project)
