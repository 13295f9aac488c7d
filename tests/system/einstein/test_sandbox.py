"""The aliases and the remote home in real sandboxes: two projects on one account, both engines."""

import json

import pytest

from tests.support.terminal import open_terminal
from tests.support.waiting import wait_until
from tests.testbed.fixtures import create_account, open_site_project, render_plan

SWAP = """
import os, subprocess, sys
directory_fd = os.open("swapped", os.O_PATH)
subprocess.run(["ssh", "cluster", f"rmdir swapped; ln -s {sys.argv[1]} swapped"], check=True)
try:
    print(os.read(os.open("file", os.O_RDONLY, dir_fd=directory_fd), 6).decode())
except OSError as error:
    print(error.strerror)
"""


@pytest.fixture(scope="module")
def account(testbed, engine_host):
    """The account's login shell prints on both streams, and exports a secret."""
    account = create_account(testbed)
    with account.open_connections:
        account.run("sed -i '1i echo Welcome; echo -n Tickets >&2; export LANGCHAIN_KEY=k' .bashrc")
        yield account


def run_as_user(account, script):
    return account.run(script).replace("Welcome\n", "")


@pytest.fixture(scope="module")
def sandbox(engine_host, account):
    gpu = {"host": "inner", "port": 22, "jump": f"127.0.0.1:{account.address.port}"}
    math = {"host": "127.0.0.1", "time_limit": "1s"}
    hosts = {"cluster": {"host": "127.0.0.1", "python": "/opt/conda/bin/python3.6"}}
    hosts |= {"gpu": gpu, "math": math}
    with open_site_project(engine_host, account, "ours", hosts=hosts) as sandbox:
        sandbox.run_inside("true")  # the first start prints notices
        yield sandbox


@pytest.fixture(scope="module")
def run_in_sibling(sandbox, account):
    """Runs commands in a second project with the same configuration and no plan."""
    directory = sandbox.mkdir(sandbox.directory / "sibling")

    def run_inside(script, **options):
        return sandbox.run_inside(script, cwd=directory, **options)

    run_inside.directory = directory
    return run_inside


def test_a_command_starts_in_the_projects_directory_with_its_streams_and_status(sandbox, account):
    result = sandbox.run_inside(
        "ssh cluster 'pwd; cat; echo ü >&2; exit 42'", input="in\n", status=42
    )
    assert (result.stdout, result.stderr) == (f"{account.home}/secdev/ours\nin\n", "ü\n")
    assert sandbox.run_inside("ssh cluster exit 255", status=255).stderr == ""
    assert "line 1: absent: " in sandbox.run_inside("ssh cluster absent", status=127).stderr
    assert "Use `cluster`" in sandbox.run_inside("ssh cluster squeue", status=1).stderr
    script = """head -c 5000000 /dev/urandom > /tmp/sent
        ssh cluster cat < /tmp/sent | cmp - /tmp/sent
        echo 'module load greeter; greet; echo "[$LANGCHAIN_KEY]"' | ssh cluster
        ssh -n gpu ls /dev/nvidia0
        ssh cluster yes | head -1"""
    assert (
        sandbox.run_inside(script).stdout == "Hello from the greeter module\n[]\n/dev/nvidia0\ny\n"
    )


def test_scp_sftp_rsync_and_git_work_and_reach_nothing_else(sandbox, account):
    sandbox.run_inside(
        """mkdir -p /tmp/w/tree/'a b'; cd /tmp/w; echo data > tree/'a b'/f
        scp -r tree cluster:by-scp; scp -O -r tree cluster:by-old-scp
        rsync -a tree/ 'cluster:by rsync/'; rsync -a 'cluster:by rsync/' back; diff -r tree back
        echo 'get "by-scp/a b/f" fetched' | sftp -b - cluster; cmp fetched tree/'a b'/f
        ssh cluster git init -q --bare -b main repo.git
        cd tree; git init -q -b main; git add .
        git -c user.name=a -c user.email=a@b commit -qm m
        git push -q cluster:repo.git main; git clone -q cluster:repo.git ../clone
        cmp ../clone/'a b'/f 'a b'/f"""
    )
    assert run_as_user(account, "cd secdev/ours; cat by*/'a b'/f") == "data\n" * 3
    keys = f"cluster:{account.home}/.ssh/authorized_keys"
    before = run_as_user(account, "cat .ssh/authorized_keys")
    sandbox.run_inside(
        f"""cd /tmp/w
        for copy in scp 'scp -O' rsync; do
            if $copy {keys} stolen || $copy fetched {keys}; then exit 1; fi
        done; test ! -e stolen"""
    )
    assert run_as_user(account, "cat .ssh/authorized_keys") == before


