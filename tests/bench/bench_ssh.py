"""The aliases beside plain OpenSSH with a reused connection. Each side times itself."""

import os

import pytest

from tests.testbed.fixtures import account, copy_user_ssh_config, open_site_project, testbed

__all__ = ["account", "testbed"]

MEGABYTES = 500
# Name, command and target. A single command includes Python's start at both ends and the
# confinement.
WORK = [
    ("ssh cluster true", "$SSH $HOST true", 15),
    (f"One file of {MEGABYTES} MB, up by rsync", 'rsync -e "$SSH" large $HOST:target', 1.5),
    (f"One file of {MEGABYTES} MB, down by scp", "$SCP -q $HOST:large /dev/null", 1.5),
    ("5,000 small files, up by rsync", 'rsync -a -e "$SSH" small/ $HOST:target', 1.5),
]


@pytest.fixture(scope="module")
def prepared_site(main_host, account):
    with open_site_project(main_host, account, "bench") as sandbox:
        with open(sandbox.root / "large", "wb") as file:
            file.writelines([os.urandom(10**6)] * MEGABYTES)
        for number in range(5000):
            sandbox.write(f"small/{number // 100}/{number}", os.urandom(2000))
        sandbox.run_inside("rsync large cluster:")
        account.run("ln secdev/bench/large")
        plain = f"{copy_user_ssh_config(sandbox, account)} -oControlPath={sandbox.directory}/plain"
        sandbox.run_on_host(f"{plain} -MNf testbed >/dev/null 2>&1")
        yield sandbox, plain
        sandbox.run_on_host(f"{plain} -O exit testbed")


@pytest.mark.parametrize(("work", "command", "target"), WORK, ids=[row[0] for row in WORK])
def test_ssh(prepared_site, account, compare, work, command, target):
    sandbox, plain = prepared_site

    def measure_seconds(run, ssh, host):
        account.run("rm -rf target secdev/bench/target")
        names = f"SSH='{ssh}' SCP='scp{ssh.removeprefix('ssh')}' HOST={host} TIMEFORMAT=%R"
        return float(run(f"{names}; time {command} 2>&1").stderr.splitlines()[0])

    compare(
        work,
        lambda: measure_seconds(sandbox.run_inside, "ssh", "cluster"),
        lambda: measure_seconds(sandbox.run_on_host, plain, "testbed"),
        beside="OpenSSH",
        target=target,
        rounds=5,
    )
