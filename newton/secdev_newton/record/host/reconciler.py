"""Keeping the project's record files and the store in agreement."""

import fcntl
import os
import threading
import time
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePath

from secdev.sandbox.activity import Period
from secdev.sandbox.project import Project
from secdev_newton.record import blocks, files, locks, protection
from secdev_newton.record.entry import compute_checksum
from secdev_newton.record.host import git_state, project_files, reconciliation, reports
from secdev_newton.record.host.project_files import Fingerprint
from secdev_newton.record.host.requests import KeepRequest
from secdev_newton.record.host.store import Store, open_store

FILE_NAMES = (files.LOG, files.PROBLEMS)
_LOCK_TIMEOUT_SECONDS = 10
_POLL_INTERVAL_SECONDS = 0.01
_MAX_ATTEMPTS = 5
_TIMESTAMP_RESOLUTION_SECONDS = 0.02
# With more blocks than this kept since the last pass, they are not listed, and the pass is full.
_MAX_EXPECTED_COUNT = 100


def wait_until(condition: Callable[[], bool], timeout: float) -> bool:
    deadline = time.monotonic() + timeout
    while not (is_met := condition()) and time.monotonic() < deadline:
        time.sleep(_POLL_INTERVAL_SECONDS)
    return is_met


def _try_lock(descriptor: int) -> bool:
    with suppress(BlockingIOError):
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        return True
    return False


