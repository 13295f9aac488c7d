"""Each side follows the other's branch, and no commit is lost."""

import os

import pytest

from secdev.common.git.head_update import recover_head_update, update_head
from secdev.common.git.repository import Repository
from secdev.features.git_sync import objects, status

PRUNE = "git reflog expire --expire=now --all; git gc -q --prune=now"


def test_both_follow_without_touching_files(pair):
    pair.run_as_agent("c one; echo unsaved >> one; echo edit >> base")
    file_metadata = pair.run_as_user("stat -c '%n %i %z' *")
    assert pair.sync_commits() == "same"
    assert pair.get_user_log() == pair.get_user_log("agent/main") == ["one", "base"]
    assert pair.run_as_user("git diff --name-only; git diff --cached --name-only") == "base\none"
    assert pair.run_as_user("stat -c '%n %i %z' *") == file_metadata

    pair.run_as_user("c two; git tag -am note v1")
    assert pair.sync_commits() == "same"
    assert pair.get_agent_log("v1") == pair.get_agent_log() == ["two", "one", "base"]
    assert pair.run_as_agent("git diff --name-only; git diff --cached --name-only") == "base\none"
    assert not pair.sync_state.has_host_changed()
    assert not pair.sync_state.has_sandbox_changed(pair.project)


@pytest.mark.parametrize(
    ("block_script", "release_script", "expected_state"),
    [
        ("echo x > x; git add x", "git reset -q", "waiting"),
        ("echo x > x; git add -N x", "git reset -q", "waiting"),
        ("touch .git/index.lock", "rm .git/index.lock", "waiting"),
        ("git bisect start", "git bisect reset", "paused"),
    ],
)
def test_user_branch_waits_while_blocked(pair, block_script, release_script, expected_state):
    pair.run_as_user(block_script)
    pair.run_as_agent("c one")
    assert pair.sync_commits() == expected_state
    assert (pair.get_user_log(), pair.get_user_log("agent/main")) == (["base"], ["one", "base"])
    assert not pair.sync_state.has_host_changed()
    pair.run_as_user(release_script)
    assert pair.sync_state.has_host_changed()
    assert pair.sync_commits() == "same"
    assert pair.get_user_log() == ["one", "base"]


def test_agent_branch_waits_while_changes_are_staged(pair):
    pair.run_as_agent("echo x > x; git add x")
    pair.run_as_user("c one")
    assert pair.sync_commits() == "agent-waiting"
    assert pair.run_as_agent("git diff --cached --name-only") == "x"
    pair.run_as_agent("git reset -q")
    assert pair.sync_state.has_sandbox_changed(pair.project)
    assert pair.sync_commits() == "same"


def test_agent_reset_persists_and_does_not_move_the_user_branch(pair):
    pair.run_as_agent("c one")
    pair.sync_commits()
    pair.run_as_agent("git reset -q --hard HEAD~")
    assert pair.sync_commits() == pair.sync_commits() == "rewritten"
    assert (pair.get_user_log(), pair.get_agent_log()) == (["one", "base"], ["base"])
    assert "git reset agent/main" in status.format_problems(pair.sync_state)[0]

    pair.run_as_agent("c two; " + status.format_agent_notice(pair.sync_state).rpartition(": ")[2])
    assert pair.sync_commits() == "same"
    assert pair.run_as_user("git status --short") == ""


def test_user_reset_persists(pair):
    pair.run_as_agent("c one")
    pair.sync_commits()
    pair.run_as_user("git reset -q --hard HEAD~")
    assert pair.sync_commits() == pair.sync_commits() == "same"
    assert pair.get_user_log() == pair.get_agent_log() == ["base"]

    pair.run_as_agent("c two")
    pair.sync_commits()
    pair.run_as_agent("c three")
    pair.run_as_user("git reset -q HEAD~")
    assert pair.sync_commits() == pair.sync_commits() == "dropped"
    assert pair.get_user_log() == ["base"]


