"""The view: the host's files as a confined command sees them, under every confinement method."""

import grp
import os
import pwd

from .protocol import Message, RefusalError

TYPE_CHECKING = False
if TYPE_CHECKING:
    # Maps a path in the confinement to the entry's kind and source.
    View = dict[str, tuple[str, str]]
else:
    View = dict

READ, WRITE, DEVICE, LINK, EMPTY = "read", "write", "device", "link", "empty"

_SYSTEM_PATHS = ("/usr", "/etc", "/opt", "/sys", "/bin", "/sbin", "/lib", "/lib32", "/lib64")
_ACCELERATOR_PREFIXES = (
    "nvidia",
    "gdrdrv",
    "kfd",
    "dri",
    "infiniband",
    "hfi1",
    "cxi",
    "knem",
    "xpmem",
)


def is_within(path: str, directory: str) -> bool:
    return (path + "/").startswith(directory.rstrip("/") + "/")


def plan_view(request: Message) -> View:
    private_paths = [request["home"], request["projects"], *filter(None, [request["scratch_area"]])]
    for path in request["read_only"]:
        os.path.exists(path + "/.")  # triggers autofs, which a plain stat does not
        _check_read_only_path(path, request)
    kinds = dict.fromkeys((*_SYSTEM_PATHS, *request["read_only"]), READ)
    if request["network"]:
        kinds["/etc/resolv.conf"] = READ  # often a link into /run
    kinds.update(dict.fromkeys(filter(None, (request["directory"], request["scratch"])), WRITE))
    kinds = {path: kind for path, kind in kinds.items() if os.path.exists(path)}
    view = {os.path.realpath(path): (kind, os.path.realpath(path)) for path, kind in kinds.items()}
    for path in sorted(private_paths):
        if get_kind(view, path) == READ and os.path.isdir(path):
            view[path] = (EMPTY, "")
    for path in sorted(kinds):
        if get_kind(view, path) in (None, EMPTY):
            view[path] = (LINK, os.path.realpath(path))
    for path in _list_unix_sockets():
        if get_kind(view, path) == READ and os.path.exists(path):
            # A restart of munge creates a new socket, so hide its whole directory.
            directory = os.path.dirname(path)
            hide_directory = "munge" in os.path.basename(directory)
            view.update({directory: (EMPTY, "")} if hide_directory else {path: (READ, "/dev/null")})
    if request["devices"]:
        names = [name for name in os.listdir("/dev") if name.startswith(_ACCELERATOR_PREFIXES)]
        view.update({f"/dev/{name}": (DEVICE, f"/dev/{name}") for name in names})
    for source, target, writable in request["binds"]:
        view[target] = (WRITE if writable else READ, source)
    return view


def _check_read_only_path(path: str, request: Message) -> None:
    real_path, home = os.path.realpath(path), request["home"]
    # A project could replace a path in its own directory with a link to anything.
    forbidden_roots = [
        request["projects"],
        request["scratch_area"],
        home + "/.ssh",
        "/proc",
        "/dev",
    ]
    if real_path in ("/", "/run", "/tmp", "/var", home) or any(
        is_within(candidate, directory)
        for candidate in (path, real_path)
        for directory in filter(None, forbidden_roots)
    ):
        raise RefusalError(
            f"The site manifest lists {path} as read_only, which would open private files.",
            "List only software and data that lie outside the projects' directories.",
        )


def get_kind(view: View, path: str) -> "str | None":
    while path not in view:
        if path == "/":
            return None
        path = os.path.dirname(path)
    return view[path][0]


def _list_unix_sockets() -> "set[str]":
    """These must be hidden, since a socket accepts connections even on a read-only mount."""
    with open("/proc/net/unix", "rb") as table:
        names = {line.rstrip(b"\n").split(None, 7)[-1] for line in table}
    return {os.path.realpath(os.fsdecode(name)) for name in names if name.startswith(b"/")}


def add_generated_files(view: View, request: Message, work_directory: str) -> View:
    """Add /tmp, and generated /etc files that replace the host's name service."""
    user, group = pwd.getpwuid(os.getuid()), str(os.getgid())
    try:
        group_name = grp.getgrgid(os.getgid()).gr_name
    except KeyError:
        group_name = group
    passwd_line = f"{user.pw_name}:x:{user.pw_uid}:{group}::{request['directory']}:/bin/sh"
    contents = {
        "passwd": f"{passwd_line}\nnobody:x:65534:65534::/:/bin/false\n",
        "group": f"{group_name}:x:{group}:\nnogroup:x:65534:\n",
    }
    if not request["network"]:
        forwarded_names = (forward["name"] for forward in request["forwards"])
        names = ["localhost", os.uname().nodename, *forwarded_names]
        contents["hosts"] = "127.0.0.1 " + " ".join(names) + "\n"
    generated_entries = dict.fromkeys(("/tmp", "/var/tmp"), (WRITE, work_directory + "/tmp"))
    for name, text in contents.items():
        if os.path.isfile(f"/etc/{name}"):
            with open(f"{work_directory}/{name}", "w") as file:
                file.write(text)
            generated_entries[os.path.realpath(f"/etc/{name}")] = (READ, f"{work_directory}/{name}")
    return {**generated_entries, **view}
