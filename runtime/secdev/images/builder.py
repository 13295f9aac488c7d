"""Getting an image that is missing: from the site's registry, or layer by layer."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import NamedTuple

from secdev.common.console import print_notice
from secdev.engine.base import ContainerEngine
from secdev.images import sharing
from secdev.images.build_job import BuildJob, commit_layer
from secdev.images.build_lock import hold_build_lock
from secdev.images.config import load_build_config
from secdev.images.debian_root import create_root_image, describe_root_source
from secdev.images.layers import (
    DEBIAN_ROOT,
    PACKAGE_KINDS,
    FinalLayer,
    ToolsLayer,
    plan_final_layer,
    plan_tools_layers,
)
from secdev.images.locks import check_locks
from secdev.images.manifest import Image
from secdev.images.overlay import build_overlay_inputs
from secdev.images.progress import BuildReport
from secdev.images.settings import load_settings
from secdev.images.settings_files import render_settings_files


class BuildStep(NamedTuple):
    title: str
    reference: str
    parent: str | None
    details: list[str]
    build: Callable[[ContainerEngine, BuildReport], None]


def plan_steps(image: Image) -> list[BuildStep]:
    """One step for each layer of `image`, from the root upwards."""
    details = [f"from: {describe_root_source()}"]
    steps = [BuildStep("Debian 13", DEBIAN_ROOT, None, details, create_root_image)]
    for layer in plan_tools_layers(image):
        title, build = f"Tools of {layer.manifest.name}", partial(_build_tools_layer, layer)
        packages = {kind: layer.manifest.get_list(kind) for kind in PACKAGE_KINDS}
        details = [f"{kind}: {' '.join(names)}" for kind, names in packages.items() if names]
        steps.append(BuildStep(title, layer.reference, layer.parent, details, build))
    final = plan_final_layer(image)
    details = [f"code: {' '.join(image.get_list('code'))}", f"commands: {' '.join(image.commands)}"]
    build = partial(_build_final_layer, image, final)
    return [*steps, BuildStep(f"Image {image.name}", final.reference, final.parent, details, build)]


def select_missing_steps(
    steps: list[BuildStep], is_available: Callable[[str], bool]
) -> list[BuildStep]:
    """The steps above the topmost available layer. Its ancestors are not needed."""
    missing_steps: list[BuildStep] = []
    for step in reversed(steps):
        if is_available(step.reference):
            break
        missing_steps.insert(0, step)
    return missing_steps


def build_image(engine: ContainerEngine, image: Image) -> str:
    report = BuildReport(image.name)
    steps = plan_steps(image)
    missing_steps = select_missing_steps(steps, engine.images.has_image)
    # Building only the final layer is faster than pulling it.
    if len(missing_steps) > 1 and (registry := load_build_config().registry):
        references = [step.reference for step in reversed(missing_steps) if step.parent]
        sharing.pull_first_available(engine, report, registry, references)
        missing_steps = select_missing_steps(steps, engine.images.has_image)
    if len(missing_steps) > 1:
        check_locks(image)
        print_notice(
            f"Building {image.name}, which takes some minutes, once. Log: {report.log_path}"
        )
    for step in missing_steps:
        with hold_build_lock(engine, step.reference):
            if not engine.images.has_image(step.reference):
                with report.track_step(step.title):
                    step.build(engine, report)
    return steps[-1].reference


def rebuild_images(engine: ContainerEngine, images: Iterable[Image]) -> None:
    """Rebuild every layer under its existing tag, to install Debian's updates."""
    report = BuildReport("fresh")
    print_notice(f"Building from nothing, which takes some minutes. Log: {report.log_path}")
    steps_by_reference: dict[str, BuildStep] = {}
    for image in images:
        check_locks(image)
        steps_by_reference |= {step.reference: step for step in plan_steps(image)}
    for step in steps_by_reference.values():
        with hold_build_lock(engine, step.reference), report.track_step(step.title):
            step.build(engine, report)


def _build_tools_layer(layer: ToolsLayer, engine: ContainerEngine, report: BuildReport) -> None:
    inputs = {"spec": layer.spec, "settings": render_settings_files(load_settings())}
    commit_layer(engine, report, BuildJob("tools", layer.parent, inputs), layer.reference)


def _build_final_layer(
    image: Image, layer: FinalLayer, engine: ContainerEngine, report: BuildReport
) -> None:
    inputs = {"spec": build_overlay_inputs(image, layer)}
    job = BuildJob("final", layer.parent, inputs, layer.environment)
    commit_layer(engine, report, job, layer.reference)