def test_gc_on_the_host_prunes_nothing_that_the_agent_has_seen(pair):
    pair.run_as_user("git switch -qc topic; c topic; git switch -q main")
    pair.sync_commits()
    pair.run_as_agent("git switch -qc work human/topic; c work; echo more >> work; git stash -q")
    pair.sync_commits()
    deleted_commit = pair.run_as_agent(
        "git rev-parse HEAD; git switch -q main; git branch -qD work; git gc -q"
    )
    pair.sync_commits()
    pair.run_as_user(f"git branch -qD topic; git branch -qrD agent/work; {PRUNE}")
    assert pair.get_user_log(deleted_commit) == ["work", "topic", "base"]
    pair.run_as_agent("git fsck --no-dangling; git stash show -p")
    assert "stash" in pair.extension.describe_unsaved_state()


def test_agent_follows_a_branch_switch(pair):
    pair.run_as_user("git switch -qc topic; c topic")
    assert pair.sync_commits() == "same"
    assert pair.run_as_agent("git branch --show-current; git status --short") == "topic"
    pair.run_as_user("git switch -q --detach main")
    pair.sync_commits()
    pair.run_as_agent("c loose")
    assert pair.sync_commits() == "same"
    assert (pair.get_user_log(), pair.get_user_log("main")) == (["loose", "base"], ["base"])


def test_branches_tags_and_a_detached_head_are_imported(pair):
    pair.run_as_agent(
        "git switch -qc a; c a; git tag v1; git branch merged main; git switch -q --detach; c d"
    )
    pair.sync_commits()
    list_refs = "git for-each-ref --format='%(refname:lstrip=3)' refs/remotes/agent"
    assert pair.run_as_user(list_refs).split() == [
        "a",
        "detached-HEAD",
        "main",
        "merged",
        "tags/v1",
    ]
    assert pair.get_user_log() == ["base"]

    pair.run_as_agent(
        "git switch -q main; git branch -qD a merged; git tag -d v1; git switch -qc a/b; c b"
    )
    pair.sync_commits()
    assert "merged" not in pair.run_as_user(list_refs).split()
    assert pair.get_user_log("agent/a") == ["a", "base"]
    assert pair.get_user_log(pair.sync_state.imported_refs["refs/heads/a/b"].host_ref) == [
        "b",
        "base",
    ]


def test_a_wiped_private_directory_is_recreated(pair):
    pair.run_as_agent("c one")
    pair.sync_commits()
    pair.run_as_agent('rm -rf "$GIT_DIR"/*')
    assert pair.sync_commits() == "same"
    assert pair.run_as_agent("git status --short; git log --format=%s") == "one\nbase"


def test_start_removes_the_locks_of_a_killed_git(pair):
    pair.run_as_agent('cd "$GIT_DIR"; touch index.lock HEAD.lock refs/heads/main.lock')
    pair.start_sandbox()
    pair.run_as_agent("c one")
    assert pair.sync_commits() == "same"


def test_no_hook_or_filter_of_the_user_runs(pair, tmp_path):
    marker = tmp_path / "ran"
    pair.run_as_user(
        f"printf '#!/bin/sh\\ntouch {marker}; cat\\n' > ../run; chmod +x ../run;"
        "echo 'base filter=f diff=f' > .gitattributes; git add -A; git commit -qm attributes;"
        "for hook in reference-transaction post-index-change; do cp ../run .git/hooks/$hook; done;"
        "for key in filter.f.clean diff.f.textconv core.fsmonitor; do"
        f" git config $key {tmp_path}/run; done; touch -d tomorrow base"
    )
    pair.sync_commits()
    pair.run_as_agent("c one")
    assert pair.sync_commits() == "same"
    assert not marker.exists()
    pair.run_as_user("git status </dev/null")
    assert marker.exists()


@pytest.mark.parametrize("has_moved", [False, True])
def test_killed_head_update_is_completed_or_rolled_back(pair, has_moved):
    old_commit, new_commit = pair.run_as_user(
        "c one; git rev-parse HEAD~ HEAD; git reset -q HEAD~"
    ).split()
    repository = Repository(pair.project.root / ".git")
    if not (child_pid := os.fork()):

        def exit_abruptly():
            if has_moved:
                repository.run_git("update-ref", "HEAD", new_commit)
            os._exit(0)

        update_head(repository, old_commit, new_commit, exit_abruptly)
        os._exit(1)
    os.waitpid(child_pid, 0)
    assert (repository.git_dir / "index.lock").exists()
    recover_head_update(repository)
    assert pair.run_as_user("git status --short; git reset -q") == ("" if has_moved else "?? one")


