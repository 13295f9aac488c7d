"""A sandbox's current policy, reloaded when its source files change."""

import threading
from pathlib import Path

from secdev.common.errors import SecdevError
from secdev.common.logger import log
from secdev.features.egress.allowlist import ImageHosts, build_policy
from secdev.features.egress.policy import Policy
from secdev.plugins import ServiceContext
from secdev.sandbox import options
from secdev.sandbox.config import load_caps
from secdev.sandbox.project import get_config_directories


class LivePolicy:
    """Call `get_policy` for every decision. It denies everything while a file is unreadable."""

    def __init__(self, context: ServiceContext) -> None:
        self._context = context
        self.source_paths = [
            context.project.state / options.FILE_NAME,
            *(directory / "config.yaml" for directory in get_config_directories()),
        ]
        self._lock = threading.Lock()
        self._image_hosts: ImageHosts | None = None
        self._fingerprints: list[object] | None = None
        self._policy = Policy()
        self.last_error = ""

    def get_policy(self) -> Policy:
        with self._lock:
            fingerprints = list(map(_get_fingerprint, self.source_paths))
            if fingerprints != self._fingerprints:
                try:
                    self._policy = self._load_policy()
                    self._fingerprints, self.last_error = fingerprints, ""
                except (SecdevError, OSError, ValueError, TypeError, AttributeError) as error:
                    self._policy, self._fingerprints = Policy(deny_all_cause="unreadable"), None
                    if self.last_error != str(error):
                        log.error("cannot load the network policy, denying everything: %s", error)
                    self.last_error = str(error)
            return self._policy

    def _load_policy(self) -> Policy:
        context = self._context
        if not self._image_hosts:
            self._image_hosts = ImageHosts.load(context.engine, context.image, context.reference)
        project_options = options.Options.load(context.project)
        return build_policy(self._image_hosts, project_options, load_caps().network)


def _get_fingerprint(path: Path) -> object:
    try:
        status = path.stat()
    except OSError as error:
        return error.errno
    return status.st_ino, status.st_ctime_ns, status.st_size
