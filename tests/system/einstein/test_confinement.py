"""P6 on a real host: two projects on one account, under each confinement method."""

import shlex
from concurrent.futures import ThreadPoolExecutor

import pytest

from secdev.common.errors import SecdevError
from secdev_einstein.host.confinement import JOB_VARIABLES, BindMount, ConfinementSpec, PortForward
from tests.support.waiting import wait_until

PYTHONS = {
    "user namespaces": "/opt/conda/bin/python3.6",
    "bubblewrap": "/opt/testbed/no-unshare",
    "Landlock": "/opt/testbed/no-namespaces",
    "nothing": "/opt/testbed/no-landlock",
}
FULL_METHODS = ["user namespaces", "bubblewrap"]


@pytest.fixture
def make_host(make_workspace):
    def create_host(method="user namespaces", **changes):
        hosts = {"cluster": {"host": "127.0.0.1", "python": PYTHONS[method]}}
        weakest = {"Landlock": "files", "nothing": "none"}.get(method, "full")
        return make_workspace(**{"hosts": hosts, "confinement": weakest, **changes}).home_host

    return create_host


def run_confined(remote, script, status=0, **spec_fields):
    result = remote.run_confined(script, ConfinementSpec(**spec_fields))
    assert result.returncode == status, result
    return result.stdout.decode()


def list_successful_actions(run, actions):
    """Run all `actions` in one session, and return the names of those that succeed."""
    lines = (f"if ({code}) >/dev/null 2>&1; then echo {name}; fi" for name, code in actions.items())
    return set(run("\n".join(lines)).split())


@pytest.mark.parametrize("method", [*FULL_METHODS, "Landlock"])
def test_files_of_the_account_and_of_siblings_are_inaccessible(make_host, account, method):
    remote, sibling = make_host(method), make_host()
    run_confined(sibling, "echo theirs > result; echo theirs > $SCRATCH/result")
    sibling_paths, paths, keys = sibling.paths, remote.paths, f"{account.home}/.ssh/authorized_keys"
    sibling_label = sibling_paths.directory.split("/")[-1]
    allowed = {
        "own": f"echo x > {paths.directory}/mine && cat {paths.directory}/mine",
        "own-scratch": f"echo x > {paths.scratch}/mine",
        "system": "cat /etc/os-release && ls /usr/bin",
        "listed": "module load greeter && greet",
    }
    refused = {
        "read-sibling": f"cat {sibling_paths.directory}/result",
        "list-sibling": f"ls {sibling_paths.directory}",
        "name-sibling": f"ls {account.home}/secdev | grep -x {sibling_label}",
        "write-sibling": f"echo more >> {sibling_paths.directory}/result",
        "sibling-scratch": f"cat {sibling_paths.scratch}/result",
        "through-link": f"ln -sfn {sibling_paths.directory} link; cat link/result",
        "read-dotfile": f"cat {account.home}/.bashrc",
        "plant-dotfile": f"touch {account.home}/.planted",
        "read-keys": f"cat {keys}",
        "write-keys": f"echo >> {keys}",
        "control": f"cat {paths.control}/holder.json",
        "programs": f"touch {remote.installation['programs']}/planted",
    }
    state = (
        f"cat {keys} {sibling_paths.directory}/result; ls -A ~ {remote.installation['programs']}"
    )
    before = account.run(state)
    assert run_confined(remote, "echo $SECDEV_CONFINEMENT").endswith(f"({method})\n")
    assert list_successful_actions(
        lambda script: run_confined(remote, script), allowed | refused
    ) == set(allowed)
    assert account.run(state) == before
    assert list_successful_actions(
        lambda script: remote.run_unconfined(script).stdout.decode(), refused
    ) == set(refused)
    account.run(f"rm ~/.planted {remote.installation['programs']}/planted")