REPOSITORY_KINDS = {
    "sha256": "git init -q --object-format=sha256; c base",
    "shallow": "git init -q ../o; (cd ../o; c a; c base); git clone --depth=1 --no-local ../o .",
    "partial": (
        "git init -q ../o; (cd ../o; git config uploadpack.allowFilter true; c base);"
        "git clone --filter=blob:none --no-local ../o ."
    ),
    "borrowing": "git init -q ../o; (cd ../o; c base); git clone -q --shared ../o .",
    "separate": "git init -q --separate-git-dir=../elsewhere; c base",
    "split index": "git init -q; git config core.splitIndex true; c base",
    "sparse": "git init -q; mkdir a; touch a/f; git add a; c base; git sparse-checkout set b",
    "submodule": "git init -q; git init -q ../o; (cd ../o; c o); git submodule -q add ../o; c base",
}


@pytest.mark.parametrize("kind", REPOSITORY_KINDS)
def test_kinds_of_repository(empty_pair, kind):
    pair = empty_pair
    pair.run_as_user(REPOSITORY_KINDS[kind])
    pair.read_only_paths.append("o")
    pair.start_sandbox()
    pair.run_as_agent("touch one; git add -A; git commit -qm one")
    assert pair.sync_commits() == "same"
    pair.run_as_user("c two")
    assert pair.sync_commits() == "same"
    assert pair.get_user_log() == pair.get_agent_log() == ["two", "one", "base"]
    assert (
        pair.run_as_user("git status --short; git diff --name-only HEAD~2; git fsck") == "one\ntwo"
    )
    assert pair.run_as_agent("git status --short") == ""


def test_the_agent_ignores_what_the_user_ignores(empty_pair):
    pair = empty_pair
    pair.run_as_user(
        "git init -q; echo .env > .git/info/exclude; echo '*.key' > ../ignore;"
        "git config --global core.excludesFile $PWD/../ignore; touch .env a.key seen"
    )
    pair.start_sandbox()
    assert pair.run_as_agent("git status --short") == "?? seen"


def test_versions_of_a_growing_log_are_packed_on_the_host(pair, monkeypatch):
    monkeypatch.setattr(objects, "MAX_LOOSE_BYTES", 1_000_000)
    dangling_blob = pair.run_as_user("echo unsaved | git hash-object -w --stdin")
    pair.run_as_agent("head -c 200000 /dev/urandom | base64 > LOG.md; git add LOG.md")
    for _ in range(2):
        pair.run_as_agent(
            "for n in 1 2 3 4 5 6 7 8; do echo entry >> LOG.md; git commit -qam log; done"
        )
        assert pair.sync_commits() == "same"
    assert int(pair.run_as_user("du -sk .git/objects").split()[0]) < 1000  # 3,300 as loose objects
    assert pair.run_as_user(f"git fsck --no-dangling; git cat-file -p {dangling_blob}") == "unsaved"
    assert pair.get_user_log() == pair.get_agent_log() == ["log"] * 16 + ["base"]


def test_commits_made_under_a_wrong_clock_are_not_reported_as_rewritten(pair):
    pair.run_as_agent('for n in $(seq 20); do GIT_COMMITTER_DATE="@$n +0000" c old$n; done')
    assert pair.sync_commits() == "same"
    assert pair.get_user_log() == pair.get_agent_log()


def test_branch_name_and_ignore_pattern_that_are_not_utf8_are_synced(pair):
    pair.run_as_user(r"mkdir -p .git/info; echo $'caf\xe9' > .git/info/exclude")
    pair.run_as_user(r"git switch -qc $'th\xe9'")
    assert pair.sync_commits() == "same"
    pair.run_as_agent(r"touch $'caf\xe9' one; git add -A; git commit -qm one")
    assert pair.sync_commits() == "same"
    assert pair.run_as_user("git show --format= --name-only") == "one"
