"""`secdev build`."""

from typing import Annotated

import typer

from secdev.common.console import print_notice, print_result
from secdev.common.errors import SecdevError
from secdev.engine.selection import find_engine
from secdev.images import store
from secdev.images.manifest import Image, find_image
lazy from secdev.images import builder, locks

DEFAULT_IMAGES = ("base", "latex", "newton")


def build(
    names: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="IMAGE", help=f"Default: {', '.join(DEFAULT_IMAGES)}.", show_default=False
        ),
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show the steps; needs no engine.")
    ] = False,
    fresh: Annotated[
        bool, typer.Option("--fresh", help="Rebuild every layer, with Debian's updates.")
    ] = False,
) -> None:
    """Build the images that are missing or out of date.

    Example: secdev build newton
    """
    images = [find_image(name) for name in names or DEFAULT_IMAGES]
    if dry_run:
        _print_steps(images, fresh=fresh)
        return
    engine = find_engine()
    if fresh:
        builder.rebuild_images(engine, images)
    for image in images:
        print_result(store.ensure_image(engine, image))


def _print_steps(images: list[Image], *, fresh: bool) -> None:
    try:
        local_references = [] if fresh else store.list_own_references(find_engine())
    except SecdevError as error:
        print_notice(f"{error.message} These are the steps of a full build.")
        local_references = []
    steps: dict[str, builder.BuildStep] = {}
    missing_references = set()
    for image in images:
        locks.check_locks(image)
        image_steps = builder.plan_steps(image)
        steps |= {step.reference: step for step in image_steps}
        missing_steps = builder.select_missing_steps(image_steps, local_references.__contains__)
        missing_references |= {step.reference for step in missing_steps}
    for reference, step in steps.items():
        state = "to build" if reference in missing_references else "nothing to do"
        print_result(f"{step.title}: {reference} ({state})")
        for line in [f"on: {step.parent}"] * bool(step.parent) + step.details:
            print_result(f"  {line}")
