"""Creating the private git directory, and updating its settings."""

import os
import shutil
from importlib.resources import files

from secdev.common.git.command import run_git
from secdev.common.git.patterns import escape_path
from secdev.common.git.repository import Repository, encode_lines
from secdev.common.storage import write_atomically
from secdev.guest.command import get_project_root
from secdev.guest.git.filters import format_config, invert_patterns
from secdev.protocol import git_sync, layout
from secdev.protocol.git_messages import RepositorySetup

_PACKAGE_FILES = files("secdev.guest.git")


def populate_git_directory(
    repository: Repository, setup: RepositorySetup, branch: str | None, user_refs: dict[str, str]
) -> None:
    git_dir = repository.git_dir
    private_directory = git_dir / git_sync.PRIVATE_DIRECTORY
    is_new = not (git_dir / "HEAD").exists()
    options = (f"--object-format={setup.object_format}", f"--initial-branch={branch or 'main'}")
    run_git("init", "--quiet", "--template=", *options, env={"GIT_DIR": str(git_dir)})
    for name in ("info", "hooks", "objects/info"):
        (git_dir / name).mkdir(exist_ok=True)
    settings = {
        "core.bare": "false",
        "core.attributesFile": str(private_directory / "attributes"),
        "include.path": f"{git_sync.PRIVATE_DIRECTORY}/config",
    }
    for key, value in (settings | setup.settings).items():
        repository.run_git("config", "--replace-all", key, value)

    filters, read_only_patterns = setup.filters, list(map(escape_path, setup.read_only_paths))
    # `/**` too, because a filter's pattern for a file overrides one for its directory.
    read_only_contents = [f"{pattern}/**" for pattern in read_only_patterns]
    excluded = [*filters.patterns, *read_only_patterns, *read_only_contents]
    exclude_lines = [*filters.patterns, setup.ignore_patterns, *read_only_patterns]
    sparse_lines = [setup.sparse_patterns, *invert_patterns(excluded)]
    texts = {
        private_directory / "filters": format_config(filters),
        private_directory / "attributes": filters.low_priority_attributes,
        private_directory / "ignored": setup.ignore_patterns,
        git_dir / "info/attributes": filters.high_priority_attributes,
        git_dir / "objects/info/alternates": str(git_sync.HISTORY_OBJECTS),
        git_dir / "info/exclude": "\n".join(exclude_lines),
        git_dir / "info/sparse-checkout": "\n".join(sparse_lines),
    }
    for name in ("config", "join", "host-filter"):
        content = _PACKAGE_FILES.joinpath(name).read_bytes()
        write_atomically(private_directory / name, content, sync=False)
    for path, text in texts.items():
        write_atomically(path, os.fsencode(text + "\n"), sync=False)
    filtered_path = private_directory / git_sync.FILTERED_PATTERNS_FILE
    write_atomically(filtered_path, encode_lines(filters.patterns), sync=False)
    if setup.shallow_commits:
        write_atomically(git_dir / "shallow", setup.shallow_commits, sync=False)
    else:
        (git_dir / "shallow").unlink(missing_ok=True)
    for hook in _PACKAGE_FILES.joinpath("hooks").iterdir():
        write_atomically(git_dir / "hooks" / hook.name, hook.read_bytes(), mode=0o755, sync=False)
    if is_new and (commit := user_refs.get(f"{git_sync.USER_REF_PREFIX}{branch}")):
        _create_initial_index(repository, commit)


def _create_initial_index(repository: Repository, commit: str) -> None:
    """Start from a copy of the user's index, whose stat data saves hashing every file."""
    if (user_index := layout.DAEMON_DIRECTORY / git_sync.INITIAL_INDEX_FILE).exists():
        shutil.copy2(user_index, repository.git_dir / "index")
    work_tree_repository = repository.with_environment(GIT_WORK_TREE=str(get_project_root()))
    arguments = ("reset", "--quiet", "--no-refresh", commit, "--")
    # This fails if the copy is not self-contained, like a split index.
    if work_tree_repository.run_git(*arguments, cwd=get_project_root(), accept=None).returncode:
        (repository.git_dir / "index").unlink(missing_ok=True)
        work_tree_repository.run_git(*arguments, cwd=get_project_root())


def skip_read_only_paths(
    repository: Repository, read_only_paths: list[str], old_paths: list[str]
) -> None:
    """Set skip-worktree first: git deletes a file that the sparse checkout newly excludes."""
    root = get_project_root()
    literal = repository.with_environment(GIT_LITERAL_PATHSPECS="1", GIT_WORK_TREE=str(root))
    for flag, paths in (("--no-skip-worktree", old_paths), ("--skip-worktree", read_only_paths)):
        tracked_paths = paths and literal.run_git("ls-files", "-z", "--", *paths, cwd=root).stdout
        if tracked_paths:
            literal.run_git("update-index", flag, "-z", "--stdin", stdin=tracked_paths, cwd=root)
