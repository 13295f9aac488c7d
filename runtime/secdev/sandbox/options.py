"""The flags that configure a project's sandbox, remembered on the host."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from typing import Self

from secdev.common.storage import (
    RecordFormat,
    encode_record,
    hold_file_lock,
    load_struct,
    save_record,
)
from secdev.sandbox.project import Project

FILE_NAME = "options.json"
# Version 1 stored its default, "shared", as if it had been chosen, so it proves no choice.
_FORMAT = RecordFormat((lambda record: record | {"sign_in": "project"},))
# Each variable that selects an endpoint, and the variables that hold that endpoint's key.
_ENDPOINT_KEYS = {
    "ANTHROPIC_BASE_URL": ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"),
    "OPENAI_BASE_URL": ("OPENAI_API_KEY", "CODEX_API_KEY"),
    "GOOGLE_GEMINI_BASE_URL": ("GEMINI_API_KEY",),
    "GOOGLE_VERTEX_BASE_URL": ("GOOGLE_API_KEY",),
}


@dataclass(frozen=True)
class Options:
    cpus: float | None = None
    memory: int | None = None
    gpus: str | None = None
    mounts: tuple[str, ...] = ()  # each `PATH:ro` or `PATH:rw`
    env: tuple[str, ...] = ()  # names only: values are read anew by each call
    allow: tuple[str, ...] = ()
    network: str = "listed"
    sign_in: str = "project"  # or "shared"

    @classmethod
    def load(cls, project: Project) -> Self:
        return load_struct(project.state / FILE_NAME, cls, _FORMAT) or cls()

    def save(self, project: Project) -> None:
        """Call under `lock_for_update`."""
        save_record(project.state / FILE_NAME, asdict(self), _FORMAT)

    def encode(self) -> str:
        """Return the content that `save` writes."""
        return encode_record(asdict(self), _FORMAT)

    def list_forwarded_variables(self, environment: Mapping[str, str]) -> list[str]:
        """Return `env` without each key whose remembered base URL is not in `environment`.

        Without its base URL, the key would go to the vendor's default endpoint.
        """
        withheld = {
            key_variable
            for url_variable, key_variables in _ENDPOINT_KEYS.items()
            if url_variable in self.env and not environment.get(url_variable)
            for key_variable in key_variables
        }
        return [name for name in self.env if name not in withheld]

    @classmethod
    @contextmanager
    def lock_for_update(cls, project: Project) -> Iterator[Self]:
        """The stored options, under an exclusive lock."""
        with hold_file_lock(project.state / "options.lock"):
            yield cls.load(project)