@pytest.mark.parametrize("method", FULL_METHODS)
def test_processes_scheduler_network_and_keyring_are_inaccessible(make_host, account, method):
    remote = make_host(method)
    other_pid = account.run("setsid sleep 300 &>/dev/null & echo $!").strip()
    actions = {
        "signal": f"kill -CONT {other_pid}",
        "see": "pgrep -x sleep",
        "munge": "munge -n",
        "network": "echo > /dev/tcp/127.0.0.1/22",
    }
    assert list_successful_actions(
        lambda script: remote.run_unconfined(script).stdout.decode(), actions
    ) == set(actions)
    assert list_successful_actions(lambda script: run_confined(remote, script), actions) == set()
    keyctl = "import ctypes as c, seccomp as s; l = c.CDLL(None, use_errno=True); "
    keyctl += "l.syscall(s.resolve_syscall(s.Arch(), 'keyctl'), 0, -3, 1); print(c.get_errno())"
    assert remote.run_unconfined(f'python3 -c "{keyctl}"').stdout != b"38\n"
    assert run_confined(remote, f'python3 -c "{keyctl}"') == "38\n"  # ENOSYS
    run_confined(remote, "kill -KILL -1; kill -KILL 0", status=137)
    account.run(f"kill {other_pid}")  # it has survived


@pytest.mark.parametrize("method", FULL_METHODS)
def test_listed_paths_are_read_only_and_hide_private_subdirectories(make_host, account, method):
    account.run("mkdir -p ~/data && echo public > ~/data/table")
    remote, sibling = (
        make_host(method, read_only=["~/data", "/scratch", "/run/munge"]) for _ in "12"
    )
    run_confined(sibling, "echo theirs > $SCRATCH/result")
    actions = {
        "read": f"cat {account.home}/data/table",
        "own-scratch": "touch $SCRATCH/mine",
        "write": f"echo more >> {account.home}/data/table",
        "sibling-scratch": f"cat {sibling.paths.scratch}/result",
        "munge": "munge -n",
    }
    assert list_successful_actions(lambda script: run_confined(remote, script), actions) == {
        "read",
        "own-scratch",
    }
    assert account.run("cat ~/data/table") == "public\n"


@pytest.mark.parametrize("path", ["~", "~/.ssh", "~/secdev/other", "/"])
def test_a_listed_path_cannot_open_private_files(make_host, path):
    with pytest.raises(SecdevError, match="would open private files"):
        run_confined(make_host(read_only=[path]), "true")


def test_the_site_can_allow_its_network(make_host):
    assert run_confined(make_host(network=True), "head -c4 < /dev/tcp/127.0.0.1/22") == "SSH-"


@pytest.mark.parametrize(("method", "level"), [("Landlock", "files"), ("nothing", "none")])
def test_a_weaker_level_must_be_accepted_by_name(make_host, account, method, level):
    stronger = {"files": "full", "none": "files"}[level]
    strict = make_host(method, confinement=stronger)
    with pytest.raises(
        SecdevError, match=r"cannot confine commands \(user namespaces: .*not permitted"
    ):
        run_confined(strict, "touch ran")
    assert account.run(f"ls {strict.paths.directory}") == ""
    assert run_confined(make_host(method), "echo $SECDEV_CONFINEMENT") == f"{level} ({method})\n"


def test_the_strongest_level_is_used_even_where_a_weaker_is_accepted(make_host):
    assert run_confined(make_host(confinement="none"), "echo $SECDEV_CONFINEMENT").startswith(
        "full"
    )


@pytest.mark.parametrize("method", PYTHONS)
def test_nothing_outlives_a_command_or_its_time_limit(make_host, account, method):
    remote = make_host(method)
    temporary = run_confined(remote, "setsid sleep 311 &>/dev/null & touch $TMPDIR/x; echo $TMPDIR")
    result = remote.run_confined("setsid sleep 311 & sleep 311", ConfinementSpec(0.3, "Too long."))
    assert (result.returncode, result.stderr.splitlines()[-1]) == (124, b"secdev: Too long.")
    assert account.run("pgrep -u $USER -fx 'sleep 311' || true") == ""
    assert temporary.strip()
    assert account.run("find /tmp -maxdepth 1 -user $USER") == ""


def test_a_command_that_ignores_the_limit_is_killed(make_host):
    run_confined(make_host(), "trap '' TERM; sleep 300", status=124, time_limit=0.3)


def test_disconnecting_terminates_the_command(make_host, account):
    remote = make_host()
    running = "pgrep -u $USER -fx 'sleep 312' || true"
    with remote.open_session(
        "confine", remote.build_confinement_request("sleep 312", ConfinementSpec())
    ):
        wait_until(lambda: account.run(running))
    wait_until(lambda: not account.run(running))


