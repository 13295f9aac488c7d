"""Having the daemon take a snapshot, and tell the digests of files that it has read anyway."""

import binascii
import os
from collections.abc import Iterable, Sequence
from itertools import batched, zip_longest
from pathlib import Path

from secdev.common import rpc
from secdev.common.errors import SecdevError
from secdev.protocol import layout

# These equal `TakeSnapshotRequest`, whose import would double the time of a short command.
_OPERATION = "snapshot.take"
_MAX_PATHS = 600  # so that the longest paths still fit into one message


def request_snapshot(
    reason: str,
    *,
    written_paths: Iterable[Path] = (),
    digest_paths: Sequence[Path] = (),
    timeout: float | None = 60,
) -> list[str | None]:
    """Return the hex digest of each of `digest_paths`, or None where the caller must compute it.

    `written_paths` are what the caller's command wrote. `timeout` limits the daemon's silence; a
    snapshot that makes progress is waited for. A daemon that is down catches up by itself.
    """
    digests: list[str | None] = []
    batches = (
        batched(map(_encode_path, paths), _MAX_PATHS, strict=False)
        for paths in (written_paths, digest_paths)
    )
    try:
        for written_batch, digest_batch in list(zip_longest(*batches, fillvalue=())) or [((), ())]:
            with rpc.connect(layout.DAEMON_DIRECTORY / layout.DAEMON_SOCKET) as channel:
                channel.send(
                    {
                        "op": _OPERATION,
                        "reason": reason,
                        "written_paths": written_batch,
                        "digest_paths": digest_batch,
                    }
                )
                while "progress" in (response := channel.receive_response(timeout)):
                    pass
            digests += response["digests"]
    except OSError, SecdevError:
        pass
    return digests + [None] * (len(digest_paths) - len(digests))


def _encode_path(path: Path) -> str:
    return binascii.b2a_base64(os.fsencode(path.absolute()), newline=False).decode()
