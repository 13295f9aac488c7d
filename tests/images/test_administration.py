"""What an admin does: manifests of their own, mirrors, and sharing. Every layer here is small."""

import base64
import http.server
import json
import os
import shutil
import signal
import socket
import ssl
import subprocess
import sys
import threading
from pathlib import Path

import pytest
import trustme

from secdev.engine.podman import build_ulimit_flags
from secdev.images.store import LAYER_LABEL
from tests.support.hosts import skip_or_fail
from tests.support.waiting import wait_until

MAKE_PACKAGE = Path(__file__).with_name("work") / "make_package.py"
PASSWORD = "made-up-password"
PRINT_STALE_IMAGES_CODE = """
from secdev.images.store import list_stale_images
from secdev.engine.selection import find_engine
print(*list_stale_images(find_engine()))
"""


class AdminFixture:
    """Writes the manifest of one image, which has a name and content of its own."""

    def __init__(self, sandbox):
        self.sandbox = sandbox
        self.name = f"trial-{os.urandom(4).hex()}"
        self.images_directory = sandbox.directory / "config/secdev/images"

    def write_manifest(self, text, **files):
        self.sandbox.write(self.images_directory / f"{self.name}.yaml", text)
        for name, content in files.items():
            self.write_file(f"{name}.sh", content)

    def write_file(self, path, content):
        return self.sandbox.write(self.images_directory / self.name / path, content)

    def write_auxiliary_manifest(self):
        """A few bytes on the Debian root, so that copying it is quick."""
        self.write_manifest(
            "parent: debian\nsandbox: false", setup="head -c 8 /dev/urandom | od >/stamp"
        )

    def build(self, *flags, **options):
        return self.sandbox.run_secdev("build", self.name, *flags, **options)

    def run_script(self, reference, script):
        flags = ["--rm", "--network=none"]
        if self.sandbox.host.engine == "podman":
            flags += build_ulimit_flags()
        result = self.sandbox.host.call_engine("run", *flags, reference, "sh", "-c", script)
        assert result.returncode == 0, result.stderr
        return result.stdout.strip()

    def list_tags(self):
        output = self.sandbox.host.call_engine(
            "images", "--format", "{{.Repository}}:{{.Tag}}"
        ).stdout
        return [tag for tag in output.split() if self.name in tag]

    def remove_images(self):
        for tag in self.list_tags():
            self.sandbox.host.call_engine("rmi", tag)

    def get_state(self):
        output = json.loads(self.sandbox.run_secdev("image", "list", "--json").stdout)
        return next(row["state"] for row in output if row["name"] == self.name)


def _open_admin(sandbox):
    admin = AdminFixture(sandbox)
    yield admin
    sandbox.run_secdev("stop", "--all")
    admin.remove_images()


@pytest.fixture
def admin(sandbox):
    yield from _open_admin(sandbox)


@pytest.fixture
def engine_admin(engine_sandbox):
    yield from _open_admin(engine_sandbox)


@pytest.fixture
def python_index(tmp_path):
    """A Python index on loopback that requires a password, with a certificate from a test CA."""
    subprocess.run([sys.executable, MAKE_PACKAGE, "wheel", "probe"], cwd=tmp_path, check=True)
    wheel = tmp_path / "probe-1.0-py3-none-any.whl"
    login = "Basic " + base64.b64encode(f"admin:{PASSWORD}".encode()).decode()

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            page = f'<a href="/{wheel.name}">{wheel.name}</a>'.encode()
            body = wheel.read_bytes() if self.path.endswith(".whl") else page
            self.send_response(200 if self.headers["Authorization"] == login else 401)
            self.send_header("Content-Type", "text/html")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body if self.command == "GET" else b"")

        do_HEAD = do_GET

    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield f"127.0.0.1:{server.server_port}", authority.cert_pem.bytes()
        server.shutdown()


