"""Starting the mounter container, and serving it."""

import os
import queue
import socket
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from secdev.common import rpc
from secdev.common.errors import SecdevError
from secdev.daemon import server
from secdev.engine.errors import EngineError
from secdev.engine.spec import ContainerSpec
from secdev.images import store
from secdev.images.manifest import find_image
from secdev.plugins import Mount, Request, ServiceContext
from secdev.protocol import layout
from secdev_einstein.common import home_paths
from secdev_einstein.host.confinement import ConfinementSpec
from secdev_einstein.host.ssh_service import SFTP_SERVER_COMMAND, relay_session
from secdev_einstein.host.workspace import get_workspace

_START_TIMEOUT_SECONDS = 60
# To mount, to enter the sandbox's mount namespace, and to access the user's socket and directories.
_CAPABILITIES = ("SYS_ADMIN", "SYS_CHROOT", "DAC_OVERRIDE")


class Mounter:
    def __init__(self, context: ServiceContext, on_end: Callable[[], None]) -> None:
        self._context = context
        self._on_end = on_end
        self._name = f"{context.project.container_name}-mounter"
        # Exists once a mounter has been started.
        self._socket_directory = context.project.run_directory / "mounter"
        self._listener: socket.socket | None = None
        self._liveness_channel: rpc.Channel | None = None
        self._target = home_paths.GUEST_MOUNT_ROOT
        self._outcomes: queue.SimpleQueue[SecdevError | None] = queue.SimpleQueue()

    @property
    def mounted_label(self) -> str | None:
        """The label whose remote directory is mounted."""
        return self._target.name if self._liveness_channel else None

    def mount_label(self, label: str) -> None:
        engine, image = self._context.engine, find_image(home_paths.MOUNTER_IMAGE)
        is_restart = self._socket_directory.exists()
        self.remove_container()
        self._start_listener()
        reference = store.ensure_image(engine, image) if is_restart else store.get_reference(image)
        self._remove_mount_points()
        self._target, self._outcomes = home_paths.GUEST_MOUNT_ROOT / label, queue.SimpleQueue()
        try:
            engine.start_container(self._build_spec(reference))
            if start_error := self._outcomes.get(timeout=_START_TIMEOUT_SECONDS):
                raise start_error
        except (SecdevError, queue.Empty) as error:
            self._remove_mount_points()
            reason = str(error).rpartition("\n")[2] or "no answer"
            raise SecdevError(
                f"~/remote/{label} could not be mounted: {reason}.",
                "Run `secdev doctor`. ssh, scp and rsync work without the mount.",
            ) from None

    def remove_container(self) -> None:
        self._liveness_channel = None
        if self._socket_directory.exists():
            with suppress(EngineError):  # the engine may be removing it already
                self._context.engine.remove_container(self._name)

    def _remove_mount_points(self) -> None:
        """Removing a mount point here also removes its mount from the sandbox."""
        for mount_point in home_paths.get_mount_root(self._context.project).iterdir():
            mount_point.rmdir()

    def _build_spec(self, reference: str) -> ContainerSpec:
        return ContainerSpec(
            name=self._name,
            image_reference=reference,
            entrypoint=f"{layout.RUNTIME}/bin/python",
            arguments=("-I", "-m", "secdev_einstein.mounter.__main__"),
            mounts=(Mount(self._socket_directory, Path("/door")),),
            capabilities=_CAPABILITIES,
            devices=(Path("/dev/fuse"),),
            use_apparmor=False,  # the default profile denies mount(2)
            remove_on_exit=True,
        )

    def _start_listener(self) -> None:
        if not self._listener:
            self._socket_directory.mkdir(exist_ok=True)
            self._listener = listener = rpc.listen(self._socket_directory / "mounter.sock")
            handlers = {"orders": self._serve_config, "sftp": self._serve_sftp}
            self._context.start_worker(lambda: server.serve_requests(listener, handlers))

    def _serve_config(self, request: Request) -> rpc.Message:
        """Keep the connection open: each side exits or restarts when the other closes it."""
        channel, outcomes = request.channel, self._outcomes
        # Under a rootless engine, the mounter's root is the user.
        owner = [0, 0] if self._context.engine.rootless else [os.geteuid(), os.getegid()]
        try:
            with rpc.connect(self._context.project.init_socket) as init:
                init.send({"op": "namespace"})
                init.receive_response(30)
                with open(init.take_descriptors()[0], "rb") as namespace:
                    (home_paths.get_mount_root(self._context.project) / self._target.name).mkdir()
                    config = {"target": str(self._target), "owner": owner}
                    channel.send(config, [namespace.fileno()])
            channel.receive_response(_START_TIMEOUT_SECONDS)
        except (OSError, SecdevError) as error:
            outcomes.put(SecdevError(str(error)))
            return {}
        self._liveness_channel = channel
        outcomes.put(None)
        with suppress(OSError):
            channel.receive()
        if self._liveness_channel is channel:
            self._liveness_channel = None
            self._on_end()
        return {}

    def _serve_sftp(self, request: Request) -> rpc.Message:
        remote = get_workspace(self._context.project).home_host
        return relay_session(request, remote, SFTP_SERVER_COMMAND, ConfinementSpec(setup=False))
