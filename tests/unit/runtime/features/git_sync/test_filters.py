"""Filters that run only on the host: the agent's git neither damages nor commits their files."""

import sys

import pytest

ROT13 = "tr a-z n-za-m"
DEFINE = f"git config filter.rot.clean '{ROT13}'; git config filter.rot.smudge '{ROT13}'"
RULE = "echo '*.key filter=rot' >"
COMMIT_VERSIONS = (
    "git branch before; echo old > a.key; git add -A; git commit -qm old; git branch old;"
    "echo plain > a.key; git commit -qam plain"
)


def stage_unfiltered(path):
    blob = "$(echo leaked | git hash-object -w --stdin)"
    stage = f"git update-index --add --cacheinfo 100644,{blob},{path} --skip-worktree {path}"
    return f"{stage}; git commit -nqm leaked"


def wrap_git(script):
    """Run `script` with the wrapper that `git` is in the image."""
    wrapper = f'{sys.executable} -m secdev.guest.git.preserve "$GIT_DIR" git "$@"'
    return f"git() {{ SECDEV_PROJECT=$PWD {wrapper}; }}; {script}"


@pytest.fixture
def filtered_pair(pair):
    pair.run_as_user(f"{DEFINE}; {RULE} .gitattributes; {COMMIT_VERSIONS}")
    assert pair.sync_commits() == "same"
    return pair


def assert_file_is_protected(pair):
    """Run everyday commands as the agent, with an uncommitted change in a.key."""
    stored_blob = pair.run_as_user("git rev-parse HEAD:./a.key")
    pair.run_as_agent("echo edited > a.key; echo new > new.key")
    for script in (
        "c note; echo more >> note; git stash -qu; git stash pop -q; git commit -qanm more",
        "git restore .; git checkout -q .; git reset -q --hard; git clean -fdq",
        "git checkout -q HEAD~3; git reset -q --hard; git checkout -q main",
        "echo 1 > other; git add -A; git commit -qm all",
    ):
        assert (
            pair.run_as_agent(f"{script}; git status --short; cat a.key new.key") == "edited\nnew"
        )
    assert (pair.sync_commits(), pair.get_rejection_reason(), pair.get_user_log()[0]) == (
        "same",
        "",
        "all",
    )
    assert pair.run_as_user("git rev-parse HEAD:./a.key; git ls-files new.key") == stored_blob

    for path in ("a.key", "new.key"):
        pair.run_as_agent(stage_unfiltered(path))
        pair.sync_commits()
        assert f"changes {path}, whose filter" in pair.get_rejection_reason()
        assert pair.get_user_log("agent/main")[0] == "all"
        pair.run_as_agent("git reset -q HEAD~")


@pytest.mark.parametrize(
    "setup",
    [
        f"{DEFINE}; {RULE} .gitattributes",
        f"{DEFINE}; mkdir -p .git/info; {RULE} .git/info/attributes",
        f"{DEFINE.replace('config', 'config --global')}; {RULE} ../attributes;"
        "git config --global core.attributesFile ../attributes",
        rf"{DEFINE}; printf '\xef\xbb\xbf[attr]hide filter=rot\r\n\r\n"
        r"\"*.key\" hide\r\n' > .gitattributes",
        "git-crypt init; echo '*.key filter=git-crypt diff=git-crypt' > .gitattributes",
    ],
    ids=["gitattributes", "info", "global", "macro-crlf-bom", "git-crypt"],
)
def test_filter_set_up_after_the_start(pair, setup):
    pair.run_as_user(f"{setup}; {COMMIT_VERSIONS}")
    assert pair.run_as_user("git cat-file blob HEAD:a.key | grep -ac plain || true") == "0"
    pair.sync_commits()
    assert_file_is_protected(pair)


@pytest.mark.parametrize("pattern", ["*.key", "a/**/*.key", "/*/b/*.key"])
def test_filter_assigned_above_the_project(empty_pair, pattern):
    empty_pair.run_as_user(f"git init -q; {DEFINE}; echo '{pattern} filter=rot' > .gitattributes")
    empty_pair.run_as_user(f"mkdir -p a/b; cd a/b; c base; {COMMIT_VERSIONS}")
    assert empty_pair.switch_project("a/b").start_sandbox() == "same"
    assert "only you can commit them (rot)" in empty_pair.start_messages[-1]
    assert_file_is_protected(empty_pair)


