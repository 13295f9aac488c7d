"""What secdev needs of a host. `secdev doctor` runs all checks, a start the quick ones."""

import os
import shlex
from collections.abc import Iterable, Iterator
from pathlib import Path

from secdev.common import mount_table, process
from secdev.common.errors import SecdevError
from secdev.common.units import format_size
from secdev.engine.base import CGROUP_CONTROLLERS, ContainerEngine
from secdev.engine.host import get_user_name, read_system_file
from secdev.plugins import CheckResult
from secdev.sandbox.options import Options
from secdev.sandbox.project import get_state_root

_NETWORK_FILE_SYSTEMS = ("nfs", "cifs", "smb", "lustre", "gpfs", "beegfs", "ceph", "afs", "9p")
_MIN_FREE_BYTES = 16 * 1024**2
RECOMMENDED_IMAGE_BYTES = 12 * 1024**3


def check_before_start(engine: ContainerEngine, options: Options, project_root: Path) -> None:
    results = [
        *check_engine_prerequisites(engine, quick=True),
        *check_disk_space(project_root, "project"),
        *check_disk_space(get_state_root(), "state"),
    ]
    if storage_directory := engine.get_default_storage_directory():
        results += check_image_storage(storage_directory)
    if options.gpus:
        results += check_gpu(engine, required=True)
    raise_first_failure(results)


def raise_first_failure(results: Iterable[CheckResult]) -> None:
    for result in results:
        if result.level == "fail":
            raise SecdevError(result.detail, result.hint)


def check_engine_prerequisites(
    engine: ContainerEngine, *, quick: bool = False
) -> Iterator[CheckResult]:
    for check in engine.check_prerequisites(quick=quick):
        yield CheckResult(check.name, "ok" if check.passed else "fail", check.detail, check.hint)


def check_cgroups(engine: ContainerEngine) -> Iterator[CheckResult]:
    is_unified = os.path.exists("/sys/fs/cgroup/cgroup.controllers")
    version = "v2" if is_unified else "v1"
    missing_names = [name for name in CGROUP_CONTROLLERS if name not in engine.controllers]
    if not missing_names:
        yield CheckResult("cgroups", "ok", f"{version}, with limits on CPU, memory and processes.")
        return
    yield CheckResult(
        "cgroups",
        "warn",
        f"{version}, without {', '.join(missing_names)} for you. Those limits apply per process.",
        "sudo systemctl edit user@.service   # add: [Service] Delegate=cpu cpuset memory pids"
        if is_unified
        else "Boot with systemd.unified_cgroup_hierarchy=1, or use SECDEV_ENGINE=docker",
    )


def check_security_modules(engine: ContainerEngine) -> Iterator[CheckResult]:
    if read_system_file("/sys/module/apparmor/parameters/enabled") != "Y":
        yield CheckResult("AppArmor", "ok", "Not in use.")
    elif not engine.rootless and not any(
        map(process.find_program, ("apparmor_parser", "/sbin/apparmor_parser"))
    ):
        detail = "It is on, but the engine cannot load its profile."
        yield CheckResult("AppArmor", "fail", detail, "sudo apt-get install apparmor")
    else:
        yield CheckResult("AppArmor", "ok", "On.")
    is_enforcing = read_system_file("/sys/fs/selinux/enforce") == "1"
    detail = "Enforcing. Sandboxes run unlabelled, so your files keep their labels."
    yield CheckResult("SELinux", "ok", detail if is_enforcing else "Not enforcing.")


def check_fuse(engine: ContainerEngine) -> Iterator[CheckResult]:
    try:
        os.close(os.open("/dev/fuse", os.O_RDWR))
    except OSError as error:
        is_missing = isinstance(error, FileNotFoundError)
        if is_missing or engine.rootless:
            detail = f"/dev/fuse: {error.strerror}. Only einstein's remote mount needs it."
            hint = "sudo modprobe fuse" if is_missing else "sudo chmod 666 /dev/fuse"
            yield CheckResult("FUSE", "warn", detail, hint)
            return
    yield CheckResult("FUSE", "ok", "The engine can open /dev/fuse.")


def _find_existing_ancestor(path: Path) -> Path:
    return next(ancestor for ancestor in (path, *path.parents) if os.path.exists(ancestor))


