"""Moves a paper's files to where arXiv accepts them, and edits the paths in its sources.

arXiv compiles in the archive's root, renames files with unusual characters, and deletes hidden
ones. A file in `../figures/` goes to `parent/figures/`.
"""

import os
import re
from collections.abc import Mapping

from secdev.common.errors import SecdevError
from secdev_newton.export.host.path_mapping import is_text

_PARENT_NAME = "parent"
_UNACCEPTED_CHARACTER = re.compile(r"[^A-Za-z0-9_+.,=-]|^\.")
_SOURCE_SUFFIXES = (".tex", ".sty", ".cls", ".tikz", ".pgf", ".pdf_tex")


def _rename_component(name: str) -> str:
    return _PARENT_NAME if name == ".." else _UNACCEPTED_CHARACTER.sub("_", name)


def arrange_files(contents: Mapping[str, bytes], main_name: str, root: str) -> dict[str, bytes]:
    """Return the archive's files by name. `contents` has them by their path in the project.

    `root` is the project's path in the sources, if they use absolute paths.
    """
    main_directory = os.path.dirname(main_name)
    paths = {name: os.path.relpath(f"/{name}", f"/{main_directory}") for name in contents}
    # A path is edited only if it leads to a file, so `../` in typeset text stays.
    parent_prefixes = {
        match[0] for path in paths.values() if (match := re.match(r"(\.\./)+[^/.]*", path))
    }
    stems = {
        stem
        for path in paths.values()
        for part in path.split("/")
        if part != ".." and _UNACCEPTED_CHARACTER.search(part)
        for stem in (part, os.path.splitext(part)[0])
    }
    root_path = os.path.relpath("/", f"/{main_directory}")
    archive: dict[str, bytes] = {}
    for name, path in paths.items():
        archive_name = "/".join(map(_rename_component, path.split("/")))
        if archive_name in archive:
            raise SecdevError(
                f"{name} and another file would both be {archive_name} on arXiv.", "Rename one."
            )
        content = contents[name]
        if name.endswith(_SOURCE_SUFFIXES) and is_text(content):
            text = os.fsdecode(content).replace(f"{{{root}/{main_directory}/", "{")
            text = text.replace(f"{{{root}/", f"{{{root_path}/")
            content = os.fsencode(_rename_stems(_rename_parents(text, parent_prefixes), stems))
        archive[archive_name] = content
    return archive


def _rename_parents(text: str, parent_prefixes: set[str]) -> str:
    def rename_parents(match: re.Match[str]) -> str:
        path = match[0] + match[2]
        if any(prefix.startswith(path) or path.startswith(prefix) for prefix in parent_prefixes):
            return match[0].replace("..", _PARENT_NAME)
        return match[0]

    return re.sub(r"(?<![\w.])(\.\./)+(?=([^/.{}\\#\s]*))", rename_parents, text)


def _rename_stems(text: str, stems: set[str]) -> str:
    if not stems:
        return text
    alternatives = "|".join(map(re.escape, sorted(stems, key=len, reverse=True)))
    # Only in the argument of a command that takes a path: a caption may have the same words.
    return re.sub(
        r"\\(?:include[a-z]*|input|graphicspath|pgfimage|(?:sub)?import|subfile)\*?\s*"
        r"(?:\[[^\]]*\]\s*)?(?:\{(?:[^{}]|\{[^{}]*\})*\})+",
        lambda command: re.sub(
            rf'(?<=[{{/"])(?:{alternatives})(?=[}}/"])',
            lambda stem: _rename_component(stem[0]),
            command[0],
        ),
        text,
    )