@pytest.mark.parametrize(
    "script",
    [
        "git checkout human/old -- .",
        "git restore --source human/old a.key",
        "git restore --ignore-skip-worktree-bits a.key",
        "git add --force --sparse a.key",
        "git rm -f a.key",
        "git sparse-checkout disable; git reset --hard",
        "git checkout human/before; git clean -fdx; git stash -u; git checkout main",
        "git switch -c side human/old; git revert --no-edit main; git cherry-pick human/old",
        "git merge --no-edit human/conflicting; git merge --abort",
        "git rebase human/conflicting; git rebase --abort",
    ],
)
def test_command_leaves_the_working_file_intact(filtered_pair, script):
    filtered_pair.run_as_user(
        "git switch -qc conflicting old; echo other > a.key; git commit -qam other;"
        "git switch -q main; echo uncommitted > a.key"
    )
    filtered_pair.sync_commits()
    assert (
        filtered_pair.run_as_agent(wrap_git(f"set +e; ({script}) >&2; cat a.key")) == "uncommitted"
    )
    assert filtered_pair.run_as_agent("git show :a.key 2>&1 | grep -c uncommitted || true") == "0"


def test_file_is_restored_when_the_process_group_is_killed(filtered_pair):
    path = filtered_pair.project.root / "a.key"
    path.chmod(0o600)
    filtered_pair.run_as_agent(
        "git config alias.interrupted '!git checkout -q human/before; kill -9 0'"
    )
    script = wrap_git("set -m; (git interrupted) & wait $! || echo $?")
    # The restoring process holds stdout, so this returns after it has ended.
    assert filtered_pair.run_as_agent(script) == "137"
    assert filtered_pair.run_as_agent("git ls-files a.key") == ""
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("plain\n", 0o600)


def test_the_users_versions_can_be_merged_reverted_and_archived(filtered_pair):
    filtered_pair.run_as_agent("c note")
    filtered_pair.run_as_user("echo newer > a.key; git commit -qam newer")
    assert filtered_pair.sync_commits() == "diverged"
    filtered_pair.run_as_agent("git merge --no-edit human/main; git revert --no-edit human/main")
    assert (filtered_pair.sync_commits(), filtered_pair.get_rejection_reason()) == ("same", "")
    assert filtered_pair.run_as_user("git cat-file --filters HEAD:a.key") == "plain"
    assert (
        filtered_pair.run_as_agent("git archive HEAD | tar -xO a.key; cat a.key") == "cynva\nnewer"
    )


@pytest.mark.parametrize(
    "script", ["git rm -q .gitattributes", "echo 'a.key -filter' >> .gitattributes"]
)
def test_removing_the_attribute_is_rejected(filtered_pair, script):
    filtered_pair.run_as_agent("echo '*.png binary' >> .gitattributes; git commit -qam harmless")
    filtered_pair.run_as_agent(f"{script}; git commit -qam removal")
    filtered_pair.sync_commits()
    assert "removes the filter `rot` from a.key" in filtered_pair.get_rejection_reason()
    assert filtered_pair.get_user_log()[0] == "harmless"
    assert filtered_pair.run_as_agent("git reset -q --hard; cat a.key") == "plain"


def test_branch_without_the_attribute_cannot_add_the_file(filtered_pair):
    filtered_pair.run_as_agent(f"git switch -qc side human/before; {stage_unfiltered('a.key')}")
    filtered_pair.sync_commits()
    assert "a.key" in filtered_pair.get_rejection_reason("side")


def test_uncommitted_attribute_is_enforced(pair):
    pair.run_as_user(f"{DEFINE}; mkdir sub; {RULE} sub/.gitattributes")
    pair.run_as_agent(f"c a.key; {stage_unfiltered('sub/a.key')}")
    pair.sync_commits()
    assert "sub/a.key" in pair.get_rejection_reason()
    assert pair.get_user_log()[0] == "a.key"


def test_only_files_with_an_active_filter_are_left_out(pair):
    rules = r"'vault/** filter=rot\n*.md -filter\ndocs filter=rot\n*.txt filter=undefined\n'"
    pair.run_as_user(
        f"{DEFINE}; printf {rules} > .gitattributes; mkdir -p vault/deep docs 'a b/c';"
        f"{RULE} 'a b/.gitattributes'; git add -A; git commit -qm rules"
    )
    pair.sync_commits()
    paths = "vault/deep/{x,x.md} docs/x x.txt x.key 'a b/c/x.key'"
    assert pair.run_as_agent(
        f"touch {paths}; git add -A; git diff --cached --name-only"
    ).split() == [
        "docs/x",
        "vault/deep/x.md",
        "x.key",
        "x.txt",
    ]
    pair.run_as_agent("git commit -qm files; git reset -q --hard")
    assert (pair.sync_commits(), pair.get_rejection_reason()) == ("same", "")
    assert pair.run_as_agent("git ls-files -t .plan") == "S .plan/PLAN.md"


