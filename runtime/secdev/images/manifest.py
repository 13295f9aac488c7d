"""Images, as the shipped manifests and those in the config directories describe them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from secdev.common.errors import SecdevError
from secdev.images.manifest_file import ROOT_PARENT, Command, Manifest, read_manifest
from secdev.sandbox.project import get_config_directories

MAX_CHAIN_LENGTH = 50  # each manifest is a layer, and engines stop at about 125

_PACKAGE_DIRECTORY = Path(__file__).parent.parent
# A wheel carries manifests/ and images/ inside the package; a checkout has them at its top.
DATA_DIRECTORY = (
    _PACKAGE_DIRECTORY / "data"
    if (_PACKAGE_DIRECTORY / "data/manifests").is_dir()
    else _PACKAGE_DIRECTORY.parent.parent
)


@dataclass(frozen=True)
class Image:
    """Every collection includes what the image inherits."""

    name: str
    summary: str
    parent: str | None
    # False for an auxiliary image, which is not offered as `secdev NAME`.
    sandbox: bool
    # From the Debian root upwards; each image's own is followed by those that extend it.
    manifests: tuple[Manifest, ...]

    def get_list(self, key: str) -> tuple[str, ...]:
        return tuple(
            dict.fromkeys(item for manifest in self.manifests for item in manifest.get_list(key))
        )

    @property
    def python_version(self) -> str:
        return self.manifests[0].python_version or ""

    @property
    def services(self) -> tuple[str, ...]:
        return self.get_list("services")

    @property
    def extensions(self) -> tuple[str, ...]:
        return self.get_list("extensions")

    @property
    def hosts(self) -> tuple[str, ...]:
        return self.get_list("hosts")

    @property
    def host_commands(self) -> dict[str, str]:
        return _merge_mappings(manifest.host_commands for manifest in self.manifests)

    @property
    def commands(self) -> dict[str, Command]:
        return _merge_mappings(manifest.commands for manifest in self.manifests)

    @property
    def environment(self) -> dict[str, str]:
        return _merge_mappings(manifest.environment for manifest in self.manifests)


def _merge_mappings[T](mappings: Iterable[dict[str, T]]) -> dict[str, T]:
    return {name: value for mapping in mappings for name, value in mapping.items()}


def load_images() -> dict[str, Image]:
    """Every image by name, parents before their children."""
    return _resolve_images([*_read_shipped_manifests(), *_read_configured_manifests()])


def load_readable_images() -> dict[str, Image]:
    """Fall back to the shipped images: an invalid manifest must not prevent a status or stop."""
    try:
        return load_images()
    except SecdevError:
        return _resolve_images(list(_read_shipped_manifests()))


def _resolve_images(manifests: list[Manifest]) -> dict[str, Image]:
    definitions: dict[str, Manifest] = {}
    for manifest in manifests:
        if manifest.parent and definitions.setdefault(manifest.name, manifest) is not manifest:
            raise SecdevError(
                f"{manifest.path}: {definitions[manifest.name].path} "
                f"already defines {manifest.name}.",
                f"Rename the file, or replace its key parent with `extends: {manifest.name}`.",
            )
    for manifest in manifests:
        key = "extends" if manifest.extends else "parent"
        target = manifest.extends or manifest.parent
        if target not in definitions and manifest.parent != ROOT_PARENT:
            raise SecdevError(
                f"{manifest.path}: {key} names {target}, which is not an image.",
                f"Use one of: {', '.join(definitions)}.",
            )
    images = [_resolve_image(manifest, definitions, manifests) for manifest in definitions.values()]
    return {image.name: image for image in sorted(images, key=lambda image: len(image.manifests))}


def find_image(name: str) -> Image:
    images = load_images()
    if name not in images:
        raise SecdevError(
            f"There is no image called {name!r}.", f"Use one of: {', '.join(images)}."
        )
    return images[name]


def _read_shipped_manifests() -> Iterator[Manifest]:
    for path in sorted(DATA_DIRECTORY.glob("manifests/*.yaml")):
        if "." not in path.stem:  # site.example.yaml describes no image
            yield read_manifest(path, DATA_DIRECTORY / "images" / path.stem)


def _read_configured_manifests() -> Iterator[Manifest]:
    for directory in get_config_directories():
        for path in sorted(directory.glob("images/[!.]*")):
            if path.suffix.lower() in (".yaml", ".yml"):
                yield read_manifest(path, path.with_suffix(""))


def _resolve_image(
    leaf: Manifest, definitions: dict[str, Manifest], manifests: list[Manifest]
) -> Image:
    lineage = [leaf]
    while parent := definitions.get(lineage[0].parent or ROOT_PARENT):
        if any(parent is ancestor for ancestor in lineage):
            raise SecdevError(
                f"{lineage[0].path}: parent forms a cycle, back to {parent.name}.",
                "Name a parent that does not build on this image.",
            )
        lineage.insert(0, parent)
    chain = []
    for ancestor in lineage:
        chain.append(ancestor)
        chain += (manifest for manifest in manifests if manifest.extends == ancestor.name)
    if len(chain) > MAX_CHAIN_LENGTH:
        raise SecdevError(
            f"{leaf.path}: parent creates a chain of more than {MAX_CHAIN_LENGTH} manifests.",
            "Merge some.",
        )
    image = Image(
        name=leaf.name,
        summary=leaf.summary or f"{leaf.parent} with additions",
        parent=None if leaf.parent == ROOT_PARENT else leaf.parent,
        sandbox=leaf.sandbox,
        manifests=tuple(chain),
    )
    if image.sandbox and "secdev" not in image.get_list("code"):
        raise SecdevError(
            f"{leaf.path}: parent {leaf.parent} lacks the runtime that a sandbox needs.",
            "Write `parent: base`, or `sandbox: false` for an auxiliary image.",
        )
    return image
