"""`secdev site` and `secdev doctor`, against real sshd."""

import re

import pytest

from tests.support.terminal import open_terminal
from tests.testbed.cluster import PASSWORD
from tests.testbed.fixtures import (
    copy_user_ssh_config,
    create_account,
    open_site_project,
    set_up_site,
)

CLUSTER = {"cluster": {"host": "127.0.0.1"}}


@pytest.fixture
def account(testbed):
    account = create_account(testbed)
    with account.open_connections:
        yield account


def get_site_directory(sandbox):
    return sandbox.directory / "state/secdev/sites/testbed"


def is_key_accepted(sandbox, account, key):
    options = f"-F none -oIdentitiesOnly=yes -oIdentityAgent=none -oBatchMode=yes -i {key}"
    destination = f"-p {account.address.port} {account.address.user}@127.0.0.1"
    known = f"-oUserKnownHostsFile={account.directory}/known_hosts"
    return (
        sandbox.run_on_host(f"ssh {options} {known} {destination} true", status=None).returncode
        == 0
    )


def test_without_a_site_the_error_explains_the_setup(sandbox):
    sandbox.host.ensure_image("einstein")
    result = sandbox.run_secdev("einstein", "--", "ssh", "cluster", "true", status=255)
    assert result.stderr.count("secdev site setup") == 2  # at the start, and from ssh
    manifest = sandbox.directory / "config/secdev/site.yaml"
    assert str(manifest) in sandbox.run_secdev("site", "setup", status=1).stderr
    assert "login.example.org" in manifest.read_text()
    assert "still the example" in sandbox.run_secdev("site", "setup", status=1).stderr


def test_setup_shows_the_fingerprint_then_installs_rotates_and_revokes(sandbox, account):
    own_lines = account.run(
        "printf '# no newline' >> .ssh/authorized_keys; cat .ssh/authorized_keys"
    )
    sandbox.write(
        sandbox.directory / "config/secdev/site.yaml", account.render_manifest(hosts=CLUSTER)
    )
    setup = ("site", "setup", "--ssh", copy_user_ssh_config(sandbox, account))
    assert f"--trust {account.fingerprint}" in sandbox.run_secdev(*setup, status=1).stderr
    assert "not accepted" in sandbox.run_secdev(*setup, "--trust", "SHA256:other", status=1).stderr
    assert account.run("cat .ssh/authorized_keys") == own_lines

    result = sandbox.run_secdev(*setup, "--trust", account.fingerprint)
    assert re.search(r"ok +cluster: .*confinement full", result.stdout)
    key, first_key = get_site_directory(sandbox) / "key", sandbox.directory / "first-key"
    installed = account.run("cat .ssh/authorized_keys")
    assert re.fullmatch(r"\nrestrict,pty ssh-ed25519 \S+ secdev@\S+\n", installed[len(own_lines) :])
    assert key.stat().st_mode & 0o777 == 0o600
    sandbox.run_secdev(
        "site", "setup", "--ssh", "false"
    )  # a repeated setup does not need the user's login
    assert account.run("cat .ssh/authorized_keys") == installed

    sandbox.run_on_host(f"cp -p {key} {first_key}")
    assert is_key_accepted(sandbox, account, first_key)
    sandbox.run_secdev(*setup, "--rotate")
    assert (
        is_key_accepted(sandbox, account, first_key),
        is_key_accepted(sandbox, account, key),
    ) == (False, True)
    sandbox.run_secdev(*setup, "--revoke")
    assert account.run("cat .ssh/authorized_keys") == own_lines + "\n"
    assert not key.exists()


def test_an_admin_can_install_the_key(sandbox, account):
    sandbox.write(
        sandbox.directory / "config/secdev/site.yaml", account.render_manifest(hosts=CLUSTER)
    )
    setup = ("site", "setup", "--print-key", "--ssh", "false", "--trust", account.fingerprint)
    line = re.search(r"^restrict.*", sandbox.run_secdev(*setup).stdout, re.MULTILINE)[0]
    account.run(f"echo '{line}' >> .ssh/authorized_keys")
    assert "confinement full" in sandbox.run_secdev(*setup).stdout


