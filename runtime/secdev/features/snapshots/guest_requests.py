"""Serving the sandbox's requests for stored files. The sandbox writes them with its own rights."""

import os
import stat
from contextlib import ExitStack
from itertools import batched
from pathlib import Path

import msgspec

from secdev.common.errors import SecdevError, ValidationError
from secdev.common.rpc import Message
from secdev.features.snapshots import listing, restore_plan
from secdev.features.snapshots.history import AT_KEY, IS_FILE, History, bind_key
from secdev.features.snapshots.scope import (
    Scope,
    convert_to_key,
    convert_to_path,
    format_key,
    list_ancestors,
)
from secdev.plugins import Request
from secdev.protocol import snapshots
from secdev.sandbox.project import Project
from secdev.sandbox.run_record import RunRecord

_STEPS_PER_MESSAGE = 300
_MAX_LISTED_SNAPSHOTS = 1000


class GuestRequestHandler:
    def __init__(self, project: Project, scope: Scope) -> None:
        self._project, self._scope = project, scope
        record = RunRecord.load(project)
        mounts = record.container_spec.mounts if record and record.container_spec else ()
        # What a mount covers, such as the host's git directory, must stay unseen (P2).
        self._hidden_keys = {
            convert_to_key(project, mount.target)
            for mount in mounts
            if mount.source != mount.target
        }

    def find_visible_key(self, path: bytes) -> bytes | None:
        key = convert_to_key(
            self._project, Path(os.fsdecode(os.path.normpath(b"/" + path.lstrip(b"/"))))
        )
        return key if self._is_visible(key) else None

    def _is_visible(self, key: bytes) -> bool:
        return bool(self._scope.find_root(key)) and self._hidden_keys.isdisjoint(
            (key, *list_ancestors(key))
        )

    def _get_key(self, path: bytes) -> bytes:
        if not (key := self.find_visible_key(path)):
            raise ValidationError(
                f"{os.fsdecode(path[:200])} is not in the project or a writable mount."
            )
        return key

    def handle_list(self, request: Request) -> Message:
        key = self._get_key(request.decode_as(snapshots.ListVersionsRequest).path)
        with History.open(self._project) as history:
            restore_plan.check_known(history, key)
            rows = listing.list_snapshots_of_path(history, key)
        return {"rows": [row._asdict() for row in rows[-_MAX_LISTED_SNAPSHOTS:]]}

    def handle_plan(self, request: Request) -> Message:
        plan_request = request.decode_as(snapshots.PlanRestoreRequest)
        keys = list(dict.fromkeys(map(self._get_key, plan_request.paths[: snapshots.MAX_PATHS])))
        with History.open(self._project) as history:
            at_id = listing.find_snapshot(history, plan_request.at).id if plan_request.at else None
            selection = restore_plan.select_versions(history, keys, at_id)
            changes = restore_plan.plan_changes(history, selection, self._scope.root_keys)
        changes = [change for change in changes if self._is_visible(change.key)]
        steps = (
            change.to_step(*self._scope.split_path(change.key))
            for change in changes
            if not change.is_dropped
        )
        for batch in batched(steps, _STEPS_PER_MESSAGE, strict=False):
            request.channel.send({"steps": msgspec.to_builtins(batch)})
        dropped_keys = [change.key for change in changes if change.is_dropped][:_STEPS_PER_MESSAGE]
        paths = (str(convert_to_path(self._project, key)) for key in dropped_keys)
        return {"steps": [], "errors": dict.fromkeys(paths, restore_plan.DROPPED_MESSAGE)}

    def handle_read(self, request: Request) -> Message:
        read_request = request.decode_as(snapshots.ReadContentRequest)
        key = self._get_key(read_request.path)
        with ExitStack() as stack:
            descriptors = request.channel.take_descriptors()
            for descriptor in descriptors:
                stack.callback(os.close, descriptor)
            if len(descriptors) != 1 or not stat.S_ISREG(os.fstat(descriptors[0]).st_mode):
                raise ValidationError("The request needs the descriptor of one regular file.")
            with History.open(self._project) as history:
                condition = f"{AT_KEY} AND {IS_FILE} AND digest = :digest LIMIT 1"
                versions = history.select_versions(
                    condition, digest=read_request.digest, **bind_key(key)
                )
                content = (
                    history.content.find_content(read_request.digest) if any(versions) else None
                )
            if not content:
                raise SecdevError(f"No snapshot holds that version of {format_key(key)}.")
            content.write_to(descriptors[0])  # without the lock: the file may be a slow one
        return {}
