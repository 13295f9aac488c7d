"""Git LFS and git-crypt in real sandboxes."""

from tests.support.waiting import wait_until


def test_lfs_and_git_crypt_set_up_while_the_sandbox_runs(engine_sandbox):
    sandbox = engine_sandbox
    sandbox.run_on_host("git init -q -b main; git commit -q --allow-empty -m empty")
    sandbox.run_inside("true")
    daemon_pid = sandbox.daemon_pid
    sandbox.run_on_host(
        "git lfs install >/dev/null; git lfs track '*.dat'; git-crypt init;"
        "echo '*.key filter=git-crypt diff=git-crypt' >> .gitattributes;"
        "for version in first second; do"
        " echo $version | tee model.dat > a.key; git add -A; git commit -qm $version; "
        "done; echo uncommitted > a.key"
    )
    result = sandbox.run_inside(
        "git lfs install >/dev/null; git status --short; git checkout -q HEAD~; cat model.dat;"
        "git checkout -q HEAD~; git clean -fdxq -- '*.key'; git checkout -q main;"
        "git restore --source HEAD~ a.key 2>/dev/null || echo refused;"
        "echo third > model.dat; git stash -q; cat model.dat; git stash pop -q;"
        "echo new > new.key; git add -A; git commit -qm third; cat a.key;"
        "grep -rls GITCRYPTKEY .git /run/secdev || true;"
        "touch /run/secdev/lfs/objects/file 2>/dev/null || echo read-only"
    )
    assert result.stdout.split() == ["first", "refused", "second", "uncommitted", "read-only"]
    assert "new.key" in result.stderr
    assert (
        sandbox.run_on_host("grep -rl GITCRYPTKEY .git").stdout == ".git/git-crypt/keys/default\n"
    )
    assert sandbox.run_on_host("git show --format= --name-only").stdout == "model.dat\n"
    assert (
        sandbox.run_on_host("rm model.dat; git restore model.dat; cat model.dat").stdout
        == "third\n"
    )

    sandbox.run_inside(
        "git -c filter.git-crypt.clean=cat add --force --sparse new.key;"
        "git update-index --skip-worktree new.key; git commit -qnm plaintext"
    )
    assert "new.key, whose filter" in sandbox.run_secdev("sync", status=1).stdout
    assert sandbox.run_on_host("git log -1 --all --format=%s -- new.key").stdout == ""

    # A change of the attributes alone reaches the sandbox without a commit or a command.
    sandbox.run_on_host("echo '*.pem filter=git-crypt' > .git/info/attributes")
    wait_until(lambda: "*.pem" in (sandbox.project.state / "git/private/info/exclude").read_text())
    assert sandbox.daemon_pid == daemon_pid
