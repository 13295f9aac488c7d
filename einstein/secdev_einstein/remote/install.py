"""Installing the remote programs. This file is sent on stdin, after protocol.py and storage.py."""

import os
import pwd
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .protocol import Message, RefusalError
    from .storage import sync_path


def _expand_path(path: str) -> str:
    """Expand `~` and `$USER`, which a site manifest may use."""
    return os.path.expanduser(path.replace("$USER", pwd.getpwuid(os.getuid()).pw_name))


def main(request: "Message") -> "Message":
    if sys.version_info < (3, 6):  # noqa: UP036
        raise RefusalError(
            "python3 is older than 3.6.", "Name another as `python` in the manifest."
        )
    if os.getuid() == 0:
        raise RefusalError("The account is root.", "Name an ordinary account in the site manifest.")
    home = os.path.realpath(os.path.expanduser("~"))
    projects = os.path.realpath(_expand_path(request["projects"]))
    scratch = request["scratch"] and os.path.realpath(_expand_path(request["scratch"]))
    for root in filter(None, (projects, scratch)):
        if (home + "/").startswith(root.rstrip("/") + "/"):
            raise RefusalError(
                f"{root} holds the account's own files, so it cannot hold projects.",
                "Name a dedicated directory in the site manifest, such as ~/secdev.",
            )
    programs = os.path.join(projects, ".secdev", "programs", request["digest"])
    if not os.path.isdir(programs):
        for directory in (projects, os.path.join(projects, ".secdev")):
            os.makedirs(directory, 0o700, exist_ok=True)
        _write_tree_atomically(programs, request["files"])
    return {
        "home": home,
        "projects": projects,
        "scratch": scratch,
        "read_only": [os.path.normpath(_expand_path(path)) for path in request["read_only"]],
        "on_path": [name for name in ("rsync", "scp", "git") if os.path.exists("/usr/bin/" + name)],
        "programs": programs,
    }


def _write_tree_atomically(programs: str, files: "dict[str, str]") -> None:
    temporary_path = f"{programs}.{os.urandom(4).hex()}"
    for name, text in files.items():
        path = os.path.join(temporary_path, name)
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with open(path, "w", encoding="utf-8") as file:
            file.write(text)
        sync_path(path)
    for directory, _, _ in os.walk(temporary_path):
        sync_path(directory)
    try:
        os.rename(temporary_path, programs)
    except OSError:
        import shutil

        shutil.rmtree(temporary_path)
        # Otherwise another host with the same home installed them first.
        if not os.path.isdir(programs):
            raise
    sync_path(os.path.dirname(programs))
