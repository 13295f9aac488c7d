"""The view of autofs directories, on a given mount table."""

from secdev_einstein.remote import mounts
from secdev_einstein.remote.view import EMPTY, READ, WRITE


def test_no_autofs_trigger_stays_in_a_read_only_tree(monkeypatch):
    table = [
        ("/data/indirect", "autofs", True),
        ("/data/indirect/mounted", "nfs4", True),
        ("/data/indirect/private", "nfs4", True),
        ("/data/direct", "autofs", True),
        ("/data/direct", "nfs4", True),
        ("/scratch/own/auto", "autofs", True),
        ("/unlisted", "autofs", True),
    ]
    monkeypatch.setattr(mounts, "read_mounts", lambda: table)
    view = {
        "/data": (READ, "/data"),
        "/data/indirect/private": (EMPTY, ""),
        "/scratch/own": (WRITE, "/scratch/own"),
    }
    assert mounts.resolve_automounts(view) == view | {
        "/data/indirect": (EMPTY, ""),
        "/data/indirect/mounted": (READ, "/data/indirect/mounted"),
        "/data/direct": (READ, "/data/direct"),
    }
