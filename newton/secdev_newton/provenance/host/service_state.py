"""What the replay service remembers between sandboxes."""

import msgspec

from secdev.common.storage import create_directory, load_struct, save_struct
from secdev.sandbox.project import Project
from secdev_newton.provenance.host.state import get_state_directory

_FILE_NAME = "service.json"


class ServiceState(msgspec.Struct):
    first_start_time: float | None = None
    image: str = ""  # the name of the latest image that has this service
    image_references: list[str] = []  # of this project's sandboxes, the latest last
    last_block_number: int | None = None  # of the closed entries that were checked for claims


def load_service_state(project: Project) -> ServiceState:
    return load_struct(get_state_directory(project) / _FILE_NAME, ServiceState) or ServiceState()


def save_service_state(project: Project, service_state: ServiceState) -> None:
    create_directory(get_state_directory(project))
    save_struct(get_state_directory(project) / _FILE_NAME, service_state)
