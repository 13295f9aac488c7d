"""Path patterns, as in git's ignore, attributes and sparse-checkout files."""

import re
from fnmatch import fnmatchcase


def escape_path(path: str) -> str:
    """Return a pattern that matches only `path`, which is relative to the repository root."""
    return "/" + re.sub(r"([\\*?[ ])", r"\\\1", path).replace("\n", "?")


def is_anchored(pattern: str) -> bool:
    """Whether `pattern` matches a path from its file's directory, not a name at any depth."""
    return "/" in pattern.rstrip("/")


def rebase_pattern(pattern: str, subdirectory: str) -> list[str]:
    """Return the patterns that match, from `subdirectory`, what `pattern` matches below it."""
    if not subdirectory or not is_anchored(pattern):
        return [pattern]
    segments = pattern.strip("/").split("/")
    indices = {0}  # of the segments at which matching can continue
    for name in subdirectory.split("/"):
        next_indices = set()
        for index, segment in enumerate(segments):
            if index not in indices:
                continue
            if segment == "**":
                next_indices.add(index)
                indices.add(index + 1)  # `**` also matches no directory
            elif fnmatchcase(name, re.sub(r"\\(.)", r"[\1]", segment).replace("[^", "[!")):
                next_indices.add(index + 1)
        indices = next_indices
    suffix = "/" if pattern.endswith("/") else ""
    return [
        "/" + "/".join(segments[index:]) + suffix
        for index in sorted(indices)
        if index < len(segments)
    ]
