"""Moving the packages in the agent's home to the image's Python, after that has changed."""

import json
import os
import re
import shutil
import subprocess
from importlib.metadata import Distribution, distributions
from pathlib import Path

from secdev.common.storage import write_atomically
from secdev.protocol import layout

_ENVIRONMENT = layout.HOME / ".venv"
_SKELETON = Path("/etc/skel/.venv")
_IMAGE_INTERPRETER = re.compile(rf"^home = (/usr/bin$|{layout.INTERPRETERS}/)", re.MULTILINE)
_VERSION_SPECIFIC_ABI = re.compile(r"^Tag: \w+-cp\d+", re.MULTILINE)


def main() -> None:
    [current] = _SKELETON.glob("lib/python3.*")
    config = _ENVIRONMENT / "pyvenv.cfg"
    if not _IMAGE_INTERPRETER.search(config.read_text()):
        return  # the agent has made its own, with an interpreter in the home
    _switch_interpreter(current.name)
    # `pip install --user` installs into the second.
    for prefix in (_ENVIRONMENT, layout.HOME / ".local"):
        for library in sorted(prefix.glob("lib/python3.*"), reverse=True):
            if library.name != current.name and (library / "site-packages").is_dir():
                _migrate_library(library, library.with_name(current.name))


def _switch_interpreter(versioned_name: str) -> None:
    for link in (_ENVIRONMENT / "bin").glob("python*"):
        if link.is_symlink():
            link.unlink()
    # Scripts may name the former version in their first line.
    former_names = [path.name for path in _ENVIRONMENT.glob("lib/python3.*")]
    for name in {"python", "python3", versioned_name, *former_names}:
        (_ENVIRONMENT / "bin" / name).symlink_to(layout.AGENT_PYTHON)
    write_atomically(_ENVIRONMENT / "pyvenv.cfg", (_SKELETON / "pyvenv.cfg").read_bytes())


def _migrate_library(source: Path, target: Path) -> None:
    """`source` stays until every package is in `target`, so the next start retries a failure."""
    source_packages, target_packages = source / "site-packages", target / "site-packages"
    compiled = [
        package
        for package in distributions(path=[str(source_packages)])
        if _VERSION_SPECIFIC_ABI.search(package.read_text("WHEEL") or "")
    ]
    excluded = {source_packages / file for package in compiled for file in package.files or ()}
    for directory, _, names in source_packages.walk():
        if directory.name != "__pycache__":
            for path in {directory / name for name in names} - excluded:
                _move_file(path, target_packages / path.relative_to(source_packages))
    installed = {package.name for package in distributions(path=[str(target_packages)])}
    failed = [
        package.name
        for package in compiled
        if package.name not in installed and not _reinstall(package)
    ]
    if failed:
        print(
            f"These packages in the sandbox's home could not be reinstalled for {target.name}: "
            f"{', '.join(failed)}. The next start tries again; `rm -r {source}` inside stops that."
        )
    else:
        os.sync()
        shutil.rmtree(source)
        print(f"Moved the packages in the sandbox's home from {source.name} to {target.name}.")


def _move_file(source: Path, target: Path) -> None:
    if not os.path.lexists(target):
        target.parent.mkdir(parents=True, exist_ok=True)
        source.rename(target)


def _reinstall(package: Distribution) -> bool:
    argv = ["uv", "pip", "install", "--quiet", "--no-deps", *_format_requirement(package)]
    return subprocess.run(argv, cwd=layout.HOME, capture_output=True).returncode == 0


def _format_requirement(package: Distribution) -> list[str]:
    """From the recorded origin, if any: the index may have another package of that name."""
    origin = json.loads(package.read_text("direct_url.json") or "{}")
    if not origin:
        return [f"{package.name}=={package.version}"]
    url = origin["url"]
    if checkout := origin.get("vcs_info"):
        url = f"{checkout['vcs']}+{url}@{checkout['commit_id']}"
    if "subdirectory" in origin:
        url += f"#subdirectory={origin['subdirectory']}"
    return ["--editable", url] if origin.get("dir_info", {}).get("editable") else [url]


if __name__ == "__main__":
    main()