class Reconciler:
    """Thread-safe. The lock order is the helpers' lock, then the store's.

    `was_sandbox_busy` is asked about the periods in which the files changed. The changes are the
    user's if it returns False.
    """

    def __init__(self, project: Project, was_sandbox_busy: Callable[[list[Period]], bool]) -> None:
        # After a move, the old path may lead to another project's directory.
        root_fd = os.open(project.root, os.O_PATH | os.O_DIRECTORY)
        weakref.finalize(self, os.close, root_fd)
        self._project, self._root = project, Path(f"/proc/self/fd/{root_fd}")
        # By file name, the checksum of the text that the image's `git` is about to check out.
        self._withdrawn_checksums: dict[str, str] = {}
        self._was_sandbox_busy = was_sandbox_busy
        self._verified_time = time.time()
        self._change_periods: dict[int, Period] = {}  # since the last pass, by ctime
        self._log_content: bytes | None = None  # of the last pass, if it hides no entry
        self._is_pending = threading.Event()  # the store may have blocks that the files lack
        with open_store(project) as store:
            self._fingerprints: dict[str, Fingerprint] = store.get_property("fingerprints", {})
            if any(store.get_property(f"{name} expected") for name in FILE_NAMES):
                self._is_pending.set()
        content = project_files.read_content(self._root, files.LOG)
        if self._fingerprints.get(files.LOG) == self.get_fingerprints()[files.LOG]:
            self._cache_log(content)

    def get_fingerprints(self) -> dict[str, Fingerprint]:
        """Also notes when each change happened, since a later change overwrites the ctime."""
        names = (*FILE_NAMES, files.CHECKSUMS)
        fingerprints = {name: project_files.get_fingerprint(self._root, name) for name in names}
        for name, fingerprint in fingerprints.items():
            if fingerprint != self._fingerprints.get(name):
                # A deletion shows in the ctime of the nearest directory that is left.
                directories = map(str, PurePath(name).parents)
                fallbacks = (project_files.get_fingerprint(self._root, d) for d in directories)
                self._note_change((fingerprint or next(filter(None, fallbacks), [0]))[-1])
        return fingerprints

    def _note_change(self, ctime_ns: int) -> None:
        """Git sync runs inside just after the user's checkout, so the exact time matters."""
        change_time, now = ctime_ns / 1e9, time.time()
        start = change_time - _TIMESTAMP_RESOLUTION_SECONDS
        end = change_time + _TIMESTAMP_RESOLUTION_SECONDS
        is_plausible = self._verified_time <= end and start <= now  # a file server's may not be
        period = (start, end) if is_plausible else (self._verified_time, now)
        self._change_periods.setdefault(ctime_ns, period)

    def _is_agents_change(self) -> bool:
        """Call after reading the files, so that the answer covers all that was read."""
        self.get_fingerprints()
        return self._was_sandbox_busy(list(self._change_periods.copy().values()))

    def is_root_deleted(self) -> bool:
        return self._root.stat().st_nlink == 0

    def check_synchronized(self) -> bool:
        """Return whether no pass is necessary. It reads no file's content."""
        check_time = time.time()
        if self.is_root_deleted():
            return True
        if self._is_pending.is_set() or self.get_fingerprints() != self._fingerprints:
            return False
        self._verified_time = check_time
        return not project_files.has_spooled_blocks(self._project.home)

    def is_git_running(self) -> bool:
        return locks.is_marked(self._root, protection.GIT_LOCK_NAME)

    def has_unresolved_conflict(self) -> bool:
        """Git's conflict hunks interleave entries, which would look like alterations."""
        checks = (git_state.is_sandbox_operation_active, git_state.is_host_operation_active)
        return any(check(self._project) for check in checks) and any(
            git_state.has_conflict(project_files.read_content(self._root, name))
            for name in FILE_NAMES
        )

    def keep_block(self, request: KeepRequest) -> None:
        with open_store(self._project) as store:
            self._keep_block(store, request)

    def _keep_block(self, store: Store, request: KeepRequest) -> None:
        try:
            block = blocks.parse_block(request.file_name, request.text)
            is_new = block and not store.has_id(block)
            if not (block and is_new and store.add_block(request.file_name, block, "sandbox")):
                return
        except UnicodeEncodeError:  # a surrogate that no file can hold
            return
        name = f"{request.file_name} expected"
        expected_checksums = store.get_property(name, [])[:_MAX_EXPECTED_COUNT]
        store.set_property(name, [block.checksum, *expected_checksums])
        self._is_pending.set()

    @contextmanager
    def lock_record(self) -> Iterator[Store]:
        """Exclude the helpers, but only for a time: the agent can hold their lock forever."""
        with files.open_directory(self._root) as descriptor:
            wait_until(lambda: _try_lock(descriptor), _LOCK_TIMEOUT_SECONDS)
            with open_store(self._project) as store:
                yield store

    def synchronize_record(self, *, is_after_git: bool = False) -> None:
        if self.check_synchronized():
            return
        with self.lock_record() as store:
            for request in project_files.drain_spool(self._project.home):
                self._keep_block(store, request)
                store.database.commit()
            for _ in range(_MAX_ATTEMPTS):
                with suppress(reconciliation.FileChangedError):
                    self._run_pass(store, is_after_git)
                    break
            store.database.commit()
            reports.publish_report(self._project, store)

    def _run_pass(self, store: Store, is_after_git: bool) -> None:
        start_time, fingerprints = time.time(), self.get_fingerprints()
        old_fingerprints = store.get_property("fingerprints", {})
        if old_fingerprints != self._fingerprints:  # a host command has made a pass
            self._log_content = None
        # A helper that has an entry kept also writes the checksum file.
        had_checksums = old_fingerprints.get(files.CHECKSUMS) or store.get_property(
            f"{files.LOG} expected"
        )
        is_restored = False
        for name in FILE_NAMES:
            expected_checksums = set(store.get_property(f"{name} expected", []))
            if fingerprints[name] != old_fingerprints.get(name) or expected_checksums:
                is_restored |= self._reconcile_file(store, name, expected_checksums, is_after_git)
        is_deleted = had_checksums and not fingerprints[files.CHECKSUMS]
        is_deleted = is_deleted and self._is_agents_change()
        if is_deleted and not is_after_git:
            store.add_alteration(files.CHECKSUMS, 0, "", "deleted", "")
        if is_deleted or is_restored:
            reconciliation.repair_checksums(store, self._root)
            fingerprints[files.CHECKSUMS] = self.get_fingerprints()[files.CHECKSUMS]
        store.set_property("fingerprints", fingerprints)
        self._fingerprints, self._verified_time = fingerprints, start_time
        self._change_periods, self._withdrawn_checksums = {}, {}
        self._is_pending.clear()
        if is_restored:  # verify the written files, whose fingerprints are new
            raise reconciliation.FileChangedError

    def _reconcile_file(
        self, store: Store, name: str, expected_checksums: set[str], is_after_git: bool
    ) -> bool:
        """Return whether the file was rewritten."""
        content = project_files.read_content(self._root, name)
        old_log_content = self._log_content if name == files.LOG else None
        if name == files.LOG:
            self._log_content = None
        is_users = not expected_checksums and not self._is_agents_change()
        is_restored = False
        if (
            not is_users
            and content
            and old_log_content
            and len(expected_checksums) <= _MAX_EXPECTED_COUNT
            and reconciliation.take_log_tail(store, old_log_content, content, expected_checksums)
        ):
            self._log_content = content
        else:
            is_restored = self._reconcile_whole_file(store, name, content, is_users, is_after_git)
        store.set_property(f"{name} expected", [])
        return is_restored

    def _reconcile_whole_file(
        self, store: Store, name: str, content: bytes | None, is_users: bool, is_after_git: bool
    ) -> bool:
        text = project_files.decode_content(content, name)
        # If the user made the file unreadable, as by a symlink, it is left alone and reported.
        is_skipped = text is None and (is_users or store.get_property(f"{name} skipped", False))
        store.set_property(f"{name} skipped", is_skipped)
        if is_skipped:
            return False
        store.set_property(f"{name} needs restoring", False)
        if is_users:
            if not self._accept_file(store, name, content or b"", text or ""):
                return False
        else:
            withdrawn_checksum = self._withdrawn_checksums.get(name)
            is_reported = not withdrawn_checksum or withdrawn_checksum != compute_checksum(
                text or ""
            )
            if reconciliation.restore_file(
                store, self._root, name, content, is_after_git=is_after_git, is_reported=is_reported
            ):
                return True
        if name == files.LOG:
            self._cache_log(content)
        return False

    def _accept_file(self, store: Store, name: str, content: bytes, text: str) -> bool:
        """Take the user's change. Return whether the store and the file agree afterwards."""
        if git_state.has_conflict(content) and git_state.is_host_operation_active(self._project):
            return False
        # The agent's commit still has the change that was undone, so `git stash` brings it back.
        is_agents = reconciliation.has_undone_change(store, name, text) and git_state.is_committed(
            self._project, name, content
        )
        is_accepted = not is_agents and reconciliation.accept_file(store, self._root, name, text)
        store.set_property(f"{name} needs restoring", not is_accepted)
        return is_accepted

    def _cache_log(self, content: bytes | None) -> None:
        text = project_files.decode_content(content, files.LOG) or ""
        spans = blocks.find_hidden_spans(text)
        hides_entry = any(text.find("\n##", start, end) >= 0 for start, end in spans)
        self._log_content = None if hides_entry else content

    def enforce_store(self, store: Store, name: str) -> None:
        """Make the file `name` agree with `store`, which is from `lock_record`."""
        self._log_content = None
        for _ in range(_MAX_ATTEMPTS):
            with suppress(reconciliation.FileChangedError):
                content = project_files.read_content(self._root, name)
                self._reconcile_whole_file(store, name, content, False, True)
                break
        reconciliation.repair_checksums(store, self._root)
        store.set_property("fingerprints", store.get_property("fingerprints", {}) | {name: [0]})
        reports.publish_report(self._project, store)

    def run_deferred_restoration(self) -> None:
        """Undo the redacted text and the agent's changes that the user's git brought back.

        This waits for the next command inside, since a modified file would block the user's git.
        """
        with open_store(self._project) as store:
            names = [name for name in FILE_NAMES if store.get_property(f"{name} needs restoring")]
        for name in names:
            with self.lock_record() as store:
                self.enforce_store(store, name)

    def request_withdrawal(self, name: str, base_content: bytes) -> bool:
        """Return whether the file `name` has only the lines that restoring `base_content` gives.

        If so, the next pass does not report the blocks that `base_content` lacks as removed.
        """
        base_text = project_files.decode_content(base_content, name)
        text = project_files.decode_content(project_files.read_content(self._root, name), name)
        if base_text is None or text is None:
            return False
        with open_store(self._project) as store:
            comparison = reconciliation.compare_text(
                store, name, base_text or reconciliation.TITLES[name]
            )
        restored_lines, lines = (
            sorted(filter(None, map(str.strip, version.split("\n"))))
            for version in (comparison.restore_text(), text)
        )
        if not comparison.changes or restored_lines != lines:
            return False
        self._withdrawn_checksums[name] = compute_checksum(base_text)
        return True
