"""The commands of `secdev`. Only the one that is called gets imported."""

from typing import Annotated
lazy from importlib.metadata import version

import typer

from secdev.cli.command_table import GROUPS, get_host_commands, get_sandbox_images
from secdev.cli.run import create_image_command
from secdev.common.errors import SecdevError
from secdev.images.manifest import Image
from secdev.sandbox import entry_points


def _show_version(is_requested: bool) -> None:
    if is_requested:
        print(f"secdev {version('secdev')}")
        raise typer.Exit


def _handle_global_options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Sandboxes in which command-line AI agents do research for days.

    Example: cd my-project && secdev newton
    """


def _get_summary(command: object) -> str:
    """The first sentence. By default, typer cuts it off at the end of a line."""
    paragraph = " ".join((command.__doc__ or "").split("\n\n")[0].split())
    return paragraph.split(". ")[0].removesuffix(".") + "."


def build_application(images: dict[str, Image], command_name: str | None = None) -> typer.Typer:
    commands, images = get_host_commands(images), get_sandbox_images(images)
    is_known = command_name in images or any(name.split()[0] == command_name for name in commands)
    app = typer.Typer(
        callback=_handle_global_options,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,  # rich help shows each switch as if it took a value
        context_settings={"help_option_names": ["--help", "-h"], "max_content_width": 110},
    )
    for name, image in images.items():
        if not is_known or name == command_name:
            settings = {"allow_interspersed_args": False}
            app.command(name, context_settings=settings, short_help=image.summary)(
                create_image_command(image)
            )
    groups = {"": app}
    for name, entry_point in commands.items():
        if is_known and name.split()[0] != command_name:
            continue
        group, _, leaf = name.rpartition(" ")
        if group not in groups:
            groups[group] = typer.Typer(help=GROUPS.get(group), no_args_is_help=True)
            app.add_typer(groups[group], name=group)
        command = entry_points.load_entry_point(entry_point)
        if isinstance(command, typer.Typer):
            groups[group].add_typer(command, name=leaf)
            for subcommand in command.registered_commands:
                subcommand.short_help = _get_summary(subcommand.callback)
        else:
            groups[group].command(leaf, short_help=_get_summary(command))(command)
    return app


def dispatch_command(images: dict[str, Image], arguments: list[str]) -> int:
    app = build_application(images, arguments[0] if arguments else None)
    try:
        status = app(arguments or ["--help"], prog_name="secdev", standalone_mode=False)
    except typer.Abort:
        raise KeyboardInterrupt from None
    except typer.TyperException as error:
        context = getattr(error, "ctx", None)
        command_path = context.command_path if context else "secdev"
        if context and error.format_message() == context.get_help():  # a group's bare name
            print(context.get_help())
            return 0
        raise SecdevError(
            error.format_message(), f"See `{command_path} --help`.", exit_status=2
        ) from None
    return status if isinstance(status, int) else 0
