"""Which commits are rejected, and which input fails the whole sync."""

import pytest

from secdev.common.text import escape_controls
from secdev.features.git_sync import pack_import, status
from secdev.features.git_sync.state import SyncPaths
from secdev.features.plan.store import PlanStore


def forge_commit(path, mode="100644", content="forged"):
    """Return a script that commits a file which is not in the working tree."""
    blob = (
        "$(git rev-parse HEAD)"
        if mode == "160000"
        else f"$(echo {content} | git hash-object -w --stdin)"
    )
    return (
        f"git update-index --add --replace --cacheinfo {mode},{blob},{path}; git commit -nqm forged"
    )


@pytest.mark.parametrize(
    ("path", "mode"),
    [
        (".plan/PLAN.md", "100644"),
        (".plan/ROLES.md", "100644"),
        (".PLAN/plan.md", "100644"),
        (".plan", "120000"),
        ("PLAN.md", "100644"),
        ("PLAN.md", "120000"),
        ("tools/hooks/pre-commit", "100755"),
        ("tools", "120000"),
        ("code/nested", "160000"),
    ],
)
def test_commit_is_rejected_with_its_descendants(pair, path, mode):
    pair.read_only_paths.append("tools/hooks")
    forged_commit = pair.run_as_agent(
        f"c good; {forge_commit(path, mode)}; git rev-parse HEAD; git revert -n HEAD || :"
    )
    pair.run_as_agent("git reset -q; c later")
    pair.sync_commits()
    assert path in pair.get_rejection_reason()
    assert pair.get_user_log() == pair.get_user_log("agent/main") == ["good", "base"]
    assert pair.run_as_user(f"git cat-file -e {forged_commit} || echo absent") == "absent"
    assert "Rejected commits" in pair.extension.describe_unsaved_state()

    pair.run_as_agent("git reset -q HEAD~2; c fixed")
    pair.sync_commits()
    assert (pair.get_rejection_reason(), pair.get_user_log()) == ("", ["fixed", "good", "base"])
    assert pair.extension.describe_unsaved_state() is None


def test_merge_commit_is_checked(pair):
    pair.run_as_agent(
        "git switch -qc side; c side; git switch -q main; c one; git merge -q --no-commit side;"
        + forge_commit(".plan/PLAN.md")
    )
    pair.sync_commits()
    assert ".plan/PLAN.md" in pair.get_rejection_reason()
    assert pair.get_user_log() == ["one", "base"]


def test_user_versions_are_accepted(pair):
    for text in ("saved", "current"):
        PlanStore(pair.project).save_file("PLAN.md", f"{text}\n")
    pair.run_as_user("echo noted > .plan/notes.md")
    pair.run_as_agent(forge_commit(".plan/notes.md", content="noted"))
    for text in ("saved", "current", "plan"):
        pair.run_as_agent(forge_commit(".plan/PLAN.md", content=text))
    assert pair.sync_commits() == "same"
    assert (pair.get_rejection_reason(), len(pair.get_user_log())) == ("", 5)


def test_a_submodule_that_the_user_removed_is_rejected(pair):
    pair.run_as_user(
        forge_commit("lib", "160000") + "; git rm -q --cached lib; git commit -qm dropped"
    )
    pair.sync_commits()
    pair.run_as_agent("git revert --no-edit HEAD")
    pair.sync_commits()
    assert "nested repository lib" in pair.get_rejection_reason()


def test_control_characters_in_paths_are_escaped(pair):
    pair.run_as_agent(forge_commit("$'\\e[2Jx\\nsecdev:'", "160000"))
    pair.sync_commits()
    (line,) = status.format_problems(pair.sync_state)
    assert "\\x1b[2Jx\\nsecdev:" in line
    assert escape_controls(line) == line


def test_a_tree_with_dot_git_fails_the_sync(pair):
    pair.run_as_agent(
        'tree=$(printf "040000 tree $(git rev-parse HEAD^{tree})\\t.git" | git mktree);'
        "git update-ref HEAD $(git commit-tree -p HEAD -m bad $tree)"
    )
    assert "hasDotgit" in pair.sync_commits(expect_error=True)
    assert pair.get_user_log("agent/main") == ["base"]
    assert not list((pair.project.root / ".git").glob("tmp_*"))


@pytest.mark.parametrize(
    "false_fields",
    [
        {"tips": {"refs/replace/x": "0" * 40}},
        {"tips": {"refs/heads/a\nupdate refs/heads/main": "0" * 40}},
        {"tips": {"refs/heads/a": "--all"}},
        {"tips": {"refs/heads/a": "1" * 40}},
        {"tips": []},
        {"packed": False},
    ],
)
def test_false_guest_response_changes_nothing(pair, false_fields):
    pair.run_as_agent("c one")
    refs = pair.run_as_user("git for-each-ref")
    pair.modify_response = lambda response: response | false_fields
    pair.sync_commits(expect_error=True)
    assert pair.run_as_user("git for-each-ref") == refs
    pair.modify_response = lambda response: response
    assert pair.sync_commits() == "same"


@pytest.mark.parametrize("replace_command", ["ln -s ../kept.pack", "mkfifo", "echo junk >"])
def test_the_pack_must_be_a_valid_regular_file(pair, replace_command):
    directory = SyncPaths(pair.project).private_git_dir / "secdev"

    def replace_pack(response):
        pair.run_as_user(
            f"cd {directory}; mv outgoing.pack ../kept.pack; {replace_command} outgoing.pack"
        )
        return response

    pair.run_as_agent("c one")
    pair.modify_response = replace_pack
    pair.sync_commits(expect_error=True)
    assert pair.get_user_log() == ["base"]


def test_a_pack_over_the_limit_fails_the_sync(pair, monkeypatch):
    monkeypatch.setattr(pack_import, "MAX_PACK_BYTES", 100)
    pair.run_as_agent("c one")
    assert "are larger than" in pair.sync_commits(expect_error=True)
