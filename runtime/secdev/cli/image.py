"""`secdev image`. The builder is imported lazily, since few calls need it."""

from pathlib import Path
from typing import Annotated

import typer

from secdev.cli.common_options import JsonOption
from secdev.common.console import print_json, print_result, print_table
from secdev.common.errors import SecdevError
from secdev.common.units import format_size
from secdev.engine.base import ContainerEngine
from secdev.engine.selection import find_engine
from secdev.images import store
from secdev.images.config import load_build_config
from secdev.images.manifest import Image, find_image, load_images
lazy from secdev.images import inventory, locks, sharing
lazy from secdev.images.progress import BuildReport

ImageNamesArgument = Annotated[
    list[str] | None,
    typer.Argument(metavar="IMAGE", help="Default: all that are built.", show_default=False),
]
RegistryOption = Annotated[
    str | None,
    typer.Option(metavar="HOST/PATH", help="Default: build.registry in config.yaml."),
]

image = typer.Typer(
    help="List, inspect and share images.\n\nExample: secdev image list", no_args_is_help=True
)


@image.command("list")
def list_images(as_json: JsonOption = False) -> None:
    """Show each image, and whether it is built and up to date.

    Example: secdev image list
    """
    engine = find_engine()
    local_references = store.list_own_references(engine)
    records, rows = [], []
    for image in load_images().values():
        reference = store.get_reference(image)
        repository = reference.rpartition(":")[0]
        state, size = "not built", None
        if reference in local_references:
            state, size = "built", engine.images.get_size(reference)
        elif any(tag.startswith(f"{repository}:") for tag in local_references):
            state = "out of date"
        rows.append([image.name, state, "" if size is None else format_size(size), image.summary])
        records.append(
            {
                "name": image.name,
                "state": state,
                "bytes": size,
                "summary": image.summary,
                "reference": reference,
                "parent": image.parent,
            }
        )
    if as_json:
        print_json(records)
    else:
        print_table(["IMAGE", "STATE", "SIZE", "HOLDS"], rows)


@image.command("packages")
def print_packages(
    name: Annotated[str, typer.Argument(metavar="IMAGE")], as_json: JsonOption = False
) -> None:
    """List every package inside an image, with its version.

    Example: secdev image packages newton | grep -i numpy
    """
    engine = find_engine()
    [image] = _find_built_images(engine, [name])
    packages = inventory.list_packages(engine, store.get_reference(image))
    if as_json:
        print_json([package._asdict() for package in packages])
    else:
        print_table(["KIND", "PACKAGE", "VERSION"], [list(package) for package in packages])


@image.command("save")
def save_images(
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FILE", dir_okay=False, help="A tar archive.")
    ],
    names: ImageNamesArgument = None,
) -> None:
    """Write built images to a file, with a list of their packages beside it.

    Example: secdev image save newton --output /shared/newton.tar
    """
    if not output.parent.is_dir():
        raise SecdevError(
            f"The directory {output.parent} does not exist.", "Create it, or choose another."
        )
    engine = find_engine()
    package_list_path = sharing.save_images(engine, _find_built_images(engine, names), output)
    print_result(f"{output}\n{package_list_path}")


@image.command("load")
def load_archive(file: Annotated[Path, typer.Argument(exists=True, dir_okay=False)]) -> None:
    """Load images from a file that `secdev image save` wrote, and list what is now built.

    Example: secdev image load /shared/newton.tar
    """
    sharing.load_archive(find_engine(), file)
    list_images()


@image.command("push")
def push_images(names: ImageNamesArgument = None, registry: RegistryOption = None) -> None:
    """Upload built images. Users with build.registry in config.yaml then need no build.

    Example: secdev image push newton --registry registry.example.org/secdev
    """
    engine = find_engine()
    images = _find_built_images(engine, names)
    print_result("\n".join(sharing.push_images(engine, images, _resolve_registry(registry))))


@image.command("pull")
def pull_images(
    names: Annotated[list[str], typer.Argument(metavar="IMAGE...")], registry: RegistryOption = None
) -> None:
    """Download images, even those that are here: the admin may have rebuilt them with updates.

    Example: secdev image pull newton
    """
    engine, report = find_engine(), BuildReport("pull")
    for image in [find_image(name) for name in names]:
        for reference in (store.get_tools_reference(image), store.get_reference(image)):
            sharing.pull_image(engine, report, _resolve_registry(registry), reference)
        print_result(store.get_reference(image))


@image.command("lock")
def lock_packages(name: Annotated[str, typer.Argument(metavar="MANIFEST")]) -> None:
    """Pin by hash all that a manifest's Python and npm packages depend on.

    Example: secdev image lock astro
    """
    images = load_images().values()
    manifests = {manifest.name: manifest for image in images for manifest in image.manifests}
    if name not in manifests:
        raise SecdevError(
            f"No manifest is called {name!r}.", f"Use one of: {', '.join(manifests)}."
        )
    for path in locks.write_locks(find_engine(), manifests[name]):
        print_result(str(path))


def _find_built_images(engine: ContainerEngine, names: list[str] | None) -> list[Image]:
    built_images = []
    for image in [find_image(name) for name in names] if names else load_images().values():
        if engine.images.has_image(store.get_reference(image)):
            built_images.append(image)
        elif names:
            hint = f"Run: secdev build {image.name}"
            raise SecdevError(f"{image.name} is not built, or is out of date.", hint)
    if not built_images:
        raise SecdevError("No image is built and up to date.", "Run: secdev build")
    return built_images


def _resolve_registry(flag_value: str | None) -> str:
    if registry := flag_value or load_build_config().registry:
        return registry
    raise SecdevError(
        "No registry is set.", "Pass --registry, or set build.registry in config.yaml."
    )