def test_an_interactive_shell_has_a_terminal_with_job_control(sandbox):
    with open_terminal(sandbox, columns=100, rows=30) as terminal:
        terminal.type(f"secdev {sandbox.image} -- ssh cluster; echo status $?")
        terminal.wait_for_text("@login:~$")
        terminal.type("stty size; echo sleep$((1+1)); sleep 100")
        terminal.wait_for_text("30 100\nsleep2")
        terminal.press("C-c")
        terminal.tmux("resize-window", "-x", "90", "-y", "25")
        terminal.type("until [ \"$(stty size)\" = '25 90' ]; do sleep 0.1; done; exit 3")
        terminal.wait_for_text("status 3")


def test_direct_commands_have_a_time_limit_and_transfers_have_none(sandbox):
    result = sandbox.run_inside("ssh math sleep 100", status=124)
    assert "Direct commands on math end after 1s" in result.stderr
    sandbox.run_inside("head -c 200K /dev/urandom > /tmp/slow; rsync --bwlimit=100 /tmp/slow math:")


def test_forwarding_is_refused(sandbox):
    for flags in ("-L 8022:localhost:22", "-R 1:localhost:3128", "-W localhost:22", "-A"):
        result = sandbox.run_inside(f"ssh {flags} cluster touch forwarded", status=255)
        assert "nothing can be forwarded" in result.stderr
    sandbox.run_inside("ssh cluster test ! -e forwarded")


def test_more_commands_than_sessions_share_one_connection(sandbox, account, testbed):
    logins = f"grep -c 'Accepted publickey for {account.address.user} ' /var/log/sshd.log"
    sandbox.run_inside("ssh cluster true")
    before = testbed.run_as_root(logins)
    result = sandbox.run_inside("seq 12 | xargs -P12 -I. ssh cluster 'sleep 1; echo .'")
    assert sorted(map(int, result.stdout.split())) == list(range(1, 13))
    assert testbed.run_as_root(logins) == before


def test_the_key_is_neither_in_the_sandbox_nor_in_the_mounter(sandbox):
    key = sandbox.directory / "state/secdev/sites/testbed/key"
    search = (
        "grep -rlsF -D skip --exclude-dir=remote -e {} /home /run /tmp /etc /proc/*/environ || true"
    )
    secret = key.read_text().splitlines()[4]
    sandbox.write(sandbox.project.home / "planted", secret)
    assert sandbox.run_inside(search.format(secret)).stdout == "/home/secdev/planted\n"
    sandbox.run_inside(f'test ! -e {key} && test -z "$SSH_AUTH_SOCK"')
    inspect_output = sandbox.host.call_engine(
        "inspect", f"{sandbox.project.container_name}-mounter"
    ).stdout
    mounter = json.loads(inspect_output)[0]
    assert mounter["HostConfig"]["NetworkMode"] == "none"
    assert [mount["Source"] for mount in mounter["Mounts"]] == [
        str(sandbox.project.run_directory / "mounter")
    ]


def test_the_mount_shows_the_projects_directory_alone(sandbox, account):
    result = sandbox.run_inside(
        """ls -A ~/remote; cd ~/remote/ours
        echo one > shared; ssh cluster 'echo two >> shared'; cat shared
        ssh cluster cat shared > copy; mv copy moved; ln -s ../ours/moved link; cat link
        test -O shared
        mkdir -p /tmp/tree/empty; chmod 700 /tmp/tree/empty; cp -a /tmp/tree .
        test $(stat -c %a tree/empty) = 700
        if mkdir ~/remote/other || mv ~/remote ~/elsewhere; then exit 1; fi"""
    )
    assert result.stdout == "ours\none\ntwo\none\ntwo\n"
    assert run_as_user(account, "cat secdev/ours/moved") == "one\ntwo\n"


