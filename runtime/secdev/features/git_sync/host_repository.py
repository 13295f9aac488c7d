"""Finding the user's repository, and the settings that the sandbox may see."""

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, Self

from secdev.common import process, safe_path
from secdev.common.errors import SecdevError
from secdev.common.git.command import run_git
from secdev.common.git.patterns import rebase_pattern
from secdev.common.git.repository import Repository
from secdev.protocol.git_messages import RepositorySetup

# These affect the working files. No other setting is shared: it may hold credentials.
_SHARED_SETTINGS = ("autocrlf", "eol", "filemode", "ignorecase", "symlinks")
_MAX_PATTERN_BYTES = 1024**2
_INDEX_ENTRY = re.compile(r"(\d+) (\w+) \d\t([^\0]*)\0")


class Setting(NamedTuple):
    file: Path
    key: str
    value: str


class HostRepository(NamedTuple):
    top: Path
    git_dir: Path
    common_dir: Path  # differs from git_dir in a linked worktree
    prefix: str  # the project's path relative to `top`; empty at the top
    object_format: str

    @classmethod
    def find_for_project(cls, root: Path) -> Self | None:
        dot_git = root / ".git"
        if dot_git.is_symlink():
            raise SecdevError(
                f"{dot_git} is a link, which the agent could retarget.",
                f"Replace it with a file that holds this line: gitdir: {dot_git.resolve()}",
            )
        if dot_git.is_file() or (dot_git.is_dir() and os.listdir(dot_git)):
            repository = cls._query_repository(root, root, {"GIT_DIR": str(dot_git)})
            if not repository or repository.top != root:
                raise SecdevError(
                    f"{dot_git} is not a working git directory for this directory.",
                    "Repair it (`git worktree repair`, `git fsck`) or move it away.",
                )
            return repository
        # Run from the parent, so that git cannot mistake the project for a bare repository.
        enclosing = cls._query_repository(root, root.parent, {})
        return enclosing if enclosing and enclosing._covers_project() else None

    @classmethod
    def _query_repository(cls, root: Path, directory: Path, env: dict[str, str]) -> Self | None:
        options = ("--show-toplevel", "--git-dir", "--git-common-dir", "--show-object-format")
        result = run_git("rev-parse", *options, env=env, cwd=directory, accept=None)
        if b"not a git repository" in result.stderr:
            return None
        lines = os.fsdecode(result.stdout).split("\n")[:-1]
        if result.returncode or len(lines) != len(options):
            detail = process.get_error_output(result) or "its path holds a line break"
            message = f"Git cannot use the repository of {root}: {detail.partition('\n')[0]}"
            raise SecdevError(message, "See `git status`.")
        top, git_dir, common_dir = ((directory / line).resolve() for line in lines[:3])
        prefix = str(root.relative_to(top)) if top in root.parents else ""
        return cls(top, git_dir, common_dir, prefix, lines[3])

    def _covers_project(self) -> bool:
        """False for a repository that ignores the project, and for a dotfiles repository."""
        if not self.prefix:
            return False
        if self.query_index("ls-files", "--", f":(literal){self.prefix}"):
            return True
        is_ignored = self.query_index("check-ignore", "--", f"./{self.prefix}/")
        return not is_ignored and self.top != Path.home().resolve()

    def query_index(self, *arguments: str) -> str:
        """Run a command that reads the index but no working file, and return its output."""
        repository = self.repository.with_environment(GIT_WORK_TREE=str(self.top))
        return repository.read_output(*arguments, cwd=self.top, accept=(0, 1))

    def list_index_entries(self) -> list[tuple[str, str, str]]:
        """Return the mode, the object id and the path, relative to `top`, of each entry."""
        return _INDEX_ENTRY.findall(self.query_index("ls-files", "--stage", "-z"))

    def to_record(self) -> list[str]:
        return list(map(str, self))

    @classmethod
    def from_record(cls, record: list[str]) -> Self:
        return cls(Path(record[0]), Path(record[1]), Path(record[2]), record[3], record[4])

    @property
    def repository(self) -> Repository:
        return Repository(self.git_dir)

    @property
    def path_prefix(self) -> str:
        """What makes a path in the project relative to `top`."""
        return f"{self.prefix}/" if self.prefix else ""

    @property
    def objects_directory(self) -> Path:
        return (self.common_dir / "objects").resolve()

    @property
    def shares_objects(self) -> bool:
        """Whether the object directory holds all of the project's objects, and no others."""
        return not (self.prefix or (self.objects_directory / "info/alternates").exists())

    def list_settings(self, file: Path | None = None) -> list[Setting]:
        """Return the settings of `file` or of all config files, including overridden ones."""
        options = ("--file", str(file), "--includes") if file else ()
        fields = self.repository.read_lines(
            "config", *options, "--list", "--show-origin", "-z", end="\0"
        )
        settings = []
        for source_name, entry in zip(fields[::2], fields[1::2], strict=True):
            key, has_value, value = entry.partition("\n")
            if source_name.startswith("file:"):
                settings.append(Setting(Path(source_name[5:]), key, value if has_value else "true"))
        return settings

    def get_setting(self, key: str) -> str:
        return self.repository.read_output("config", "--get", key, accept=(0, 1))

    def build_setup(self, read_only_paths: list[str], image: str = "") -> RepositorySetup:
        """Return what makes the sandbox's git treat the working files like the user's git."""
        values = {setting.key: setting.value for setting in self.list_settings()}
        global_file = values.get("core.excludesfile", get_user_config_path("ignore"))
        ignore_files = [
            (self.top / os.path.expanduser(global_file), ""),
            (self.common_dir / "info/exclude", self.prefix),
            *self.list_enclosing_files(".gitignore"),
        ]
        ignore_texts = [
            _rebase_ignore_patterns(self.read_text(path), subdirectory)
            for path, subdirectory in ignore_files
        ]
        is_sparse = values.get("core.sparsecheckout") == "true" and not self.prefix
        sparse_patterns = is_sparse and self.read_text(self.git_dir / "info/sparse-checkout")
        shared_keys = (f"core.{name}" for name in _SHARED_SETTINGS)
        return RepositorySetup(
            object_format=self.object_format,
            settings={key: values[key] for key in shared_keys if key in values},
            ignore_patterns="\n".join(ignore_texts),
            sparse_patterns=sparse_patterns or "/*",
            read_only_paths=read_only_paths,
            image=image,
        )

    def list_enclosing_files(self, name: str) -> list[tuple[Path, str]]:
        """Return `name` in each directory above the project, with the project's path from there."""
        return [
            (self.top / directory / name, str(Path(self.prefix).relative_to(directory)))
            for directory in reversed(Path(self.prefix).parents)
        ]

    def read_shallow_commits(self) -> str:
        return "" if self.prefix else self.read_text(self.common_dir / "shallow")

    def read_text(self, path: Path) -> str:
        """Read `path` safely: in the project, it could be a symlink to a secret, or a FIFO."""
        root, path = self.top / self.prefix, Path(os.path.normpath(path))
        with suppress(OSError):
            if path.is_relative_to(root) and not path.is_relative_to(self.common_dir):
                content = safe_path.read_file(root, path.relative_to(root), _MAX_PATTERN_BYTES)
                return os.fsdecode(content)
            return os.fsdecode(path.read_bytes())
        return ""


def _rebase_ignore_patterns(patterns: str, subdirectory: str) -> str:
    """Return a directory's ignore `patterns` as they apply in `subdirectory`."""
    if not subdirectory:
        return patterns
    rebased_lines: list[str] = []
    for line in patterns.splitlines():
        sign, pattern = ("!", line[1:]) if line.startswith("!") else ("", line)
        if not line.startswith("#"):
            rebased_lines += (sign + rebased for rebased in rebase_pattern(pattern, subdirectory))
    return "\n".join(rebased_lines)


def get_user_config_path(name: str) -> str:
    return os.path.join(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "git", name)


def list_user_config_files() -> list[Path]:
    """Return the paths of the global config files, whether or not they exist."""
    if configured_path := os.environ.get("GIT_CONFIG_GLOBAL"):
        return [Path(configured_path).absolute()]
    return [Path.home() / ".gitconfig", Path(get_user_config_path("config"))]
