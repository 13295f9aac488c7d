"""Enabling Git LFS, and keeping git away from files whose filter runs only on the host.

Those files are ignored and lie outside the sparse checkout, like the read-only paths. A required
driver that always fails stops the commands that reach them nevertheless, and `preserve` restores
the files that those commands unlink.
"""

import os
import re
import tempfile

from secdev.common.git.repository import Repository, encode_lines
from secdev.guest.command import get_project_root
from secdev.protocol import git_sync
from secdev.protocol.git_messages import FilterSetup

_HOST_FILTER = r"sh \"$(git rev-parse --git-common-dir)/secdev/host-filter\""
_LFS_ENABLED = """\
[filter "lfs"]
	clean = git-lfs clean -- %f
	smudge = git-lfs smudge -- %f
	process = git-lfs filter-process
	required = true
[lfs]
	# An object that the user has not fetched is checked out as its pointer.
	skipDownloadErrors = true
"""


def format_config(filters: FilterSetup) -> str:
    """Return the driver definitions, which override the image's definition of `lfs`."""
    drivers = filters.host_drivers
    if filters.has_lfs:
        text = _LFS_ENABLED
    elif git_sync.LFS_DRIVER in drivers:
        text = '[filter "lfs"]\n\tprocess = false\n'
    else:
        text = '[filter "lfs"]\n\tprocess =\n\trequired = false\n'
    for driver in drivers:
        quoted_driver = re.sub(r'(["\\])', r"\\\1", driver)
        text += f'[filter "{quoted_driver}"]\n\trequired = true\n'
        text += "".join(f"\t{step} = {_HOST_FILTER} {step} %f\n" for step in ("clean", "smudge"))
    return text


def invert_patterns(patterns: list[str]) -> list[str]:
    """Convert ignore patterns to sparse-checkout patterns, which name what is included."""
    return [pattern[1:] if pattern.startswith("!") else f"!{pattern}" for pattern in patterns]


def update_skip_bits(repository: Repository, patterns: list[str], old_patterns: list[str]) -> None:
    """Set skip-worktree on index entries that match `patterns`; clear it where none does now."""
    root = get_project_root()
    repository = repository.with_environment(GIT_WORK_TREE=str(root))

    def update_index(*options: str, records: list[str]) -> None:
        if records:
            request = os.fsencode("".join(f"{record}\0" for record in records))
            repository.run_git("update-index", "-z", *options, stdin=request, cwd=root)

    entries = _list_matching_entries(repository, patterns)
    new_paths = [path for path, entry in entries.items() if entry.startswith("H")]
    # Without stat data no entry is racily clean, which would make git run the clean filter.
    update_index("--index-info", records=[entries[path][2:] for path in new_paths])
    update_index("--skip-worktree", "--stdin", records=new_paths)
    if old_patterns != patterns:
        old_paths = _list_matching_entries(repository, old_patterns).keys() - entries.keys()
        present_paths = [path for path in old_paths if os.path.lexists(root / path)]
        update_index("--no-skip-worktree", "--stdin", records=present_paths)


def _list_matching_entries(repository: Repository, patterns: list[str]) -> dict[str, str]:
    """Return `TAG MODE BLOB STAGE<tab>PATH` for each merged entry that matches, by path."""
    if not patterns:
        return {}
    with tempfile.NamedTemporaryFile() as pattern_file:
        pattern_file.write(encode_lines(patterns))
        pattern_file.flush()
        options = ("-z", "-t", "--stage", "--cached", "--ignored", "-X", pattern_file.name)
        entries = repository.read_lines("ls-files", *options, cwd=get_project_root(), end="\0")
    return {entry.partition("\t")[2]: entry for entry in entries if not entry.startswith("M")}
