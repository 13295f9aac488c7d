"""What goes into each layer of an image, and the hash that names it. Every start runs this."""

import codecs
import hashlib
import importlib.util
import json
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import msgspec

from secdev.common.errors import SecdevError
from secdev.images.manifest import DATA_DIRECTORY, Image
from secdev.images.manifest_file import ROOT_PARENT, Manifest

# With this prefix, both engines spell a name alike and neither looks for it on a public registry.
REPOSITORY = "localhost/secdev"
DEBIAN_ROOT = f"{REPOSITORY}/debian:13"
RECIPES_DIRECTORY = DATA_DIRECTORY / "images/recipes"
PACKAGE_KINDS = ("apt", "python", "conda", "npm", "runtime")
RUNTIME_PYTHON_VERSION = "3.15.1"  # from conda-forge, for /opt/secdev

_SCRIPTS = ("prepare.sh", "setup.sh")
_SEARCH_PATH = (
    "/opt/secdev/commands",  # first, so that nothing the agent installs shadows secdev's commands
    "/home/secdev/.venv/bin",
    "/home/secdev/.local/bin",
    "/opt/secdev-python/bin",
    "/usr/local/bin",
    "/usr/bin",
    # Last, since conda packages bring their own git, curl and Python along.
    "/home/secdev/.conda/bin",
    "/opt/conda/bin",
)


class FileEntry(NamedTuple):
    content: bytes  # of a symlink, its target
    mode: int


SYMLINK_MODE = 0o120777
FileTree = Mapping[str, FileEntry]


class ToolsLayer(NamedTuple):
    """One manifest's packages."""

    manifest: Manifest
    parent: str
    spec: FileTree
    reference: str


class FinalLayer(NamedTuple):
    """secdev's Python packages and the manifests' files, on top of the last tools layer."""

    parent: str
    code: FileTree
    files: FileTree
    instructions: list[str]
    environment: dict[str, str]
    reference: str


def plan_tools_layers(image: Image) -> list[ToolsLayer]:
    recipe = read_tree(RECIPES_DIRECTORY / "tools")
    layers = []
    parent = DEBIAN_ROOT
    for manifest in image.manifests:
        if spec := build_tools_inputs(manifest):
            digest = _compute_digest(parent, recipe, spec)
            reference = f"{REPOSITORY}/tools/{manifest.name}:{digest}"
            layers.append(ToolsLayer(manifest, parent, spec, reference))
            parent = reference
    return layers


def build_tools_inputs(manifest: Manifest) -> FileTree:
    """The files that recipes/tools/run.sh reads; none if there is nothing to install."""
    spec = {}
    for name in ("python.lock", "runtime.lock", "npm.lock", *_SCRIPTS):
        if (path := manifest.directory / name).exists():
            spec[name] = FileEntry(_read_normalized_text(path), 0o644)
    if manifest.python_version:
        spec["python_version"] = create_text_entry(manifest.python_version)
    has_code = manifest.parent == ROOT_PARENT and manifest.code
    if has_code or manifest.runtime:
        spec["runtime_version"] = create_text_entry(RUNTIME_PYTHON_VERSION)
    has_steps = spec.keys() & {*_SCRIPTS, "python_version", "runtime_version"}
    if not has_steps and not any(map(manifest.get_list, PACKAGE_KINDS)):
        return {}
    for key in (*PACKAGE_KINDS, "apt_without", "npm_without", "omit"):
        items = sorted(manifest.get_list(key))
        spec[key] = create_text_entry("".join(f"{item}\n" for item in items))
    pins = dict(pin.rsplit("@", 1) for pin in sorted(manifest.get_list("npm")))
    spec["package.json"] = create_text_entry(json.dumps({"name": "tools", "dependencies": pins}))
    spec["name"] = create_text_entry(manifest.name)
    return spec


def plan_final_layer(image: Image) -> FinalLayer:
    tools = plan_tools_layers(image)
    parent = tools[-1].reference if tools else DEBIAN_ROOT
    code: dict[str, FileEntry] = {}
    files: dict[str, FileEntry] = {}
    instructions = []
    for manifest in image.manifests:
        for package in manifest.code:
            code |= _read_package(package, manifest)
        files |= read_tree(manifest.directory / "files")
        if (path := manifest.directory / "instructions.md").exists():
            instructions.append(_read_normalized_text(path).decode(errors="replace").strip())
    environment = {**image.environment, "PATH": ":".join(_SEARCH_PATH)}
    description = json.dumps(
        [parent, instructions, environment, msgspec.to_builtins(image.commands)]
    )
    digest = _compute_digest(description, read_tree(RECIPES_DIRECTORY / "final"), code, files)
    reference = f"{REPOSITORY}/{image.name}:{digest}"
    return FinalLayer(parent, code, files, instructions, environment, reference)


def _read_package(package: str, manifest: Manifest) -> FileTree:
    module_spec = importlib.util.find_spec(package)
    if not module_spec or not module_spec.submodule_search_locations:
        raise SecdevError(
            f"{manifest.path}: code names {package}, which is not an installed Python package.",
            "Install it into secdev's own environment.",
        )
    return dict(_walk_tree(module_spec.submodule_search_locations[0], f"{package}/"))


def _read_normalized_text(path: Path) -> bytes:
    """Remove a byte order mark and CRLF line endings, which bash does not accept."""
    return path.read_bytes().removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n")


def create_text_entry(text: str, mode: int = 0o644) -> FileEntry:
    return FileEntry(text.encode(), mode)


def read_tree(directory: Path) -> dict[str, FileEntry]:
    return dict(_walk_tree(str(directory), "")) if directory.is_dir() else {}


def _walk_tree(directory: str, prefix: str) -> Iterator[tuple[str, FileEntry]]:
    """Of a file's mode only the executable bit counts, so that no umask changes a hash."""
    for entry in os.scandir(directory):
        name = prefix + entry.name
        if entry.is_symlink():
            yield name, FileEntry(os.fsencode(os.readlink(entry)), SYMLINK_MODE)
        elif entry.is_file():
            with open(entry, "rb", buffering=0) as file:
                yield name, FileEntry(file.read(), 0o755 if entry.stat().st_mode & 0o100 else 0o644)
        elif entry.is_dir() and entry.name != "__pycache__" and name != "secdev/data":
            yield from _walk_tree(entry.path, f"{name}/")


def _compute_digest(description: str, *trees: FileTree) -> str:
    digest = hashlib.sha256(description.encode())
    for index, tree in enumerate(trees):
        for name, file in sorted(tree.items()):
            digest.update(f"\0{index} {name!a} {file.mode} {len(file.content)}\0".encode())
            digest.update(file.content)
    return digest.hexdigest()[:16]
