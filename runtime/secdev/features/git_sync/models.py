"""Requests to the git sync service."""

from secdev.protocol.requests import RpcRequest


class GitSyncRequest(RpcRequest, frozen=True):
    """Sync now, even if nothing has changed."""

    operation = "git.sync"
