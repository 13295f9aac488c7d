"""A private directory that collects what will be published."""

import mmap
import os
import shlex
import tempfile
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePath

from secdev.common import safe_path
from secdev.common.errors import SecdevError
from secdev.common.text import abbreviate_list
from secdev_newton.export.host.path_mapping import Content, PathMapping, is_text
from secdev_newton.export.host.secrets import find_secret
from secdev_newton.provenance.host.private_tree import PrivateTree, copy_content


@contextmanager
def _map_file(path: Path) -> Iterator[Content]:
    with open(path, "rb") as file:
        if not os.fstat(file.fileno()).st_size:
            yield b""
            return
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
            yield content


class OutputTree:
    """Replaces the host's paths in each text file that it receives."""

    def __init__(self, directory: Path, mapping: PathMapping) -> None:
        self._tree = PrivateTree(directory)
        self.directory = self._tree.directory
        self.mapping = mapping
        self.file_names: set[str] = set()
        self.rewritten_names: set[str] = set()

    def add_file(
        self, name: str, write: Callable[[int], object], *, is_executable: bool = False
    ) -> None:
        """`write` fills the new file's descriptor. If it raises, the file is removed."""
        with self._tree.create_file(PurePath(name), is_executable=is_executable) as descriptor:
            try:
                write(descriptor)
            except BaseException:
                (self.directory / name).unlink()
                raise
        self.file_names.add(name)
        self._replace_paths(name)

    def add_bytes(self, name: str, content: bytes) -> None:
        def write_content(descriptor: int) -> None:
            with open(descriptor, "wb", closefd=False) as file:
                file.write(content)

        self.add_file(name, write_content)

    def add_copy(self, name: str, root: Path) -> None:
        """Copy `name` from the untrusted directory `root`."""
        with safe_path.open_below(root, name) as source_fd:
            self.add_file(name, lambda target_fd: copy_content(source_fd, target_fd, lambda: None))

    def add_directory(self, name: str) -> None:
        self._tree.create_directory(PurePath(name))

    def add_symlink(self, name: str, target_name: str) -> None:
        """Both names are relative to the tree, and a link out of it is skipped. Call this last."""
        path, target = self.directory / name, Path(os.path.normpath(self.directory / target_name))
        if not os.path.lexists(path) and target.is_relative_to(self.directory):
            self._tree.create_symlink(PurePath(name), os.path.relpath(target, path.parent))

    def compute_digest(self, name: str) -> str:
        with open(self.directory / name, "rb") as file:
            return copy_content(file.fileno(), None, lambda: None)

    def _replace_paths(self, name: str) -> None:
        path = self.directory / name
        with _map_file(path) as content:
            if not (is_text(content) and any(self.mapping.iterate_replacements(content))):
                return
            with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as file:
                offset = 0
                with memoryview(content) as view:
                    for start, end, replacement in self.mapping.iterate_replacements(content):
                        file.writelines((view[offset:start], replacement))
                        offset = end
                    file.write(view[offset:])
        os.chmod(file.name, path.stat().st_mode)
        os.replace(file.name, path)
        self.rewritten_names.add(name)

    def require_no_leak(self, known_secrets: set[bytes], allowed_names: Collection[str]) -> None:
        """Raise SecdevError if a file holds a credential, or a host path that has to stay."""
        secrets, names_with_paths = {}, []
        for name in sorted(self.file_names.difference(allowed_names)):
            with _map_file(self.directory / name) as content:
                if description := find_secret(content, known_secrets):
                    secrets[name] = f"{name} ({description})"
                if not is_text(content) and any(self.mapping.iterate_replacements(content)):
                    names_with_paths.append(name)
        if secrets:
            raise SecdevError(
                f"These files seem to hold secrets: {abbreviate_list(list(secrets.values()))}.",
                "Remove each secret, and repeat the runs that used the file. If it is no secret, "
                f"add --allow-file {shlex.quote(next(iter(secrets)))}",
            )
        if names_with_paths:
            raise SecdevError(
                "These binary files hold a path of this machine, which cannot be replaced: "
                f"{abbreviate_list(names_with_paths)}.",
                "Make them with relative paths. To publish the project's path, add --keep-paths; "
                "to publish one file as it is, --allow-file PATH.",
            )
