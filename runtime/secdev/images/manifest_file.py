"""The schema of a manifest file."""

import re
from pathlib import Path
from typing import Annotated, Any

import msgspec

from secdev.common.errors import ValidationError
from secdev.common.schema import Format, check_version, decode_settings
from secdev.common.yaml_file import load_mapping

ROOT_PARENT = "debian"

_NAME = r"[a-z][a-z0-9]*(-[a-z0-9]+)*"
_IDENTIFIER = r"[A-Za-z_]\w*"
_NPM_NAME = r"(@[\w.-]+/)?\w[\w.-]*"
_PRINTABLE = r"[^\x00-\x1f\x7f]"
_VERSION = r"\d[\w.!+]*"

type _ImageName = Annotated[str, Format("newton", _NAME)]
type _Line = Annotated[str, Format("one line of text", rf"\s*+{_PRINTABLE}++\s*", str.strip)]
type _EntryPoint = Annotated[
    str, Format("package.module:name", rf"{_IDENTIFIER}(\.{_IDENTIFIER})*:{_IDENTIFIER}")
]
type _DebianPackage = Annotated[str, Format("libgsl-dev", r"[a-z0-9][a-z0-9+.-]+")]
type _PythonPin = Annotated[
    str, Format("astropy==7.1.0", rf"[A-Za-z0-9][\w.-]*(\[[\w,.-]+\])?=={_VERSION}")
]
type _CondaPin = Annotated[str, Format("julia==1.11.5", rf"[a-z0-9_][\w.-]*=={_VERSION}")]
type _NpmPin = Annotated[str, Format("prettier@3.6.2", rf"{_NPM_NAME}@\d+\.\d+\.\d+[\w.+-]*")]
type _Host = Annotated[
    str, Format("data.example.org:443", r"(\*\.)?[A-Za-z0-9][A-Za-z0-9.-]*(:\d{1,5})?")
]
type _VariableName = Annotated[str, Format("JULIA_NUM_THREADS", _IDENTIFIER)]
type _VariableValue = Annotated[str, Format('"4"', rf"{_PRINTABLE}*")]
type _CommandName = Annotated[str, Format("research-log", r"\w[\w.-]*")]
type _HostCommandName = Annotated[str, Format("plan contract", rf"{_NAME}( {_NAME})?")]


class Command(msgspec.Struct, frozen=True):
    run: _EntryPoint
    purpose: _Line


class _ManifestKeys(msgspec.Struct, frozen=True, kw_only=True):
    version: int = 1
    summary: _Line | None = None
    parent: _ImageName | None = None
    extends: _ImageName | None = None
    sandbox: bool = True
    # Of the agent's interpreter, if this manifest installs it.
    python_version: Annotated[str, Format("3.14.8", r"3\.\d+\.\d+")] | None = None
    apt: tuple[_DebianPackage, ...] = ()
    apt_without: tuple[_DebianPackage, ...] = ()
    omit: tuple[Annotated[str, Format("/usr/share/example/*", rf"/{_PRINTABLE}+")], ...] = ()
    python: tuple[_PythonPin, ...] = ()
    runtime: tuple[_PythonPin, ...] = ()
    conda: tuple[_CondaPin, ...] = ()
    npm: tuple[_NpmPin, ...] = ()
    npm_without: tuple[Annotated[str, Format("keytar", _NPM_NAME)], ...] = ()
    code: tuple[Annotated[str, Format("secdev_newton", _IDENTIFIER)], ...] = ()
    services: tuple[_EntryPoint, ...] = ()
    extensions: tuple[_EntryPoint, ...] = ()
    hosts: tuple[_Host, ...] = ()
    environment: dict[_VariableName, _VariableValue] = {}
    host_commands: dict[_HostCommandName, _EntryPoint] = {}
    commands: dict[_CommandName, Command] = {}

    def __post_init__(self) -> None:
        if bool(self.parent) == bool(self.extends):
            raise ValidationError(
                "exactly one of the keys parent and extends is needed.",
                "Write `parent: newton` for a new image, or `extends: newton` to add to that one.",
            )
        if self.python_version and self.parent != ROOT_PARENT:
            raise ValidationError(
                "python_version would hide the Python packages of the image below.",
                f"Remove it, or write `parent: {ROOT_PARENT}`.",
            )
        if "PATH" in self.environment:
            hint = "Link programs into /usr/local/bin."
            raise ValidationError("environment.PATH is set by secdev.", hint)


class Manifest(_ManifestKeys, frozen=True):
    path: Path
    directory: Path  # may contain lock files, scripts, instructions.md and files/

    @property
    def name(self) -> str:
        return self.path.stem

    def get_list(self, key: str) -> tuple[str, ...]:
        """The items of the list `key`, without duplicates."""
        return tuple(dict.fromkeys(getattr(self, key)))


def read_manifest(path: Path, directory: Path) -> Manifest:
    if not re.fullmatch(_NAME, path.stem) or len(path.stem) > 40 or path.stem == ROOT_PARENT:
        raise ValidationError(
            f"{path}: the file name is the image's name, and {path.stem!r} is not a valid one.",
            "Rename it with up to 40 lowercase letters, digits and hyphens, like astro-lab.yaml.",
        )
    document = load_mapping(path)
    check_version(document, str(path))
    _reject_shorthands(document, path)
    keys = decode_settings(document, _ManifestKeys, path)
    return Manifest(path, directory, **msgspec.structs.asdict(keys))


def _reject_shorthands(document: dict[str, Any], path: Path) -> None:
    """Manifests are stricter than the decoder: lists need brackets, and variables are text."""
    for key, default in zip(
        _ManifestKeys.__struct_fields__, _ManifestKeys.__struct_defaults__, strict=True
    ):
        if default == () and not isinstance(document.get(key), list | None):
            raise ValidationError(f"{path}: {key} is not a list.", f"Write it like {key}: [a, b].")
    for key, entry_type, hint in (
        ("environment", str, 'Write it like "4".'),
        ("commands", dict, "Write it like {run: 'package.module:main', purpose: what it does}."),
    ):
        section = document.get(key)
        for name, value in section.items() if isinstance(section, dict) else ():
            if not isinstance(value, entry_type):
                raise ValidationError(f"{path}: {key}.{name:.80} cannot be {value!r:.80}.", hint)
