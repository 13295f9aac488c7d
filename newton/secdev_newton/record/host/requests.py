"""The requests of the record service. `record/protection.py` sends them from the sandbox."""

from typing import Literal

from secdev.protocol.requests import RpcRequest
from secdev_newton.record import protection

type FileName = Literal["LOG.md", "PROBLEMS.md"]


class KeepRequest(RpcRequest, frozen=True):
    """Store `text`, if it is one closed entry or dead end."""

    operation = protection.KEEP_OPERATION
    file_name: FileName
    text: str


class SyncRequest(RpcRequest, frozen=True):
    """Reconcile the files with the store."""

    operation = protection.SYNC_OPERATION
    # After a git command, a reopened entry is an earlier commit's, and no alteration.
    is_before_git: bool = False
    is_after_git: bool = False


class CompareRequest(RpcRequest, frozen=True):
    """Whether restoring the attached file's text would give the project's `file_name`."""

    operation = protection.COMPARE_OPERATION
    file_name: FileName
