"""An engine and an account to use it with. Setting them up is shared among test processes."""

import fcntl
import functools
import os
import pwd
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

import pytest

from secdev.common import mount_table
from secdev.common.storage import hold_file_lock
from secdev.images import store
from secdev.images.manifest import load_images
from tests.support.waiting import wait_until

CHECKOUT = Path(__file__).parents[2]
RUN_DIRECTORY_VARIABLE = "SECDEV_TEST_FOLDER"
CACHE_DIRECTORY = Path("/var/tmp/secdev-tests")  # images outlive a test run here
ORDINARY_USER = "secdev-tests"


def get_run_directory():
    return Path(os.environ[RUN_DIRECTORY_VARIABLE])


def skip_or_fail(reason):
    if os.environ.get("CI") == "true":
        pytest.fail(f"CI must have everything: {reason}")
    pytest.skip(reason)


@dataclass(frozen=True)
class Host:
    engine: str
    account: pwd.struct_passwd
    bin_directory: Path  # holds the `secdev` that this account can run
    engine_variables: dict = field(default_factory=dict)
    groups: tuple = ()

    @property
    def environment(self):
        path = [str(self.bin_directory), *filter(self._can_access, os.get_exec_path())]
        session_variables = (
            ("XDG_RUNTIME_DIR", "DBUS_SESSION_BUS_ADDRESS") if self._is_current_user else ()
        )
        return {
            "PATH": os.pathsep.join(path),
            "HOME": self.account.pw_dir,
            "USER": self.account.pw_name,
            "LANG": "C.UTF-8",
            "TERM": "xterm-256color",
            "SECDEV_ENGINE": self.engine,
            **{name: os.environ[name] for name in session_variables if name in os.environ},
            **self.engine_variables,
        }

    @property
    def _is_current_user(self):
        return self.account.pw_uid == os.geteuid()

    def _can_access(self, directory):
        return self._is_current_user or not Path(directory).is_relative_to(Path.home())

    @property
    def identity(self):
        """Keywords that make `subprocess` run as this account."""
        if self._is_current_user:
            return {}
        return {
            "user": self.account.pw_uid,
            "group": self.account.pw_gid,
            "extra_groups": self.groups,
        }

    def run_python(self, code, *arguments, env=None):
        argv = [self.bin_directory / "python", "-c", code, *arguments]
        result = subprocess.run(
            argv,
            env=env or self.environment,
            cwd="/",
            capture_output=True,
            text=True,
            **self.identity,
        )
        assert result.returncode == 0, result.stderr
        return result.stdout.strip()

    @functools.cached_property
    def engine_command(self):
        code = "from secdev.engine.selection import find_engine\n"
        code += "print(*find_engine().config.command, sep='\\n')"
        return self.run_python(code).splitlines()

    def call_engine(self, *arguments, **options):
        options = options or {"capture_output": True, "text": True}
        argv = [*self.engine_command, *arguments]
        return subprocess.run(argv, env=self.environment, cwd="/", **self.identity, **options)

    def has_image(self, reference):
        return self.call_engine("image", "inspect", reference).returncode == 0

    def copy_image(self, reference):
        main = get_main_host()
        save_argv = [*main.engine_command, "save", reference]
        with subprocess.Popen(
            save_argv, env=main.environment, stdout=subprocess.PIPE
        ) as save_process:
            if not self._is_current_user:
                os.fchown(save_process.stdout.fileno(), self.account.pw_uid, -1)  # it is reopened
            load_result = self.call_engine("load", stdin=save_process.stdout, capture_output=True)
        assert load_result.returncode == 0, load_result.stderr

    def ensure_image(self, name):
        """Build an image once, on the main host, and copy its tools layers to the others."""
        image, main = load_images()[name], get_main_host()
        marker_path = get_run_directory() / f"image-{self.engine}-{self.account.pw_name}-{name}"
        with hold_file_lock(marker_path.with_suffix(".lock")):
            if marker_path.exists():
                return
            tools_reference = store.get_tools_reference(image)
            if self != main:
                main.ensure_image(name)
            if self != main and not self.has_image(tools_reference):
                self.copy_image(tools_reference)
            # Builds need the machine's own mirrors, proxy and CA.
            settings = (
                {**os.environ, **self.environment} if self._is_current_user else self.environment
            )
            self.run_python(_BUILD_CODE, name, env=settings)
            marker_path.touch()


_BUILD_CODE = """
import sys
from secdev.images import manifest, store
from secdev.engine.selection import find_engine
store.ensure_image(find_engine(), manifest.load_images()[sys.argv[1]])
"""


@functools.cache
def get_main_host():
    """The current account, with Docker if it is available."""
    return get_host("docker" if _find_docker_variables() is not None else "podman", "self")


