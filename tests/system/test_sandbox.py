"""The confinement and contents of a sandbox, on both engines, as root and as an ordinary user."""

import json
import os

import pytest

from tests.support.project import open_project


@pytest.fixture(scope="module")
def shared_sandbox(every_host):
    with open_project(every_host) as sandbox:
        sandbox.root = sandbox.mkdir(sandbox.directory / 'thèse: "spin, glass" v2')
        sandbox.write(sandbox.directory / "inputs/data.txt", "42\n")
        sandbox.mkdir(sandbox.directory / "results")
        sandbox.write(sandbox.directory / "private/diary.txt", "not shared\n")
        mounts = (
            "--mount",
            sandbox.directory / "inputs",
            "--mount",
            f"{sandbox.directory}/results:rw",
        )
        sandbox.run_inside("true", "--cpus", "1", "--memory", "600m", *mounts)
        yield sandbox


def test_files_created_inside_belong_to_the_caller(shared_sandbox):
    shared_sandbox.run_inside("mkdir made; echo x > made/file")
    file_status, account = (shared_sandbox.root / "made/file").stat(), shared_sandbox.host.account
    assert (file_status.st_uid, file_status.st_gid) == (account.pw_uid, account.pw_gid)


def test_the_user_has_a_name_a_home_and_the_projects_own_path(shared_sandbox):
    output_lines = shared_sandbox.run_inside(
        "id -un; id -u; touch ~/note; echo ~; pwd"
    ).stdout.splitlines()
    assert output_lines == [
        "secdev",
        str(shared_sandbox.host.account.pw_uid),
        "/home/secdev",
        str(shared_sandbox.root),
    ]


def test_no_privilege_is_left(shared_sandbox):
    status = shared_sandbox.run_inside("cat /proc/self/status").stdout
    for line in ("CapEff:\t0000000000000000", "CapBnd:\t0000000000000000", "NoNewPrivs:\t1"):
        assert line in status
    assert "not permitted" in shared_sandbox.run_inside("unshare --user true", status=1).stderr


def test_there_is_no_route_and_no_resolver(shared_sandbox):
    assert "lo:" in shared_sandbox.run_inside("cat /proc/net/dev").stdout
    assert shared_sandbox.run_inside("tail -n +2 /proc/net/route").stdout == ""
    assert "nameserver" not in shared_sandbox.run_inside("cat /etc/resolv.conf").stdout


def test_the_image_cannot_be_changed(shared_sandbox):
    shared_sandbox.run_inside("touch /tmp/x /var/tmp/x /dev/shm/x")
    for path in ("/opt/secdev/x", "/etc/secdev/instructions.md", "/usr/bin/x", "/etc/passwd"):
        shared_sandbox.run_inside(f"touch {path}", status=1)
    # File modes alone would stop a user other than root, so ask the kernel about the mounts.
    paths = "/tmp /opt/secdev /etc/secdev /usr/bin /etc/passwd"
    script = f"for path in {paths}; do findmnt -no VFS-OPTIONS --target $path | cut -c1-2; done"
    assert shared_sandbox.run_inside(script).stdout.split() == ["rw", "ro", "ro", "ro", "ro"]


def test_only_mounted_host_paths_are_visible(shared_sandbox):
    assert shared_sandbox.run_inside("cat ../inputs/data.txt").stdout == "42\n"
    shared_sandbox.run_inside("echo 1 > ../results/out; ! echo 1 > ../inputs/data.txt")
    assert (shared_sandbox.directory / "results/out").exists()
    assert (shared_sandbox.directory / "inputs/data.txt").read_text() == "42\n"
    assert set(shared_sandbox.run_inside("ls ..").stdout.splitlines()) == {
        "inputs",
        "results",
        shared_sandbox.root.name,
    }
    sockets = shared_sandbox.run_inside("find /run /var /tmp /home /dev -type s || true")
    assert sockets.stdout.split() == ["/run/secdev/warden/warden.sock"]


def test_init_cannot_be_signalled_or_inspected(shared_sandbox):
    shared_sandbox.run_inside("kill -9 1; kill 1; kill -INT 1; cat /proc/self/environ")
    shared_sandbox.run_inside("cat /proc/1/environ", status=1)
    assert shared_sandbox.run_inside("echo alive").stdout == "alive\n"


def test_host_info_and_thread_counts_follow_the_limits(shared_sandbox):
    host_info = json.loads(shared_sandbox.run_inside("host_info --json").stdout)
    assert (host_info["cpus"], host_info["memory_bytes"]) == (1, 600 * 1024**2)
    assert 0 < host_info["memory_available_bytes"] <= host_info["memory_bytes"]
    assert host_info["max_processes"] == max(4096, 128 * os.cpu_count())
    assert (
        shared_sandbox.run_inside("echo $OMP_NUM_THREADS $OPENBLAS_NUM_THREADS").stdout == "1 1\n"
    )
    assert "600 MiB" in shared_sandbox.run_inside("host_info").stdout


def test_memory_is_limited_and_the_cause_is_named(shared_sandbox):
    allocate = "/opt/secdev/bin/python -c 'b\"x\" * ({} * 2**20)'"
    shared_sandbox.run_inside(allocate.format(200))
    oversized_result = shared_sandbox.run_inside(allocate.format(900), status=None)
    assert oversized_result.returncode != 0
    assert "out of memory" in oversized_result.stderr or "MemoryError" in oversized_result.stderr
    shared_sandbox.run_inside("true")


def test_shared_memory_is_usable(shared_sandbox):
    shared_sandbox.run_inside("head -c 100M /dev/zero > /dev/shm/block; rm /dev/shm/block")
    pool = "import multiprocessing; print(multiprocessing.Pool(2).map(abs, [-1, -2]))"
    assert shared_sandbox.run_inside(f"python -c '{pool}'").stdout == "[1, 2]\n"
    assert (
        shared_sandbox.run_inside("df --output=size -B1M /dev/shm | tail -1").stdout.strip()
        == "300"
    )


def test_only_listed_variables_enter_and_no_value_is_stored(shared_sandbox):
    secrets = {"LISTED": "s3cret-value", "UNLISTED": "other-value"}
    environment_text = shared_sandbox.run_inside("env", "--env", "LISTED", env=secrets).stdout
    assert "LISTED=s3cret-value" in environment_text
    assert "other-value" not in environment_text
    dry_run = shared_sandbox.run_secdev("base", "--dry-run", env=secrets).stdout
    assert "LISTED" in dry_run
    state_matches = shared_sandbox.run_on_host(
        "grep -rsa s3cret-value $XDG_STATE_HOME", status=None
    ).stdout
    inspect_output = shared_sandbox.host.call_engine(
        "inspect", shared_sandbox.project.container_name
    ).stdout
    assert "SECDEV_PROJECT" in inspect_output
    assert "s3cret-value" not in dry_run + state_matches + inspect_output


def test_the_home_outlives_a_stop_and_nothing_else_does(shared_sandbox):
    shared_sandbox.run_inside("echo kept > ~/note; touch /tmp/scratch")
    shared_sandbox.run_secdev("stop")
    assert shared_sandbox.host.call_engine(
        "container", "inspect", shared_sandbox.project.container_name
    ).returncode
    assert not shared_sandbox.project.run_directory.exists()
    restarted = shared_sandbox.run_inside("cat ~/note; test ! -e /tmp/scratch")
    assert restarted.stdout == "kept\n"
    assert "--cpus 1 --memory 600m" in restarted.stderr
