"""Accounting for the space that one snapshot takes."""

import shutil

from secdev.features.snapshots import retention
from secdev.features.snapshots.history import History
from secdev.features.snapshots.scope import compute_quota, compute_reserve
from secdev.features.snapshots.summary import DISK_FULL, OVER_QUOTA

# Shares of the quota, so that data leaves space for text, and the agent for the user.
LARGE_FILE_SHARE = 0.9
AGENT_SHARE = 0.95


class NotStoredError(Exception):
    """Its argument is the reason, as shown to the user."""


class SpaceBudget:
    def __init__(self, history: History, snapshot_id: int) -> None:
        self._history = history
        self._snapshot_id = snapshot_id
        self._can_evict = self._may_have_garbage = True
        self.measure_usage()
        self._quota_bytes = compute_quota(history.project, self._used_bytes)
        self._reserve_bytes = compute_reserve(history.project.state)

    def measure_usage(self) -> None:
        self._used_bytes = self._history.content.count_disk_bytes()
        self._free_bytes = shutil.disk_usage(self._history.project.state).free

    def _compute_shortages(self, byte_count: int, share: float) -> tuple[float, float]:
        # Data stops well before the reserve, so that the store itself never pauses the agent.
        reserve_bytes = self._reserve_bytes * (2 if share == LARGE_FILE_SHARE else 0.5)
        quota_shortage = self._used_bytes + byte_count - self._quota_bytes * share
        return quota_shortage, byte_count + reserve_bytes - self._free_bytes

    def make_space(self, byte_count: int, share: float) -> None:
        """Drop earlier versions of the agent's own files until `byte_count` bytes fit, if that
        can help. This collects garbage, so no file may be half stored."""
        if self._may_have_garbage and max(self._compute_shortages(byte_count, share)) > 0:
            self._may_have_garbage = False
            if self._history.has_garbage():
                self._history.collect_garbage()
                self.measure_usage()
        while self._can_evict and 0 < (
            shortage := max(self._compute_shortages(byte_count, share))
        ) <= retention.count_evictable_bytes(self._history, self._snapshot_id):
            # Collecting garbage takes time, so free some more at once.
            target_bytes = shortage + self._quota_bytes / 50
            retention.evict_versions(self._history, self._snapshot_id, target_bytes)
            self.measure_usage()

    def check_space(self, byte_count: int, share: float) -> None:
        quota_shortage, disk_shortage = self._compute_shortages(byte_count, share)
        if quota_shortage > 0 or disk_shortage > 0:
            raise NotStoredError(OVER_QUOTA if quota_shortage > 0 else DISK_FULL)

    def claim_space(self, byte_count: int, share: float) -> None:
        self.check_space(byte_count, share)
        self._used_bytes += byte_count
        self._free_bytes -= byte_count

    def claim_inline_space(self, byte_count: int, share: float) -> None:
        """For a small file or an index entry, of which there may be millions."""
        try:
            self.claim_space(byte_count, share)
        except NotStoredError:
            if not self._can_evict:
                raise
            self.measure_usage()  # compression and duplicates have saved some
            self.make_space(byte_count + self._quota_bytes // 1000, share)
            self._can_evict = max(self._compute_shortages(self._quota_bytes // 1000, share)) <= 0
            self.claim_space(byte_count, share)
