"""Snapshots of a project without a sandbox, and comparing directory trees."""

import hashlib
import os
import stat

from secdev.features.snapshots.capture import CaptureRequest, take_snapshot
from secdev.features.snapshots.history import History
from secdev.features.snapshots.scope import Scope
from secdev.features.snapshots.summary import Summary, get_store_directory
from secdev.sandbox.options import Options
from secdev.sandbox.project import get_config_directories


def read_tree(root, skipped_names=(".git", ".plan")):
    """Each path's mode, with its digest or target."""
    tree = {}
    for directory, directory_names, file_names in os.walk(os.fsencode(root)):
        directory_names[:] = [
            name for name in directory_names if os.fsdecode(name) not in skipped_names
        ]
        for name in directory_names + file_names:
            path = os.path.join(directory, name)
            mode, content = os.lstat(path).st_mode, None
            if stat.S_ISLNK(mode):
                content = os.readlink(path)
            elif stat.S_ISREG(mode):
                with open(path, "rb") as file:
                    content = hashlib.sha256(file.read()).hexdigest()
            tree[os.path.relpath(path, os.fsencode(root))] = oct(mode), content
    return tree


class SnapshotFixture:
    def __init__(self, project):
        self.project, self.root = project, project.root
        self.store_directory = get_store_directory(project)

    def write(self, name, content):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def configure(self, text):
        self.write(get_config_directories()[1] / "config.yaml", text)

    def capture(self, *, busy=False, agent_paths=(), **fields):
        """Take a snapshot, as if the sandbox had been idle or busy."""
        keys = {b"./" + name.encode() for name in agent_paths}
        fields.setdefault("was_busy", lambda *_: busy or bool(keys))
        request = CaptureRequest("test", agent_keys=keys, **fields)
        with History.open(self.project) as history:
            scope = Scope(self.project, Options.load(self.project))
            return take_snapshot(history, scope, request).snapshot_id

    def list_versions(self, name):
        """The content of each version, oldest first; None for one that was dropped."""
        with History.open(self.project) as history:
            condition = "directory || name = :key ORDER BY created"
            versions = history.select_versions(condition, key=f"./{name}")
            contents = [history.content.find_content(version.digest) for version in versions]
        return [
            content and b"".join(data for _, data in content.read_chunks()) for content in contents
        ]

    def count_store_bytes(self):
        return sum(path.stat().st_blocks * 512 for path in self.store_directory.rglob("*"))

    @property
    def summary(self):
        return Summary.load(self.project)
