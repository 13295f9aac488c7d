"""The final layer's inputs: secdev's packages, their launchers and the agent's instructions."""

import io
import os
import tarfile
import time

import jinja2

from secdev.images.layers import (
    RECIPES_DIRECTORY,
    SYMLINK_MODE,
    FileEntry,
    FileTree,
    FinalLayer,
    create_text_entry,
)
from secdev.images.manifest import Image

_TITLES = {"apt": "Debian", "python": "Python", "conda": "conda-forge", "npm": "npm"}
# Claude Code and Gemini CLI read files of fixed names. These are copies, since an import of
# another file opens a dialog. The other CLIs' settings name the first.
_INSTRUCTION_PATHS = (
    "etc/secdev/instructions.md",
    "etc/claude-code/CLAUDE.md",
    "etc/secdev/GEMINI.md",
)


def build_overlay_inputs(image: Image, layer: FinalLayer) -> FileTree:
    """The files that recipes/final/run.sh reads."""
    generated = _render_instructions(image, layer) if image.sandbox else {}
    return {
        "code": create_text_entry("".join(f"{package}\n" for package in image.get_list("code"))),
        "code.tar": _create_archive(layer.code),
        "files.tar": _create_archive({**layer.files, **generated, **_render_launchers(image)}),
    }


def _render_template(template: str, **values: object) -> str:
    source = (RECIPES_DIRECTORY / "final" / template).read_text()
    templates = jinja2.Environment(trim_blocks=True, keep_trailing_newline=True)
    return templates.from_string(source).render(values)


def _render_instructions(image: Image, layer: FinalLayer) -> FileTree:
    installed = {title: image.get_list(kind) for kind, title in _TITLES.items()}
    tools = _render_template("tools.md.j2", image=image, installed=installed)
    return dict.fromkeys(
        _INSTRUCTION_PATHS, create_text_entry("\n\n".join([*layer.instructions, tools]))
    )


def _render_launchers(image: Image) -> FileTree:
    files = {}
    for name, command in image.commands.items():
        module, function = command.run.split(":")
        script = _render_template("launcher.py.j2", module=module, function=function)
        files[f"opt/secdev/commands/{name}"] = create_text_entry(script, 0o755)
        # For programs that reset PATH.
        files[f"usr/local/bin/{name}"] = create_text_entry(
            f"/opt/secdev/commands/{name}", SYMLINK_MODE
        )
    return files


def _create_archive(files: FileTree) -> FileEntry:
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name, file in files.items():
            entry = tarfile.TarInfo(name)
            entry.mode = file.mode & 0o777
            entry.mtime = int(time.time())
            if file.mode == SYMLINK_MODE:
                entry.type, entry.linkname = tarfile.SYMTYPE, os.fsdecode(file.content)
            else:
                entry.size = len(file.content)
            archive.addfile(entry, io.BytesIO(file.content))
    return FileEntry(buffer.getvalue(), 0o644)
