"""Building a policy from the image's hosts, the project's options and the network cap."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

from secdev.engine.base import ContainerEngine
from secdev.features.egress.policy import Policy
from secdev.images import store
from secdev.images.manifest import find_image
from secdev.protocol.destinations import Rule, parse_rule
from secdev.sandbox.config import NETWORK_MODES
from secdev.sandbox.network_options import PRESETS
from secdev.sandbox.options import Options

_DEFAULT_TOOLS = ("pip", "npm", "apt")


@dataclass(frozen=True)
class ImageHosts:
    manifest_hosts: Sequence[str] = ()
    registry_hosts: Mapping[str, Sequence[str]] = field(default_factory=dict)

    @classmethod
    def load(cls, engine: ContainerEngine, image: str, reference: str) -> Self:
        return cls(find_image(image).hosts, store.get_registry_hosts(engine, reference))

    def get_registry_rules(self, *tools: str) -> frozenset[Rule]:
        return _parse_rules(host for tool in tools for host in self.registry_hosts.get(tool, ()))


def build_policy(image_hosts: ImageHosts, options: Options, mode_cap: str) -> Policy:
    mode = min(options.network, mode_cap, key=NETWORK_MODES.index)
    if mode == "none":
        return Policy(deny_all_cause="capped" if mode_cap == "none" else "off")
    presets = [entry for entry in options.allow if entry in PRESETS]
    user_hosts = [entry for entry in options.allow if entry not in PRESETS]
    registry_rules = image_hosts.get_registry_rules(*_DEFAULT_TOOLS, *presets)
    return Policy(
        rules=registry_rules | _parse_rules(host for name in presets for host in PRESETS[name]),
        # Default registries have ports too, but only configured mirrors may be private.
        explicit_rules=_parse_rules([*image_hosts.manifest_hosts, *user_hosts])
        | (registry_rules & image_hosts.get_registry_rules("mirrors")),
        allow_public=mode == "public",
    )


def _parse_rules(entries: Iterable[str]) -> frozenset[Rule]:
    return frozenset(map(parse_rule, entries))