def check_disk_space(
    path: Path, purpose: str, recommended_bytes: int = 1024**3
) -> Iterator[CheckResult]:
    usage = os.statvfs(_find_existing_ancestor(path))
    free_bytes = (usage.f_bavail if os.geteuid() else usage.f_bfree) * usage.f_frsize
    name, detail = f"disk, {purpose}", f"{format_size(free_bytes)} free at {path}."
    hint = f"Free some space; `du -xh --max-depth=1 {shlex.quote(str(path))}` shows what takes it."
    if free_bytes < _MIN_FREE_BYTES or (usage.f_files and not usage.f_ffree):
        yield CheckResult(name, "fail", f"The disk of {path} is full.", hint)
    elif free_bytes < recommended_bytes:
        yield CheckResult(name, "warn", detail, hint)
    else:
        yield CheckResult(name, "ok", detail)


def get_network_file_system(path: Path) -> str | None:
    enclosing_mounts = [
        mount for mount in mount_table.read_mounts() if path.resolve().is_relative_to(mount.target)
    ]
    file_system = max(
        reversed(enclosing_mounts), key=lambda mount: len(mount.target.parts)
    ).file_system
    return (
        file_system
        if file_system.startswith(_NETWORK_FILE_SYSTEMS) or file_system == "fuse.sshfs"
        else None
    )


def check_image_storage(path: Path) -> Iterator[CheckResult]:
    if file_system := get_network_file_system(path):
        storage_config = (
            f'[storage]\\ndriver="overlay"\\ngraphroot="/var/tmp/{get_user_name()}-containers"\\n'
        )
        yield CheckResult(
            "image storage",
            "fail",
            f"Images cannot be stored on {file_system}, as at {path}.",
            "mkdir -p ~/.config/containers && "
            f"printf '{storage_config}' > ~/.config/containers/storage.conf",
        )
    else:
        yield CheckResult("image storage", "ok", "On a local disk.")


def check_project_file_system(project: Path) -> Iterator[CheckResult]:
    if file_system := get_network_file_system(project):
        yield CheckResult(
            "project folder",
            "warn",
            f"It is on {file_system}, where another machine's changes are noticed up to 30 s late.",
            "Edit the plan and use git on this machine: secdev plan edit",
        )
    else:
        yield CheckResult("project folder", "ok", "On a local disk.")


def check_lingering() -> Iterator[CheckResult]:
    """Whether a detached run outlives the user's last logout."""
    if not os.path.isdir("/run/systemd/system"):
        yield CheckResult("lingering", "ok", "No systemd, so a logout ends nothing.")
    elif os.geteuid() == 0 or os.path.exists(f"/var/lib/systemd/linger/{get_user_name()}"):
        yield CheckResult("lingering", "ok", "On.")
    else:
        detail = "Lingering is off, so your last logout may end detached runs."
        yield CheckResult("lingering", "warn", detail, f"loginctl enable-linger {get_user_name()}")


def check_gpu(engine: ContainerEngine, *, required: bool = False) -> Iterator[CheckResult]:
    level = "fail" if required else "warn"
    if not process.find_program("nvidia-smi"):
        if required:
            detail = "--gpus needs an NVIDIA driver, and this machine has no nvidia-smi."
            yield CheckResult("GPU", level, detail, "Install the driver, or use --gpus none.")
        else:
            yield CheckResult("GPU", "ok", "No NVIDIA driver, so --gpus is unavailable.")
    elif (result := process.run_process(["nvidia-smi", "-L"], accept=None)).returncode:
        detail = f"The NVIDIA driver does not respond: {process.get_error_output(result)}"
        yield CheckResult("GPU", level, detail, "sudo modprobe nvidia")
    elif not process.find_program("nvidia-ctk"):
        detail = "The engine needs NVIDIA's container toolkit for GPU access."
        yield CheckResult("GPU", level, detail, "sudo apt-get install nvidia-container-toolkit")
    elif not (check := engine.check_gpu_support()).passed:
        yield CheckResult("GPU", level, check.detail, check.hint)
    else:
        yield CheckResult(
            "GPU", "ok", f"{result.stdout.count(b'GPU ')} found, with the container toolkit."
        )
