"""The containers and files of replays, and removing those that a killed replay left."""

from contextlib import suppress

from secdev.common.storage import hold_file_lock
from secdev.engine.base import ContainerEngine
from secdev.sandbox.project import Project
from secdev_newton.provenance.host import state
lazy from secdev_newton.isolation.host.containers import IsolationPool


def create_pool(project: Project, engine: ContainerEngine) -> IsolationPool:
    return IsolationPool(project, engine, "replay", state.get_work_directory(project))


def remove_leftovers(project: Project, engine: ContainerEngine) -> None:
    if state.get_work_directory(project).exists():
        lock_path = state.get_state_directory(project) / state.LOCK_NAME
        with suppress(BlockingIOError), hold_file_lock(lock_path, wait=False):
            create_pool(project, engine).collect_garbage()
