"""Detecting that the agent's home has packages for another Python than the image's."""

from secdev.common import console, process
from secdev.images.manifest import Image
from secdev.protocol import layout
from secdev.sandbox import init_client
from secdev.sandbox.project import Project

_TIMEOUT_SECONDS = 3600  # a package without a wheel is compiled


def upgrade_home(project: Project, image: Image) -> None:
    """Called once the sandbox has started, since reinstalling needs its proxy."""
    current_name = f"python{image.python_version.rpartition('.')[0]}"
    libraries = project.home.glob(".venv/lib/python3.*")
    if not image.python_version or all(path.name == current_name for path in libraries):
        return
    console.print_notice(
        f"Updating the packages in the sandbox's home for Python {image.python_version}."
    )
    argv = [f"{layout.RUNTIME}/bin/python", "-I", "-m", "secdev.guest.python_upgrade"]
    completed_process = init_client.capture_output(project, argv, timeout=_TIMEOUT_SECONDS)
    if output := process.get_error_output(completed_process):
        console.print_notice(output)
