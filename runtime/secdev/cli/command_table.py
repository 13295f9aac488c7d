"""The names of `secdev`'s commands: the built-in ones, then those that manifests add."""

from secdev.common.errors import SecdevError
from secdev.images.manifest import Image

_COMMANDS = {
    "ls": "secdev.cli.ls:list_sandboxes",
    "status": "secdev.cli.status:show_status",
    "stop": "secdev.cli.stop:stop",
    "clean": "secdev.cli.clean:clean",
    "move": "secdev.cli.move:move_project",
    "plan edit": "secdev.cli.plan:edit",
    "plan accept": "secdev.cli.plan:accept",
    "plan log": "secdev.cli.plan:log",
    "restore": "secdev.cli.restore:restore",
    "snapshot list": "secdev.cli.snapshot:list_snapshots",
    "snapshot create": "secdev.cli.snapshot:create_snapshot",
    "snapshot diff": "secdev.cli.snapshot:diff_snapshots",
    "snapshot exclude": "secdev.cli.snapshot:exclude_paths",
    "snapshot forget": "secdev.cli.snapshot:forget_paths",
    "snapshot dismiss": "secdev.cli.snapshot:dismiss_losses",
    "allow": "secdev.cli.allow:allow",
    "sync": "secdev.cli.sync:sync",
    "attach": "secdev.cli.attach:attach_to_agent",
    "logs": "secdev.cli.logs:show_logs",
    "pause": "secdev.cli.pause:pause_agents",
    "resume": "secdev.cli.resume:resume_agents",
    "build": "secdev.cli.build:build",
    "image": "secdev.cli.image:image",
    "doctor": "secdev.cli.doctor:doctor",
}
GROUPS = {
    "plan": "Edit the plan, take proposals, list versions.\n\nExample: secdev plan edit",
    "snapshot": "List, take and compare snapshots.\n\nExample: secdev snapshot diff 2h",
    "optimize": "Open, verify and close optimizer runs.\n\nExample: secdev optimize start",
    "record": "Review, accept and redact closed log entries.\n\nExample: secdev record list",
    "site": "Set up einstein's remote hosts, and log in to them.\n\nExample: secdev site setup",
}


def get_host_commands(images: dict[str, Image]) -> dict[str, str]:
    manifest_commands = {
        name: entry_point
        for image in images.values()
        for name, entry_point in image.host_commands.items()
    }
    return _COMMANDS | manifest_commands


def get_sandbox_images(images: dict[str, Image]) -> dict[str, Image]:
    sandbox_images = {name: image for name, image in images.items() if image.sandbox}
    for name in sandbox_images.keys() & {
        command.split()[0] for command in get_host_commands(images)
    }:
        raise SecdevError(
            f"An image cannot be called {name}, as a command is.", f"Rename {name}.yaml."
        )
    return sandbox_images
