"""Run the sandbox's side of one sync, and print the response for the daemon."""

import json

import msgspec

from secdev.guest.command import entry_point, get_project_root
from secdev.guest.git.sync import handle_sync_request
from secdev.protocol import git_sync


@entry_point
def main() -> None:
    dot_git = get_project_root() / ".git"
    response = handle_sync_request(dot_git if dot_git.is_dir() else git_sync.PRIVATE_GIT_DIR)
    print(json.dumps(msgspec.to_builtins(response)))


if __name__ == "__main__":
    main()
