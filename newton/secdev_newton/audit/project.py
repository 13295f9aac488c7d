"""Checks of the user's files, the scaffold, and what git tracks."""

import os
import shlex
from collections.abc import Iterator
from pathlib import Path

from secdev.common.errors import SecdevError
from secdev.common.units import format_size
from secdev.protocol import layout
from secdev_newton import scaffold
from secdev_newton.audit_context import AuditContext, Finding

MAX_TRACKED_BYTES = 10 * 1024**2


def is_mounted_read_only(path: Path) -> bool:
    """A file's mode protects nothing, since its owner can change it."""
    return bool(os.statvfs(path).f_flag & os.ST_RDONLY)


def check_protection(context: AuditContext) -> Iterator[Finding]:
    for name in layout.USER_FILES:
        protected_path, link_path = (
            scaffold.get_user_file_path(context.root, name),
            context.root / name,
        )
        protected_name = f"{layout.PLAN_DIRECTORY}/{name}"
        if not protected_path.is_file():
            continue
        if not (
            is_mounted_read_only(protected_path) and is_mounted_read_only(protected_path.parent)
        ):
            yield Finding(
                protected_name,
                1,
                "It is writable from here.",
                "Leave it alone, and have the user restart the sandbox: secdev stop",
            )
        if not link_path.is_symlink() or os.path.realpath(link_path) != os.path.realpath(
            protected_path
        ):
            yield Finding(
                name,
                1,
                f"It is not a link to {protected_name}.",
                f"Go by {protected_name}. `secdev status` on the host has the link restored.",
            )


def check_scaffold(context: AuditContext) -> Iterator[Finding]:
    root = context.root
    try:
        setup = scaffold.Setup.load_installed(root)
    except SecdevError as error:
        setup, invalid_name = scaffold.Setup(), "PLAN.md"
        try:
            scaffold.read_header(root, invalid_name)
            invalid_name = "CONTRACT.md"
        except SecdevError:
            pass
        yield Finding(invalid_name, 1, error.message, "Have the user fix it: secdev plan edit")
    is_set_up = scaffold.get_user_file_path(root, "CONTRACT.md").exists()
    switch_hint = f"Have the user run: secdev plan contract {setup.contract or 'NAME'}"
    for name in {"CONTRACT.md": None, **scaffold.list_templates(setup)}:
        if name in layout.USER_FILES and not scaffold.get_user_file_path(root, name).is_file():
            hint = "Have the user run: secdev plan edit" if name == "PLAN.md" else switch_hint
            yield Finding(name, 1, "It is missing.", hint if is_set_up else "Run: research-init")
    if is_set_up and not setup.contract:
        yield Finding("CONTRACT.md", 1, "Its header names no contract.", switch_hint, "warning")
    for name in scaffold.list_missing_files(root, setup):
        yield Finding(name, 1, "It is missing.", "Restore it from git, or run: research-init")
    for name in scaffold.list_templates(setup):
        exists = os.path.lexists(root / name)
        if name not in layout.USER_FILES and exists and not (root / name).is_file():
            yield Finding(name, 1, "It is not a file.", "Move it away, and run: research-init")


def check_large_files(context: AuditContext) -> Iterator[Finding]:
    root_descriptor = os.open(context.root, os.O_PATH)
    try:
        for name in context.tracked:
            try:
                size = os.lstat(name, dir_fd=root_descriptor).st_size
            except FileNotFoundError, NotADirectoryError:
                continue
            if size > MAX_TRACKED_BYTES and name != "LOG.md":
                yield Finding(
                    name,
                    1,
                    f"Git tracks it, and at {format_size(size)} it is over the limit of "
                    f"{format_size(MAX_TRACKED_BYTES)}.",
                    f"Add it to .gitignore, and run: git rm --cached -- {shlex.quote(name)}",
                )
    finally:
        os.close(root_descriptor)
