"""Selecting the engine."""

import os

from secdev.common import process
from secdev.common.errors import SecdevError
from secdev.engine.base import ContainerEngine, EngineConfig
from secdev.engine.docker import DockerEngine
from secdev.engine.errors import EngineError
from secdev.engine.podman import PodmanEngine

_ENGINE_TYPES: dict[str, type[ContainerEngine]] = {
    DockerEngine.name: DockerEngine,
    PodmanEngine.name: PodmanEngine,
}


def _get_requested_name() -> str:
    return os.environ.get("SECDEV_ENGINE", "").lower()


def find_engine() -> ContainerEngine:
    """The engine that SECDEV_ENGINE names; else Docker if it responds; else Podman."""
    if name := _get_requested_name():
        if name not in _ENGINE_TYPES:
            hint = f"Set it to {' or '.join(_ENGINE_TYPES)}, or unset it."
            raise EngineError(f"SECDEV_ENGINE is {name!r}.", hint)
        return _ENGINE_TYPES[name].detect()
    try:
        return DockerEngine.detect()
    except SecdevError as error:
        if not process.find_program("podman"):
            raise EngineError(
                f"No container engine is available. {error.message}",
                "Install Podman (./bootstrap.sh does), or start Docker.",
            ) from None
        return PodmanEngine.detect()


def create_engine(config: EngineConfig) -> ContainerEngine:
    """Restore an engine from its stored `config`, without contacting it."""
    if config.name not in _ENGINE_TYPES:
        raise EngineError(f"The engine {config.name!r} is unknown.", "Upgrade secdev.")
    return _ENGINE_TYPES[config.name](config)


def is_engine_allowed(engine: ContainerEngine) -> bool:
    """False if SECDEV_ENGINE requests another engine."""
    return _get_requested_name() in ("", engine.name)
