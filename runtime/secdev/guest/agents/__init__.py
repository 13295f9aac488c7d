"""The agent CLIs: one adapter for each, and the starting and ending of named agents."""

from importlib import import_module

from secdev.protocol.agents.clis import get_cli
lazy from secdev.guest.agents.adapter import Adapter


def get_adapter(cli: str) -> Adapter:
    adapter: Adapter = import_module(f"{__name__}.{get_cli(cli).name}").ADAPTER
    return adapter