def test_a_changed_host_key_is_refused_until_the_user_accepts_it(sandbox, account):
    set_up_site(sandbox, account, hosts=CLUSTER)
    other = (account.directory / "own_key.pub").read_text().split()[1]
    wrong = f"{account.address.known_hosts_name} ssh-ed25519 {other}\n"
    known = sandbox.write(get_site_directory(sandbox) / "known_hosts", wrong)
    setup = ("site", "setup", "--ssh", "false", "--trust", account.fingerprint)
    assert "has changed" in sandbox.run_secdev(*setup, status=1).stderr
    assert (
        "host key of cluster (127.0.0.1) has changed"
        in sandbox.run_secdev("doctor", status=1).stdout
    )
    assert known.read_text() == wrong
    sandbox.run_secdev(*setup, "--new-host-keys")
    assert other not in known.read_text()


def test_the_checks_name_what_each_host_lacks(sandbox, account):
    hosts = {
        "cluster": {"host": "127.0.0.1", "python": "python2"},
        "gpu": {"host": "127.0.0.1", "setup": "module load absent"},
        "math": {"host": "127.0.0.1", "python": "/opt/testbed/no-namespaces", "read_only": "/nope"},
    }
    manifest = account.render_manifest(
        hosts=hosts, confinement="files", mathematica={"kernel": "mma -x"}
    )
    sandbox.write(sandbox.directory / "config/secdev/site.yaml", manifest)
    flags = ("--ssh", copy_user_ssh_config(sandbox, account), "--trust", account.fingerprint)
    output = sandbox.run_secdev("site", "setup", *flags, status=1).stdout
    assert "fail  cluster: python2 on cluster is missing" in output
    # The end of Lmod's error.
    assert re.search(r"fail  gpu: .*setup failed.*absent.*#%Module", output)
    assert re.search(r"warn  math: .*confinement files \(Landlock\)", output)
    assert "warn  math: /nope is not there" in output
    assert "warn  math: Commands cannot find mma." in output


def test_doctor_names_partitions_that_the_cluster_lacks(sandbox, account):
    set_up_site(sandbox, account, hosts=CLUSTER)
    assert "partition" not in sandbox.run_secdev("doctor", status=None).stdout
    manifest = account.render_manifest(hosts=CLUSTER, slurm={"partitions": ["shrot", "gpu"]})
    sandbox.write(sandbox.directory / "config/secdev/site.yaml", manifest)
    output = sandbox.run_secdev("doctor", status=None).stdout
    assert "Slurm has no partition shrot." in output
    assert "gpu, reserved, short" in output


def test_a_manifest_that_an_agent_could_change_is_refused(sandbox, account):
    sandbox.host.ensure_image("einstein")
    manifest_path = sandbox.write("site.yaml", account.render_manifest())
    symlink = sandbox.directory / "link.yaml"
    symlink.symlink_to(manifest_path)
    for path in (manifest_path, symlink):
        result = sandbox.run_secdev(
            "einstein", "--", "true", env={"SECDEV_SITE": str(path)}, status=125
        )
        assert "where an agent can change it" in result.stderr


def test_the_user_opens_a_login_that_needs_a_second_factor(main_host, testbed):
    account = create_account(testbed)
    with open_site_project(main_host, account, "guarded", hosts=CLUSTER) as sandbox:
        testbed.run_as_root(f"usermod --append --groups twofactor {account.address.user}")
        assert "login: prompt" in sandbox.run_inside("ssh cluster true", status=255).stderr
        manifest = account.render_manifest(hosts=CLUSTER, login="prompt")
        sandbox.write(sandbox.directory / "config/secdev/site.yaml", manifest)
        output = sandbox.run_inside("ssh cluster true", status=255).stderr
        assert re.search("(?s)Restarting the idle sandbox.*secdev site login", output)
        assert "in a terminal" in sandbox.run_secdev("site", "login", status=1).stderr
        with open_terminal(sandbox) as terminal:
            terminal.type("secdev site login")
            terminal.wait_for_text("password:")
            terminal.type(PASSWORD)
            terminal.wait_for_text("The login to cluster is open.")
        sandbox.run_inside("ssh cluster touch made; test -e ~/remote/guarded/made")
        sandbox.run_secdev("stop")
        sandbox.run_inside("ssh cluster true")
        assert not sandbox.get_status()["site"]["needs_human"]
        account.set_connection_state("up")  # which ends the account's logins
        assert "has expired" in sandbox.run_inside("ssh cluster true", status=255).stderr
        assert sandbox.get_status()["site"]["needs_human"]
