"""From options and the host's properties to a sandbox's spec."""

from dataclasses import replace
from pathlib import Path

import pytest

from secdev.common.errors import SecdevError
from secdev.plugins import Mount, Requirements
from secdev.sandbox.config import Caps
from secdev.sandbox.options import Options
from secdev.sandbox.project import Project
from secdev.sandbox.spec import HostInfo, build_sandbox_spec

PROJECT = Project(Path("/data/study"), Path("/state/study-0123456789ab"))
HOST = HostInfo(1000, 1000, (), 8, 16 * 2**30, Caps(), (), ())


def build_spec(options=None, requirements=(), **host_changes):
    host = replace(HOST, **host_changes)
    return build_sandbox_spec(
        PROJECT, "base", "image:tag", options or Options(), host, requirements
    )


def get_data_mounts(spec):
    mounts = (mount for mount in spec.mounts if mount.target.is_relative_to("/data"))
    return {str(mount.target): mount.writable for mount in mounts}


def test_the_parents_of_a_protected_path_are_pinned():
    hooks = PROJECT.root / "a/b/hooks"
    assert get_data_mounts(
        build_spec(requirements=[Requirements(mounts=(Mount(hooks, hooks),))])
    ) == {
        "/data/study": True,
        "/data/study/a": True,
        "/data/study/a/b": True,
        "/data/study/a/b/hooks": False,
    }


def test_pinning_opens_nothing_below_a_read_only_directory():
    directories = (PROJECT.root / "env", PROJECT.root / "env/tools/bin")
    assert "/data/study/env/tools" not in get_data_mounts(
        build_spec(program_directories=directories)
    )


def test_file_systems_below_a_read_only_mount_are_read_only():
    mounts = get_data_mounts(
        build_spec(Options(mounts=("/data/sets:ro",)), mount_points=(Path("/data/sets/x"),))
    )
    assert mounts["/data/sets/x"] is False


def test_limits_have_defaults_and_caps():
    assert (build_spec().cpus, build_spec().memory) == (None, 12 * 2**30)
    capped = build_spec(caps=Caps(cpus=2, memory=2**30))
    assert (capped.cpus, capped.memory) == (2, 2**30)
    with pytest.raises(SecdevError, match="this machine has"):
        build_spec(Options(cpus=9))
