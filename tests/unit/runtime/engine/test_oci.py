"""From a container spec to the command lines of Docker and Podman."""

import csv
from dataclasses import replace
from pathlib import Path

import pytest

from secdev.engine.base import CGROUP_CONTROLLERS, EngineConfig
from secdev.engine.docker import DockerEngine
from secdev.engine.oci import format_bind_mount
from secdev.engine.podman import PodmanEngine
from secdev.engine.spec import ContainerSpec, Mount, ResourceLimits
from secdev.launcher.flags import Flags
from secdev.sandbox.config import Caps
from secdev.sandbox.container_spec import build_sandbox_container
from secdev.sandbox.options import Options
from secdev.sandbox.project import Project
from secdev.sandbox.spec import HostInfo, build_sandbox_spec

DOCKER = DockerEngine(EngineConfig("docker", ("docker",), False, CGROUP_CONTROLLERS))
PODMAN = PodmanEngine(EngineConfig("podman", ("podman",), True, ()))
MINIMAL_SPEC = ContainerSpec(name="test", image_reference="image:tag")


@pytest.mark.parametrize(
    ("gpus", "docker_flag", "podman_devices"),
    [
        ("all", "--gpus=all", ["all"]),
        ("2", "--gpus=2", ["0", "1"]),
        ("device=1,3", '--gpus="device=1,3"', ["1", "3"]),
    ],
)
def test_gpus_become_each_engines_flags(gpus, docker_flag, podman_devices):
    project = Project(Path("/data/study"), Path("/state/study-0123456789ab"))
    host = HostInfo(1000, 1000, (), 8, 16 * 2**30, Caps(), (), ())
    options = Flags(gpus=gpus).apply_to(Options())
    sandbox = build_sandbox_spec(project, "base", "image:tag", options, host, ())
    spec = build_sandbox_container(sandbox, project)
    assert docker_flag in DOCKER.build_start_command(spec)
    flags = [flag for flag in PODMAN.build_start_command(spec) if "gpu" in flag]
    assert flags == [f"--device=nvidia.com/gpu={device}" for device in podman_devices]


def test_a_path_cannot_inject_mount_options():
    path = Path('/data/a,source=/etc,"b":c')
    (fields,) = csv.reader([format_bind_mount(Mount(path, path))])
    assert fields == ["type=bind", f"source={path}", f"target={path}", "readonly"]


@pytest.mark.parametrize("engine", [DOCKER, PODMAN], ids=["docker", "podman"])
def test_a_container_is_restricted_unless_its_spec_says_otherwise(engine):
    restrictions = {"--network=none", "--read-only", "--cap-drop=ALL"}
    assert restrictions <= set(engine.build_start_command(MINIMAL_SPEC))
    spec = replace(MINIMAL_SPEC, host_network=True, read_only_root=False, capabilities=None)
    assert not restrictions & set(engine.build_start_command(spec))


def test_a_limit_needs_its_cgroup_controller():
    spec = replace(MINIMAL_SPEC, limits=ResourceLimits(2, 1000, 50, 500))
    limit_flags = {"--cpus=2", "--memory=1000", "--pids-limit=50"}
    assert limit_flags <= set(DOCKER.build_start_command(spec))
    assert not limit_flags & set(PODMAN.build_start_command(spec))


def test_the_docker_clients_proxies_are_unset_in_every_container(tmp_path, monkeypatch):
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))
    monkeypatch.setenv("https_proxy", "http://user:secret@proxy.example")
    spec = replace(MINIMAL_SPEC, environment={"no_proxy": "localhost"})
    assert "--env=https_proxy" not in DOCKER.build_start_command(spec)
    (tmp_path / "config.json").write_text('{"proxies": {"default": {}}}')
    command = DOCKER.build_start_command(spec)
    assert {"--env=https_proxy", "--env=HTTPS_PROXY", "--env=no_proxy=localhost"} <= set(command)
    assert "--env=no_proxy" not in command
    assert "https_proxy" not in DOCKER.build_environment()
