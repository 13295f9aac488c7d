"""Docker. Containers use its command line, which starts faster than the `docker` package."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Self

from secdev.common import process
from secdev.engine.base import EngineConfig, ImageStore
from secdev.engine.docker_api import DockerImageStore
from secdev.engine.errors import EngineError
from secdev.engine.oci import OciEngine
from secdev.engine.spec import ContainerSpec, ContainerUser

_CONTROLLER_KEYS = {"cpu": "CpuCfsQuota", "memory": "MemoryLimit", "pids": "PidsLimit"}
_PROXY_VARIABLES = ("http_proxy", "https_proxy", "ftp_proxy", "no_proxy", "all_proxy")


class DockerEngine(OciEngine):
    name = "docker"
    _info_template = "{{.ServerVersion}} {{.Driver}} {{.DockerRootDir}}"

    @classmethod
    def detect(cls) -> Self:
        if not (program := process.find_program("docker")):
            hint = "Install it, or set SECDEV_ENGINE=podman."
            raise EngineError("Docker is not installed.", hint)
        client = cls(EngineConfig(cls.name, (program,), False, ()))
        result = client.run_command("info", "--format", "{{json .}}", accept=None, timeout=30)
        info = json.loads(result.stdout) if result.stdout.startswith(b"{") else {}
        if not info.get("ServerVersion"):
            reason = "; ".join(info.get("ServerErrors") or []) or process.get_error_output(result)
            hint = "Start it, or set SECDEV_ENGINE=podman."
            raise EngineError(f"Docker does not answer: {reason}", hint)
        rootless = "name=rootless" in (info.get("SecurityOptions") or [])
        controllers = tuple(name for name, key in _CONTROLLER_KEYS.items() if info.get(key))
        return cls(EngineConfig(cls.name, (program,), rootless, controllers))

    @property
    def images(self) -> ImageStore:
        return DockerImageStore(self)

    def get_container_user(self) -> ContainerUser:
        # Rootless Docker maps the caller to uid 0, and has no option for another mapping.
        return ContainerUser(0, 0) if self.rootless else super().get_container_user()

    def _build_engine_flags(self, spec: ContainerSpec) -> Iterator[str]:
        if not self.rootless:
            yield "--userns=host"
        if spec.limits:
            yield f"--shm-size={spec.limits.shared_memory_bytes}"
        if spec.gpus:
            yield f'--gpus="{spec.gpus}"' if "," in spec.gpus else f"--gpus={spec.gpus}"
        # The client copies the proxies of its config.json into each container, with their
        # passwords. Passing the name of an unset variable prevents that.
        if _has_configured_proxies():
            names = [*_PROXY_VARIABLES, *map(str.upper, _PROXY_VARIABLES)]
            yield from (f"--env={name}" for name in names if name not in spec.environment)


def _has_configured_proxies() -> bool:
    directory = os.environ.get("DOCKER_CONFIG") or Path.home() / ".docker"
    try:
        return b'"proxies"' in Path(directory, "config.json").read_bytes()
    except OSError:
        return False
