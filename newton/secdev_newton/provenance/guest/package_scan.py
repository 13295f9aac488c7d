"""Lists the packages of one environment. Directory names hold most of it, so no cache is needed."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import msgspec

from secdev_newton.provenance.guest.trace import is_utf8
from secdev_newton.provenance.packages import Package, PackageEnvironment

_UV_STUB_MARKER = "SECDEV_STAND_IN"  # of the image's packages, while uv runs
_URL_CREDENTIALS = re.compile(r"(?<=://)[^/@]*@|\?.*")


class _DirectUrl(msgspec.Struct):
    url: str
    dir_info: dict[str, object] = {}
    vcs_info: dict[str, str] = {}
    subdirectory: str = ""


class _NpmMetadata(msgspec.Struct):
    name: str
    version: str = ""


def _list_names(directory: Path, pattern: str) -> list[str]:
    with suppress(OSError):
        return [n for n in os.listdir(directory) if re.fullmatch(pattern, n) and is_utf8(n)]
    return []


def _read_python_package(dist_info: Path) -> Package:
    name, _, version = dist_info.stem.partition("-")
    package = Package(re.sub(r"[-_.]+", "-", name).lower(), version)
    with suppress(OSError, msgspec.DecodeError, UnicodeError):
        origin = msgspec.json.decode((dist_info / "direct_url.json").read_bytes(), type=_DirectUrl)
        url = _URL_CREDENTIALS.sub("", origin.url)
        if origin.vcs_info:
            url = f"{origin.vcs_info.get('vcs')}+{url}@{origin.vcs_info.get('commit_id')}"
        url += f"#subdirectory={origin.subdirectory}" if origin.subdirectory else ""
        is_editable = bool(origin.dir_info.get("editable"))
        return msgspec.structs.replace(package, url=url, is_editable=is_editable)
    return package


def _list_python_packages(site_packages: Path, *, skip_conda: bool = False) -> Iterator[Package]:
    for name in _list_names(site_packages, r".+-.+\.dist-info"):
        dist_info = site_packages / name
        with suppress(OSError):
            if skip_conda and (dist_info / "INSTALLER").read_bytes().strip() == b"conda":
                continue
        if not (dist_info / _UV_STUB_MARKER).exists():
            yield _read_python_package(dist_info)


def _list_npm_packages(node_modules: Path) -> Iterator[Package]:
    scopes = [node_modules / name for name in _list_names(node_modules, "@.+")]
    for directory in (node_modules, *scopes):
        for name in _list_names(directory, "[^.@].*"):
            with suppress(OSError, msgspec.DecodeError, UnicodeError):
                content = (directory / name / "package.json").read_bytes()
                metadata = msgspec.json.decode(content, type=_NpmMetadata)
                yield Package(metadata.name, metadata.version)


def _list_site_directories(prefix: Path) -> list[Path]:
    """Without conda's `python3.1`, a symlink."""
    directories = (prefix / "lib" / name for name in _list_names(prefix / "lib", r"python3\.\d+t?"))
    return [path / "site-packages" for path in directories if not path.is_symlink()]


def _scan_venv(prefix: Path, name: str) -> PackageEnvironment | None:
    lines = (prefix / "pyvenv.cfg").read_text(errors="replace").splitlines()
    settings = {key.strip(): value.strip() for key, _, value in (x.partition("=") for x in lines)}
    packages = [p for site in _list_site_directories(prefix) for p in _list_python_packages(site)]
    if not packages and prefix == Path.home() / ".venv":  # as the image provides it
        return None
    return PackageEnvironment(
        kind="venv",
        path=name,
        python_version=settings.get("version") or settings.get("version_info", ""),
        has_system_packages=settings.get("include-system-site-packages") == "true",
        packages=sorted(packages),
    )


def _scan_conda_environment(prefix: Path, name: str) -> PackageEnvironment:
    """What pip installed there has no build string."""
    records = _list_names(prefix / "conda-meta", r".+-.+-.+\.json")
    fields = (record.removesuffix(".json").rsplit("-", 2) for record in records)
    packages = [Package(package_name, version, build) for package_name, version, build in fields]
    for site_packages in _list_site_directories(prefix):
        packages += _list_python_packages(site_packages, skip_conda=True)
    return PackageEnvironment(kind="conda", path=name, packages=sorted(packages))


def scan_environment(directory: Path, name: str) -> PackageEnvironment | None:
    """`directory` is from `find_package_environment`. None if it adds nothing to the image."""
    with suppress(OSError):
        return _scan_venv(directory, name)
    if (directory / "conda-meta").is_dir():
        return _scan_conda_environment(directory, name)
    is_npm = directory.name == "node_modules"
    packages = sorted(_list_npm_packages(directory) if is_npm else _list_python_packages(directory))
    if not packages:
        return None
    return PackageEnvironment(kind="npm" if is_npm else "site", path=name, packages=packages)
