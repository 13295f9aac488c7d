"""Real clients in real sandboxes, against servers on the host's loopback.

127.0.0.2 goes through the proxy's port. Names under .test are known only to the upstream proxy.
"""

import base64
import io
import json
import re
import subprocess
import tarfile
import zipfile
from contextlib import ExitStack
from types import SimpleNamespace

import pytest
import trustme

from tests.support import web
from tests.support.daemon import kill_process, kill_supervisor_and_daemon
from tests.support.project import open_project
from tests.support.waiting import wait_until

PASSWORD = "Xyzzy-7-plugh"
REFUSALS_PATH = "/run/secdev/warden/refused.txt"
FETCH_COMMANDS = {
    "curl": "curl -fsS {}",
    "python": "python -c 'import sys, urllib.request as r; "
    "sys.stdout.buffer.write(r.urlopen(sys.argv[1]).read())' {}",
    "node": "node -e 'fetch(process.argv[1]).then(r => r.text()).then(console.log)' {}",
}
FLOOD_SCRIPT = """
import socket
held = [socket.create_connection(("127.0.0.1", 3128)) for _ in range(600)]
print(held[-1].recv(200))
for connection in held[:500]:
    connection.sendall(bytes(range(256)))
"""


def create_packages(directory):
    """Create a wheel, an npm package and a git repository in `directory`."""
    (directory / "simple/tiny").mkdir(parents=True)
    with zipfile.ZipFile(directory / "simple/tiny/tiny-1.0-py3-none-any.whl", "w") as wheel:
        wheel.writestr("tiny.py", "print('tiny')")
        dist_info = "tiny-1.0.dist-info"
        wheel.writestr(f"{dist_info}/METADATA", "Metadata-Version: 2.1\nName: tiny\nVersion: 1.0\n")
        wheel.writestr(f"{dist_info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr(f"{dist_info}/RECORD", "")
    with tarfile.open(directory / "tiny.tgz", "w:gz") as package:
        member, text = tarfile.TarInfo("package/package.json"), b'{"name":"tiny","version":"1.0.0"}'
        member.size = len(text)
        package.addfile(member, io.BytesIO(text))
    script = """git init -q repository; cd repository; echo tiny > file; git add file
        git -c user.name=n -c user.email=n@example.org commit -qm one; git update-server-info"""
    subprocess.run(["bash", "-ec", script], cwd=directory, check=True)


@pytest.fixture(scope="module")
def servers(tmp_path_factory):
    directory, authority = tmp_path_factory.mktemp("site"), trustme.CA()
    create_packages(directory)
    certificate = authority.issue_cert("data.test", "other.test", "localhost", "127.0.0.2")
    with ExitStack() as stack:
        direct_server = stack.enter_context(web.run_site(directory, certificate, "127.0.0.2"))
        https_server = stack.enter_context(web.run_site(directory, certificate))
        http_server = stack.enter_context(web.run_site(directory))
        routes = {"data.test:443": https_server.port, "data.test:80": http_server.port}
        routes |= {"other.test:443": https_server.port}
        upstream_proxy = stack.enter_context(web.run_upstream_proxy(f"ada:{PASSWORD}", routes))
        yield SimpleNamespace(
            authority=authority,
            direct_server=direct_server,
            target=f"127.0.0.2:{direct_server.port}",
            https_server=https_server,
            http_server=http_server,
            upstream_proxy=upstream_proxy,
        )


def configure_upstream_proxy(sandbox, servers):
    """Set the environment of an institute that has its own proxy and CA."""
    url = f"http://ada:{PASSWORD}@127.0.0.1:{servers.upstream_proxy.port}"
    proxies = dict.fromkeys(("httpProxy", "httpsProxy", "ftpProxy", "allProxy", "noProxy"), url)
    sandbox.write(
        sandbox.directory / "docker/config.json", json.dumps({"proxies": {"default": proxies}})
    )
    pem = servers.authority.cert_pem.bytes() + servers.authority.private_key_pem.bytes()
    sandbox.env |= dict.fromkeys(("https_proxy", "HTTP_PROXY"), url)
    sandbox.env["REQUESTS_CA_BUNDLE"] = str(sandbox.write(sandbox.directory / "institute.pem", pem))
    if sandbox.host.engine == "docker":
        sandbox.env["DOCKER_CONFIG"] = str(sandbox.directory / "docker")
    return sandbox


@pytest.fixture(scope="module")
def shared_sandbox(engine_host, servers):
    with open_project(engine_host) as sandbox:
        flags = ("--allow", "data.test", "--allow", servers.target)
        configure_upstream_proxy(sandbox, servers).run_inside("true", *flags)
        yield sandbox


@pytest.fixture(scope="module")
def main_sandbox(main_host, servers):
    with open_project(main_host) as sandbox:
        configure_upstream_proxy(sandbox, servers).run_inside("true")
        yield sandbox


@pytest.fixture
def sandbox(main_sandbox):
    """A running sandbox with the default list."""
    main_sandbox.run_inside("true", "--reset")
    return main_sandbox


def fetch_hello(sandbox, url, *flags):
    """Return the response body, or None if curl fails."""
    return sandbox.run_inside(f"curl -fsS {url}/hello", *flags, status=None).stdout or None


@pytest.mark.parametrize("client", FETCH_COMMANDS)
def test_clients_need_no_set_up(shared_sandbox, servers, client):
    base_urls = (f"https://{servers.target}", "https://data.test", "http://data.test")
    script = "; ".join(FETCH_COMMANDS[client].format(f"{base_url}/hello") for base_url in base_urls)
    result = shared_sandbox.run_inside(script)
    assert (result.stdout.split(), result.stderr) == (["hello"] * 3, "")


def test_installers_and_git_need_no_set_up(shared_sandbox):
    result = shared_sandbox.run_inside("""
        cd "$(mktemp -d)"
        pip install -q --target p --index-url https://data.test/simple tiny; python p/tiny.py
        uv pip install -q --target u --default-index https://data.test/simple tiny; python u/tiny.py
        npm install --silent --no-audit --no-update-notifier https://data.test/tiny.tgz
        ls node_modules
        git clone -q https://data.test/repository/.git g; cat g/file
    """)
    assert result.stdout.split() == ["tiny"] * 4


def test_a_connection_that_bypasses_the_proxy_fails(shared_sandbox, servers):
    assert fetch_hello(shared_sandbox, f"https://{servers.target}") == "hello\n"
    request_count = len(servers.direct_server.seen)
    shared_sandbox.run_inside(f"curl --noproxy '*' https://{servers.target}/hello", status=7)
    assert len(servers.direct_server.seen) == request_count


def test_the_hosts_proxy_password_and_ca_key_stay_outside(shared_sandbox):
    assert fetch_hello(shared_sandbox, "https://data.test") == "hello\n"
    guest_output = shared_sandbox.run_inside(
        'env; cat "$SSL_CERT_FILE"; cat /run/secdev/warden/*.txt || true'
    ).stdout
    outputs = [
        guest_output,
        shared_sandbox.run_secdev("base", "--dry-run").stdout,
        shared_sandbox.host.call_engine("inspect", shared_sandbox.project.container_name).stdout,
        (shared_sandbox.project.state / "warden.log").read_text(),
        (shared_sandbox.project.run_directory / "sandbox.json").read_text(),
    ]
    for secret in (PASSWORD, base64.b64encode(f"ada:{PASSWORD}".encode()).decode(), "PRIVATE KEY"):
        assert not any(secret in text for text in outputs)


def test_a_listed_port_of_the_hosts_loopback_appears_inside(shared_sandbox, servers):
    target = f"localhost:{servers.https_server.port}"
    assert fetch_hello(shared_sandbox, f"https://{target}") is None
    assert fetch_hello(shared_sandbox, f"https://{target}", "--allow", target) == "hello\n"
    shared_sandbox.run_secdev("allow", "--remove", target)
    assert fetch_hello(shared_sandbox, f"https://{target}") is None
    own_server = f"import socket; socket.create_server(('localhost', {servers.https_server.port}))"
    shared_sandbox.run_inside(f'python -c "{own_server}"')


def test_the_command_in_a_refusal_allows_the_host(sandbox, servers):
    servers.upstream_proxy.seen.clear()
    command = "secdev allow other.test"
    refused = sandbox.run_inside("curl https://other.test || curl https://other.test", status=56)
    assert f"To allow it, run on the host: {command}" in refused.stderr
    assert command in sandbox.run_inside(f"cat {REFUSALS_PATH}").stdout
    assert servers.upstream_proxy.seen == []
    assert f"other.test:443 2x (not on the list): {command}" in sandbox.run_secdev("status").stdout

    sandbox.run_on_host(command)
    assert fetch_hello(sandbox, "https://other.test") == "hello\n"
    assert "other.test" not in json.dumps(sandbox.get_status()["network"]["refused"])
    assert "other.test" not in sandbox.run_inside(f"cat {REFUSALS_PATH}").stdout
    sandbox.run_secdev("stop")
    assert fetch_hello(sandbox, "https://other.test") == "hello\n"


def test_every_client_prints_the_hint_for_its_own_refusal(main_sandbox):
    clients = {
        "curl": "curl -sS https://curl.test",
        "git": "git ls-remote https://git.test/x",
        "mamba": "micromamba create -yp /tmp/m --override-channels -c https://mamba.test/c x",
        "python": FETCH_COMMANDS["python"].format("https://python.test"),
        "pip": "pip download --retries 1 --index-url https://pip.test x",
        "npm": "npm view --no-update-notifier --registry https://npm.test x",
    }
    main_sandbox.run_inside(
        "".join(f"! {command} 2> {name}.stderr\n" for name, command in clients.items())
    )
    for name in clients:
        stderr_text = (main_sandbox.root / f"{name}.stderr").read_text()
        assert set(re.findall(r"secdev allow (\w+)\.test", stderr_text)) == {name}, stderr_text


def test_a_tunnel_cannot_be_used_for_another_name(sandbox):
    assert fetch_hello(sandbox, "https://data.test", "--allow", "data.test") == "hello\n"
    assert (
        fetch_hello(sandbox, "--connect-to other.test:443:data.test:443 https://other.test") is None
    )
    assert "another server name" in sandbox.run_inside(f"tail -1 {REFUSALS_PATH}").stdout


def test_modes_and_the_admins_cap(sandbox, servers):
    assert fetch_hello(sandbox, "https://other.test", "--network", "public") == "hello\n"
    sandbox.configure("caps: {network: listed}")
    assert fetch_hello(sandbox, "https://other.test") is None
    assert "capped by config.yaml" in sandbox.run_secdev("status").stdout
    sandbox.configure("")
    assert fetch_hello(sandbox, "https://other.test", "--allow", "other.test") == "hello\n"
    assert fetch_hello(sandbox, "https://other.test", "--network", "none") is None


@pytest.mark.parametrize(
    "command", [("allow", "--remove", "data.test"), ("base", "--reset", "true")]
)
def test_removing_a_host_closes_an_open_stream(sandbox, servers, command):
    sandbox.run_secdev("allow", "data.test")
    argv = ("secdev", "base", "--", "curl", "-sN", "https://data.test/stream")
    with sandbox.popen(*argv, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as curl:
        assert curl.stdout.readline() == b"first\n"
        sandbox.run_secdev(*command)
        assert curl.wait(10) != 0
        assert curl.stdout.read() == b""
    servers.https_server.release.release()


def test_an_unreadable_list_refuses_everything(sandbox):
    assert fetch_hello(sandbox, "https://data.test", "--allow", "data.test") == "hello\n"
    options = sandbox.project.state / "options.json"
    valid_content = options.read_text()
    script = "echo in; read; curl -s http://data.test/hello; read; curl -s http://data.test/hello"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with sandbox.popen("secdev", "base", "--", "bash", "-c", script, **pipes) as agent:
        agent.stdout.readline()
        for text, expected in (
            (valid_content[:-9], "the list cannot be read"),
            (valid_content, "hello"),
        ):
            options.write_text(text)
            print(file=agent.stdin, flush=True)
            assert expected in agent.stdout.readline()


def test_there_is_no_network_until_the_daemon_is_restarted(sandbox):
    assert fetch_hello(sandbox, "https://data.test", "--allow", "data.test") == "hello\n"
    script = "echo in; read; curl -s https://data.test/hello; echo $?"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with sandbox.popen("secdev", "base", "--", "bash", "-c", script, **pipes) as agent:
        agent.stdout.readline()
        kill_supervisor_and_daemon(sandbox)
        assert agent.communicate("\n")[0] in ("7\n", "56\n")
    kill_supervisor_and_daemon(sandbox)  # the command's exit restarted the daemon
    sandbox.run_secdev(
        "ls", env={"https_proxy": "", "HTTP_PROXY": ""}
    )  # from a shell without the proxy
    assert fetch_hello(sandbox, "https://data.test") == "hello\n"


def test_the_network_returns_after_a_daemon_crash_without_a_host_command(sandbox):
    assert fetch_hello(sandbox, "https://data.test", "--allow", "data.test") == "hello\n"
    script = "echo in; read; until curl -sf https://data.test/hello; do sleep 0.1; done"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with sandbox.popen("secdev", "base", "--", "bash", "-c", script, **pipes) as agent:
        agent.stdout.readline()
        kill_process(sandbox.daemon_pid)
        assert agent.communicate("\n", timeout=60)[0] == "hello\n"


def test_the_proxy_bounds_a_connection_flood_and_recovers(sandbox):
    assert fetch_hello(sandbox, "https://data.test", "--allow", "data.test") == "hello\n"
    sandbox.write("flood.py", FLOOD_SCRIPT)
    assert "proxy is full" in sandbox.run_inside("python flood.py").stdout
    wait_until(lambda: fetch_hello(sandbox, "https://data.test") == "hello\n")
    assert (sandbox.project.state / "warden.log").stat().st_size < 10_000


def test_the_effective_allowlist_includes_the_images_registries(sandbox):
    default_hosts = json.loads(sandbox.run_secdev("allow", "--json").stdout)["in_force"]
    registry = sandbox.run_inside("npm config get registry").stdout.split("/")[2].partition(":")[0]
    assert any(host.startswith(f"{registry}:") for host in default_hosts)
    assert "arxiv.org" in default_hosts
    assert set(default_hosts) < set(
        json.loads(sandbox.run_secdev("allow", "--json", "github").stdout)["in_force"]
    )
