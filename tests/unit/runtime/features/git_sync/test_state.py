"""The stored names of the sync state, and of the messages to and from the sandbox."""

import json

from secdev.features.git_sync import status
from secdev.features.git_sync.state import SyncPaths
from secdev.protocol import git_sync


def read_json(path):
    return json.loads(path.read_text())


def test_stored_field_names_are_stable(pair):
    responses = []
    pair.modify_response = lambda response: responses.append(response) or response
    pair.sync_commits()
    paths = SyncPaths(pair.project)
    state = read_json(paths.state_file)
    request = read_json(pair.project.daemon_directory / git_sync.REQUEST_FILE)
    guest_state = read_json(paths.private_git_dir / "secdev/memory.json")
    for record, expected_names in (
        (
            state,
            "version place token agreed arrived standing stash error setup host_stamp "
            "private_stamp told warned",
        ),
        (state["arrived"]["refs/heads/main"], "tip commit outer ref held"),
        (request, "version setup refs branch agreed known"),
        (request["setup"], "format settings ignored sparse read_only image shallow filters"),
        (guest_state, "version setup shown branch"),
        (responses[0], "tips branch obstacle stash packed stamp"),
    ):
        assert list(record) == expected_names.split()


def test_json_status_keeps_zero_counts_and_an_empty_agent_branch(pair):
    pair.run_as_user("touch staged; git add staged")
    commit = pair.run_as_agent("c one; git switch -q --detach; git rev-parse HEAD")
    pair.sync_commits()
    assert status.to_json(pair.sync_state) == {
        "branch": "main",
        "agent_branch": "",
        "ahead": 1,
        "behind": 0,
        "ref": "refs/remotes/agent/main",
        "state": "waiting",
        "obstacle": "changes are staged",
        "error": None,
        "held": {},
        "refs": {"agent/main": commit, "agent/detached-HEAD": commit},
    }
