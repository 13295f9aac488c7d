"""Paths and refs that the daemon and `secdev.guest.git` share."""

from secdev.protocol import layout

# Where the private git directory is mounted if the project's `.git` is a file.
PRIVATE_GIT_DIR = layout.RUN / "git"
HISTORY_OBJECTS = layout.RUN / "history"
# git-lfs looks for objects here, because HISTORY_OBJECTS is an alternate object directory.
LFS_OBJECTS = HISTORY_OBJECTS.parent / "lfs/objects"
LFS_DRIVER = "lfs"

# In the daemon's runtime directory.
REQUEST_FILE = "git-orders.json"
INITIAL_INDEX_FILE = "git-index"
NOTICE_FILE = "git-notice.txt"

# In the private git directory.
PRIVATE_DIRECTORY = "secdev"
FILTERED_PATTERNS_FILE = "filtered"  # ignore patterns of the files with a host-only filter
GUEST_STATE_FILE = "memory.json"
OUTGOING_PACK = "outgoing.pack"

USER_REF_PREFIX = "refs/remotes/human/"
AGENT_REF_PREFIX = "refs/remotes/agent/"
DETACHED_BRANCH = "detached"  # represents the user's detached HEAD in the sandbox
