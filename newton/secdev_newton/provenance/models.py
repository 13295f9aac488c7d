"""What a run read and wrote. Each run has one manifest, which is committed with the project.

A path is relative to the project, or absolute for a file in a mount. A digest is hexadecimal.
The agent can write these files, so the host reads them as untrusted input.
"""

from typing import Literal

import msgspec

MANIFEST_DIRECTORY = ".record/provenance"  # ID.json, by the id of the run's log entry
PACKAGES_DIRECTORY = ".record/packages"  # DIGEST.json, shared by the runs with these packages


class Tolerance(msgspec.Struct, frozen=True):
    """Two numbers agree if `|a - b| <= absolute + relative * max(|a|, |b|)`."""

    relative: float = 1e-9
    absolute: float = 0.0  # any other default would make all small quantities agree, as in SI units


def matches_wildcard(name: str, prefix: str, suffix: str | None) -> bool:
    """Whether `name` matches `prefix*suffix`; or equals `prefix`, if `suffix` is None."""
    if suffix is None:
        return name == prefix
    return name.startswith(prefix) and name.endswith(suffix) and not name.startswith(".")


class InputGlob(msgspec.Struct, frozen=True, order=True):
    """The run listed `directory`, and read each of its files named `prefix*suffix`.

    `suffix` may continue into subdirectories, as `/out.csv` and `/*.csv` do.
    """

    directory: str
    prefix: str
    suffix: str

    def split_pattern(self) -> list[tuple[str, str | None]]:
        """Return the `prefix` and `suffix` of `matches_wildcard` for each path component."""
        suffix, *names = self.suffix.split("/")
        components = (("", name[1:]) if name.startswith("*") else (name, None) for name in names)
        return [(self.prefix, suffix), *components]

    def matches_name(self, name: str) -> bool:
        """Whether it matches this entry of `directory` itself."""
        return self.matches_path(name)

    def matches_path(self, path: str) -> bool:
        """`path` is relative to `directory`."""
        names, components = path.split("/"), self.split_pattern()
        return len(names) == len(components) and all(
            matches_wildcard(name, *component)
            for name, component in zip(names, components, strict=True)
        )


class RunManifest(msgspec.Struct, frozen=True, kw_only=True):
    version: Literal[1] = 1
    id: str
    kind: Literal["local", "job", "mathematica"] = "local"
    title: str
    argv: list[str]  # the command that runs it again; for a job, its submission
    directory: str  # the working directory
    root: str  # the project's absolute path at the time
    environment: dict[str, str] = {}  # what differs from a new shell's; never a secret
    image: str
    packages: str = ""  # names a file in PACKAGES_DIRECTORY; empty if the home has none
    started: float
    ended: float
    exit_status: int
    tolerance: Tolerance = Tolerance()
    inputs: dict[str, str]  # as they were before the run changed them
    outputs: dict[str, str]  # as the run left them, with `log_path`
    log_path: str = ""  # stdout and stderr
    incomplete_reason: str = ""  # why `inputs` or `outputs` may lack files
    executable_inputs: list[str] = []  # the inputs that had an execute permission
    deleted_inputs: list[str] = []  # the inputs that the run itself removed or renamed
    symlinks: dict[str, str] = {}  # those that the run followed, each with its target as written
    input_globs: list[InputGlob] = []  # a new file that matches one would be an input too
    required_directories: list[str] = []  # existed before the run, which listed or wrote in them
    undeclared_inputs: list[str] = []  # read from the home or /tmp, and part of no package
    remote_paths: list[str] = []  # the inputs and outputs that lay only on the site
    withheld_variables: list[str] = []  # missing from `environment`, since they may be secrets