@pytest.mark.parametrize("method", FULL_METHODS)
def test_a_forward_reaches_only_its_destination(make_host, method):
    forward = PortForward(1234, ("127.0.0.1", 22), "licences.example.org")
    script = "head -c4 < /dev/tcp/licences.example.org/1234; ! echo > /dev/tcp/127.0.0.1/22"
    assert run_confined(make_host(method), script, forwards=[forward]) == "SSH-"


def test_a_job_is_confined_on_its_node_with_devices_and_signals(make_host, account):
    remote = make_host()
    control = remote.paths.control
    remote.run_unconfined("mkdir -p code && echo frozen > code/version")
    payload = f"""trap 'echo signalled; exit 7' USR1
        ls /dev/nvidia0 /dev/infiniband/uverbs0; cat /code/version; echo gpu $CUDA_VISIBLE_DEVICES
        touch /dev/shm/x $TMPDIR/x && echo temporary; munge -n 2>/dev/null; ls {control} 2>/dev/null
        touch started; sleep 100 & wait"""
    spec = ConfinementSpec(
        devices=True, inherit=JOB_VARIABLES, binds=[BindMount(f"{control}/code", "/code")]
    )
    request = remote.build_confinement_request(payload, spec) | {"token": None, "framed": False}
    script = f"#!/bin/sh\nexec {remote.build_command_line('confine', request)}\n"
    submit = "sbatch --parsable -p gpu --gres=gpu:1 -o job.log"
    job = int(remote.run_unconfined(submit, stdin=script.encode()).stdout)
    started = shlex.quote(f"{remote.paths.directory}/started")
    wait_until(lambda: remote.run_unconfined(f"test -e {started}").returncode == 0)
    remote.run_unconfined(f"scancel --batch --signal=USR1 {job}")
    wait_until(lambda: b"ExitCode=7:0" in remote.run_unconfined(f"scontrol show job {job}").stdout)
    assert account.run(f"cat {control}/job.log").splitlines() == [
        *("/dev/infiniband/uverbs0", "/dev/nvidia0", "frozen", "gpu 0", "temporary", "signalled")
    ]
    run_confined(remote, "test -e /dev/nvidia0", status=1)


# Simulates an automounter, in a user namespace in which the account may mount.
MOUNTER = """
mount -t tmpfs --make-shared tmpfs $1/listed
mkdir $1/listed/late
echo $$ >$1/pid
read directory <$1/trigger
mount -t tmpfs tmpfs $1/listed/late
touch $1/listed/late/unconfined $directory/mounted
sleep 300
"""


@pytest.mark.parametrize("method", FULL_METHODS)
def test_a_later_mount_below_a_listed_path_is_not_writable(make_host, account, method):
    base = account.run("mktemp -d -p ~").strip()
    mounter = shlex.join(["unshare", "-cm", "--keep-caps", "sh", "-ec", MOUNTER, "-", base])
    account.run(f"cd {base}; mkdir listed; mkfifo trigger; setsid -f {mounter} &>log </dev/null")
    pid = wait_until(lambda: account.run(f"cat {base}/pid || true").strip())
    enter = f"nsenter -t {pid} -U -m --preserve-credentials"
    wrapper = f'#!/bin/sh\nexec {enter} --wdns="$PWD" {PYTHONS[method]} "$@"'
    account.run(f"echo {shlex.quote(wrapper)} >{base}/python; chmod +x {base}/python")
    hosts = {"cluster": {"host": "127.0.0.1", "python": f"{base}/python"}}
    remote = make_host(method, hosts=hosts, read_only=[f"{base}/listed"])
    directory, late = remote.paths.directory, f"{base}/listed/late"
    script = f"touch started; until test -e mounted; do sleep 0.2; done; sleep 1; touch {late}/file"
    with ThreadPoolExecutor() as executor:
        future = executor.submit(remote.run_confined, script, ConfinementSpec())
        wait_until(lambda: remote.run_unconfined(f"test -e {directory}/started").returncode == 0)
        account.run(f"echo {directory} >{base}/trigger")
        stderr_text = future.result().stderr.decode()
    assert account.run(f"{enter} ls {late}") == "unconfined\n"
    assert (
        "the host mounted" if method == "bubblewrap" else "Read-only file system"
    ) in stderr_text
    assert run_confined(remote, f"ls {late}; ! touch {late}/file") == "unconfined\n"
    account.run(f"kill -- -{pid}")
