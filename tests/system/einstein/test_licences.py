"""Licences, seats and orphans, in a real sandbox with the scripted kernel of support/wolfram."""

import shlex
import signal
import subprocess
from contextlib import contextmanager

import pytest

from tests.support.hosts import CHECKOUT
from tests.support.waiting import wait_until
from tests.testbed.fixtures import open_site_project, render_plan

ENDLESS_CODE = "print('begun', flush=True); time.sleep(1000)"
SHORT_HEARTBEAT_COMMAND = """/opt/secdev/bin/python -I -c '
from secdev_einstein.guest.mathematica import run
from secdev_einstein.guest.commands.mathematica import main
run.HEARTBEAT_TIMEOUT_SECONDS = 4
main()'"""


class LicenceServer:
    def __init__(self, account):
        self.account = account
        account.run("mkdir wolfram mathlm")
        for name in ("math", "mathlm.py"):
            text = (CHECKOUT / "tests/support/wolfram" / name).read_text()
            account.run(f"printf %s {shlex.quote(text)} > wolfram/{name}; chmod +x wolfram/*")
        self.port = int(account.run("cd mathlm; python3 ../wolfram/mathlm.py"))

    def set_responses(self, *responses):
        self.account.run(f"echo {' '.join(responses)} > mathlm/responses; : > mathlm/requests")

    def read_requests(self):
        return self.account.run("cat mathlm/requests").split()

    def count_held_licences(self):
        return len(self.account.run("ls mathlm/held").split())


@pytest.fixture(scope="module")
def server(account):
    return LicenceServer(account)


@pytest.fixture(scope="module")
def sandbox(main_host, account, server):
    """The account's login shell prints output."""
    site = {
        "hosts": {"math": {"host": "127.0.0.1"}},
        "setup": [f"export MATHLM_PORT={server.port} PATH={account.home}/wolfram:$PATH"],
        "read_only": ["~/wolfram"],
        "mathematica": {
            "licence_server": "inner",
            "licence_ports": [server.port],
            "licence_wait": "6s",
            "seats": 1,
        },
    }
    account.run("sed -i '1i [[ $BASH_EXECUTION_STRING != *python3* ]] || echo Welcome' .bashrc")
    with open_site_project(main_host, account, "licences", **site) as sandbox:
        yield sandbox


def run_code(sandbox, code, flags="", **options):
    return sandbox.run_inside(f"mathematica {flags} -c {shlex.quote(code)}", **options)


@contextmanager
def start_code(sandbox, code, program="mathematica", **options):
    argv = ("secdev", sandbox.image, "--", "bash", "-c", f"exec {program} -c {shlex.quote(code)}")
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with sandbox.popen(*argv, text=True, **pipes, **options) as child:
        try:
            yield child
        finally:
            child.kill()


def test_the_kernel_reaches_the_licence_server_and_nothing_else(sandbox, account, server):
    probe = "import socket; print(socket.socket().connect_ex(('inner', 22)) == 0, {})"
    probe = probe.format(f"__import__('os').path.exists('{account.home}/.ssh')")
    assert account.run(shlex.join(["python3", "-c", probe])).endswith("True True\n")
    server.set_responses()
    assert run_code(sandbox, probe).stdout == "False False\n"
    assert server.read_requests() == ["granted"]
    wait_until(lambda: not server.count_held_licences())


@pytest.mark.parametrize(
    ("response", "expected_text"),
    [("unactivated", "not activated"), ("prompt", "valid password"), ("exhausted", "Kernel for")],
)
def test_a_licence_failure_is_reported_and_retried(sandbox, server, response, expected_text):
    server.set_responses(response)
    result = run_code(sandbox, "print('once')")
    assert (result.stdout, server.read_requests()) == ("once\n", [response, "granted"])
    assert "no licence (" in result.stderr
    assert expected_text in result.stderr


def test_a_persistent_licence_failure_is_not_reported_as_a_lost_connection(sandbox, server):
    server.set_responses(*["unactivated"] * 9)
    result = run_code(sandbox, "print('never')", status=75)
    assert result.stdout == ""
    assert "got no licence, so nothing was run: Your product is not activated" in result.stderr


def test_no_other_failure_is_retried(sandbox, server):
    server.set_responses("broken")
    assert "libWolframEngine.so" in run_code(sandbox, "pass", status=125).stderr
    result = run_code(sandbox, "print('license-related problem'); sys.exit(255)", status=255)
    assert "The kernel exited with status 255" in result.stderr
    assert "killed by signal 9" in run_code(sandbox, "os.kill(os.getpid(), 9)", status=137).stderr
    assert "exited before the script's end" in run_code(sandbox, "sys.exit(0)", status=1).stderr
    assert server.read_requests() == ["broken", *["granted"] * 3]


def test_a_timeout_kills_a_kernel_that_ignores_sigterm_and_its_child(sandbox, server):
    assert run_code(sandbox, ENDLESS_CODE, "--timeout 1s", status=124).stdout == "begun\n"
    wait_until(lambda: not server.count_held_licences())
    assert "at most 1h" in run_code(sandbox, ENDLESS_CODE, "--timeout 2h", status=255).stderr


def test_ctrl_c_frees_the_licence_and_a_seat_for_which_another_project_waits(sandbox, server):
    other = sandbox.directory / "other"
    sandbox.write(other / ".plan/PLAN.md", render_plan("other"))
    server.set_responses()
    with start_code(sandbox, ENDLESS_CODE) as first:
        assert first.stdout.readline() == "begun\n"
        with start_code(sandbox, "print('second')", cwd=other) as second:
            assert any("seats (1) are taken" in line for line in second.stderr)
            assert (server.read_requests(), server.count_held_licences()) == (["granted"], 1)
            first.send_signal(signal.SIGINT)
            assert first.wait(60) == 130
            assert (second.stdout.read(), second.wait(60)) == ("second\n", 0)
    wait_until(lambda: not server.count_held_licences())


@pytest.mark.parametrize("fault", ["down", "frozen"])
def test_a_lost_connection_frees_the_licence(sandbox, account, server, fault):
    wait_until(lambda: sandbox.run_inside("ssh math true", status=None).returncode == 0)
    server.set_responses()
    with start_code(
        sandbox, ENDLESS_CODE, SHORT_HEARTBEAT_COMMAND if fault == "frozen" else "mathematica"
    ) as child:
        assert child.stdout.readline() == "begun\n"
        assert server.count_held_licences() == 1
        account.set_connection_state(fault)
        try:
            wait_until(lambda: not server.count_held_licences(), timeout=60)
        finally:
            account.set_connection_state("up")
        assert child.wait(60) == 255
        assert "The connection to math was lost" in child.stderr.read()
    assert server.read_requests() == ["granted"]
    wait_until(lambda: sandbox.run_inside("ssh math true", status=None).returncode == 0)


def test_a_large_result_stays_on_the_host_and_nothing_else_does(sandbox, account):
    result = run_code(
        sandbox, "open('large', 'w').truncate(101 << 20); Path('small').write_text('x')"
    )
    path = result.stderr.partition("so it stays at math:")[2].strip()
    assert account.run(f"stat -c %s secdev/licences/{path}") == f"{101 << 20}\n"
    assert [(sandbox.root / name).exists() for name in ("large", "small")] == [False, True]
    assert account.run("find /tmp secdev -name small 2>/dev/null || true") == ""
