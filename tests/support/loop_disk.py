"""A small file system of a test's own, which holds the project and secdev's state."""

import fcntl
import os
import struct
import subprocess
from contextlib import contextmanager

from tests.support.hosts import skip_or_fail

EXT4_IOC_SHUTDOWN = 0x8004587D
NO_LOG_FLUSH = 2
# Without its options, ext4 commits by itself every 5 s and flushes a file that is renamed.
MOUNT_OPTIONS = {"ext4": "loop,commit=3600,noauto_da_alloc", "xfs": "loop"}


class LoopDisk:
    def __init__(self, directory, file_system, size):
        self.image_path, self.mount_point = directory / "disk.img", directory / "disk"
        self._options = MOUNT_OPTIONS[file_system]
        self.mount_point.mkdir()
        subprocess.run(["truncate", "--size", size, self.image_path], check=True)
        subprocess.run([f"mkfs.{file_system}", "-q", self.image_path], check=True)
        self.mount()

    def mount(self):
        subprocess.run(
            ["mount", "-o", self._options, self.image_path, self.mount_point], check=True
        )

    def unmount(self):
        subprocess.run(["umount", "--lazy", self.mount_point], check=True)

    def cut_power(self):
        """Mount a copy of what has reached the device; others may still hold the old mount."""
        descriptor = os.open(self.mount_point, os.O_RDONLY)
        fcntl.ioctl(descriptor, EXT4_IOC_SHUTDOWN, struct.pack("I", NO_LOG_FLUSH))
        os.close(descriptor)
        self.unmount()
        self.image_path = self.image_path.copy(self.image_path.with_name("after.img"))
        self.mount()


@contextmanager
def move_to_loop_disk(sandbox, file_system="ext4", size="128M"):
    if os.geteuid() != 0 or not os.path.exists("/dev/loop-control"):
        skip_or_fail("only root can mount a loop device")
    disk = LoopDisk(sandbox.directory, file_system, size)
    sandbox.root = sandbox.mkdir(disk.mount_point / "project")
    sandbox.env["XDG_STATE_HOME"] = str(disk.mount_point / "state")
    try:
        yield disk
    finally:
        sandbox.run_secdev("stop", "--all", status=None, cwd="/")
        disk.unmount()
