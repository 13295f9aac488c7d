"""Probing a host for the site's checks, and creating a directory in which to test confinement."""

import os
import sys

from .protocol import Message


def main(installation: Message) -> Message:
    control = os.path.join(installation["projects"], ".secdev", "trial")
    os.makedirs(control + "/directory", exist_ok=True)
    # The confinement must hide this file. Its content shows whether two hosts share a home.
    marker_path = control + "/holder.json"
    if not os.path.exists(marker_path):
        with open(marker_path, "w") as file:
            file.write(f'"{os.urandom(8).hex()}"')
    with open(marker_path) as file:
        home_id = file.read()
    missing = [path for path in installation["read_only"] if not os.path.exists(path)]
    if installation["scratch"]:
        try:
            os.makedirs(installation["scratch"], 0o700, exist_ok=True)
        except OSError:
            missing.append(installation["scratch"])
    return {
        "control": control,
        "directory": control + "/directory",
        "home_id": home_id,
        "missing": missing,
        "python": sys.version.split()[0],
    }
