"""Requests to the snapshot service. Paths are absolute, and bytes, since names may be any."""

from secdev.protocol.requests import RpcRequest

ENTRY_REASON = "command"  # for the snapshot that a command waits for
MAX_PATHS = 10_000  # per request or response


class TakeSnapshotRequest(RpcRequest, frozen=True):
    """Any number of `progress` messages precede the response, which has the hex `digests` of
    `digest_paths`: None for one that no snapshot holds as it is now."""

    operation = "snapshot.take"
    reason: str
    written_paths: tuple[bytes, ...] = ()  # by the caller's command, so not by the user
    digest_paths: tuple[bytes, ...] = ()


class PlanRestoreRequest(RpcRequest, frozen=True):
    """Answered with batches of `steps`, the last of them empty, beside `errors` by path."""

    operation = "snapshot.plan"
    paths: list[bytes]
    at: str | None = None


class ReadContentRequest(RpcRequest, frozen=True):
    """Have a version of `path` written to the empty file whose descriptor is sent along."""

    operation = "snapshot.read"
    path: bytes
    digest: bytes


class ListVersionsRequest(RpcRequest, frozen=True):
    """Answered with `rows`: the snapshots that changed anything at or below `path`."""

    operation = "snapshot.list"
    path: bytes
