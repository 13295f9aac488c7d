"""The Debian 13 root: a local image if there is one, else from mmdebstrap, else by a pull."""

import tempfile
from pathlib import Path
from signal import SIGTERM

from secdev.common import process
from secdev.common.console import print_notice
from secdev.common.errors import SecdevError
from secdev.engine.base import ContainerEngine
from secdev.engine.progress import stream_process
from secdev.images.config import load_build_config
from secdev.images.layers import DEBIAN_ROOT, RECIPES_DIRECTORY
from secdev.images.progress import BuildReport
from secdev.images.settings import get_host_proxies, load_settings

_OFFICIAL_IMAGES = [
    f"docker.io/library/debian:{tag}" for tag in ("13-slim", "trixie-slim", "13", "trixie")
]
_KEYRING = Path("/usr/share/keyrings/debian-archive-keyring.gpg")
# Other users can read a command line, and the root during its creation. tidy.sh removes this file.
_PROXY_SETUP_HOOK = (
    'file=$1/etc/apt/apt.conf.d/99mmdebstrap; chmod 600 "$file"; '
    'printf "%s\\n" "$APT_PROXIES" >> "$file"'
)


def describe_root_source() -> str:
    return load_build_config().debian_image or "a local debian:13, else mmdebstrap, else a pull"


def create_root_image(engine: ContainerEngine, report: BuildReport) -> None:
    configured_image = load_build_config().debian_image
    candidates = [configured_image] if configured_image else _OFFICIAL_IMAGES
    if local_image := next(filter(engine.images.has_image, candidates), None):
        engine.images.add_tag(local_image, DEBIAN_ROOT)
        return
    if not configured_image and process.find_program("mmdebstrap"):
        try:
            with report.explain_failure():
                _bootstrap_root(engine, report)
            return
        except SecdevError as error:
            # Such as an Ubuntu whose keyring predates Debian 13, or that forbids user namespaces.
            print_notice(error.message)
    report.start_stage(f"Pulling {candidates[0]}")
    engine.images.pull_image(candidates[0], get_host_proxies(), report)
    engine.images.add_tag(candidates[0], DEBIAN_ROOT)


def _bootstrap_root(engine: ContainerEngine, report: BuildReport) -> None:
    """For a non-root user, mmdebstrap runs as another uid, which cannot read that user's files.

    So it writes the archive to stdout, and its input files are in /tmp, regardless of TMPDIR.
    """
    report.start_stage("Creating the root with mmdebstrap")
    settings = load_settings()
    with (
        tempfile.NamedTemporaryFile(suffix=".crt", dir="/tmp") as certificates,
        tempfile.NamedTemporaryFile(suffix=".tar") as archive,
        tempfile.TemporaryFile() as sources,
    ):
        Path(certificates.name).write_bytes(settings.certificates)
        Path(certificates.name).chmod(0o644)
        argv = [
            "mmdebstrap",
            "--variant=minbase",
            "--format=tar",
            "--dpkgopt=force-unsafe-io",
            f'--aptopt=Acquire::https::CaInfo "{certificates.name}"',
            f"--setup-hook={_PROXY_SETUP_HOOK}",
            f"--customize-hook={(RECIPES_DIRECTORY / 'root/tidy.sh').read_text()}",
            *([f"--keyring={_KEYRING}"] if settings.debian_mirror and _KEYRING.exists() else []),
            "trixie",
            "-",
        ]
        if settings.debian_mirror:
            # On stdin, since other users can read a command line and the URL may hold a password.
            argv.append("-")
            sources.write(settings.debian_sources.encode())
            sources.seek(0)
        variables = {"APT_PROXIES": "\n".join(settings.apt_proxies), "TMPDIR": "/tmp"}
        environment = process.build_environment(settings.proxies | variables)
        stream_process(
            argv, environment, report, stdin=sources, stdout=archive.file, cancel_signal=SIGTERM
        )
        engine.images.import_root(Path(archive.name), DEBIAN_ROOT, report)