def get_host(engine, account_kind):
    """`account_kind` is "root", "user" or "self". Only root can act as another account."""
    if engine == "docker" and _find_docker_variables() is None:
        skip_or_fail("Docker does not answer, and only root can start a dockerd")
    if engine == "podman" and not shutil.which("podman"):
        skip_or_fail("Podman is not installed")
    settings = _find_docker_variables() if engine == "docker" else {}
    if account_kind == "root" and os.geteuid() != 0:
        skip_or_fail("the tests do not run as root")
    if account_kind != "user" or os.geteuid() != 0:
        return Host(engine, pwd.getpwuid(os.geteuid()), Path(sys.executable).parent, settings)
    socket = settings.get("DOCKER_HOST", "/var/run/docker.sock").removeprefix("unix://")
    groups = (os.stat(socket).st_gid,) if engine == "docker" else ()
    return Host(engine, _ensure_ordinary_account(), _ensure_shared_installation(), settings, groups)


def _is_docker_responding(settings):
    result = subprocess.run(["docker", "version"], env=os.environ | settings, capture_output=True)
    return result.returncode == 0


@functools.cache
def _find_docker_variables():
    """The variables that lead to a Docker daemon: the machine's, else one that the tests start."""
    if not shutil.which("docker"):
        return None
    if _is_docker_responding({}):
        return {name: value for name, value in os.environ.items() if name.startswith("DOCKER_")}
    if os.geteuid() != 0 or not shutil.which("dockerd"):
        return None
    CACHE_DIRECTORY.mkdir(exist_ok=True)
    with hold_file_lock(get_run_directory() / "dockerd.lock"):
        return start_dockerd(get_run_directory(), CACHE_DIRECTORY / "docker")


def start_dockerd(directory, storage_directory):
    """Start a dockerd with its socket in `directory` if none runs. Return its DOCKER_HOST."""
    settings = {"DOCKER_HOST": f"unix://{directory}/docker.sock"}
    with open(directory / "dockerd.log", "a") as log:
        if not (directory / "dockerd.pid").exists():
            # These flags leave the machine's network alone.
            network_flags = ("iptables", "ip6tables", "ip-forward", "ip-masq")
            argv = ["setsid", "--fork", "dockerd", "--bridge=none"]
            argv += [f"--{flag}=false" for flag in network_flags]
            argv += [f"--data-root={storage_directory}", f"--exec-root={directory}/docker"]
            argv += [f"--pidfile={directory}/dockerd.pid", f"--host={settings['DOCKER_HOST']}"]
            subprocess.run(argv, stdin=subprocess.DEVNULL, stdout=log, stderr=log, check=True)
        wait_until(
            lambda: _is_docker_responding(settings), timeout=60, what=f"dockerd, see {log.name}"
        )
    return settings


@contextmanager
def grant_fuse_access(host):
    """Without udev, /dev/fuse is root's alone, so make the test account its owner temporarily."""
    if not host.identity or os.stat("/dev/fuse").st_mode & 0o006:
        yield
        return
    with open(CACHE_DIRECTORY / "fuse.lock", "w") as lock_file:
        fcntl.flock(lock_file, fcntl.LOCK_SH)
        os.chown("/dev/fuse", host.account.pw_uid, -1)
        try:
            yield
        finally:
            with suppress(BlockingIOError):  # the last holder restores the owner
                fcntl.flock(lock_file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                os.chown("/dev/fuse", 0, -1)


def stop_dockerd(directory):
    if (pid_file := directory / "dockerd.pid").exists():
        os.kill(int(pid_file.read_text()), signal.SIGTERM)
        wait_until(lambda: not pid_file.exists(), timeout=60, what="dockerd to exit")
    # It leaves the host's network namespace mounted, and after a kill its storage too.
    for mount in reversed(mount_table.read_mounts()):
        if mount.target.is_relative_to(directory):
            subprocess.run(["umount", "--lazy", mount.target], check=True)


def _ensure_ordinary_account():
    CACHE_DIRECTORY.mkdir(exist_ok=True)
    with hold_file_lock(CACHE_DIRECTORY / "account.lock"):
        if subprocess.run(["id", ORDINARY_USER], capture_output=True).returncode:
            home = CACHE_DIRECTORY / "home"
            subprocess.run(["useradd", "--create-home", "-d", home, ORDINARY_USER], check=True)
    return pwd.getpwnam(ORDINARY_USER)


def _share_python():
    """The running interpreter, copied if it is in a directory that other accounts cannot access."""
    prefix = Path(sys.base_prefix).resolve()
    if not all(path.stat().st_mode & 0o001 for path in (prefix, *prefix.parents)):
        prefix = shutil.copytree(prefix, get_run_directory() / "python", symlinks=True)
    return prefix / f"bin/python3.{sys.version_info.minor}"


def _ensure_shared_installation():
    """A wheel of the checkout, installed where another account can read it."""
    directory = get_run_directory() / "installation"
    uv = Path(sys.executable).with_name("uv")
    with hold_file_lock(get_run_directory() / "installation.lock"):
        if not (directory / "bin/secdev").exists():
            subprocess.run([uv, "venv", "-q", f"--python={_share_python()}", directory], check=True)
            options = ["--compile-bytecode", "--reinstall-package=secdev", f"--python={directory}"]
            subprocess.run([uv, "pip", "install", "-q", *options, CHECKOUT], check=True)
    return directory / "bin"
