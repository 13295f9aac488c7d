"""Host lookups for the checks of an engine's prerequisites."""

import os
import pwd
from pathlib import Path


def get_user_name() -> str:
    try:
        return pwd.getpwuid(os.geteuid()).pw_name
    except KeyError:
        return str(os.geteuid())


def read_system_file(path: str) -> str:
    """The stripped content, or an empty string if `path` is unreadable."""
    try:
        return Path(path).read_text().strip()
    except OSError:
        return ""
