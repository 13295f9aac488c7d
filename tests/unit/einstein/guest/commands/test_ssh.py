import subprocess
import sys

import pytest

from secdev.common.errors import SecdevError
from secdev.common.schema import decode_message
from secdev_einstein.common.site_models import SshRequest
from secdev_einstein.guest.commands import ssh
from secdev_einstein.host import site


@pytest.mark.parametrize(
    ("line", "host", "command"),
    [
        ("cluster", "cluster", ""),
        ("gpu ls -l", "gpu", "ls -l"),
        ("-l bob -p 22 alice@math -t top -d 1", "math", "top -d 1"),
        ("-oForwardAgent=no -s -- cluster sftp", "cluster", "sftp"),
        ("-- cluster -x", "cluster", "-x"),
        ("cluster -- ls", "cluster", "ls"),
    ],
)
def test_ssh_reads_its_arguments_as_openssh_does(line, host, command):
    invocation = ssh.parse_arguments(line.split())
    ssh.check_options(invocation)
    assert invocation[:2] == (host, command)


@pytest.mark.parametrize("line", ["example.org ls", "-V", "-G cluster", "-Z cluster"])
def test_other_calls_go_to_openssh(line):
    assert ssh.parse_arguments(line.split()) is None


@pytest.mark.parametrize(("host", "listed"), [("me@clutser", True), ("example.org", False)])
def test_an_unqualified_host_that_fails_lists_the_aliases(host, listed):
    program = [sys.executable, "-c", f"from {ssh.__name__} import main; main()"]
    offline_options = ["-F", "none", "-oProxyCommand=false"]
    result = subprocess.run(
        [*program, *offline_options, host, "ls"], capture_output=True, text=True
    )
    assert (result.returncode, "cluster, gpu, math" in result.stderr) == (255, listed)


@pytest.mark.parametrize("flags", ["-D 1080", "-NL1:a:2", "-J gpu", "-o LocalForward=1", "-X"])
def test_forwarding_is_refused(flags):
    with pytest.raises(SecdevError, match="nothing can be forwarded"):
        ssh.check_options(ssh.parse_arguments([*flags.split(), "cluster"]))


def test_the_request_matches_the_daemons_schema(monkeypatch):
    monkeypatch.setenv("GIT_PROTOCOL", "version=2")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(ssh.os, "isatty", lambda _: True)
    monkeypatch.setattr(ssh.termios, "tcgetwinsize", lambda _: (24, 80))
    message = ssh.build_request(ssh.parse_arguments(["-ts", "gpu", "sftp"]))
    assert decode_message(message, SshRequest, "The request").to_message() == message


def test_the_aliases_are_the_sites_roles():
    assert ssh.ALIASES == site.ROLES