@pytest.fixture
def registry(tmp_path):
    if not shutil.which("docker-registry"):
        skip_or_fail("docker-registry is not installed")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    settings = {
        "version": "0.1",
        "storage": {"filesystem": {"rootdirectory": str(tmp_path / "registry")}},
        "http": {"addr": f"127.0.0.1:{port}"},
    }
    (tmp_path / "registry.yml").write_text(json.dumps(settings))

    def is_listening():
        with socket.socket() as client:
            return client.connect_ex(("127.0.0.1", port)) == 0

    argv = ["docker-registry", "serve", tmp_path / "registry.yml"]
    with subprocess.Popen(argv, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            wait_until(is_listening, what="the registry")
            yield f"127.0.0.1:{port}/lab"
        finally:
            server.terminate()


def test_a_custom_image_from_a_mirror_keeps_no_secret(engine_admin, python_index):
    admin, (address, certificate) = engine_admin, python_index
    sandbox = admin.sandbox
    admin.write_manifest("parent: base\npython: [probe==1.0]\nenvironment: {SITE: a b}")
    admin.write_file("files/usr/local/bin/greet", "#!/bin/sh\necho hello\n").chmod(0o700)
    admin.write_file("instructions.md", "Ask before using the telescope.")
    bundle = sandbox.write(sandbox.directory / "ca.pem", certificate)
    proxy = f"http://admin:{PASSWORD}@127.0.0.1:9"
    sandbox.write(
        sandbox.directory / "docker/config.json",
        json.dumps({"proxies": {"default": {"ftpProxy": proxy}}}),
    )
    env = {
        "DOCKER_CONFIG": str(sandbox.directory / "docker"),
        "https_proxy": proxy,
        "no_proxy": "127.0.0.1",
    }

    sandbox.configure(f"build: {{python_index: 'https://{address}/simple', ca_bundle: {bundle}}}")
    assert "failed" in admin.build(status=1, env=env).stderr
    assert admin.list_tags() == []
    mirror = f"https://admin:{PASSWORD}@{address}/simple"
    sandbox.configure(f"build: {{python_index: '{mirror}', ca_bundle: {bundle}}}")
    assert (
        "probe==1.0"
        in Path(sandbox.run_secdev("image", "lock", admin.name).stdout.strip()).read_text()
    )
    reference = admin.build(env=env).stdout.strip()

    script = "greet; echo $SITE; python -c 'import probe'; cat /etc/secdev/instructions.md"
    output = sandbox.run_secdev(admin.name, "--", "sh", "-ec", script).stdout
    assert output.startswith("hello\na b\n")
    assert "telescope" in output
    assert "probe==1.0" in output

    inspect_output = sandbox.host.call_engine("image", "inspect", reference).stdout
    assert json.loads(inspect_output)[0]["Config"]["Labels"]["secdev.hosts.pip"] == address
    assert json.loads(inspect_output)[0]["Config"]["Labels"]["secdev.hosts.mirrors"] == address
    history = sandbox.host.call_engine("history", "--no-trunc", reference).stdout
    logs = "".join(log.read_text() for log in sandbox.directory.glob("state/secdev/builds/*"))
    assert PASSWORD not in inspect_output + history + logs
    search_command = (
        "find / -xdev -type f -newer /etc/skel/.venv/pyvenv.cfg -print0 | xargs -0r grep -l"
    )
    assert "/etc/pip.conf" in admin.run_script(reference, f"{search_command} {address}")
    assert admin.run_script(reference, f"{search_command} {PASSWORD} || true") == ""


def test_only_what_changed_is_rebuilt(admin):
    admin.write_auxiliary_manifest()
    assert "to build" in admin.build("--dry-run").stdout
    assert admin.get_state() == "not built"
    first = admin.build().stdout.strip()
    repeated_build = admin.build()
    assert (repeated_build.stdout.strip(), repeated_build.stderr) == (first, "")
    assert "to build" not in admin.build("--dry-run").stdout

    admin.write_file("files/note", "new")
    assert admin.get_state() == "out of date"
    second = admin.build().stdout.strip()
    assert admin.run_script(second, "cat /note /stamp") == "new" + admin.run_script(
        first, "cat /stamp"
    )
    stale_references = admin.sandbox.host.run_python(
        PRINT_STALE_IMAGES_CODE, env=admin.sandbox.env
    ).split()
    assert [tag for tag in stale_references if admin.name in tag] == [first]


def test_of_simultaneous_builds_one_does_the_work(admin):
    admin.write_auxiliary_manifest()
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    builds = [admin.sandbox.popen("secdev", "build", admin.name, **pipes) for _ in range(3)]
    outputs, stderr_texts = zip(*(build.communicate() for build in builds), strict=True)
    assert [build.returncode for build in builds] == [0, 0, 0]
    assert len(set(outputs)) == 1
    assert "".join(stderr_texts).count(f"Tools of {admin.name}: done") == 1


def test_a_failure_names_its_cause_and_log(admin):
    admin.write_manifest("parent: base", setup="echo 'error: no such telescope'; exit 3")
    *_, cause, hint = admin.build(status=1).stderr.splitlines()
    assert "no such telescope" in cause
    assert "no such telescope" in Path(hint.split()[-1]).read_text()
    assert admin.list_tags() == []


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_build_leaves_nothing(engine_admin, signal_number):
    admin = engine_admin
    admin.write_manifest("parent: base", setup="echo '==> Sleeping'; sleep 90")
    steps = admin.build("--dry-run").stdout
    digest = steps.partition(f"tools/{admin.name}:")[2].split()[0]

    def list_containers():
        return admin.sandbox.host.call_engine("ps", "-aq", f"--filter=name={digest}").stdout.split()

    scratch = admin.sandbox.mkdir(admin.sandbox.directory / "scratch")
    argv = ("env", "--default-signal=INT", f"TMPDIR={scratch}", "secdev", "build", admin.name)
    with admin.sandbox.popen(*argv, stderr=subprocess.PIPE, text=True) as build:
        assert any("Sleeping" in line for line in build.stderr)
        assert list_containers()
        assert list(scratch.glob("secdev-*"))
        build.send_signal(signal_number)
        build.wait(60)
    assert build.returncode != 0
    assert (list_containers(), list(scratch.glob("secdev-*")), admin.list_tags()) == ([], [], [])


def test_sharing_by_file(engine_admin):
    admin, sandbox = engine_admin, engine_admin.sandbox
    admin.write_auxiliary_manifest()
    reference = admin.build().stdout.strip()
    random_marker = admin.run_script(reference, "cat /stamp")
    sandbox.run_secdev("image", "save", admin.name, "--output", "shared.tar")
    assert f"{reference}\tapt\tbash\t5." in (sandbox.root / "shared.packages.tsv").read_text()
    assert (sandbox.root / "shared.tar").stat().st_mode & 0o044

    admin.remove_images()
    sandbox.write("truncated.tar", (sandbox.root / "shared.tar").read_bytes()[:100_000])
    assert "failed" in sandbox.run_secdev("image", "load", "truncated.tar", status=1).stderr
    sandbox.run_secdev("image", "load", "shared.tar")
    assert admin.build().stderr == ""
    assert admin.run_script(reference, "cat /stamp") == random_marker


def test_sharing_through_a_registry(engine_admin, registry):
    admin, sandbox = engine_admin, engine_admin.sandbox
    admin.write_auxiliary_manifest()
    sandbox.configure(f"build: {{registry: {registry}}}")
    build_result = admin.build()
    assert "has no image" in build_result.stderr
    random_marker = admin.run_script(build_result.stdout.strip(), "cat /stamp")
    sandbox.run_secdev("image", "push", admin.name)

    admin.remove_images()
    assert "Building" not in admin.build().stderr
    assert admin.run_script(build_result.stdout.strip(), "cat /stamp") == random_marker

    admin.remove_images()
    sandbox.configure("")
    local_reference = admin.build().stdout.strip()
    assert admin.run_script(local_reference, "cat /stamp") != random_marker
    replaced_id = sandbox.host.call_engine(
        "image", "inspect", "--format={{.Id}}", local_reference
    ).stdout.strip()
    sandbox.configure(f"build: {{registry: {registry}}}")
    sandbox.run_secdev("image", "pull", admin.name)
    assert admin.run_script(local_reference, "cat /stamp") == random_marker
    list_arguments = ("images", "--no-trunc", "--quiet", "--filter=dangling=true")
    assert (
        replaced_id
        in sandbox.host.call_engine(*list_arguments, f"--filter=label={LAYER_LABEL}").stdout
    )
    sandbox.host.call_engine(
        "rmi", replaced_id
    )  # `clean --images` would take other tests' images too

    admin.remove_images()
    admin.write_file("files/note", "A user's own file costs only the final layer.")
    assert admin.run_script(admin.build().stdout.strip(), "cat /stamp") == random_marker
    assert not any(registry in tag for tag in admin.list_tags())
