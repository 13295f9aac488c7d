"""testinfra hosts that are real sandboxes: read-only, offline and without privilege."""

import shlex
from contextlib import ExitStack
from pathlib import Path

import pytest
from testinfra.backend.base import BaseBackend
from testinfra.host import Host

from secdev.images.manifest import DATA_DIRECTORY, load_images
from tests.support import hosts
from tests.support.project import open_project

WORK_DIRECTORY = Path(__file__).with_name("work")
SHIPPED_IMAGES = {
    name: image
    for name, image in load_images().items()
    if image.sandbox
    and all(manifest.path.is_relative_to(DATA_DIRECTORY) for manifest in image.manifests)
}


class SandboxBackend(BaseBackend):
    NAME = "secdev"

    def __init__(self, sandbox):
        super().__init__(sandbox.image)
        self.sandbox = sandbox

    def run(self, command, *arguments, **_):
        script = self.get_command(command, *arguments)
        result = self.sandbox.run_secdev(
            self.sandbox.image, "--", "bash", "-c", script, status=None
        )
        return self.result(result.returncode, script.encode(), result.stdout, result.stderr)


class ImageHost(Host):
    @property
    def image(self):
        return SHIPPED_IMAGES[self.backend.sandbox.image]

    def run_script(self, script):
        """Run a script in a fresh copy of work/, failing at its first error."""
        copy_command = 'cp -r work/. "$(mktemp -d)" && cd "$_"'
        return self.check_output(f"{copy_command} && bash -euo pipefail -c {shlex.quote(script)}")


def pytest_generate_tests(metafunc):
    """A module names the image that it tests. One that names none tests each of them."""
    if "image_host" in metafunc.fixturenames:
        image_name = getattr(metafunc.module, "IMAGE", None)
        metafunc.parametrize(
            "image_host", [image_name] if image_name else list(SHIPPED_IMAGES), indirect=True
        )


@pytest.fixture(scope="session")
def get_image_host(main_host):
    """As an ordinary user, since uid 0 owns the image's files and would miss wrong modes."""
    host = hosts.get_host(main_host.engine, "user" if main_host.engine == "docker" else "self")
    image_hosts = {}
    with ExitStack() as stack:

        def get_or_open_host(name):
            if name not in image_hosts:
                sandbox = stack.enter_context(open_project(host, name))
                for file in WORK_DIRECTORY.iterdir():
                    if file.is_file():
                        sandbox.write(f"work/{file.name}", file.read_bytes())
                image_hosts[name] = ImageHost(SandboxBackend(sandbox))
            return image_hosts[name]

        yield get_or_open_host


@pytest.fixture
def image_host(request, get_image_host):
    return get_image_host(request.param)
