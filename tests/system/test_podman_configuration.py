"""Podman's own configuration files add nothing of the host to a sandbox."""

import os

import pytest

from secdev.images.manifest import find_image
from secdev.images.store import get_reference
from tests.support import hosts
from tests.support.project import open_project


@pytest.fixture
def sandbox():
    with open_project(hosts.get_host("podman", "user" if os.geteuid() == 0 else "self")) as sandbox:
        sandbox.write(sandbox.directory / "subscription/key.pem", "host secret\n")
        yield sandbox


def run_plain_container(sandbox, script):
    engine = sandbox.host.engine_command
    ulimit_flags = sandbox.host.run_python(
        "from secdev.engine.podman import build_ulimit_flags; print(*build_ulimit_flags())"
    )
    options = ["--rm", "--network=none", *ulimit_flags.split()]
    return sandbox.run(
        *engine, "run", *options, get_reference(find_image("base")), "sh", "-c", script
    )


def test_mounts_conf_is_overridden(sandbox):
    # Podman looks for the user's mounts.conf under $HOME, whatever XDG_CONFIG_HOME says.
    sandbox.env["XDG_DATA_HOME"] = f"{sandbox.env['HOME']}/.local/share"
    sandbox.env["HOME"] = str(sandbox.mkdir(sandbox.directory / "home"))
    mounts_conf = sandbox.directory / "home/.config/containers/mounts.conf"
    sandbox.write(mounts_conf, f"{sandbox.directory}/subscription:/run/secrets\n")
    assert run_plain_container(sandbox, "cat /run/secrets/key.pem").stdout == "host secret\n"
    sandbox.run_inside("test ! -e /run/secrets")


def test_a_volume_from_containers_conf_stops_the_start(sandbox):
    settings = f'[containers]\nvolumes = ["{sandbox.directory}/subscription:/srv/host:ro"]\n'
    sandbox.env["CONTAINERS_CONF"] = str(
        sandbox.write(sandbox.directory / "containers.conf", settings)
    )
    assert run_plain_container(sandbox, "cat /srv/host/key.pem").stdout == "host secret\n"
    result = sandbox.run_inside("touch ran", status=None)
    assert "did not request: /srv/host" in result.stderr
    assert not (sandbox.root / "ran").exists()
