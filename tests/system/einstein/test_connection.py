"""The SSH connection and the label, from the daemon's side."""

import threading
import time

import pytest

from secdev.common import process
from secdev.common.errors import SecdevError
from secdev.plugins import ServiceContext
from secdev_einstein.host import ssh_config
from secdev_einstein.host.confinement import ConfinementSpec
from secdev_einstein.host.connection import HostUnreachableError, UserActionRequiredError
from secdev_einstein.host.home.service import RemoteHomeService
from secdev_einstein.host.workspace import get_workspace
from tests.support.waiting import wait_until
from tests.testbed.fixtures import create_account, render_plan


def test_an_unknown_or_changed_host_key_is_refused(make_workspace, account):
    workspace = make_workspace()
    connection, known_hosts = workspace.home_host.connection, workspace.site.known_hosts_path
    valid_entry, other_key = (
        known_hosts.read_text(),
        (account.directory / "own_key.pub").read_text(),
    )
    for text, expected_error in (
        ("", "is unknown"),
        (f"{account.address.known_hosts_name} {other_key}", "changed"),
    ):
        known_hosts.write_text(text)
        with pytest.raises(UserActionRequiredError, match=expected_error):
            connection.ensure_open()
        assert (connection.is_open, known_hosts.read_text()) == (False, text)
    known_hosts.write_text(valid_entry)
    connection.ensure_open()


def test_one_key_is_offered_and_a_refused_login_is_not_repeated(make_workspace, testbed):
    account = create_account(testbed)
    connection = make_workspace(account=account).home_host.connection
    settings = (
        process.run_process(connection.build_direct_argv("-G", "cluster"), cwd=connection.directory)
        .stdout.decode()
        .splitlines()
    )
    identities = [line for line in settings if line.startswith("identit")]
    expected = [
        "identitiesonly yes",
        "identityagent none",
        f"identityfile {connection.site.key_path}",
    ]
    assert sorted(identities) == expected
    testbed.run_as_root(f"sed -i /secdev@/d {account.home}/.ssh/authorized_keys")
    started_at = time.monotonic()
    # Longer than the retry delay after a network failure.
    while time.monotonic() < started_at + 2.5:
        with pytest.raises(UserActionRequiredError, match="refused the login"):
            connection.ensure_open()
        time.sleep(0.2)
    attempts = f"grep -c 'Failed publickey for {account.address.user} ' /var/log/sshd.log"
    assert testbed.run_as_root(attempts) == "1\n"


def test_an_unresponsive_connection_raises_an_error_and_recovers(
    make_workspace, account, monkeypatch
):
    monkeypatch.setitem(ssh_config._COMMON_OPTIONS, "ServerAliveInterval", "1")
    remote = make_workspace().home_host
    with remote.open_session(
        "confine", remote.build_confinement_request("sleep 100", ConfinementSpec())
    ) as session:
        account.set_connection_state("frozen")
        try:
            with pytest.raises(HostUnreachableError, match="was lost"):
                session.wait_for_exit()
        finally:
            account.set_connection_state("up")
    assert remote.run_unconfined("echo healed").stdout == b"healed\n"
    wait_until(lambda: not account.run("pgrep -u $USER -fx 'sleep 100' || true"))


def test_a_csh_login_shell_preserves_special_characters(make_workspace, testbed):
    remote = make_workspace(account=create_account(testbed, shell="/usr/bin/tcsh")).home_host
    result = remote.run_confined("cat <<'END'\n! $x `y` \"ü\" '\nEND", ConfinementSpec())
    assert result.stdout.decode() == '! $x `y` "ü" \'\n'


def test_of_projects_that_race_for_a_label_one_gets_it(make_workspace):
    remotes, results = [make_workspace("raced").home_host for _ in range(3)], []
    assert all(remote.installation for remote in remotes)

    def claim_label(remote):
        try:
            results.append(remote.paths)
        except SecdevError as error:
            results.append("Another project holds" in error.message and None)

    threads = [threading.Thread(target=claim_label, args=(remote,)) for remote in remotes]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert (len(results), results.count(None)) == (3, 2)


@pytest.mark.parametrize("root", ["secdev", "/scratch/$USER"])
def test_an_unclaimed_directory_with_files_requires_adoption(make_workspace, account, root):
    label = f"thesis{len(root)}"
    account.run(f"mkdir -p {root}/{label}; echo draft > {root}/{label}/text")
    workspace = make_workspace(label)
    with pytest.raises(SecdevError, match="holds files that no project has claimed"):
        workspace.home_host.run_confined("true", ConfinementSpec())
    workspace.adopt_label(label)
    result = workspace.home_host.run_confined("cat text $SCRATCH/text", ConfinementSpec())
    assert result.stdout == b"draft\n"


def test_the_home_itself_cannot_hold_the_projects(make_workspace):
    with pytest.raises(SecdevError, match="holds the account's own files"):
        make_workspace("bin", projects="~").home_host.run_unconfined("true")


def test_deleted_remote_directories_are_recreated(make_workspace, account):
    remote = make_workspace(projects="~/my projects").home_host
    remote.run_confined("true", ConfinementSpec())
    account.run("rm -r 'my projects'")
    with pytest.raises(SecdevError, match="did not start"):
        remote.run_confined("true", ConfinementSpec())
    assert b"/my projects/" in remote.run_confined("pwd", ConfinementSpec()).stdout


@pytest.fixture
def make_home_service(make_workspace):
    """The service is not started, so it attempts a mount only when the test requests one."""

    def create_service(label=None):
        project = make_workspace(label).binding.project
        context = ServiceContext(project, None, "einstein", "", threading.Event(), print)
        return RemoteHomeService(context), get_workspace(project)

    return create_service


def refresh_and_get_notices(service):
    service.get_host_handlers()["site.changed"](None)
    return " ".join(service.on_exit())


def test_the_host_key_notice_is_cleared_by_the_setup(make_home_service):
    service, workspace = make_home_service()
    known_hosts = workspace.site.known_hosts_path.rename(workspace.site.directory / "aside")
    workspace.site.known_hosts_path.write_text("")
    assert "host key of cluster" in refresh_and_get_notices(service)
    known_hosts.rename(workspace.site.known_hosts_path)
    assert service.on_exit() == []
    assert workspace.home_host.run_confined("true", ConfinementSpec()).returncode == 0
    assert service.on_exit() == []


@pytest.mark.parametrize("role", ["cluster", "gpu"])
def test_the_held_label_notice_is_cleared_once_another_is_claimed(
    make_home_service, make_workspace, role
):
    assert make_workspace(f"held-{role}").home_host.paths
    service, workspace = make_home_service(f"held-{role}")
    assert "Another project holds" in refresh_and_get_notices(service)
    (workspace.binding.project.root / ".plan/PLAN.md").write_text(render_plan(f"free-{role}"))
    assert workspace.get_host(role).run_confined("true", ConfinementSpec()).returncode == 0
    assert service.on_exit() == []
