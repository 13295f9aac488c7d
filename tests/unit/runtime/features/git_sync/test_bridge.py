"""A project that is a subdirectory of a larger repository."""

import pytest

DUMP_REPOSITORY = (
    "git cat-file --batch-all-objects --batch | tr -cd '[:print:]\\n'; git for-each-ref"
)


@pytest.fixture
def nested_pair(empty_pair):
    empty_pair.run_as_user(
        "git init -q; mkdir -p a/b; printf '*.log\\n/a/b/out\\n/secret-dir\\n' > .gitignore;"
        "git add -A; c secret-1; (cd a/b; c early); git branch secret-branch;"
        "echo mixed > a/b/mixed; git add -A; c secret-2"
    )
    assert empty_pair.switch_project("a/b").start_sandbox() == "same"
    return empty_pair


def test_the_agent_sees_only_the_subdirectory(nested_pair):
    nested_pair.run_as_user("(cd ../..; c secret-3); c later")
    nested_pair.sync_commits()
    assert nested_pair.run_as_agent("git ls-files").split() == ["early", "later", "mixed"]
    assert nested_pair.get_agent_log()[::2] == ["later", "early"]
    visible_text = nested_pair.run_as_agent(DUMP_REPOSITORY + '; cat "$GIT_DIR/info/exclude"')
    assert "later" in visible_text
    assert "secret" not in visible_text
    assert nested_pair.run_as_agent("touch x.log out; git status --short") == ""


def test_commits_are_rebuilt_on_user_commits_outside_the_subdirectory(nested_pair):
    nested_pair.run_as_agent("c one")
    nested_pair.run_as_user("cd ../..; c elsewhere")
    assert nested_pair.sync_commits() == "same"
    assert nested_pair.get_user_log()[:3] == ["one", "elsewhere", "secret-2"]
    assert (
        nested_pair.run_as_user("git show --format=%an --name-only; git status --short")
        == "Agent\n\na/b/one"
    )

    nested_pair.run_as_user("cd ../..; touch staged; git add staged")
    nested_pair.run_as_agent("c two")
    assert nested_pair.sync_commits() == "waiting"
    nested_pair.run_as_user("git commit -qm staged")
    assert nested_pair.sync_commits() == "same"
    assert nested_pair.get_user_log()[:3] == ["two", "staged", "one"]


def test_a_merge_reverts_nothing_outside_the_subdirectory(nested_pair):
    nested_pair.run_as_agent("c one")
    nested_pair.run_as_user("(cd ../..; c elsewhere); c two")
    assert nested_pair.sync_commits() == "diverged"
    nested_pair.run_as_agent("rm two; git merge -q --no-edit human/main")
    assert nested_pair.sync_commits() == "same"
    assert nested_pair.run_as_user(
        "git status --short; git ls-files :/elsewhere one two"
    ).split() == [
        "one",
        "two",
        "../../elsewhere",
    ]


def test_user_merges_are_translated(nested_pair):
    nested_pair.run_as_agent("git switch -qc side; c side; git switch -q main")
    nested_pair.sync_commits()
    nested_pair.run_as_user(
        "git switch -q secret-branch; (cd ../..; c secret-4); git switch -q main"
    )
    nested_pair.run_as_user(
        "c two; git merge -q --no-edit agent/side; git merge -q --no-edit secret-branch"
    )
    assert nested_pair.sync_commits() == "same"
    assert (
        nested_pair.run_as_agent("git merge-base --is-ancestor side main; git status --short") == ""
    )
    assert "secret" not in nested_pair.run_as_agent(DUMP_REPOSITORY)


def test_naming_an_outer_commit_fetches_nothing(nested_pair):
    outer_commit = nested_pair.run_as_user("git rev-parse HEAD")
    nested_pair.modify_response = lambda response: (
        response | {"tips": {"refs/heads/main": outer_commit}}
    )
    assert "did not send" in nested_pair.sync_commits(expect_error=True)


def test_two_subdirectories_get_separate_refs(nested_pair):
    nested_pair.run_as_agent("git switch -qc side; c one")
    nested_pair.sync_commits()
    nested_pair.run_as_user("mkdir ../c")
    nested_pair.switch_project("../c").start_sandbox()
    nested_pair.run_as_agent("git switch -qc side; c two")
    nested_pair.sync_commits()
    assert nested_pair.get_user_log("agent/side")[0] == "one"
    assert nested_pair.get_user_log(f"agent/{nested_pair.project.state.name}/side")[0] == "two"


def test_an_ignored_directory_gets_its_own_repository(empty_pair):
    empty_pair.run_as_user("git init -q; echo runs > .gitignore; mkdir runs")
    assert empty_pair.switch_project("runs").start_sandbox() == "empty"
    assert "Made a git repository" in empty_pair.start_messages[0]
