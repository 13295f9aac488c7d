"""The mounter container's program. It runs sshfs and moves the mount into the sandbox.

sshfs connects to the container's loopback, and for each connection the daemon sends the streams of
a confined sftp-server. So sshfs can reconnect, and the mount survives a lost SSH connection.
"""

import os
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from secdev.common import mount_table, rpc
from secdev.common.errors import SecdevError
from secdev_einstein.remote.kernel import call_libc
from secdev_einstein.remote.threads import start_server, start_thread

_DAEMON_SOCKET_PATH = Path("/door/mounter.sock")

_MOUNT_POINT = Path("/mnt")
_SYS_OPEN_TREE, _SYS_MOVE_MOUNT = 428, 429
_AT_FDCWD, _OPEN_TREE_CLONE, _MOVE_MOUNT_F_EMPTY_PATH, _CLONE_NEWNS = -100, 1, 4, 0x20000
_SSH_FXP_SETSTAT, _SSH_FILEXFER_ATTR_UIDGID = b"\x09", (2).to_bytes(4)  # in SFTP version 3
_SSHFS_OPTIONS = (
    *("allow_other", "reconnect", "delay_connect"),
    # A remote command's writes must be visible once it returns, which takes longer than these cache
    # timeouts.
    *("dir_cache=no", "attr_timeout=0.05", "entry_timeout=0.05"),
)


def _start_sshfs(port: int, owner: list[int]) -> subprocess.Popen[bytes]:
    options = [*_SSHFS_OPTIONS, f"directport={port}", f"uid={owner[0]}", f"gid={owner[1]}"]
    if b"no_contain_symlinks" in subprocess.run(["sshfs", "-h"], capture_output=True).stdout:
        options.append("no_contain_symlinks")  # links resolve within the sandbox, like any other
    argv = ["sshfs", "-f", "-o", ",".join(options), "127.0.0.1:", str(_MOUNT_POINT)]
    sshfs = subprocess.Popen(argv, stderr=subprocess.PIPE)
    assert sshfs.stderr
    while all(mount.target != _MOUNT_POINT for mount in mount_table.read_mounts()):
        if sshfs.poll() is not None:
            raise SecdevError(
                f"sshfs failed: {sshfs.stderr.read().decode(errors='replace').strip()}"
            )
        time.sleep(0.005)
    sshfs.stderr.close()
    return sshfs


def _move_mount(namespace_fd: int, target: str) -> None:
    source = bytes(_MOUNT_POINT)
    tree_fd = call_libc("syscall", _SYS_OPEN_TREE, _AT_FDCWD, source, _OPEN_TREE_CLONE)
    child_pid = os.fork()  # this process stays in its own namespace, where the engine expects it
    if not child_pid:
        try:
            call_libc("setns", namespace_fd, _CLONE_NEWNS)
            arguments = (tree_fd, b"", _AT_FDCWD, target.encode(), _MOVE_MOUNT_F_EMPTY_PATH)
            call_libc("syscall", _SYS_MOVE_MOUNT, *arguments)
        except OSError as error:
            os._exit(error.errno or 1)
        os._exit(0)
    if error_number := os.waitstatus_to_exitcode(os.waitpid(child_pid, 0)[1]):
        raise OSError(error_number, os.strerror(error_number))
    os.close(tree_fd)
    os.close(namespace_fd)


def _read_sftp_requests(sshfs: socket.socket) -> Iterator[bytes]:
    with sshfs.makefile("rb") as stream:
        while size := stream.read(4):
            yield size + _strip_chown(stream.read(int.from_bytes(size)))


def _strip_chown(packet: bytes) -> bytes:
    """Drop a chown: `cp -a` and `mv` set the local uid, which the remote host does not know."""
    attributes_offset = 9 + int.from_bytes(packet[5:9])  # after the type, the id and the path
    if (
        packet.startswith(_SSH_FXP_SETSTAT)
        and packet[attributes_offset:-8] == _SSH_FILEXFER_ATTR_UIDGID
    ):
        return packet[:attributes_offset] + bytes(12)
    return packet


def _copy_chunks(chunks: Iterator[bytes], output_fd: int) -> None:
    with suppress(OSError), open(output_fd, "wb", closefd=False) as output:
        for data in chunks:
            output.write(data)
            output.flush()


def _relay_connection(sshfs: socket.socket) -> None:
    """When this returns, sshfs fails its pending requests and reconnects for the next one."""
    with suppress(OSError, SecdevError), sshfs, rpc.connect(_DAEMON_SOCKET_PATH) as channel:
        sshfs.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        channel.send({"op": "sftp"})
        channel.receive_response()
        stdin, stdout, _ = descriptors = channel.take_descriptors()
        request_thread = start_thread(_copy_chunks, _read_sftp_requests(sshfs), stdin)
        _copy_chunks(iter(lambda: os.read(stdout, 256 * 1024), b""), sshfs.fileno())
        with suppress(OSError):
            sshfs.shutdown(socket.SHUT_RDWR)
        request_thread.join()
        for descriptor in descriptors:
            os.close(descriptor)


def _exit_after_sshfs(sshfs: subprocess.Popen[bytes]) -> None:
    sshfs.wait()
    os._exit(1)


def main() -> None:
    listener = socket.create_server(("127.0.0.1", 0))
    with rpc.connect(_DAEMON_SOCKET_PATH) as channel:
        channel.send({"op": "orders"})
        mount_spec = channel.receive_response(60)
        try:
            sshfs = _start_sshfs(listener.getsockname()[1], mount_spec["owner"])
            _move_mount(channel.take_descriptors()[0], mount_spec["target"])
        except (OSError, SecdevError) as error:
            channel.send_error(SecdevError(str(error)))
            return
        start_server(listener, _relay_connection)
        start_thread(_exit_after_sshfs, sshfs)
        channel.send({})
        with suppress(OSError):
            channel.receive()
    os._exit(0)  # the daemon has exited; the mount gives errors until a new mounter replaces it


if __name__ == "__main__":
    main()
