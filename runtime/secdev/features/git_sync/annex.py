"""git-annex assigns its filter to every file, but converts only some: find out which."""

import tempfile

from secdev.common.git.command import run_git
from secdev.common.git.repository import Repository
from secdev.features.git_sync.host_repository import HostRepository

DRIVER = "annex"
LARGE_FILES = "annex.largefiles"
_TEXT_SIZES = range(64 * 1024**2)
_TEXT_OPTIONS = ("--mimetype=text/plain", "--mimeencoding=us-ascii")
_BINARY_OPTIONS = ("--mimetype=application/octet-stream", "--mimeencoding=binary")
_POINTER_PREFIX = b"/annex/objects/"
_POINTER_SIZES = range(len(_POINTER_PREFIX), 1024)


def is_metadata_ref(ref: str) -> bool:
    """Whether git-annex automatically merges `ref` into its record of remotes, trust and copies."""
    return ref.endswith("/git-annex")


def find_unlocked_files(repository: Repository, blobs_by_path: dict[str, str]) -> list[str]:
    """Return the paths whose blob is a pointer to annexed content."""
    pointer_blobs = {
        blob
        for blob, content in repository.read_blobs(blobs_by_path.values(), _POINTER_SIZES)
        if content.startswith(_POINTER_PREFIX)
    }
    return [path for path, blob in blobs_by_path.items() if blob in pointer_blobs]


def find_large_files(
    host: HostRepository,
    repository: Repository,
    expressions: dict[str, str],
    files: set[tuple[str, str]],
) -> set[tuple[str, str]]:
    """Return each (path, blob) of `files` that the user's `git add` would have annexed.

    `expressions` holds the `annex.largefiles` attribute of the paths that have one.
    """
    values = {setting.key: setting.value for setting in host.list_settings()}
    log = host.repository.read_lines("cat-file", "blob", "git-annex:config.log", accept=None)
    # Each line is `TIMESTAMP KEY VALUE`.
    defaults = dict(line.partition(" ")[2].partition(" ")[::2] for line in sorted(log))
    if values.get("annex.gitaddtoannex") == "false":
        return set()
    includes_dotfiles = (defaults | values).get("annex.dotfiles") == "true"
    sizes = repository.get_blob_sizes(blob for _, blob in files)
    large_files = set()
    with tempfile.TemporaryDirectory() as temporary_directory:
        # git-annex needs an initialized repository, and would write to the user's.
        run_git("init", "--quiet", "--template=", temporary_directory)
        for key, value in (("annex.version", "10"), ("annex.uuid", "secdev")):
            run_git("config", key, value, cwd=temporary_directory)
        for path, blob in files:
            default_expression = expressions.get(path) or defaults.get(LARGE_FILES)
            expression = values.get(LARGE_FILES) or default_expression
            is_exempt = "/." in f"/{path}" and not includes_dotfiles
            if not expression or expression == "nothing" or is_exempt:
                continue
            options = [f"--file={host.path_prefix}{path}", f"--size={sizes[blob]}"]
            if "mime" in expression:
                content = dict(repository.read_blobs([blob], _TEXT_SIZES)).get(blob, b"\0")
                options += _BINARY_OPTIONS if b"\0" in content else _TEXT_OPTIONS
            arguments = ("annex", "matchexpression", "--largefiles", *options, "--", expression)
            completed_process = run_git(*arguments, cwd=temporary_directory, accept=None)
            # An error also gives status 1, and must not let the file pass.
            if not completed_process.returncode or completed_process.stderr:
                large_files.add((path, blob))
    return large_files
