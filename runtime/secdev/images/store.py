"""The images in an engine: their names, and getting those that are missing."""

from secdev.engine.base import ContainerEngine
from secdev.images.layers import DEBIAN_ROOT, REPOSITORY, plan_final_layer, plan_tools_layers
from secdev.images.manifest import Image, load_images
lazy from secdev.images.builder import build_image

LAYER_LABEL = "secdev.layer"
HOSTS_LABEL_PREFIX = "secdev.hosts."
REGISTRY_TOOLS = ("pip", "npm", "apt", "conda", "mirrors")


def get_reference(image: Image) -> str:
    """The image's tag: a hash of its inputs, the same for every user and engine."""
    return plan_final_layer(image).reference


def get_tools_reference(image: Image) -> str:
    """The image without its final layer. If it exists, `ensure_image` takes seconds."""
    return plan_final_layer(image).parent


def ensure_image(engine: ContainerEngine, image: Image) -> str:
    """The image's reference, after fetching or building whatever is missing."""
    reference = get_reference(image)
    return reference if engine.images.has_image(reference) else build_image(engine, image)


def list_own_references(engine: ContainerEngine) -> list[str]:
    """secdev's tags in the engine, newest first."""
    return [tag for tag in engine.images.list_references() if tag.startswith(f"{REPOSITORY}/")]


def list_stale_images(engine: ContainerEngine) -> list[str]:
    """secdev's tags that no current manifest produces."""
    current_references = {DEBIAN_ROOT}
    for image in load_images().values():
        current_references.add(get_reference(image))
        current_references.update(layer.reference for layer in plan_tools_layers(image))
    return [tag for tag in list_own_references(engine) if tag not in current_references]


def prune_superseded_images(engine: ContainerEngine) -> None:
    """Remove secdev's unused images that lost their tag to a fresh build or a pull."""
    engine.images.prune_untagged(LAYER_LABEL)


def get_registry_hosts(engine: ContainerEngine, reference: str) -> dict[str, list[str]]:
    """For each package tool, the `host:port` pairs that it is set to use in this image.

    Under "mirrors" are those of them that the site chose, in place of a tool's default.
    """
    labels = engine.images.get_labels(reference)
    return {
        tool: [host for host in labels.get(HOSTS_LABEL_PREFIX + tool, "").split(",") if host]
        for tool in REGISTRY_TOOLS
    }
