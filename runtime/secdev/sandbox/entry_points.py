"""Finding the commands, services and extensions that manifests name."""

from importlib import import_module
from typing import Any

from secdev.common.errors import SecdevError
from secdev.sandbox.plugin_ids import get_entry_point


def load_entry_point(name: str) -> Any:
    """Import what `name`, a plug-in id or a `module:attribute` path, refers to."""
    module, separator, attribute = get_entry_point(name).partition(":")
    if not separator:
        raise SecdevError(f"This version of secdev has no plug-in {name}.", "Upgrade secdev.")
    try:
        return getattr(import_module(module), attribute)
    except (ImportError, AttributeError) as error:
        raise SecdevError(
            f"{name} cannot be loaded: {error}.",
            "Install its package beside secdev, or correct the manifest that names it.",
        ) from None