def test_file_is_committable_after_the_user_removes_the_filter(filtered_pair):
    filtered_pair.run_as_user("git config --remove-section filter.rot")
    filtered_pair.sync_commits()
    filtered_pair.run_as_agent("git commit -qam unfiltered")
    assert filtered_pair.sync_commits() == "same"
    assert filtered_pair.run_as_user("git show HEAD:a.key") == "plain"


def test_clean_keeps_uncommitted_filtered_files(filtered_pair):
    """They are ignored only in the sandbox, so `-X` would delete them with the build products."""
    filtered_pair.run_as_user(
        "echo build > .gitignore; mkdir build notes; echo new > notes/new.key; touch build/old.key"
    )
    output = filtered_pair.run_as_agent(wrap_git("git clean -fdXq; cat notes/new.key"))
    assert output == "new"
    assert not (filtered_pair.project.root / "build").exists()


def create_annex_metadata(pair, ref):
    """As the agent, point `ref` at a commit that would change git-annex's config."""
    pair.run_as_agent(
        "blob=$(echo '4000000000s annex.largefiles include=agent' | git hash-object -w --stdin);"
        r"tree=$(printf '100644 blob %s\tconfig.log\n' $blob | git mktree);"
        f"git update-ref {ref} $(git commit-tree -m metadata $tree)"
    )


def test_annex_merges_no_ref_of_the_agent(pair):
    pair.run_as_user("git annex init -q")
    for ref in ("refs/heads/git-annex", "refs/heads/synced/git-annex", "refs/tags/git-annex"):
        create_annex_metadata(pair, ref)
    pair.sync_commits()
    get_config = "git annex config --get annex.largefiles"
    assert pair.run_as_user(get_config) == ""
    pair.run_as_user("git branch control/git-annex agent/git-annex-ref")
    assert pair.run_as_user(get_config) == "include=agent"


def test_published_annex_ref_is_renamed(pair):
    create_annex_metadata(pair, "refs/heads/git-annex")
    pair.sync_commits()
    entry, old_ref = (
        pair.sync_state.imported_refs["refs/heads/git-annex"],
        "refs/remotes/agent/git-annex",
    )
    pair.run_as_user(
        f"git update-ref -d {entry.host_ref}; git update-ref {old_ref} {entry.host_commit}"
    )
    entry.host_ref = old_ref
    pair.sync_state.save(pair.project)
    pair.sync_commits()
    assert pair.run_as_user("git branch -r").split() == ["agent/git-annex-ref", "agent/main"]


def test_annex_protects_only_annexed_files(pair):
    pair.run_as_user(
        "git annex init -q; echo locked > locked.bin; echo content > 'un locked.bin';"
        "git annex add -q .; git annex unlock -q 'un locked.bin'; git commit -qm annexed"
    )
    pair.sync_commits()
    script = "touch un*; git stash -q; git reset -q --hard; echo 1 > code.py; git add -A"
    assert (
        pair.run_as_agent(f"{script}; git commit -qm code; cat un* locked.bin") == "content\nlocked"
    )
    assert (pair.sync_commits(), pair.get_user_log()[0]) == ("same", "code")
    assert pair.run_as_user("git show --format= --name-only") == "code.py"

    pair.run_as_agent(stage_unfiltered("'un locked.bin'"))
    pair.sync_commits()
    assert "whose filter `annex`" in pair.get_rejection_reason()


@pytest.mark.parametrize(
    "setup",
    [
        "git annex config -q --set annex.largefiles 'largerthan=1kb and include=*.bin'",
        "echo '* annex.largefiles=((mimeencoding=binary)and(largerthan=0))' > .gitattributes",
    ],
    ids=["config", "attribute"],
)
def test_file_that_belongs_in_the_annex_is_rejected(pair, setup):
    pair.run_as_user(
        f"git annex init -q; {setup}; git add -A; git commit -q --allow-empty -m annex"
    )
    pair.sync_commits()
    pair.run_as_agent(
        "c small.bin; head -c 2000 /dev/zero > large.bin; git add -A; git commit -qm large"
    )
    pair.sync_commits()
    assert "large.bin, which belongs in git-annex" in pair.get_rejection_reason()
    assert pair.get_user_log()[0] == "small.bin"
