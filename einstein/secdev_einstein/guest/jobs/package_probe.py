"""A script for the project's Python. It reads source paths on stdin, and prints their packages.

It selects the packages that the sources import, and those that were added to the image's.
"""

import ast
import json
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from importlib import metadata
from pathlib import Path


def list_imports(source_path: str) -> Iterator[str]:
    with suppress(SyntaxError, ValueError, RecursionError):
        for node in ast.walk(ast.parse(Path(source_path).read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                yield node.module.partition(".")[0]


def normalize_name(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def main() -> None:
    modules = {name for source_path in json.load(sys.stdin) for name in list_imports(source_path)}
    providers = metadata.packages_distributions()
    required = {normalize_name(name) for module in modules for name in providers.get(module, ())}
    versions, unportable = {}, {}
    for package in reversed(list(metadata.distributions())):  # the first on the path wins
        name = normalize_name(package.name)
        if origin := package.read_text("direct_url.json"):
            unportable[name] = json.loads(origin)["url"]
        versions[name] = package.version.partition("+")[0]
        if (
            Path(str(package.locate_file(""))).is_relative_to(sys.prefix)
            and sys.prefix != sys.base_prefix
        ):
            required.add(name)
    report = {
        "python": f"{sys.version_info.major}.{sys.version_info.minor}",
        "required": sorted(required - unportable.keys() - {"pip"}),
        "unportable": {name: url for name, url in unportable.items() if name in required},
        "versions": versions,
    }
    print(json.dumps(report))


if __name__ == "__main__":
    main()
