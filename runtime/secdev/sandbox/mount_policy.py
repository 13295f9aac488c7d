"""Which directories may be given to a sandbox."""

import os
import pwd
import sys
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import secdev
from secdev.common.errors import SecdevError
from secdev.common.storage import RecordFormat, load_record
from secdev.engine.spec import Mount
from secdev.protocol import layout
from secdev.sandbox.plugin_ids import get_plugin_id
from secdev.sandbox.project import Project, get_config_directories, get_state_root
from secdev.sandbox.requirements import Requirements

# Shared directories keep their path inside, so they must not overlap the image's.
_SYSTEM_DIRECTORIES = (
    *(f"/{name}" for name in ("bin", "boot", "dev", "etc", "lib", "lib64", "proc", "sbin", "sys")),
    *(f"/usr/{name}" for name in ("bin", "include", "lib", "lib64", "libexec", "sbin", "share")),
    *("/usr/local/bin", "/usr/local/lib", "/usr/local/sbin", "/var/lib/dpkg", "/var/lib/texmf"),
    *("/var/lib/docker", "/var/lib/containers", "/var/spool", "/var/run"),
    str(layout.RUNTIME),
    str(layout.HOME),
)
_USER_OWNED_NAMES = (".git", layout.PLAN_DIRECTORY)
_TEMPORARY_DIRECTORIES = (Path("/tmp"), Path("/var/tmp"))

# Of `*/in-force.json`. Version 1 named its extension by class path, not by plug-in id.
PROTECTION_FORMAT = RecordFormat(
    (lambda record: record | {"extension": get_plugin_id(record["extension"])},)
)


def paths_overlap(first: Path, other: Path) -> bool:
    return first.is_relative_to(other) or other.is_relative_to(first)


def check_project(project: Project) -> None:
    if reason := _get_rejection_reason(project.root, writable=True):
        raise SecdevError(
            f"{project.root} cannot be a project: {reason}.",
            "Change to a directory that holds this project alone.",
        )


def check_new_project(project: Project) -> None:
    """A start from a subdirectory is usually a mistake, and would drop the plan and the flags."""
    marker_names = (*_USER_OWNED_NAMES, "PLAN.md")
    if project.is_registered or any(os.path.lexists(project.root / name) for name in marker_names):
        return
    if (outer := Project.find_enclosing(project.root)).home.exists():
        raise SecdevError(
            f"{project.root} lies in the project {outer.root}.",
            "Run secdev from there. To make this directory a project of its own: mkdir .plan",
        )


def protect_other_projects(project: Project, writable: Collection[Path]) -> Requirements:
    """The plan and the git directory of a stopped project stay read-only."""
    paths = [
        other.root / name
        for other in Project.list_all()
        if other.root != project.root  # which state without a directory can have too
        and any(other.root.is_relative_to(directory) for directory in writable)
        for name in _USER_OWNED_NAMES
    ]
    existing_paths = (path for path in paths if os.path.exists(path) and path.resolve() == path)
    return Requirements(mounts=tuple(Mount(path, path) for path in existing_paths))


def check_image(project: Project, image: str, extensions: Collection[str]) -> None:
    """A protection that is in force must not lapse with a start of an image that lacks it."""
    for path in sorted(project.state.glob("*/in-force.json")):
        protection = load_record(path, PROTECTION_FORMAT)
        if protection and protection["extension"] not in map(get_plugin_id, extensions):
            raise SecdevError(
                f"{protection['what']}, which {image} cannot uphold.", protection["remedy"]
            )


def check_mount(project: Project, mount: Mount) -> None:
    path = mount.source
    hint = "Mount another directory; --reset forgets the remembered ones."
    if not os.path.exists(path):
        raise SecdevError(f"The mount {path} does not exist.", hint)
    if path.resolve() != path:
        raise SecdevError(f"The mount {path} has become a link to {path.resolve()}.", hint)
    reason = _get_rejection_reason(path, mount.writable)
    if not (path.is_dir() or path.is_file()):
        reason = "it is a socket, pipe or device"
    elif path == project.root or (mount.writable and paths_overlap(path, project.root)):
        reason = reason or "it overlaps the project"
    elif path.is_relative_to(project.root / ".git"):
        reason = "it is the host's git directory"
    if reason:
        mode = "writable" if mount.writable else "read-only"
        raise SecdevError(f"{path} cannot be mounted {mode}: {reason}.", hint)


def check_neighbour(
    own_paths: Iterable[Path], neighbour: Project, neighbour_paths: Iterable[Path]
) -> None:
    """Two sandboxes share nothing writable: either could undo the other's protections."""
    for path in own_paths:
        if any(paths_overlap(path, other) for other in neighbour_paths):
            raise SecdevError(
                f"{path} overlaps what the running sandbox of {neighbour.root} can write.",
                "Work from that directory, or run `secdev stop` there first.",
            )


def _get_rejection_reason(path: Path, writable: bool) -> str | None:
    if path == Path("/"):
        return "it is the root directory"
    if path in _get_home_directories():
        return "it is your home directory"
    for name, protected_path in (
        *_list_secret_paths(),
        *(_list_trusted_code_paths() if writable else ()),
    ):
        # A symlink to it counts too, since the agent could point that elsewhere.
        for spelling in (protected_path.absolute(), protected_path.resolve()):
            if paths_overlap(path, spelling):
                verb = "holds" if spelling.is_relative_to(path) else "lies in"
                return f"it {verb} {name} ({spelling})"
    if writable and (user_owned_names := set(_USER_OWNED_NAMES).intersection(path.parts)):
        return f"it is part of a {min(user_owned_names)} directory, which is yours alone"
    in_run = path.is_relative_to("/run") and not path.is_relative_to("/run/media")
    covers_scratch = any(directory.is_relative_to(path) for directory in _TEMPORARY_DIRECTORIES)
    if (
        in_run
        or covers_scratch
        or any(paths_overlap(path, Path(directory)) for directory in _SYSTEM_DIRECTORIES)
    ):
        return "it is a system directory"
    return None


def _get_home_directories() -> set[Path]:
    homes = {Path.home()}
    with suppress(KeyError):
        homes.add(Path(pwd.getpwuid(os.geteuid()).pw_dir))
    return {home.resolve() for home in homes}


def _list_secret_paths() -> Iterator[tuple[str, Path]]:
    """Not even for reading: keys can be copied, and a socket works on a read-only mount."""
    for home in _get_home_directories():
        yield "your SSH keys", home / ".ssh"
    yield "secdev's state", get_state_root()
    for directory in get_config_directories():
        yield "secdev's configuration", directory
    if (docker_host := os.environ.get("DOCKER_HOST", "")).startswith("unix://"):
        yield "the engine's socket", Path(docker_host.removeprefix("unix://"))


def _list_trusted_code_paths() -> Iterator[tuple[str, Path]]:
    package = Path(secdev.__file__).parent
    python_path = {
        os.path.abspath(entry) for entry in os.environ.get("PYTHONPATH", "").split(os.pathsep)
    }
    modules = [
        Path(entry) for entry in sys.path if os.path.isabs(entry) and entry not in python_path
    ]
    checkout = [package.parents[1] / name for name in ("manifests", "images")]
    for path in (package, Path(sys.executable), *modules, *filter(os.path.isdir, checkout)):
        yield "secdev's installation", path
    for home in _get_home_directories():
        for name in (".docker", ".config/containers", ".local/share/containers"):
            yield "the engine's settings", home / name
        yield "your git settings", home / ".config/git"