def test_a_label_is_held_until_the_user_adopts_it(sandbox, run_in_sibling, account):
    assert "research-init" in run_in_sibling("ssh cluster true", status=255).stderr
    assert run_in_sibling("ls -A ~/remote").stdout == ""
    sandbox.run_inside("echo secret > ~/remote/ours/result")
    run_in_sibling("research-init --yes --label ours --goal 'Take what is not ours'")
    refused = run_in_sibling("ssh cluster cat result", status=255)
    assert "Another project holds the label ours" in refused.stderr
    assert run_in_sibling("ls -A ~/remote").stdout == ""
    sibling_options = {"cwd": run_in_sibling.directory}
    assert "the site needs you" in sandbox.run_secdev("ls").stdout
    assert (
        str(sandbox.root) in sandbox.run_secdev("site", "adopt", status=1, **sibling_options).stderr
    )

    sandbox.run_secdev("site", "adopt", "--yes", **sibling_options)
    assert (
        run_in_sibling("ssh cluster cat result; cat ~/remote/ours/result").stdout == "secret\n" * 2
    )
    assert "Another project" in sandbox.run_inside("ssh cluster true", status=255).stderr
    wait_until(lambda: sandbox.run_inside("cat ~/remote/ours/result", status=None).returncode)
    sandbox.run_secdev("site", "adopt", "--yes")
    sandbox.run_inside("cat ~/remote/ours/result")

    (run_in_sibling.directory / ".plan/PLAN.md").unlink()
    sandbox.write(run_in_sibling.directory / ".plan/PLAN.md", render_plan("theirs"))
    assert (
        "To use theirs: secdev site adopt" in sandbox.run_secdev("status", **sibling_options).stdout
    )
    sandbox.run_secdev("site", "adopt", **sibling_options)
    assert run_in_sibling("ls ~/remote; ssh cluster 'echo ${PWD##*/}'").stdout == "theirs\ntheirs\n"
    sandbox.run_secdev("stop", **sibling_options)


def test_the_mount_appears_in_a_running_sandbox_once_there_is_a_plan(sandbox, account):
    script = """test -z "$(ls -A ~/remote)"
        research-init --yes --label late --goal 'Come late' >/dev/null
        until touch ~/remote/late/made 2>/dev/null; do sleep 0.1; done"""
    directory = sandbox.mkdir(sandbox.directory / "late")
    sandbox.run_inside(script, cwd=directory, timeout=90)
    assert run_as_user(account, "ls secdev/late") == "made\n"
    sandbox.run_secdev("stop", cwd=directory)


def test_symlinks_on_the_server_cannot_escape_the_directory(sandbox, account):
    """The client requests paths below an open directory, and the server follows the symlink."""
    run_as_user(account, "mkdir -p secdev/other; echo secret > secdev/other/file")
    sandbox.write("swap.py", SWAP)
    script = """cd ~/remote/ours; mkdir -p public swapped; echo public > public/file
        python3 $SECDEV_PROJECT/swap.py {}; ssh cluster rm swapped"""
    assert sandbox.run_inside(script.format("public")).stdout == "public\n"
    result = sandbox.run_inside(script.format(f"{account.home}/secdev/other"))
    assert result.stdout == "No such file or directory\n"


def test_a_dropped_connection_gives_errors_and_recovers(sandbox, account):
    sandbox.run_inside("echo kept > ~/remote/ours/kept")
    script = """cd ~/remote/ours; ssh cluster 'echo begun; sleep 100' || echo status $?
        cat kept || echo error; ssh cluster true || echo status $?
        until cat kept 2>/dev/null; do sleep 0.2; done; ssh cluster echo healed"""
    pipes = {"stdout": -1, "stderr": -1, "stdin": -3, "text": True}
    with sandbox.popen("secdev", sandbox.image, "--", "bash", "-c", script, **pipes) as agent:
        try:
            assert agent.stdout.readline() == "begun\n"
            account.set_connection_state("down")
            lines = [agent.stdout.readline() for _ in range(3)]
            assert lines == ["status 255\n", "error\n", "status 255\n"]
            assert "cannot be reached" in sandbox.get_status()["site"]["troubles"][0]
        finally:
            account.set_connection_state("up")
        output, errors = agent.communicate(timeout=60)
    assert output == "kept\nhealed\n"
    assert "The connection to cluster was lost" in errors


def test_the_mount_survives_a_daemon_restart_and_starts_without_the_site(sandbox, account):
    sandbox.run_inside("echo kept > ~/remote/ours/kept")
    sandbox.run_on_host(f"kill -KILL {sandbox.daemon_pid}")
    wait_until(lambda: sandbox.run_inside("cat ~/remote/ours/kept", status=None).stdout == "kept\n")
    sandbox.run_secdev("stop")
    assert sandbox.project.container_name not in sandbox.host.call_engine("ps", "-a").stdout
    assert not list(sandbox.project.state.glob("remote/*.sock"))
    account.set_connection_state("down")
    try:
        assert "Input/output error" in sandbox.run_inside("! ls ~/remote/ours").stderr
    finally:
        account.set_connection_state("up")
    wait_until(lambda: sandbox.run_inside("cat ~/remote/ours/kept", status=None).stdout == "kept\n")
